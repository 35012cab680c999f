"""`report.html`: one file that needs no network and runs no script."""

import base64

from fitgap.pictures.sheet import Bytes, sheet
from fitgap.report import charts, details, image_sentences, sentences, vega
from fitgap.report.snippet import recipe_code
from fitgap.report.templates import render
from fitgap.study.records import Study
from fitgap.training.networks.own.network import Own
from fitgap.wording import listed, readable


def render_page(study: Study, has_refit: bool = False) -> str:
    return render(
        "page.html.jinja",
        study=study,
        say=sentences,
        say_of_images=image_sentences,
        charts=charts,
        svg=vega.svg,
        png=_png,
        listed=listed,
        readable=readable,
        details=details,
        has_refit=has_refit,
        metrics=sentences.shown_metrics(study),
        is_own=isinstance(study.network, Own),
        code=recipe_code(study),
    )


def _png(cells: Bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(sheet(cells)).decode()}"
