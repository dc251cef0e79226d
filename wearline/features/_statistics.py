"""Centring and scaling windows, and the statistics of their shape in time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearline.arrays import Floats, Singles
from wearline.features._columns import Columns, decibels, ratio
from wearline.kernels import kernel


def standardised(rows: Floats) -> tuple[Singles, Floats]:
    """Give rows of mean 0 and RMS 1 in single precision, and their former RMS.

    Once offset and scale are gone, single precision is finer than any sensor, and twice as fast. A constant
    row becomes zeros. So does one with a value that is not finite, and its RMS is NaN.
    """
    shapes, rms = np.empty(rows.shape, np.float32), np.empty(len(rows))
    _standardise(rows, shapes, rms)
    return shapes, rms


def time_statistics(shapes: Singles, level_db: Floats) -> Columns:
    """Describe standardised rows whose RMS was `level_db`."""
    means = np.empty((5, len(shapes)))
    _moments(shapes, means)
    magnitude, cube, fourth, slope_square, slope_fourth = means
    # None of these ratios can be under 1, which is what a constant row is given.
    ratios = [
        np.maximum(shapes.max(axis=1), -shapes.min(axis=1)) ** 2,
        ratio(np.ones_like(magnitude), magnitude**2),
        fourth,
        ratio(slope_fourth, slope_square**2),
    ]
    crest_db, shape_db, kurtosis_db, slope_kurtosis_db = decibels(np.maximum(ratios, 1))
    return {
        "rms_db": level_db,
        "peak_db": level_db + crest_db,
        "crest_factor_db": crest_db,
        "shape_factor_db": shape_db,
        "skewness": cube,
        "kurtosis_db": kurtosis_db,
        "slope_kurtosis_db": slope_kurtosis_db,
    }


@kernel
def _standardise(rows: Floats, shapes: Singles, rms: Floats) -> None:
    samples = rows.shape[1]
    for row in range(len(rows)):
        x, shape = rows[row], shapes[row]
        mean, size, changes = 0.0, 0.0, 0
        for i in range(samples):
            mean += x[i] * (1 / samples)
            size += abs(x[i]) * (1 / samples)
            changes += x[i] != x[0]
        if not (changes and 1e-300 < size < np.inf):
            rms[row] = 0.0 if size < np.inf else np.nan
            for i in range(samples):
                shape[i] = 0
            continue
        # Dividing by the size first keeps the squares of very large and very small numbers in range.
        inverse, power = 1 / size, 0.0
        for i in range(samples):
            deviation = (x[i] - mean) * inverse
            power += deviation * deviation
        rms[row] = size * np.sqrt(power / samples)
        inverse = 1 / rms[row]
        for i in range(samples):
            shape[i] = (x[i] - mean) * inverse


@kernel
def _moments(shapes: Singles, means: NDArray[Any]) -> None:
    samples = shapes.shape[1]
    for row in range(len(shapes)):
        x = shapes[row]
        magnitude = cube = fourth = slope_square = slope_fourth = np.float32(0)
        for i in range(samples):
            square = x[i] * x[i]
            magnitude += abs(x[i])
            cube += square * x[i]
            fourth += square * square
        for i in range(samples - 1):
            square = (x[i + 1] - x[i]) * (x[i + 1] - x[i])
            slope_square += square
            slope_fourth += square * square
        means[0, row] = magnitude / samples
        means[1, row] = cube / samples
        means[2, row] = fourth / samples
        means[3, row] = slope_square / max(samples - 1, 1)
        means[4, row] = slope_fourth / max(samples - 1, 1)
