"""Spend a budget of convolutions, going by the number and size of the images alone."""

import math
from dataclasses import replace
from typing import Any

import torch

from fitgap.augment.presets import FAMILIES, PRESETS
from fitgap.data.dataset import Dataset
from fitgap.data.images.inputs import ImageEncoder, Pictures
from fitgap.pictures.decoding import Shape
from fitgap.study.plan import LENGTH, Effort, ImagePlan, Plan, with_decay
from fitgap.study.trials import Candidate
from fitgap.training import chunks
from fitgap.training.backbone import Backbone
from fitgap.training.jobs import Schedule
from fitgap.training.networks.convolutional import ConvNet
from fitgap.training.networks.head import Head
from fitgap.training.networks.tuned import Tuned

Strengths = dict[Effort, dict[str, tuple[float, ...]]]

SMALLEST, _LARGEST_DEFAULT, LARGEST = 16, 48, 1024
_BACKBONE_SIZE, _DETAILED_SIZE, _FEW_IMAGES = 224, 336, 3000
_ENOUGH_TO_CHOOSE, _FEWEST_VARIED, _FEWEST_STEPS = 300, 60, 30
FROM_SCRATCH: Strengths = {
    "quick": {"dropout": (0.2,), "weight_decay": (4,), "augmentation": (1,)},
    "standard": {"dropout": (0.2,), "weight_decay": (4,), "augmentation": (1.2, 1.8)},
    "thorough": {"dropout": (0.2, 0.4), "weight_decay": (4, 8), "augmentation": (1.2, 0.6, 1.8)},
}
_ON_FEATURES = {"dropout": (0.2, 0.5), "weight_decay": (3, 10, 30), "augmentation": (0.5, 0.85)}
_LONGER: dict[Effort, float] = {"quick": 4, "standard": 8, "thorough": 10}
# In products of forward passes. A CPU core does about 1e11 a second, and trains at a third of that.
_VIEWS_BUDGET: dict[Effort, float] = {"quick": 3e12, "standard": 1e13, "thorough": 1e14}
_TUNING_BUDGET: dict[Effort, float] = {"quick": 0, "standard": 2e13, "thorough": 8e13}


def backbone_size(pretrained: int, found: Shape, images: int) -> int:
    """More pixels help a backbone that was trained on more, if the images have them and are few."""
    detailed = found.side > _BACKBONE_SIZE and images <= _FEW_IMAGES
    return min(pretrained, _DETAILED_SIZE if detailed else _BACKBONE_SIZE)


def choose_encoder(found: Shape, size: int | None, backbone: Backbone | None) -> ImageEncoder:
    if backbone:
        size = backbone.architecture.image_size
        return ImageEncoder(size, Shape(size, found.channels, found.deep))
    size = size or min(max(found.side, SMALLEST), _LARGEST_DEFAULT)
    # Resampling blurs. From twice the size it blurs plain and augmented images alike, and little.
    return ImageEncoder(size, Shape(2 * size, found.channels, found.deep))


def with_a_short_search(data: Dataset[Any]) -> Dataset[Any]:
    """Two folds are enough to choose on once they hold a few hundred validation images."""
    few = data.folds.search[:2]
    enough = sum(len(fold.val) for fold in few) >= _ENOUGH_TO_CHOOSE
    return replace(data, folds=replace(data.folds, search=few)) if enough else data


def plan_from_scratch(data: Dataset[Pictures], effort: Effort, preset: str | None) -> Plan:
    size, rows = data.encoder.size, len(data.train.labels)
    stages = max(2, math.ceil(math.log2(size / 4)))
    widths = tuple(min(32 * 2**stage, 192) for stage in range(stages))
    network = ConvNet(widths, len(data.target.classes), size, _families(preset))
    # The same epochs from 1,000 to 2,000 small images. Fewer need more for augmentation to pay,
    # and for more, time grows far slower than the data.
    usual = min(max(rows, 1000), 2000)
    seen = 10 * usual * (rows / usual) ** 0.4 * min(1, 32 / size) * LENGTH[effort]

    def schedule(share: float, checks: int) -> Schedule:
        batch = 64 if max(share, 1) * seen >= 12_000 else 32
        return Schedule(
            max(_FEWEST_STEPS, round(share * seen / batch)), batch, 0.003, checks, warmup=0.1
        )

    # Width pays only in a long training, and only where there is as much to learn as in colour.
    grown = 1.5 if data.encoder.stored.channels == 3 and effort != "quick" else 1
    final = replace(network, widths=tuple(round(grown * width) for width in widths))
    longer = Candidate(final, schedule(_LONGER[effort], 8))
    images = ImagePlan(preset, schedule(0.5, 1), 2, longer, views=2 if effort == "quick" else 4)
    main = schedule(1, 8)
    strengths, slow = with_decay(FROM_SCRATCH[effort], main), ("augmentation", "weight_decay")
    return Plan((network,), main, strengths, linear(data), images, slow)


def plan_on_backbone(
    data: Dataset[Pictures],
    effort: Effort,
    preset: str | None,
    backbone: Backbone,
    device: torch.device,
) -> Plan:
    design, rows, families = backbone.architecture, len(data.train.labels), _families(preset)
    classes = len(data.target.classes)
    head = Head("backbone", design.features, classes, families)
    schedule = Schedule(round(400 * max(1, rows / 1000) ** 0.5), 128, 0.03)
    on_cpu = device.type == "cpu"

    seen = 6 * max(100, min(rows, 2000 * (rows / 2000) ** 0.5))
    affordable = seen * len(data.folds.final) * design.products <= _TUNING_BUDGET[effort]
    tuning = Schedule(round(seen / 16), 16, 0.005, checks=3)
    tuned = (
        Candidate(Tuned(design, classes, families), tuning) if affordable or not on_cpu else None
    )
    varied = _VIEWS_BUDGET[effort] / len(families) / max(1, design.products) if on_cpu else rows
    folds = len(data.folds.search)
    images = ImagePlan(
        preset, schedule, folds, tuned, 2, backbone, max(_FEWEST_VARIED, int(varied))
    )
    return Plan((head,), schedule, with_decay(_ON_FEATURES, schedule), linear(data), images)


def extra_work(data: Dataset[Pictures], plan: Plan) -> float:
    """Of the steps before and after the search, and of scoring."""
    images, (network,), inputs = plan.images, plan.networks, data.train.inputs
    assert images
    fold, rows, tests = data.folds.final[0], len(inputs), len(data.test.labels)
    tried = 0 if images.preset else len(network.families) * images.audition_folds
    work: float = tried * chunks.work(Candidate(network, images.audition).job(fold), inputs)
    if images.finalist:
        work += len(data.folds.final) * chunks.work(images.finalist.job(fold), inputs)
    if images.backbone:
        seen = rows + len(network.families) * min(rows, images.varied_rows) + images.views * tests
        return work + seen * chunks.forward_work(images.backbone.architecture.products)
    passes = len(data.folds.final) * (10 + 3 * images.views)  # the last at full precision
    return work + passes * tests * chunks.forward_work(network.size(inputs).products)


def _families(preset: str | None) -> tuple[str, ...]:
    return PRESETS[preset] if preset else FAMILIES


def linear(data: Dataset[Pictures]) -> Head:
    return Head("thumbnails", data.train.inputs.thumbnails[0].size, len(data.target.classes))
