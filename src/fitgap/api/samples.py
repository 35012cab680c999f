"""Real data to try fitgap on, without a download."""

import pandas as pd
from sklearn.datasets import load_breast_cancer


def breast_cancer() -> pd.DataFrame:
    """Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian: 569 biopsies."""
    sample = load_breast_cancer()
    frame = pd.DataFrame(sample.data, columns=sample.feature_names)
    frame.attrs["name"] = "Wisconsin breast cancer"
    return frame.assign(diagnosis=sample.target_names[sample.target])
