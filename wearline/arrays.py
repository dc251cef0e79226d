"""The array types and small conversions that all numerical code uses."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Codes = NDArray[np.intp]
"""Positions in another array, or numbers that stand for classes or groups."""
Mask = NDArray[np.bool_]
Labels = NDArray[np.object_]


def finite_or_none(value: float) -> float | None:
    """Give a number as JSON can hold it."""
    return float(value) if np.isfinite(value) else None


def diff_from[Number: np.generic](first: float, values: NDArray[Number]) -> NDArray[Number]:
    """Return `np.diff(values, prepend=first)`, without the overhead that dominates for short arrays."""
    return np.asarray(values - np.concatenate(([first], values))[:-1])


def compute_ages(keys: NDArray[np.generic]) -> Codes:
    """Return each row's position in its run of equal `keys`."""
    rows = np.arange(len(keys))
    is_start = np.concatenate([[True], keys[1:] != keys[:-1]])[: len(keys)]
    return np.asarray(rows - np.maximum.accumulate(np.where(is_start, rows, 0)))
