"""The part of `fit` that reads images and plans for them."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from os import PathLike

import torch

from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import Pictures
from fitgap.data.images.preparing import prepare_images, take_sides
from fitgap.findings import Finding
from fitgap.pictures.decoding import Shape, survey
from fitgap.pictures.sources import labelled_album
from fitgap.study.images import planning
from fitgap.study.meter import Progress
from fitgap.study.plan import PlanAt
from fitgap.training.backbone import RECOMMENDED, Backbone, download, pretrained_size

Advise = Callable[[Finding], None]

_FEW_PER_CLASS = 1000


@dataclass(frozen=True)
class ImageRequest:
    """What the user said about the images."""

    preset: str | None
    backbone: str | None
    size: int | None
    group: str | None


def read_images(
    data: object, test: object, request: ImageRequest, seed: int, progress: Progress
) -> tuple[Dataset[Pictures], Shape, Backbone | None]:
    """With the shape that the images were found to have."""
    sides = take_sides(labelled_album(data), None if test is None else labelled_album(test, False))
    backbone, found = None, survey(sides.train)
    if request.backbone:
        progress("Loading the backbone", 0)
        own = pretrained_size(request.backbone)
        size = request.size or planning.backbone_size(own, found, len(sides.train))
        backbone = download(request.backbone, size)
    encoder = planning.choose_encoder(found, request.size, backbone)
    dataset = prepare_images(
        sides, encoder, request.group, seed, lambda done: progress("Reading the images", done)
    )
    return dataset, found, backbone


def plan_images(
    data: object,
    test: object,
    request: ImageRequest,
    seed: int,
    device: torch.device,
    progress: Progress,
    advise: Advise,
) -> tuple[Dataset[Pictures], PlanAt, Backbone | None]:
    dataset, found, backbone = read_images(data, test, request, seed, progress)
    if backbone:
        how = request.preset, backbone, device
        return dataset, lambda effort: planning.plan_on_backbone(dataset, effort, *how), backbone
    few = len(dataset.train.labels) < _FEW_PER_CLASS * len(dataset.target.classes)
    if few and request.preset != "digits" and (found.channels == 3 or found.side >= 64):
        advise(advice := _use_a_backbone(data, test, request))
        dataset = replace(dataset, findings=(*dataset.findings, advice))
    dataset = planning.with_a_short_search(dataset)
    return dataset, lambda effort: planning.plan_from_scratch(dataset, effort, request.preset), None


def _use_a_backbone(data: object, test: object, request: ImageRequest) -> Finding:
    how = f"pass backbone={RECOMMENDED!r}"
    if isinstance(data, str | PathLike) and isinstance(test, str | PathLike | None):
        flags = {"--test": test, "--group": request.group, "--images": request.preset}
        words = [str(word) for flag in flags.items() if flag[1] is not None for word in flag]
        how = f"run: fitgap fit {shlex.join([str(data), *words])} --backbone {RECOMMENDED}"
    return Finding(
        "use_backbone",
        "advice",
        "With so few photos a class, pretrained weights usually do far better than training from "
        "scratch.",
        f"To use them, {'' if find_spec('timm') else 'pip install timm and '}{how}",
    )
