"""Real data to try fitgap on, without a download."""

from typing import Any

import pandas as pd
from sklearn.datasets import load_breast_cancer, load_digits


def breast_cancer() -> pd.DataFrame:
    """Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian: 569 biopsies."""
    sample = load_breast_cancer()
    frame = pd.DataFrame(sample.data, columns=sample.feature_names)
    frame.attrs["name"] = "Wisconsin breast cancer"
    return frame.assign(diagnosis=sample.target_names[sample.target])


def digits(rows: slice, name: str) -> dict[str, Any]:
    """Of Alpaydin and Kaynak's handwritten digits, 8 pixels a side."""
    sample = load_digits()
    return {"name": name, "images": sample.images[rows] / 16, "labels": sample.target[rows]}
