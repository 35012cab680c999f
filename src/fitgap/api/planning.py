"""From the arguments of `fit` to its data and its plan."""

from collections.abc import Iterable
from functools import partial
from numbers import Integral
from types import SimpleNamespace
from typing import Any, get_args

import numpy as np
import pandas as pd
import torch

from fitgap.api.holding import as_fit_data, is_in_memory
from fitgap.api.image_fitting import ImageRequest, plan_images, read_images
from fitgap.api.own_fitting import OwnRequest, plan_own, read_samples
from fitgap.augment.presets import Preset
from fitgap.data.dataset import Dataset, Request, prepare
from fitgap.data.samples import Labelled
from fitgap.data.target import Task
from fitgap.errors import InputError, check_choice
from fitgap.pictures.sources import holds_images
from fitgap.study.images.planning import LARGEST, SMALLEST
from fitgap.study.own_plan import Pacing
from fitgap.study.plan import PlanAt
from fitgap.study.table_plan import plan_for_table
from fitgap.training.backbone import Backbone
from fitgap.training.networks.own.factory import Factory


def plan_fit(
    asked: SimpleNamespace, device: torch.device
) -> tuple[Dataset[Any], PlanAt, Backbone | None]:
    """`asked` has every argument of `fit`. The backbone is the pretrained one, if any."""
    if asked.task is not None:
        check_choice("task", asked.task, get_args(Task))
    _check_image_options(asked.images, asked.image_size)
    own = _own_request(asked)
    data, target, test, group = asked.data, asked.target, asked.test, asked.group
    if np.ndim(target):  # fit(X, y), as in scikit-learn
        data, target = (data, target), None
    if is_in_memory(data):
        data, test, group = _from_memory(data, target, test, group, own is not None)
    target, group, time = (
        None if name is None else str(name) for name in (target, group, asked.time)
    )
    names = (
        asked.drop
        if isinstance(asked.drop, Iterable) and not isinstance(asked.drop, str)
        else [asked.drop]
    )
    dropped = tuple(str(name) for name in names if name is not None)
    task = asked.task or (own.task if own else None)
    seed = asked.seed
    preset = asked.images
    size = asked.image_size

    dataset: Dataset[Any]
    if own and isinstance(data, Labelled):
        _refuse("arrays", time=time, drop=dropped or None, image_size=size)
        dataset = read_samples(data, test, task, own, seed)
        _refuse("these arrays", images=None if dataset.train.inputs.are_images else preset)
    elif holds_images(data):
        regression = task if task == "regression" else None
        _refuse("images", target=target, task=regression, time=time, drop=dropped or None)
        request = ImageRequest(preset, asked.backbone, size and int(size), group)
        if not own:
            return plan_images(data, test, request, seed, device, asked.progress, asked.advise)
        dataset, *_ = read_images(data, test, request, seed, asked.progress)
    else:
        dataset = prepare(data, test, Request(target, task, group, time, dropped), seed)
        _refuse("a table", images=preset, backbone=asked.backbone, image_size=size)
        if not own:
            return dataset, partial(plan_for_table, dataset), None
    return *plan_own(dataset, own, preset, device), None


def _own_request(asked: SimpleNamespace) -> OwnRequest | None:
    pacing = Pacing(asked.epochs, asked.batch_size, asked.learning_rate)
    if asked.model is None:
        given = {"loss": asked.loss, "optimiser": asked.optimiser, **vars(pacing)}
        _refuse("fitgap's own networks, only to --model", **given)
        return None
    _refuse("your own model", backbone=asked.backbone)
    return OwnRequest(Factory(asked.model), asked.loss, asked.optimiser, pacing)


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
