"""A `life` model's figures on given readings, for comparing two versions."""

import numpy as np
import pandas as pd

from wearline.data.dataset import Dataset
from wearline.data.lives import find_boundaries


def measure(data: Dataset, verdicts: pd.DataFrame, normal: str | None) -> dict[str, float]:
    """Give its errors in the last half of each life that ended in a failure, by the clock and with no horizon."""
    times, left = data.readings["time"].to_numpy(), np.full(len(data), np.nan)
    boundaries = find_boundaries(data.events)
    for asset, own in data.readings.groupby("asset").indices.items():
        began = -np.inf
        for end in boundaries.get(asset, []):
            life = own[(times[own] > began) & (times[own] <= end.last_before)]
            if end.event == "failure" and len(life):
                late = life[times[life] >= (times[life[0]] + end.time) / 2]
                left[late] = (end.time - times[late]) / data.time_unit
            began = end.last_before
    judged = verdicts.assign(left=left).dropna(subset=["left", "rul"])
    return {
        "Estimates in the last half of a failed life": len(judged),
        "Their RMSE": np.sqrt(((judged["rul"] - judged["left"]) ** 2).mean()),
        "Share whose low end held": (judged["rul_low"] <= judged["left"]).mean(),
    }
