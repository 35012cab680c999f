import io
from dataclasses import replace

import numpy as np
import pytest
import torch
from rich.console import Console

import fitgap
from fitgap import augment
from fitgap.augment.presets import of_families
from fitgap.remedies.recipe import Recipe
from fitgap.report import charts, sentences
from fitgap.report.snippet import recipe_code
from fitgap.report.terminal import summary
from samples import customers, hooks

MARKUP = "<img src=x onerror=alert(1)></pre>{{7*7}}[/bold]\x1b[2J" + "long" * 30


@pytest.fixture(scope="module")
def hostile():
    frame = customers().assign(
        **{f"id {MARKUP}": range(240), MARKUP: lambda rows: rows.churn + MARKUP}
    )
    return fitgap.fit(frame, MARKUP, effort="quick")


@pytest.mark.parametrize("width", [360, 1200])
@pytest.mark.parametrize(("name", "figures"), [("classified", 8), ("regressed", 7), ("hostile", 8)])
def test_the_page_in_a_browser(name, figures, width, browser, request, tmp_path):
    result = request.getfixturevalue(name)
    address = (result.save(tmp_path) / "report.html").as_uri()
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 800}), [], []
    page.on("request", lambda made: requests.append(made.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(address)

    assert (requests, complaints) == ([address], [])
    text = page.inner_text("body")
    assert text.startswith(sentences.verdict(result.study))
    assert sentences.amount(result.study, "loss", result.study.final.test["loss"]) in text
    assert page.locator("img, script").count() == 0
    assert ("<img src=x onerror=alert(1)></pre>{{7*7}}" in text) == (name == "hostile")
    boxes = [chart.bounding_box() for chart in page.locator("figure > svg").all()]
    assert len(boxes) == figures
    assert all(box["width"] > 200 and box["height"] > 100 for box in boxes)
    assert page.locator("html").evaluate("html => html.scrollWidth") <= width


def test_names_stay_text_in_the_terminal(hostile):
    console = Console(file=io.StringIO(), width=500)
    console.print(summary(hostile.study))
    shown = console.file.getvalue()
    assert "\x1b" not in shown
    assert "[/bold]" in shown
    assert "Fault: Column 'churn'" in shown


@pytest.mark.parametrize("key", ["loss", "error"])
def test_the_waterfall_ends_at_the_final_score(classified, key):
    totals = charts.waterfall(classified.study, key)["layer"][-1]["data"]["values"]
    assert totals[-1]["end"] == pytest.approx(classified.study.final.test[key])


@pytest.mark.parametrize("recipe", [Recipe(), Recipe(0.1, 0.5, 16, 0.2)])
@pytest.mark.parametrize("name", ["classified", "regressed"])
def test_the_pasted_recipe_trains_a_model(name, recipe, request):
    study = replace(request.getfixturevalue(name).study, recipe=recipe)
    x = torch.tensor(np.random.default_rng(0).normal(size=(400, 4))).float()
    y = (x[:, 0] > 0).long() if study.target.classes else x[:, 0]
    scope = {"x_train": x[:200], "y_train": y[:200], "x_val": x[200:300], "y_val": y[200:300]}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        exec(recipe_code(study), scope)
    outputs = scope["model"](x[300:])
    predictions = outputs.argmax(1) if study.target.classes else outputs[:, 0]
    assert (predictions - y[300:]).abs().float().mean() < 0.15
    assert ("Dropout" in str(scope["model"])) == bool(recipe.dropout)


@pytest.mark.parametrize("width", [360, 1200])
def test_a_page_about_images_shows_them_and_their_names_as_text(seen, width, browser, tmp_path):
    study = seen[0].study
    mistakes = tuple(replace(each, image=MARKUP, label=MARKUP) for each in study.images.mistakes)
    result = replace(seen[0], study=replace(study, images=replace(study.images, mistakes=mistakes)))
    page, complaints = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.goto((result.save(tmp_path) / "report.html").as_uri())

    widths = page.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert (complaints, widths) == ([], [808] + [96] * len(mistakes))
    assert "changed the label" in page.inner_text("body")
    assert "<img src=x" in page.inner_text(".mistakes")
    assert page.locator("html").evaluate("html => html.scrollWidth") <= width
    cut = page.locator(".scroll").evaluate_all(
        "all => all.some(e => e.scrollWidth > e.clientWidth)"
    )
    assert width < 600 or not cut


def test_the_pasted_pipeline_is_the_one_that_trained(seen):
    study, scope = replace(seen[0].study, recipe=Recipe(augmentation=1.6)), {}
    exec(recipe_code(study), scope)
    own = [augment.Resize(16), *of_families(study.network.families, 16, 1.6)]
    pasted, trained = (
        augment.Pipeline(each, seed=0)(hooks(9)["images"]) for each in (scope["transforms"], own)
    )
    assert (pasted - trained).abs().mean() < 0.005


def test_the_headline_says_when_calibration_did_most(classified, regressed):
    study = classified.study
    calibrated = study.baseline.test["loss"] - study.attribution["loss"]["calibration"].gain
    assert calibrated < (study.baseline.test["loss"] + study.final.test["loss"]) / 2
    assert f"mostly by calibration (which alone gives {calibrated:.3f})" in sentences.outcome(study)
    assert "calibration" not in sentences.outcome(regressed.study)
