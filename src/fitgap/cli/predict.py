"""`fitgap predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fitgap
from fitgap.cli.options import OwnModel, Run
from fitgap.wording import counted, printable


def predict(
    run: Run,
    data: Annotated[
        list[Path],
        Argument(
            metavar="DATA",
            help="A table with the features that fit used; or images, folders or .npz files.",
        ),
    ],
    out: Annotated[Path, Option(metavar="FILE.csv", help="Where to write the predictions.")],
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Copy a column, such as an ID. Repeat for more."),
    ] = None,
    model: OwnModel = None,
) -> None:
    """Write a prediction for each row of a table or each image, in order."""
    from fitgap.api.prediction_files import write_predictions
    from fitgap.output import check_output_file

    for each in data:
        check_output_file(out, ".csv", each)
    fitted = fitgap.load(run, model)
    count = write_predictions(fitted.predict_blocks(data if data[1:] else data[0], keep or ()), out)
    note = ", from a refit model that was never scored" * fitted.is_refit
    print(printable(f"Wrote {counted(count, 'prediction')} to {out}{note}"))
