"""`fitgap predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import fitgap
from fitgap.cli.fit import OwnModel
from fitgap.wording import counted, printable


def predict(
    run: Annotated[Path, Argument(metavar="RUN", help="The folder that fit wrote.")],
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
    predictions = fitgap.load(run, model).predict_frame(data if data[1:] else data[0], keep or ())
    write_predictions(predictions, out)
    print(printable(f"Wrote {counted(predictions['prediction'].count(), 'prediction')} to {out}"))
