import json
import re
import subprocess
import sys
from importlib.machinery import ModuleSpec

import nbformat
import pytest
import torch
from nbclient import NotebookClient
from torch import nn

import fitgap
from fitgap import augment
from fitgap.course.notebooks import notebook_files
from fitgap.course.notebooks.marking import Marks
from fitgap.course.notebooks.rubric import TASKS

FILES = notebook_files(student=False)


@pytest.fixture(autouse=True)
def one_thread():
    """As in the notebooks: on a busy machine, more threads make tiny trainings crawl."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


def read(name):
    return nbformat.reads(FILES[name].decode(), as_version=nbformat.NO_CONVERT)


def cell_with(text, name="lab-solution.ipynb"):
    (source,) = [cell.source for cell in read(name).cells if text in cell.source]
    return source


def execute(notebook, folder, wanted):
    """Run every cell in a kernel. Returns what they printed, and the value of `wanted`."""
    notebook.cells.append(nbformat.v4.new_code_cell(f"import json; print(json.dumps({wanted}))"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(folder))
        patch.delenv("MPLBACKEND", raising=False)
        NotebookClient(notebook, timeout=120, resources={"metadata": {"path": folder}}).execute()
    *outputs, last = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [each.text for each in outputs if "Warning" in each.get("text", "")]
    return "".join(each.get("text", "") for each in outputs), json.loads(last.text)


@pytest.mark.parametrize("name", FILES)
def test_notebooks_are_valid_and_have_no_outputs_or_markers(name):
    notebook = read(name)
    nbformat.validate(notebook, version=4, version_minor=5)
    assert notebook.metadata.kernelspec.name == "python3"
    for cell in notebook.cells:
        assert cell.source
        assert not cell.get("outputs")
        assert not re.search(r"SOLUTION|# END|INCLUDE|# %%|mypy:|ruff:", cell.source)


def test_a_student_gets_no_line_of_the_solution():
    student = notebook_files(student=True)
    assert list(student) == ["practice.ipynb", "lab.ipynb"]
    assert all(FILES[name] == content for name, content in student.items())
    pairs = zip(read("lab.ipynb").cells, read("lab-solution.ipynb").cells, strict=True)
    differing = [(blank.source, solved.source) for blank, solved in pairs if blank != solved]
    assert len(differing) == len(TASKS)
    assert all("Replace this line" in blank for blank, _ in differing)
    handed_out = b"".join(student.values()).decode()
    for answer in "was_training", "rand_like", "matrices =", "best_weights", "store every label":
        assert answer in FILES["lab-solution.ipynb"].decode()
        assert answer not in handed_out


def test_writing_the_notebooks_and_the_rubric_needs_no_torch():
    code = (
        "import sys; from fitgap.course.notebooks import notebook_files, rubric; "
        "notebook_files(False); sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_lab_states_the_rubrics_points():
    stated = re.findall(r"## (\d)\. (.+) \((\d+) points\)", FILES["lab.ipynb"].decode())
    assert stated == [(str(n), task.title, str(task.points)) for n, task in enumerate(TASKS, 1)]
    assert sum(task.points for task in TASKS) == 100
    assert [task.points for task in TASKS if not task.automatic] == [20]


@pytest.mark.parametrize(
    ("absent", "wheel", "installs"),
    [
        ([], True, []),
        (["matplotlib"], False, ["matplotlib"]),
        (["fitgap", "matplotlib"], True, ["matplotlib", "fitgap-1-py3-none-any.whl"]),
        (["fitgap"], False, None),
    ],
)
def test_set_up_installs_fitgap_only_from_a_wheel(absent, wheel, installs, tmp_path, monkeypatch):
    source, asked = cell_with("find_spec", "practice.ipynb"), []
    assert source == cell_with("find_spec", "lab.ipynb")
    if wheel:
        (tmp_path / "fitgap-1-py3-none-any.whl").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("subprocess.run", lambda words, check: asked.extend(words[5:]))
    monkeypatch.setattr(
        "importlib.util.find_spec",
        lambda name: None if name in absent else ModuleSpec(name, None, origin="somewhere"),
    )
    if installs is None:
        with pytest.raises(ModuleNotFoundError, match="pip wheel --no-deps"):
            exec(source, {})
    else:
        exec(source, {})
    assert [each.removeprefix(f"{tmp_path}/") for each in asked] == (installs or [])


PRACTICE_RESULTS = """dict(
    runs=dict(plain=plain, dropped=dropped, decayed=decayed, both=both, augmented=augmented,
              flipped=flipped, few=few, many=many, smothered=run(network(), train, val, decay=30)),
    parameters=sum(each.numel() for each in overfit.parameters()),
    wrong=(train[1] != split(SEED, wrong=0)[0][1]).tolist(),
    norms=[weight_norm(overfit), weight_norm(shrunk)],
    verdict=diagnosis.verdict,
    stopped=[stopper.stopped, stopper.best_value, after.val_loss],
    unchanged=gentle(strength=0)(ten).allclose(ten),
    gains=found.to_dict(),
)"""


def check_practice(found):
    runs = found["runs"]
    val = {name: run["val_loss"][-1] for name, run in runs.items()}
    gap = {name: val[name] - run["train_loss"][-1] for name, run in runs.items()}
    assert found["parameters"] == 26_122
    assert (sum(found["wrong"]), sum(found["wrong"][:10])) == (20, 2)

    assert runs["plain"]["train_loss"][-1] < 0.01
    assert val["plain"] > 2 * min(runs["plain"]["val_loss"][:20])
    assert found["verdict"] == "overfitting"
    for remedy in "dropped", "decayed", "both", "augmented":
        assert gap[remedy] < 0.75 * gap["plain"]
        assert val[remedy] < 0.75 * val["plain"]
    assert found["norms"][1] < found["norms"][0]
    assert gap["smothered"] < gap["both"]
    assert val["smothered"] > 1.5

    stopped, best, restored = found["stopped"]
    assert stopped
    assert restored == best < val["plain"] / 2
    assert val["flipped"] > 1.5 * val["augmented"]
    assert val["many"] < val["few"]

    assert found["unchanged"]
    for effect in found["gains"].values():
        assert effect["study"]["trainings"] == 40
        assert effect["interval"][0] > 0
        assert effect["if_removed"] < effect["alone"] / 2


def test_what_the_practice_says_happens(tmp_path):
    notebook = read("practice.ipynb")
    check_practice(execute(notebook, tmp_path, PRACTICE_RESULTS)[1])
    shown = [each.get("data", {}) for cell in notebook.cells for each in cell.get("outputs", [])]
    assert sum("image/png" in each for each in shown) == 8
    assert sum("text/html" in each for each in shown) == 2


def test_the_blank_lab_runs_to_the_end_and_earns_nothing(tmp_path):
    printed, points = execute(read("lab.ipynb"), tmp_path, "marks.points")
    assert points == 0
    assert printed.count("not answered yet") == 7
    assert "Total: 0 of 80." in printed


def test_the_solution_earns_every_point_and_its_reflection_is_true(tmp_path):
    printed, gains = execute(read("lab-solution.ipynb"), tmp_path, "found.to_dict()")
    assert "Total: 80 of 80." in printed
    assert "Helped: decay, dropout\n" in printed
    assert gains["dropout"]["interval"] == pytest.approx([0.3, 1.1], abs=0.15)
    assert gains["decay"]["gain"] == pytest.approx(gains["dropout"]["gain"], abs=0.2)
    assert gains["placebo"]["interval"][0] < 0 < gains["placebo"]["interval"][1]


def attempt(task, right, instead, marks):
    """Mark the solution's cell, with one thing changed."""
    source = cell_with(f"marks.check({task},")
    assert right in source
    names = {"torch": torch, "nn": nn, "fitgap": fitgap, "augment": augment, "marks": marks}
    exec(source.replace(right, instead), {**names, "cross_entropy": nn.functional.cross_entropy})


COPY = "{name: each.clone() for name, each in model.state_dict().items()}"
MISTAKES = [
    (1, "val_loss - train_loss", "train_loss - val_loss", "sign"),
    (1, "val_loss - train_loss", "abs(val_loss - train_loss)", "better on validation"),
    (1, "model.eval()", "pass", "Dropout was on"),
    (1, "model.train(was_training)", "pass", "another mode"),
    (1, "model.train(was_training)", "model.train()", "another mode"),
    (1, "[1]).item()", "[1], reduction='sum').item()", "number is off"),
    (1, ".item()", "", "not Tensor"),
    (1, "return val_loss", "return typo", "NameError"),
    (2, '"C": "underfitting"', '"C": "good_fit"', "run C"),
    (2, '"A": "still_improving"', '"A": "underfitting"', "run A"),
    (2, '"B": "overfitting"', '"B": "overfit"', "not one of"),
    (2, ', "D": "good_fit"', "", "keys"),
    (3, "if not self.training", "if False", "At evaluation"),
    (3, " / (1 - self.p)", "", "same mean"),
    (3, "/ (1 - self.p)", "/ self.p", "same mean"),
    (3, ">= self.p", "< self.p", "dropped 75%"),
    (3, "rand_like(x)", "rand(x.shape[1])", "Every row"),
    (3, "rand_like(x)", "rand(x.shape, generator=torch.Generator())", "Two calls"),
    (3, "x * kept /", "x.mul_(kept) /", "input itself"),
    (3, "nn.Linear(128, 10),", "nn.Linear(128, 10), Dropout(p),", "ten scores"),
    (3, "[nn.Linear(64,", "[Dropout(p), nn.Linear(64,", "every pixel"),
    (3, "(128, 128), nn.ReLU(), Dropout(p)", "(128, 128), nn.ReLU()", "layer 2 loses 0%"),
    (3, "nn.ReLU(), ", "", "no ReLU"),
    (4, '"weight_decay": 0.0', '"weight_decay": strength', "a bias a decay of 0.5"),
    (4, ', "weight_decay": 0.0', "", "a bias a decay of 0.01"),
    (4, '"params": vectors', '"params": []', "never learn"),
    (4, '"weight_decay": strength', '"weight_decay": 0.5', "At strength 0.125"),
    (5, COPY, "model.state_dict()", "last weights"),
    (5, COPY, "dict(model.state_dict())", "last weights"),
    (5, "model.load_state_dict(best_weights)", "pass", "last weights"),
    (5, "waited >= patience", "waited > patience", "after epoch 7"),
    (5, "waited >= patience", "waited >= patience - 1", "after epoch 5"),
    (5, "best_loss, waited = epoch_loss, 0", "best_loss = epoch_loss", "after epoch 4"),
    (5, "epoch_loss < best_loss", "epoch_loss <= best_loss", "after epoch 5"),
    (5, "range(max_epochs)", "range(max_epochs + 1)", "max_epochs"),
    (5, "break\n    model", "return model", "last weights"),
    (6, "pipeline.eval()", "pipeline", "validation images changed"),
    (6, "pipeline, pipeline.eval()", "pipeline.eval(), pipeline", "unchanged"),
    (6, "pipeline, pipeline.eval()", "lambda x: x / 2, pipeline.eval()", "same variants"),
    (6, "Rotate(10)", "HorizontalFlip()", "far side"),
    (6, "Rotate(10)", "VerticalFlip()", "far side"),
    (6, "Rotate(10)", "Rotate(180)", "far side"),
    (7, "seeds=5", "seeds=2", "five seeds"),
    (7, 'score="val_loss"', "maximize=True", "direction"),
    (7, '["interval"][0] > 0', '["gain"] > 0', "-0.1 to 1.9"),
    (7, '["interval"][0] > 0', '["interval"][0] * effect["interval"][1] > 0', "-0.6 to -0.2"),
    (7, '["interval"][0] > 0', '["interval"][0] > 0.1', "Small is not"),
    (7, '["interval"][0] > 0', '["interval"][0] >= 0', "changed nothing"),
]


@pytest.mark.parametrize(("task", "right", "wrong", "hint"), MISTAKES)
def test_a_mistake_loses_the_points_and_gets_its_hint(task, right, wrong, hint, capsys):
    marks = Marks()
    attempt(task, right, right, marks)
    assert marks.points == TASKS[task - 1].points
    attempt(task, right, wrong, marks)
    assert marks.points == 0
    assert hint in capsys.readouterr().out.splitlines()[-1]


@pytest.mark.parametrize(
    ("task", "ours", "theirs"),
    [
        (3, "torch.rand_like(x) >= self.p", "torch.bernoulli(torch.full_like(x, 1 - self.p))"),
        (3, "nn.ReLU()", "nn.ReLU(inplace=True)"),
        (5, COPY, "__import__('copy').deepcopy(model.state_dict())"),
        (6, "pipeline.eval()", "lambda images: images"),
        (6, "augment.Rotate(10), augment.Shift(0.1)", "*augment.preset('digits', size=8)"),
        (6, "Rotate(10)", "Rotate(20), augment.Noise(0.1)"),
        (7, "seeds=5", "seeds=[10, 11, 12, 13, 14]"),
    ],
)
def test_another_right_answer_passes(task, ours, theirs):
    marks = Marks()
    attempt(task, ours, theirs, marks)
    assert marks.passed == {task}
