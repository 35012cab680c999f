"""The chosen recipe as plain PyTorch, to paste into one's own project."""

from fitgap.report.templates import render
from fitgap.study.records import Study
from fitgap.training.optimiser import BETAS


def recipe_code(study: Study) -> str:
    return render("recipe.py.jinja", study=study, betas=BETAS)
