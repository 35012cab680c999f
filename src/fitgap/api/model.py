"""A fitted model: from rows as users have them to predictions."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fitgap.data.encoding import Encoder
from fitgap.data.target import Label, Target
from fitgap.errors import InputError
from fitgap.sheets.files import Source, read_table
from fitgap.training.ensemble import Ensemble


@dataclass(frozen=True, repr=False)
class Model:
    """`rows` is a data frame or a table file. Columns are matched by name; others are ignored."""

    encoder: Encoder
    ensemble: Ensemble

    @property
    def target(self) -> Target:
        return self.ensemble.objective.target

    @property
    def classes(self) -> tuple[Label, ...]:
        """In the order of `predict_proba`'s columns; empty for regression."""
        return self.target.classes

    def predict(self, rows: Source) -> NDArray[np.generic]:
        """A class label or a number per row."""
        return self.predict_frame(rows)["prediction"].to_numpy(copy=True)

    def predict_proba(self, rows: Source) -> NDArray[np.float64]:
        """(rows, classes) of calibrated probabilities."""
        if not self.classes:
            raise InputError("This is a regression model, so it has no probabilities. Use predict.")
        return self.predict_frame(rows).iloc[:, 1:].to_numpy(copy=True)

    def predict_frame(self, rows: Source, keep: Sequence[str] = ()) -> pd.DataFrame:
        """The `keep` columns, then `prediction`, then `p_CLASS` per class."""
        keep = [keep] if isinstance(keep, str) else keep
        table = read_table(rows, [feature.column.name for feature in self.encoder.features])
        kept = table.cells[list(dict.fromkeys(map(table.find, keep)))].reset_index(drop=True)
        outputs = self.ensemble.predict(self.encoder.encode(table, np.arange(len(table))))
        for name, level in self.encoder.mostly_unknown(table):
            message = f"Most values of {name!r}, such as {level!r}, are none that training saw."
            warnings.warn(f"{message} Check their spelling.", stacklevel=2)
        if self.classes:
            frame = pd.DataFrame(outputs, columns=[f"p_{label}" for label in self.classes])
            frame.insert(0, "prediction", np.array(self.classes)[outputs.argmax(axis=1)])
        else:
            frame = pd.DataFrame(outputs, columns=["prediction"])
        if clashes := [name for name in kept if name in frame]:
            raise InputError(
                f"Cannot keep {clashes[0]!r}: the predictions use that name. Rename it."
            )
        frame = pd.concat([kept, frame], axis=1)
        return frame.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else frame

    def __repr__(self) -> str:
        return f"<fitgap model: {self.target.task} of {self.target.name!r}>"
