"""The chosen recipe as plain PyTorch, to paste into one's own project."""

from dataclasses import fields

from fitgap.augment.presets import of_families
from fitgap.augment.steps import Transform
from fitgap.report.templates import render
from fitgap.study.records import Study
from fitgap.training.networks.own.network import Own
from fitgap.training.optimiser import BETAS


def recipe_code(study: Study) -> str:
    network, images, strength = study.network, study.images, study.recipe.augmentation
    if isinstance(network, Own):
        template, side = "own_recipe.py.jinja", min(network.shape[-2:])
    elif images:
        template, side = "image_recipe.py.jinja", images.size
        strength = float(bool(strength)) if images.backbone else strength
    else:
        return render("recipe.py.jinja", study=study, betas=BETAS)
    transforms = [_written(each) for each in of_families(network.families, side, strength)]
    return render(template, study=study, transforms=transforms)


def _written(transform: Transform) -> str:
    def short(value: float | tuple[float, float]) -> str:
        return f"({', '.join(map(short, value))})" if isinstance(value, tuple) else f"{value:.3g}"

    values = ((field, getattr(transform, field.name)) for field in fields(transform))
    given = (f"{field.name}={short(value)}" for field, value in values if value != field.default)
    return f"{type(transform).__name__}({', '.join(given)})"
