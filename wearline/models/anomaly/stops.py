"""Stops that no setting declares, and the start-up transient after any stop."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from wearline.arrays import Floats, Mask
from wearline.data.dataset import Dataset
from wearline.estimators.anomaly import find_runs
from wearline.readers import STOPPED_FRACTION, find_drive_columns

_MAX_STARTUP_SECONDS = 6 * 3600.0
_MIN_RUN_COUNT = 10


@dataclass(eq=False)
class StopRule:
    """A machine is stopped when `min_count` of the columns in `levels` are under their level.

    Attributes
    ----------
    max_startup
        The start-up lasts as many seconds as the stop did, but at most this many.
    """

    levels: dict[str, float]
    min_count: int
    max_startup: float = 0.0

    @classmethod
    def fit(cls, data: Dataset, *, infer_stops: bool) -> Self:
        """Use all of the speeds, powers and currents, or else half of all columns, falling to nearly zero.

        A column counts if it is well above zero for most of every asset's history. The model learns more frequent stops
        as normal behaviour.
        """
        numbers = data.features.select_dtypes("number") if infer_stops else data.features[[]]
        by_asset = numbers.groupby(data.readings["asset"])
        levels = STOPPED_FRACTION * by_asset.median().min()
        levels = levels[(levels > 0) & (by_asset.quantile(1 / 3).min() > 5 * levels)]
        drives = find_drive_columns(levels.index)
        rule = cls(levels[drives or levels.index].to_dict(), len(drives) or max((numbers.shape[1] + 1) // 2, 2))
        if data.dated:
            is_stopped, times = rule.find_stopped(data), data.readings["time"].to_numpy()
            runs = find_runs(pd.factorize(data.readings["asset"])[0], is_stopped)
            durations = [times[run.stop - 1] - times[run.start] for run in runs if not is_stopped[run.start]]
            # A machine that cycles often must still be scored for half of its usual run.
            usual = (
                np.nanmedian([*durations, np.inf]) if is_stopped.any() and len(durations) >= _MIN_RUN_COUNT else np.inf
            )
            rule.max_startup = float(min(usual / 2, _MAX_STARTUP_SECONDS))
        return rule

    def find_stopped(self, data: Dataset) -> Mask:
        """Return whether each reading is stopped, by its condition or by this rule."""
        values = data.features.reindex(columns=list(self.levels)).select_dtypes("number")
        counts = (values.abs() < pd.Series(self.levels)[values.columns]).sum(axis=1)
        return np.asarray((data.readings["condition"] == "stopped") | (counts >= self.min_count))

    def find_startups(self, times: Floats, is_stopped: Mask, state: list[float]) -> Mask:
        """Return whether each of one series' readings is in a start-up, and update `state` in place.

        `state` has the times of the last stopped reading, of the last running one before that, and of the last running
        one of all. Each is -infinity before there is one.
        """
        last_running = np.fmax.accumulate(np.where(is_stopped, state[2], times))
        last_stopped = np.fmax.accumulate(np.where(is_stopped, times, state[0]))
        before_stop = np.fmax.accumulate(np.where(is_stopped, last_running, state[1]))
        state[:] = float(last_stopped[-1]), float(before_stop[-1]), float(last_running[-1])
        with np.errstate(invalid="ignore"):
            durations = np.minimum(last_stopped - before_stop, self.max_startup)
            return np.asarray(~is_stopped & (times - last_stopped < durations))
