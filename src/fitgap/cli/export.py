"""`fitgap export`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option

import fitgap
from fitgap.cli.options import OwnModel, Run
from fitgap.wording import counted, joined, listed, printable, readable


def export(
    run: Run,
    out: Annotated[Path, Option(metavar="FILE.onnx", help="Where to write the model.")],
    single: Annotated[
        bool, Option("--single", help="One network, not the ensemble: smaller and quicker.")
    ] = False,
    model: OwnModel = None,
) -> None:
    """Write the model as one ONNX file, which needs neither PyTorch nor fitgap."""
    with redirect_stdout(sys.stderr):  # a user's model may print
        done = fitgap.export(run, out, single=single, model=model)
    about = done.about
    inputs = [f"{name!r} ({each['meaning']})" for name, each in about["inputs"].items()]
    scores = [f"{name} {readable(value)}" for name, value in (about["test_scores"] or {}).items()]
    times = [
        f"{readable(1000 * seconds)} ms for {counted(rows, 'row')}"
        for rows, seconds in done.seconds.items()
    ]
    for line in (
        f"Wrote {out}: {counted(about['networks'], 'network')}, {readable(done.size / 1e6)} MB.",
        f"Latency in onnxruntime: {joined(times)}.",
        f"On the test rows: {joined(scores)}." if scores else "This model has no test score.",
        *(
            f"It predicts {cut['positive']!r} from a probability of {cut['value']:.3g}."
            for cut in filter(None, [about["threshold"]])
        ),
        f"Inputs, all listed in the file's metadata: {listed(inputs, 3)}.",
        "Outputs: 'prediction'"
        + (f", and 'probabilities' of {listed(about['classes'])}." if about["classes"] else "."),
    ):
        print(printable(line))
