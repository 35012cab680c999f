"""`fitgap.fit`."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from torch.utils.data import Dataset as TorchDataset

from fitgap.api.holding import as_fit_data, is_in_memory
from fitgap.api.image_fitting import Advise, ImageRequest, plan_images, read_images
from fitgap.api.own_fitting import OwnRequest, plan_own, read_samples
from fitgap.api.result import FitResult
from fitgap.api.saving import check_run_folder
from fitgap.augment.presets import Preset
from fitgap.data.dataset import Dataset, Request, prepare
from fitgap.data.samples import Labelled
from fitgap.data.target import Task
from fitgap.errors import InputError, check_choice
from fitgap.pictures.sources import holds_images
from fitgap.remedies.evaluation import Loss
from fitgap.sheets.files import Source
from fitgap.study.images.planning import LARGEST, SMALLEST
from fitgap.study.meter import Progress
from fitgap.study.own_plan import Pacing
from fitgap.study.plan import Effort
from fitgap.study.probes.subject import Subject
from fitgap.study.procedure import run_study
from fitgap.study.table_plan import plan_for_table
from fitgap.training.hardware import find_device
from fitgap.training.networks.head import Head
from fitgap.training.networks.own.code import MakeOptimiser
from fitgap.training.networks.own.factory import Build, Factory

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
    effort: Effort = "standard",
    seed: int = 0,
    device: str = "cpu",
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
        effort: How long to train, and how many strengths to try.
        seed: Decides the splits and every draw of training.
        device: Where to train, as PyTorch names it.
        out: A folder to save the run in. By default, nothing is written.
        progress: Called often, from any thread, with the stage and the share done.
        advise: Called before training with any finding that is worth stopping for.

    Raises:
        InputError: The input is bad. This happens before any training.
    """
    options = dict(locals())
    if options.pop("out") is not None:
        check_run_folder(Path(out or "").expanduser())
    result, _ = fitted(**options)
    if out is not None:
        result.save(out)
    return result


def fitted(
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
    effort: Effort = "standard",
    seed: int = 0,
    device: str = "cpu",
    afterwards: float = 0.0,
    progress: Progress | None = None,
    advise: Advise | None = None,
) -> tuple[FitResult, Subject]:
    """With what the probes need, whose work comes `afterwards`."""
    check_choice("effort", effort, get_args(Effort))
    if task is not None:
        check_choice("task", task, get_args(Task))
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    hardware = find_device(device)
    seed, progress = int(seed), progress or _ignore
    pacing, own = Pacing(epochs, batch_size, learning_rate), None
    if model is None:
        _refuse(
            "fitgap's own networks, only to --model", loss=loss, optimiser=optimiser, **vars(pacing)
        )
    else:
        _refuse("your own model", backbone=backbone)
        own = OwnRequest(Factory(model), loss, optimiser, pacing)
        task = task or own.task
    if np.ndim(target):  # fit(X, y), as in scikit-learn
        data, target = (data, target), None
    if is_in_memory(data):
        data, test, group = _from_memory(data, target, test, group, own is not None)
        target = None
    target, group, time = (None if name is None else str(name) for name in (target, group, time))
    names = drop if isinstance(drop, Iterable) and not isinstance(drop, str) else [drop]
    dropped = tuple(str(name) for name in names if name is not None)

    dataset: Dataset[Any]
    plan = pretrained = None
    _check_image_options(images, image_size)
    if own and isinstance(data, Labelled):
        _refuse("arrays", time=time, drop=dropped or None, image_size=image_size)
        dataset = read_samples(data, test, task, own, seed)
        _refuse("these arrays", images=None if dataset.train.inputs.are_images else images)
    elif holds_images(data):
        regression = task if task == "regression" else None
        _refuse("images", target=target, task=regression, time=time, drop=dropped or None)
        request = ImageRequest(images, backbone, image_size and int(image_size), group)
        if own:
            dataset, *_ = read_images(data, test, request, seed, progress)
        else:
            dataset, plan, pretrained = plan_images(
                data, test, request, effort, seed, hardware, progress, advise or _ignore
            )
    else:
        tables: Any = data, test
        dataset = prepare(tables[0], tables[1], Request(target, task, group, time, dropped), seed)
        _refuse("a table", images=images, backbone=backbone, image_size=image_size)
    if own:
        dataset, plan = plan_own(dataset, own, effort, images, hardware)
    plan = plan or plan_for_table(dataset, effort)
    subject, ensemble = run_study(dataset, plan, seed, hardware, progress, afterwards)
    frozen = pretrained if isinstance(ensemble.teams[-1].network, Head) else None
    return FitResult(dataset.encoder, ensemble, frozen, subject.study), subject


def _from_memory(
    data: Any, target: Any, test: Any, group: Any, as_is: bool
) -> tuple[Any, Any, str | None]:
    """The data, the test data and the name of the group."""
    if target is not None:
        raise InputError("Arrays have no column to name. Give the data as (inputs, targets).")
    name = "the arrays" if isinstance(data, tuple | list) else "the dataset"
    by_row = None if isinstance(group, str) else group
    train = as_fit_data(data, name, by_row, as_is, like=test)
    if is_in_memory(test):
        test = as_fit_data(test, name.replace("the", "the test"), None, as_is)
    if isinstance(train, pd.DataFrame):
        if isinstance(test, pd.DataFrame):
            test = test.rename(columns={test.columns[-1]: train.columns[-1]})
        return train, test, group if by_row is None else train.columns[-2]
    if isinstance(group, str) and isinstance(train, Labelled):
        raise InputError("Arrays have no column to name. Give group a value for each row.")
    return train, test, group if by_row is None else None


def _check_image_options(preset: str | None, size: int | None) -> None:
    if preset is not None:
        check_choice("kind of images", preset, get_args(Preset))
    if size is not None and not (isinstance(size, Integral) and SMALLEST <= size <= LARGEST):
        raise InputError(f"The image size must be {SMALLEST} to {LARGEST} pixels, not {size!r}.")


def _refuse(kind: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            flag = f"--{name.replace('_', '-')}" + (f" {value}" if name == "task" else "")
            raise InputError(f"{flag} does not apply to {kind}. Leave it out.")


def _ignore(*_: object) -> None:
    pass
