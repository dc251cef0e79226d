"""An `anomaly` model's figures on given readings, for comparing two versions."""

import pandas as pd

from wearline.data.dataset import Dataset


def measure(data: Dataset, verdicts: pd.DataFrame, normal: str | None) -> dict[str, float]:
    """Give the shares that it flags: of all readings, and of those that are known to be healthy or faulty."""
    labels, flagged = data.readings["label"], verdicts["anomalous"].astype(float)
    return {
        "Share of all readings flagged": flagged.mean(),
        "False-alarm rate": flagged[labels == normal].mean(),
        "Share of faulty readings flagged": flagged[labels.notna() & (labels != normal)].mean(),
    }
