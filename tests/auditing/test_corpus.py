import runpy
import sys

import pytest
import torch
from torch import nn

import fitgap
from audit_cases import CASES, CORPUS, PLANTED, SUSPICIOUS, expected
from fitgap.auditing.records import codes
from fitgap.remedies.modules import own_randomness

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def script(name, argument=""):
        monkeypatch.setattr(sys, "argv", [name, *[argument] * bool(argument)])
        with own_randomness():
            return runpy.run_path(str(CORPUS / f"{name}.py"), run_name="__main__")["model"]

    return script


def reported(found):
    every = [
        *{each.code for each in found.findings},
        *(n.code for n in found.checked + found.unchecked),
    ]
    assert sorted(every) == sorted(codes())
    assert not any("Error" in note.message for note in found.unchecked), found
    return {each.code for each in found.findings}


@pytest.mark.parametrize(("script", "code"), CASES)
def test_what_is_planted_is_found_and_nothing_else(run, script, code):
    with fitgap.audit() as found:
        run(script, code)
    assert reported(found) == expected(script, code), found
    assert all(f"{script}.py:" in each.where for each in found.findings), found


@pytest.mark.parametrize("case", SUSPICIOUS)
def test_correct_code_that_looks_wrong(run, case):
    alone = run("suspicious", case).state_dict()
    with fitgap.audit() as found:
        watched = run("suspicious", case).state_dict()
    assert reported(found) == SUSPICIOUS[case], found
    torch.testing.assert_close(watched, alone, rtol=0, atol=0)


@pytest.mark.parametrize("script", PLANTED)
@pytest.mark.parametrize("code", ["", "validation_augmented", "augmentation_repeats"])
def test_watching_changes_no_weight_and_no_score(run, capsys, script, code):
    alone, printed = run(script, code).state_dict(), capsys.readouterr().out
    with fitgap.audit():
        watched = run(script, code).state_dict()
    torch.testing.assert_close(watched, alone, rtol=0, atol=0)
    assert capsys.readouterr().out == printed or script == "with_trainer"  # it prints its speed


@pytest.mark.parametrize(
    ("squash", "loss", "is_fault"),
    [
        (nn.Softmax(1), nn.CrossEntropyLoss(), True),
        (nn.Sequential(nn.Sigmoid(), nn.Flatten()), nn.BCEWithLogitsLoss(), True),
        (nn.Sigmoid(), nn.CrossEntropyLoss(), True),
        (nn.Sigmoid(), nn.BCELoss(), False),
        (nn.LogSoftmax(1), nn.CrossEntropyLoss(), False),
        (nn.Identity(), nn.CrossEntropyLoss(), False),
    ],
)
def test_a_softmax_or_sigmoid_before_a_loss_that_has_its_own(squash, loss, is_fault):
    model = nn.Sequential(nn.Linear(4, 8), nn.Sigmoid(), nn.Linear(8, 3), squash)
    optimiser = torch.optim.SGD(model.parameters(), 0.1)
    with fitgap.audit() as found:
        for batch in torch.randn(4, 16, 4):
            loss(model(batch), batch[:, :3].softmax(1)).backward()
            optimiser.step()
    assert ("squashed_twice" in reported(found)) == is_fault
