"""The chosen recipe as plain PyTorch, to paste into one's own project."""

from dataclasses import fields

from fitgap.augment.presets import of_families
from fitgap.augment.steps import Transform
from fitgap.report.templates import render
from fitgap.study.records import Study
from fitgap.training.optimiser import BETAS


def recipe_code(study: Study) -> str:
    if images := study.images:
        strength = study.recipe.augmentation
        strength = float(bool(strength)) if images.backbone else strength
        transforms = of_families(study.network.families, images.size, strength)
        return render("image_recipe.py.jinja", study=study, transforms=map(_written, transforms))
    return render("recipe.py.jinja", study=study, betas=BETAS)


def _written(transform: Transform) -> str:
    def short(value: float | tuple[float, float]) -> str:
        return f"({', '.join(map(short, value))})" if isinstance(value, tuple) else f"{value:.3g}"

    values = ((field, getattr(transform, field.name)) for field in fields(transform))
    given = (f"{field.name}={short(value)}" for field, value in values if value != field.default)
    return f"{type(transform).__name__}({', '.join(given)})"
