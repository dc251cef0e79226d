"""Column statistics that ignore missing values, and exponential smoothing over irregular time."""

import numpy as np

from wearline.arrays import Floats, Singles
from wearline.kernels import kernel

NORMAL_MAD = 0.6745
"""The median absolute deviation of a standard normal distribution."""


def subsample[Rows: np.ndarray](rows: Rows, count: int) -> Rows:
    """Return evenly spaced rows: at least `count` if there are as many, and fewer than twice that."""
    return rows[:: max(len(rows) // count, 1)]  # type: ignore[return-value]


def compute_quantile(values: Floats | Singles, quantile: float) -> Floats:
    """Return `np.nanquantile(values, quantile, axis=0)`, which loops over the columns in Python."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    ordered = np.sort(np.ascontiguousarray(values.reshape(len(values), -1).T))
    positions = np.maximum(len(values) - np.isnan(ordered).sum(axis=1) - 1, 0) * quantile
    below, above = (
        ordered[np.arange(len(ordered)), round_(positions).astype(np.intp)] for round_ in (np.floor, np.ceil)
    )
    return np.asarray(below + (above - below) * (positions % 1)).reshape(values.shape[1:])


def compute_mean(values: Floats | Singles) -> Floats:
    """Return `np.nanmean(values, axis=0)`, with 0 and no warning for an empty column."""
    is_known = ~np.isnan(values)
    return np.asarray(np.where(is_known, values, 0).sum(axis=0) / np.maximum(is_known.sum(axis=0), 1))


def estimate_sample_sizes(values: Floats | Singles) -> Floats:
    """Return each column's effective sample size n (1 - r) / (1 + r), with r from von Neumann's ratio."""
    variances = compute_mean((values - compute_mean(values)) ** 2)
    ratios = np.minimum(compute_mean(np.diff(values, axis=0) ** 2) / np.maximum(2 * variances, 1e-300), 1)
    return np.asarray(np.count_nonzero(~np.isnan(values), axis=0) * ratios / (2 - ratios))


def smooth(
    values: Floats,
    elapsed: Floats,
    time_constants: Floats,
    state: Floats,
    *,
    max_steps: Floats | float = np.inf,
    centers: Floats | float = 0.0,
    scales: Floats | float = 1.0,
    max_ratio: float = np.inf,
) -> Singles:
    """Return (moving average - `centers`) / `scales`, of shape (rows, time constants, columns).

    `state` holds the averages, of shape (time constants, columns), and is updated in place. A NaN in it starts at the
    first value. A time constant of 0 passes the values through. Otherwise each value is first clipped to within
    `max_steps` of the average and to within `max_ratio` scales of the center, which bounds the effect of an outlier.
    """
    max_steps, centers, scales = (np.broadcast_to(array, state.shape).copy() for array in (max_steps, centers, scales))
    values = np.ascontiguousarray(values)
    return _smooth_rows(values, elapsed.copy(), time_constants.copy(), state, max_steps, centers, scales, max_ratio)


@kernel
def _smooth_rows(
    values: Floats,
    elapsed: Floats,
    time_constants: Floats,
    state: Floats,
    max_steps: Floats,
    centers: Floats,
    scales: Floats,
    max_ratio: float,
) -> Singles:
    ratios = np.full((len(values), *state.shape), np.nan, np.float32)
    for row in range(len(values)):
        for index, time_constant in enumerate(time_constants):
            weight = 1 - np.exp(-elapsed[row] / time_constant)
            for column in range(values.shape[1]):
                value = values[row, column]
                if np.isnan(value):
                    continue
                average = state[index, column]
                center = centers[index, column]
                if time_constant > 0 and not np.isnan(average):
                    max_deviation = max_ratio * scales[index, column]
                    if abs(value - center) > max_deviation:
                        value = center + np.copysign(max_deviation, value - center)
                    max_step = max_steps[index, column]
                    value = average + weight * min(max(value - average, -max_step), max_step)
                state[index, column] = value
                ratios[row, index, column] = (value - center) / scales[index, column]
    return ratios
