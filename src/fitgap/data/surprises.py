"""Notice columns whose new values are mostly unlike those of training."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from fitgap.data.columns import Rows
from fitgap.data.encoding import Feature
from fitgap.sheets.table import Table

_MANY_ROWS, _CLEARLY_MORE = 10, 0.4


class Surprises:
    """Counts over every block of a table, since one block may be odd by the order of the rows."""

    def __init__(self) -> None:
        self._features: dict[str, Feature] = {}
        self._counts = Counter[tuple[str, Literal["rows", "gaps", "outside", "far"]]]()
        self._examples: dict[str, str] = {}

    def note(
        self, table: Table, feature: Feature, values: NDArray[np.float64] | None, codes: Rows
    ) -> None:
        self._features[name := feature.column.name] = feature
        gaps = np.flatnonzero(codes < 0 if values is None else np.isnan(values))
        self._counts[name, "rows"] += len(codes)
        self._counts[name, "gaps"] += len(gaps)
        if values is None and len(gaps):  # only a category's message quotes a cell
            self._examples[name] = table.text(table.find(name)).iloc[gaps[len(gaps) // 2]]
        if values is not None and feature.column.kind == "number" and feature.scales:
            low, high = feature.scales["value"].range
            beyond = np.maximum(low - values, values - high)
            self._counts[name, "outside"] += int((beyond > 0).sum())
            self._counts[name, "far"] += int((beyond > high - low).sum())

    def messages(self) -> Iterator[str]:
        for name, feature in self._features.items():
            rows = self._counts[name, "rows"]
            are_many = rows >= _MANY_ROWS
            share, usual = self._counts[name, "gaps"] / rows, feature.usual_gaps
            if share > max(0.5, usual + _CLEARLY_MORE) and (are_many or not usual):
                yield self._of_gaps(feature)
            elif self._counts[name, "outside" if are_many else "far"] > rows / 2:
                low, high = feature.scales["value"].range
                yield (
                    f"Most values of {name!r} lie outside those of training, {low:.6g} to "
                    f"{high:.6g}. Either their unit differs, or the model is extrapolating."
                )

    def _of_gaps(self, feature: Feature) -> str:
        name = feature.column.name
        if feature.column.kind == "category" and (example := self._examples[name]):
            return (
                f"Most values of {name!r}, such as {example!r}, are none that training saw. "
                "Check their spelling."
            )
        return (
            f"{name!r} is empty in most rows, unlike in training, so predictions will be worse. "
            "Fill it in, or fit again without it (--drop)."
        )
