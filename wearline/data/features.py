"""A fleet's features as a model reads them: in its own columns, and a bounded number of windows at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from wearline.arrays import Codes
from wearline.data.dataset import Dataset

_BATCH_VALUES = 8_000_000
_FIRST_RECORDINGS = 256


def aligned(features: pd.DataFrame, columns: list[str], text: Sequence[str]) -> pd.DataFrame:
    """Give just these columns, of their kinds in training. What is absent or unreadable is blank."""
    frame = features.reindex(columns=columns)
    for name, kind in frame.dtypes.items():
        if name in text:
            frame[name] = frame[name].astype("str")
        elif kind.kind != "f":
            frame[name] = pd.to_numeric(frame[name], errors="coerce").astype("float64")
    return frame


def text_columns(features: pd.DataFrame) -> list[str]:
    """Name the columns that do not hold numbers."""
    return [name for name, kind in features.dtypes.items() if kind.kind not in "biuf"]


def window_batches(data: Dataset) -> Iterator[tuple[pd.DataFrame, Codes]]:
    """Yield the windows of some readings at a time, with the position in `data` of each one's reading."""
    by_file = data.fetch_windows and "file_id" in data.readings  # In the order of the store, none is read twice.
    order = np.argsort(data.readings["file_id"].to_numpy(), kind="stable") if by_file else np.arange(len(data))
    budget = _BATCH_VALUES // max(data.features.shape[1], 1)
    start, size = 0, budget if data.fetch_windows is None else _FIRST_RECORDINGS
    while start < len(data):
        rows = np.sort(order[start : start + size])
        windows, owner = data.take(rows).windows()
        yield windows, rows[owner]
        start, size = start + size, max(budget * len(rows) // max(len(owner), len(rows)), 1)
