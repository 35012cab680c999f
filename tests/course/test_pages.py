import json
import re
import webbrowser

import pytest

from fitgap import InputError
from fitgap.cli.learn import learn
from fitgap.course.lessons import LESSONS, MEASURED
from fitgap.course.writing import write_course

PAGES = [lesson.file for lesson in LESSONS]
# Which drawings and words show, apart from the controls themselves.
SHOWN = """form => [...form.querySelectorAll("[data-when]")]
    .flatMap((each, index) => each.getClientRects().length ? [index] : []).join()"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    write_course(folder := tmp_path_factory.mktemp("course"), student=False)
    return folder


@pytest.fixture
def visit(browser, course):
    page, requests, complaints = browser.new_page(), [], []
    page.on("request", lambda made: requests.append(made.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)

    def go(name, width=1280, height=720):
        page.set_viewport_size({"width": width, "height": height})
        page.goto((course / name).as_uri())
        return page

    yield go
    assert complaints == []
    assert all(url.startswith(course.as_uri()) for url in requests)
    page.close()


def positions(page, control):
    """Works a control through all of its positions by keyboard, yielding at each."""
    control.focus()
    if control.get_attribute("type") == "range":
        page.keyboard.press("Home")
        keys = [None] + ["ArrowRight"] * int(control.get_attribute("max"))
    elif control.get_attribute("type") == "radio":
        keys = ["ArrowRight"] * control.evaluate("radio => radio.form[radio.name].length")
    else:
        keys = [None, "Space"]
    for key in keys:
        if key:
            page.keyboard.press(key)
        yield


@pytest.mark.parametrize("name", [*PAGES, "instructor.html"])
def test_every_control_answers_to_the_keyboard(name, visit):
    page, worked = visit(name, width=360), 0
    for form in page.locator("form").all():
        # Answers come first, since some controls wait behind a guess.
        for control in [*form.locator("button").all(), *form.locator("input").all()]:
            spent = control.get_attribute("aria-disabled") or not control.is_visible()
            if spent or control.evaluate("each => each.type == 'radio' && !each.checked"):
                continue
            views = [form.evaluate(SHOWN) for _ in positions(page, control)]
            assert len(set(views)) > 1, control.evaluate("each => each.outerHTML")
            assert all(views[1:])
            assert page.locator("html").evaluate("html => html.scrollWidth") <= 360
            worked += 1
    assert worked >= 6


@pytest.mark.parametrize("name", PAGES)
def test_a_picture_fits_a_projector_with_its_controls(name, visit):
    forms = visit(name, 1280, 720).locator("form").all()
    for form in forms:
        for first in form.locator("button:visible").all()[:1]:
            first.click()
    boxes = [form.bounding_box() for form in forms]
    assert max(box["height"] for box in boxes) < 720


@pytest.mark.parametrize("name", [*PAGES, "instructor.html"])
def test_a_check_hides_its_answer_and_explains_each_choice(name, visit):
    checks = visit(name).locator("form.check").all()
    assert len(checks) >= 2
    for check in checks:
        replies = check.locator(".right:visible, .wrong:visible")
        assert replies.count() == 0
        said = [button.click() or replies.inner_text() for button in check.locator("button").all()]
        assert sum(each.startswith("✓") for each in said) == 1
        assert len(set(said)) == len(said)
        assert min(map(len, said)) > 30


def test_the_page_shows_what_was_measured(visit):
    page = visit(PAGES[0])
    page.locator("[name=order]").fill("9")
    assert "1,042,400" in page.inner_text("body")  # w7, in Bishop's table


def test_a_guess_is_final_and_comes_before_the_curve(visit):
    form = visit(PAGES[6]).locator("form").first
    assert form.locator("polyline.val:visible, [type=checkbox]:visible").count() == 0
    form.get_by_text("Never falls").click()
    form.get_by_text("Falls, then climbs").click(force=True)
    assert (form.locator(".wrong:visible").count(), form.locator(".right:visible").count()) == (
        1,
        0,
    )
    assert form.locator("polyline.val:visible").count() == 1


def test_the_game_is_marked_by_the_diagnosis(visit):
    form = visit(PAGES[7]).locator("form").last
    rounds = json.loads((MEASURED / "medicine.json").read_bytes())["rounds"]
    for answer in ["diverged", *(each["verdict"].replace("_", " ") for each in rounds[1:])]:
        form.get_by_role("button", name=answer).click()
        form.get_by_text("Next curve").click()
    assert re.findall("[✓✗○]", form.locator("p").last.inner_text()) == ["✗"] + ["✓"] * 7


def test_the_plans_fill_their_hours(visit):
    tables = visit("instructor.html").locator("table").all()[:2]
    minutes = [[*map(int, t.locator("[data-heading=Minutes]").all_inner_texts())] for t in tables]
    assert minutes == [[10, 15, 45, 10, 45, 30, 15, 10], [10, 50, 5, 40, 15]]


@pytest.mark.parametrize("student", [False, True])
def test_the_folder_is_small_and_every_link_leads_somewhere(student, tmp_path):
    write_course(tmp_path, student)
    names = {path.name for path in tmp_path.iterdir()}
    assert bool(names & {"instructor.html", "lab-solution.ipynb"}) != student
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 5e6
    text = "".join(path.read_text(encoding="utf-8") for path in tmp_path.glob("*.html"))
    assert set(re.findall(r'href="([^"#]*)', text)) == names


def test_nobody_loses_work_and_students_get_no_answers(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", (opened := []).append)
    learn(tmp_path)
    (tmp_path / "lab.ipynb").write_text("my answers")
    learn(tmp_path, opens=True)
    assert (tmp_path / "lab.ipynb").read_text() == "my answers"
    assert "Kept your lab.ipynb." in capsys.readouterr().out
    assert opened == [(tmp_path / "index.html").as_uri()]
    with pytest.raises(InputError, match="students should not get"):
        learn(tmp_path, student=True)
    (tmp_path / "index.html").write_text("my own site")
    with pytest.raises(InputError, match="not the course"):
        learn(tmp_path)
