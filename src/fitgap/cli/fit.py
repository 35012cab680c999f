"""`fitgap fit` and `fitgap demo`."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

from rich.console import Console
from typer import Argument, Option

import fitgap
from fitgap.cli.options import AsJson, Out, OwnModel, Ray
from fitgap.cli.studying import name_of, studying
from fitgap.report.plain import plain


def fit(
    data: Annotated[
        Path,
        Argument(
            metavar="DATA",
            help="A CSV, TSV, Parquet or xlsx file; a folder of class folders; or an .npz file.",
        ),
    ],
    target: Annotated[
        str | None, Option(metavar="COL", help="The column to predict. Default: the last.")
    ] = None,
    task: Annotated[
        Literal["classification", "regression"] | None,
        Option(help="Default: inferred from the target."),
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="DATA", help="Test rows. Default: a quarter of DATA.")
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Keep each group on one side of every split. "
            "Default: a repeating ID, if there is one; 'none' turns that off. "
            "For images, a regular expression that finds the group in each file name.",
        ),
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COL", help="Train on earlier rows and test on later ones.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Leave a column out. Repeat for more.")
    ] = None,
    images: Annotated[
        Literal["photos", "digits", "overhead"] | None,
        Option(help="Decides how images may be augmented. Default: found out on validation data."),
    ] = None,
    backbone: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Start from a pretrained timm model, such as vit_small_patch14_dinov2.lvd142m.",
        ),
    ] = None,
    image_size: Annotated[
        int | None,
        Option(
            metavar="N", help="Pixels a side. Default: up to 48, or 224 to 336 with a backbone."
        ),
    ] = None,
    model: OwnModel = None,
    epochs: Annotated[
        float | None, Option(metavar="N", help="For --model. Default: by the rows and the effort.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="For --model. Default: 32 to 128.")
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="R", help="For --model. Default: the best of two or three.")
    ] = None,
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="What to choose by: log_loss, error, balanced_accuracy, auc, average_precision, "
            "f1; rmse, mae, rmsle; or a scikit-learn scorer. Default: log_loss or rmse.",
        ),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The class to find. Default, of two: the rarer.")
    ] = None,
    recall: Annotated[
        float | None,
        Option(metavar="SHARE", help="Set a threshold that finds this share of the positives."),
    ] = None,
    precision: Annotated[
        float | None,
        Option(metavar="SHARE", help="Set a threshold at which this share of alarms is right."),
    ] = None,
    remedies: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="Search only these: dropout, weight_decay, early_stopping, augmentation; or none.",
        ),
    ] = None,
    set: Annotated[
        list[str] | None,
        Option(metavar="REMEDY=X", help="Fix a strength, as in dropout=0.5. Repeat for more."),
    ] = None,
    refit: Annotated[
        bool, Option("--refit", help="Also save a model trained on every row. It has no score.")
    ] = False,
    effort: Annotated[
        Literal["quick", "standard", "thorough"] | None,
        Option(help="How long to train and search. Default: standard."),
    ] = None,
    time_limit: Annotated[
        str | None, Option(metavar="TIME", help="Pick the effort that fits in 90s, 10m or 2h.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Decides the splits and every draw.")] = 0,
    device: Annotated[
        str,
        Option(metavar="D", help="Where to train, as PyTorch names it. auto: CUDA if it is there."),
    ] = "auto",
    compile: Annotated[
        bool, Option("--compile", help="For tables: compile each step, on a GPU into CUDA graphs.")
    ] = False,
    ray: Ray = None,
    lanes: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Chunks of trainings to plan for at once. Default: one a core or GPU.",
        ),
    ] = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Diagnose and fix a network on a table or on images, and say which fix did it."""
    _fit_and_show(name_of(data), **locals())


def demo(
    images: Annotated[bool, Option("--images", help="Fit handwritten digits instead.")] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Fit the Wisconsin breast cancer table that scikit-learn ships."""
    from fitgap.api.samples import breast_cancer, digits

    if images:
        # Few to train on, so that it overfits; many to test on, so that the gains show.
        test = digits(slice(400, None), "the other digits")
        _fit_and_show(
            "demo", as_json, data=digits(slice(400), "Handwritten digits"), test=test, out=out
        )
    else:
        _fit_and_show("demo", as_json, data=breast_cancer(), target="diagnosis", out=out)


def _fit_and_show(name: str, as_json: bool, **options: Any) -> None:
    from fitgap.api.runs import REFIT, RUN

    with studying(RUN, f"{name}-run", options) as settled:
        result, folder = fitgap.fit(**settled), settled["out"]
    if as_json:
        print(json.dumps(result.to_dict() | {"run": str(folder)}, indent=1))
        return
    from fitgap.report.terminal import summary

    console = Console(highlight=False)
    console.print(summary(result.study))
    new = "IMAGES" if result.study.images else "NEW.csv"
    command = f"fitgap predict {shlex.quote(str(folder))} {new} --out predictions.csv"
    command += f" --model {shlex.quote(model)}" if (model := options.get("model")) else ""
    console.print(plain(f"Report:  {folder / 'report.html'}"), soft_wrap=True)
    console.print(plain(f"Predict: {command}"), soft_wrap=True)
    if result.refit:
        unscored = "trained on every row, so it has no score of its own"
        console.print(plain(f"Refit:   {folder / REFIT}, {unscored}"), soft_wrap=True)
