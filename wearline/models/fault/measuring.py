"""A `fault` model's figures on given readings, for comparing two versions."""

import pandas as pd

from wearline.data.dataset import Dataset
from wearline.metrics import false_alarm_rate, minority_gmean


def measure(data: Dataset, verdicts: pd.DataFrame, normal: str | None) -> dict[str, float]:
    """Give Ga, the false alarms and the recall of each fault, as far as the readings are labelled."""
    known = data.readings["label"].notna()
    truth, said = data.readings["label"][known], verdicts["label"][known]
    figures = {} if normal is None else {"Share of all readings flagged": (verdicts["label"] != normal).mean()}
    if truth.nunique() > 1:
        figures["Ga"] = minority_gmean(truth, said, normal=normal)
    if normal is not None and (truth == normal).any():
        figures["False-alarm rate"] = false_alarm_rate(truth, said, normal=normal)
    recalls = (truth == said).groupby(truth).agg(["mean", "size"]).drop(normal, errors="ignore")
    return figures | {
        f"Recall of {label}, of {size:,} readings": recall for label, recall, size in recalls.itertuples()
    }
