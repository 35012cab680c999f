"""`fitgap.fit`."""

import inspect
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numpy.typing import ArrayLike
from torch.utils.data import Dataset as TorchDataset

from fitgap.api.image_fitting import Advise
from fitgap.api.result import FitResult
from fitgap.api.runs import RUN
from fitgap.api.studies import carry_out
from fitgap.augment.presets import Preset
from fitgap.data.target import Label, Task
from fitgap.jobs.folders import WORK, Kind, working_in
from fitgap.remedies.evaluation import Loss
from fitgap.sheets.files import Source
from fitgap.study.meter import Progress
from fitgap.study.plan import Effort
from fitgap.study.probes.subject import Subject
from fitgap.training.compute import computing
from fitgap.training.networks.own.code import MakeOptimiser
from fitgap.training.networks.own.factory import Build

Data = Source | Mapping[str, Any] | tuple[Any, Any] | TorchDataset[Any]


def fit(
    data: Data,
    target: str | None = None,
    *,
    task: Task | None = None,
    test: Data | None = None,
    group: str | ArrayLike | None = None,
    time: str | None = None,
    drop: str | Iterable[str] | None = None,
    images: Preset | None = None,
    backbone: str | None = None,
    image_size: int | None = None,
    model: Build | str | None = None,
    loss: Loss | None = None,
    optimiser: MakeOptimiser | None = None,
    epochs: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    metric: Any = None,
    positive: Label | None = None,
    recall: float | None = None,
    precision: float | None = None,
    remedies: str | Iterable[str] | None = None,
    set: Mapping[str, float] | None = None,
    refit: bool = False,
    effort: Effort | None = None,
    time_limit: float | str | None = None,
    seed: int = 0,
    device: str = "auto",
    compile: bool = False,
    ray: str | None = None,
    lanes: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    advise: Advise | None = None,
) -> FitResult:
    """Diagnose a network on a table or on images, fix it, and measure what each fix bought.

    Args:
        data: A data frame, or the path of a CSV, TSV, Parquet or xlsx file. Or images: a
            folder of class folders, an .npz file, or a dict with `images` and `labels`. Or
            (inputs, targets) as arrays or tensors, or a torch Dataset of such pairs.
        target: The column to predict. By default, the last.
        task: By default, inferred from the target.
        test: Test rows. By default, a quarter of `data` is set aside.
        group: A column whose rows stay on one side of every split. By default, a repeating ID
            if there is one; "none" turns that off. For images, a pattern in their file names.
            For arrays, a value per row.
        time: A column of dates or numbers. Training then precedes validation, which precedes test.
        drop: Columns to leave out.
        images: What kind they are, which decides how they may be augmented. By default, found out.
        backbone: A pretrained timm model to start from. By default, a small network from scratch.
        image_size: The side, in pixels, at which the network reads images.
        model: A function of (inputs, outputs) that builds your model, or "FILE.py:FUNCTION".
        loss: Of (outputs, targets), for your model to train on. Scores stay log loss or RMSE.
        optimiser: A function of the parameters that makes your model's. By default, AdamW.
        epochs: How long your model trains. By default, as the rows and the effort suggest.
        batch_size: Your model's. By default, 32 to 128.
        learning_rate: Your model's peak rate. By default, the best of two or three.
        metric: What search, stopping and attribution go by: a name such as "auc" or "mae", or a
            scikit-learn metric or scorer. By default, log loss or RMSE.
        positive: The class to find. By default, of two, the clearly rarer one or else the last.
        recall: The share of positives to find, by a threshold on their probability.
        precision: Or else, the share of predicted positives that must be right.
        remedies: Search only these.
        set: Strengths to fix, by remedy.
        refit: Also train the final model on every row, as the result's `refit`. It has no score.
        effort: How long to train, and how many strengths to try. By default, "standard".
        time_limit: Seconds, or text such as "10m". It picks the effort, and stops nothing.
        seed: Decides the splits and every draw of training.
        device: Where to train, as PyTorch names it. By default, CUDA if there is one.
        compile: Compile the steps of fitgap's network for tables; on a GPU, into CUDA graphs.
        ray: The address of a Ray cluster to train on.
        lanes: How many chunks of trainings to plan for at once. By default, a core or GPU each.
        out: A folder to save the run in. Until then it keeps finished work, so that the same call
            can go on after an interruption. By default, nothing is written.
        progress: Called often, from any thread, with the stage and the share done.
        advise: Called before training with any finding that is worth stopping for.

    Raises:
        InputError: The input is bad. This happens before any training.
    """
    with fitted(**locals()) as (result, _):
        if out is not None:
            result.save(out)
    return result


@contextmanager
def fitted(
    *arguments: Any, kind: Kind = RUN, afterwards: float = 0.0, **options: Any
) -> Iterator[tuple[FitResult, Subject]]:
    """Takes what `fit` does. In the block, probes may train more: their work comes `afterwards`."""
    bound = inspect.signature(fit).bind(*arguments, **options)
    bound.apply_defaults()
    asked = SimpleNamespace(**bound.arguments)
    place = nullcontext() if asked.out is None else working_in(Path(asked.out).expanduser(), kind)
    with place as folder:
        work = folder and folder.absolute() / WORK
        with computing(asked.device, asked.ray, asked.lanes, work, asked.compile) as compute:
            yield carry_out(asked, compute, afterwards)
