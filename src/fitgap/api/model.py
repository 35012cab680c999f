"""A fitted model: from rows as users have them to predictions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import nn

from fitgap.api.predicting import (
    Predicted,
    as_predictions,
    predict_images,
    predict_samples,
    predict_table,
)
from fitgap.data.encoding import Encoder
from fitgap.data.images.inputs import ImageEncoder
from fitgap.data.samples import SampleEncoder
from fitgap.data.target import Label, Target
from fitgap.errors import InputError
from fitgap.pictures.sources import ImageSource
from fitgap.sheets.files import Source
from fitgap.training.backbone import Backbone
from fitgap.training.ensemble import Ensemble
from fitgap.training.networks.base import members
from fitgap.training.networks.own.network import Own


@dataclass(frozen=True, repr=False)
class Model:
    """A fitted model, as `load` returns it.

    `rows` is a data frame or a table file, whose columns are matched by name; images; or arrays.
    `backbone` is the frozen one whose features the ensemble reads, if it does. `scores` are the
    test scores, by name, of the "ensemble" and of a "single" member; a refit model has none.
    """

    encoder: Encoder | ImageEncoder | SampleEncoder
    ensemble: Ensemble
    backbone: Backbone | None
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    is_refit: bool = False

    @property
    def target(self) -> Target:
        return self.ensemble.objective.target

    @property
    def classes(self) -> tuple[Label, ...]:
        """In the order of `predict_proba`'s columns; empty for regression."""
        return self.target.classes

    def predict(self, rows: Source | ImageSource) -> NDArray[np.generic]:
        """A class label or a number per row."""
        return self.predict_frame(rows)["prediction"].to_numpy(copy=True)

    def predict_proba(self, rows: Source | ImageSource) -> NDArray[np.float64]:
        """(rows, classes) of calibrated probabilities."""
        if not self.classes:
            raise InputError("This is a regression model, so it has no probabilities. Use predict.")
        return self.predict_frame(rows).iloc[:, -len(self.classes) :].to_numpy(copy=True)

    def predict_frame(self, rows: Source | ImageSource, keep: Sequence[str] = ()) -> pd.DataFrame:
        """The `keep` columns or `image`, then `prediction`, then `p_CLASS` per class."""
        first, *others = self.predict_blocks(rows, keep)
        frame = pd.concat([first, *others], ignore_index=True) if others else first
        return frame.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else frame

    def predict_blocks(
        self, rows: Source | ImageSource, keep: Sequence[str] = ()
    ) -> Iterator[pd.DataFrame]:
        """As `predict_frame`, a block at a time, so that a file of any length fits in memory."""
        keep = [keep] if isinstance(keep, str) else keep
        source: Any = rows
        blocks: Iterable[Predicted]
        if isinstance(self.encoder, ImageEncoder):
            blocks = [predict_images(self.encoder, self.backbone, self.ensemble, source, keep)]
        elif isinstance(self.encoder, SampleEncoder):
            blocks = [predict_samples(self.encoder, self.ensemble, source, keep)]
        else:
            blocks = predict_table(self.encoder, self.ensemble, source, keep)
        return (as_predictions(self.ensemble, *block) for block in blocks)

    def modules(self) -> list[nn.Module]:
        """Each network of the ensemble as your own factory builds it, trained and in eval mode."""
        teams = [(t.network, t.weights) for t in self.ensemble.teams if isinstance(t.network, Own)]
        if not teams:
            raise InputError("Only a run on your own model has modules. Use predict.")
        return [network.code.holding(own) for network, weights in teams for own in members(weights)]

    def __repr__(self) -> str:
        note = ", refit and unscored" * self.is_refit
        return f"<fitgap model: {self.target.task} of {self.target.name!r}{note}>"
