"""Shifts that are injected into healthy readings, to see what a model detects where no fault need be known."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats, Mask
from wearline.data.dataset import Dataset
from wearline.estimators.anomaly import FIRST_CHECKPOINT

CLEAR_SHIFT, GROSS_SHIFT = 8.0, 32.0
"""The sizes of shifts, in standard deviations of the signal on one asset."""
_MIN_GROSS_FRACTION = 0.3
"""A gross shift is at least this fraction of the signal's level, so that a constant signal gets one too."""
_SHIFT_ROWS, _PERIOD_ROWS = 8, 32
_MAX_ROWS = 32 * _PERIOD_ROWS


class ShiftTest:
    """The last healthy readings of some series, in which a tenth of the signals shift for a few readings at a time.

    The shifts depend on the readings and the seed alone, so two models get the same.
    """

    def __init__(self, data: Dataset, is_healthy: Mask, columns: list[str], seed: int) -> None:
        data = data.take(is_healthy)
        keys = data.readings.reindex(columns=["asset", "point"], fill_value="").assign(
            untimed=data.readings["time"].isna()
        )
        by_series = keys.groupby(list(keys))
        codes, from_end = by_series.ngroup().to_numpy(), by_series.cumcount(ascending=False).to_numpy()
        values = data.features.reindex(columns=columns)
        self._deviations = values.groupby(codes).std().median().fillna(values.std()).fillna(0).to_numpy()
        self._levels = values.abs().median().fillna(0).to_numpy()

        series_count = np.clip(by_series.ngroups, 1, _MAX_ROWS // _PERIOD_ROWS)
        is_used = (codes < series_count) & (from_end < _MAX_ROWS // series_count)
        has_baseline = keys["untimed"] | (by_series.cumcount() >= FIRST_CHECKPOINT)
        is_shifted = (has_baseline.to_numpy() & (from_end % _PERIOD_ROWS < _SHIFT_ROWS))[is_used]
        self._data = data.take(is_used)
        self._rows = np.flatnonzero(is_shifted)
        self._trials: Codes = pd.factorize((codes * _MAX_ROWS + from_end // _PERIOD_ROWS)[is_used][self._rows])[0]

        rng = np.random.default_rng(seed)
        draws = np.where(self._deviations + self._levels > 0, rng.random((len(self._rows), len(columns))), np.inf)
        is_chosen = draws.argsort(axis=1).argsort(axis=1) < math.ceil(len(columns) / 10)
        self._signs = (is_chosen * rng.choice([-1, 1], draws.shape))[self._trials]
        self._columns = columns

    def find_detected(self, compute_scores: Callable[[Dataset], Floats], size: float) -> Mask:
        """Return for each shift of this `size` whether half of its readings score over 1."""
        amounts = np.maximum(size * self._deviations, _MIN_GROSS_FRACTION * self._levels * (size >= GROSS_SHIFT))
        values = self._data.features.reindex(columns=self._columns).to_numpy(np.float64, copy=True)
        values[self._rows] += self._signs * amounts
        others = self._data.features.drop(columns=self._columns, errors="ignore")
        # Without dates no peers are compared, which could share a shift by chance.
        shifted = replace(self._data, features=pd.DataFrame(values, columns=self._columns).join(others), dated=False)
        is_flagged = compute_scores(shifted)[self._rows] > 1
        return np.asarray(2 * np.bincount(self._trials, is_flagged) >= np.bincount(self._trials))
