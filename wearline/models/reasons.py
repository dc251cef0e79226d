"""The reasons for a verdict, as JSON text: a few features, each against its healthy value."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearline.arrays import Codes, Floats

REASONS = 3
_DIGITS = 5


def strongest(scores: Floats, count: int) -> Codes:
    """Give the columns of each row's highest scores, the highest first and NaN last."""
    remaining = np.fmax(scores, np.finfo(np.float64).min, dtype=np.float64)
    chosen = np.empty((len(scores), min(count, scores.shape[1])), np.intp)
    for columns in chosen.T:
        columns[:] = remaining.argmax(axis=1)
        remaining[np.arange(len(scores)), columns] = -np.inf
    return chosen


def reasons(names: list[str], chosen: Codes, values: np.ndarray, healthy: np.ndarray) -> Any:
    """Write each row's chosen features, as an array of text. `values` and `healthy` have a column for each name."""
    shown = np.take_along_axis(values, chosen, axis=1)
    usual = np.take_along_axis(np.broadcast_to(healthy, values.shape), chosen, axis=1)
    starts = pa.array([f'{{"feature": {json.dumps(name)}, "value": ' for name in names])
    items = [
        pc.binary_join_element_wise(starts.take(columns), _as_json(value), ', "healthy": ', _as_json(level), "}", "")
        for columns, value, level in zip(chosen.T, shown.T, usual.T, strict=True)
    ]
    return pd.array(pc.binary_join_element_wise("[", pc.binary_join_element_wise(*items, ", "), "]", ""), dtype="str")


def _as_json(values: np.ndarray) -> pa.Array:
    """Write text as it is, and numbers to five digits."""
    if values.dtype == object:
        is_text = np.array([isinstance(value, str) for value in values], dtype=bool)
        texts = pa.array([json.dumps(value) for value in values[is_text]], pa.string())
        return pc.replace_with_mask(_as_json(np.where(is_text, np.nan, values).astype(float)), is_text, texts)
    with np.errstate(all="ignore"):
        numbers = values.astype(np.float64)
        decimals = np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(numbers))), -300, 300)
        # Only a power of ten of 1 or more is exact, and gives a number with a short spelling.
        up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
        rounded = np.round(numbers * up / down) / up * down
    written = pa.array(rounded, mask=~np.isfinite(rounded)).cast(pa.string())
    is_whole = np.isfinite(rounded) & (rounded == np.floor(rounded))
    with_points = pc.replace_substring_regex(written.filter(is_whole), r"^(-?\d+)$", r"\1.0")
    return pc.replace_with_mask(written, is_whole, with_points).fill_null("null")
