"""Bounded samples of a fleet, which change little as it grows."""

import numpy as np
import pandas as pd

from wearline.arrays import Codes
from wearline.data.dataset import Dataset
from wearline.data.features import window_batches
from wearline.data.hashing import hash_values

_FEWEST_WINDOWS = 4
"""Windows of one recording are alike, so recordings are dropped only once each is down to this many."""


def sample_readings(readings: pd.DataFrame, limit: int, *, seed: int) -> Codes:
    """Give the sorted positions of at most `limit` readings, thinning the largest classes first."""
    if len(readings) <= limit:
        return np.arange(len(readings))
    classes, _ = pd.factorize(readings["label"])
    draw = pd.Series(hash_values(readings["reading"], salt=f"sample {seed}"))
    rank = draw.groupby(classes).rank(method="first").to_numpy()
    return np.sort(np.lexsort((draw, rank))[:limit])


def windows_each(data: Dataset) -> float:
    """Estimate the windows that a reading has."""
    some = data.take(np.arange(0, len(data), max(len(data) // 16, 1)))
    return max(len(some.windows()[1]) / max(len(some), 1), 1.0)


def sample_windows(data: Dataset, limit: int, *, seed: int) -> tuple[pd.DataFrame, Codes]:
    """Give about `limit` windows at most, and the position in `data` of each one's reading."""
    each = min(windows_each(data), _FEWEST_WINDOWS)
    rows = sample_readings(data.readings, int(limit / each), seed=seed)
    quota = np.ceil(limit / len(rows))
    frames, owners = [], []
    for windows, owner in window_batches(data.take(rows)):
        _, first, which, count = np.unique(owner, return_index=True, return_inverse=True, return_counts=True)
        place = np.arange(len(owner)) - first[which]
        evenly = (place * quota) % count[which] < quota
        frames.append(windows[evenly])
        owners.append(rows[owner[evenly]])
    order = np.argsort(owner := np.concatenate(owners), kind="stable")
    return pd.concat(frames).iloc[order].reset_index(drop=True), owner[order]
