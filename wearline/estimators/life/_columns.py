"""Reading a user's data frame as lives."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wearline.arrays import Codes, Floats, Mask
from wearline.estimators.base import Histories, require_columns, running_lives


class LifeColumns:
    """How a user's frame is read as lives: its asset and time columns, and what its time means."""

    def __init__(self, asset: Any, time: Any) -> None:
        self.asset = asset
        self.time = time
        self.time_is_age = False
        self.cap: float | None = None  # where the training labels were cut off
        self.pace = 1.0  # units of remaining life in one unit of time

    def learn(self, X: Any, rul: ArrayLike | None) -> Histories:
        """Read training rows. A life with no remaining life given is unfinished."""
        frame = pd.DataFrame(X)
        for role in ("asset", "time"):
            if getattr(self, role) is None and role in frame:
                setattr(self, role, role)
        left = np.full(len(frame), np.nan) if rul is None else as_numbers(rul, "rul")
        if len(left) != len(frame):
            raise ValueError(f"rul needs one value for each row; got {len(left)} for {len(frame)} rows.")
        if (left < 0).any():
            raise ValueError(f"rul cannot be negative; got {np.nanmin(left):g}.")
        rows, time, firsts = self._order(frame)
        if not len(rows):
            raise ValueError("There is no row with a time to learn from.")
        left = left[rows]
        self.time_is_age = counts_from_new(time[firsts], time[np.roll(firsts, -1)])
        fall, step = -np.diff(left), np.diff(time)
        ticking = (fall > 0) & (step > 0) & ~firsts[1:]
        self.pace = float(np.median(fall[ticking] / step[ticking])) if ticking.any() else 1.0
        most = np.nanmax(left, initial=0)
        repaired = ~firsts & np.r_[False, (fall < -0.25 * most) | ((left[:-1] == 0) & np.isnan(left[1:]))]
        lives = self._lives(frame, rows, time, firsts, repaired)

        labelled = np.where(np.isnan(left), -1, np.arange(len(left)))
        last = np.maximum.reduceat(labelled, lives.bounds[:-1])
        failed = last >= 0
        ends = np.where(failed, np.maximum(lives.age[last] + left[last], lives.ends), lives.ends)
        if ((fall == 0) & (step > 0) & (left[1:] == most) & ~firsts[1:]).any() and most > 0:
            self.cap = float(most)
            failed &= left[last] < most  # a label at the cap says only "at least"
        return replace(lives, ends=ends, failed=failed)

    def read(self, X: Any) -> Histories:
        """Read rows to predict for."""
        frame = pd.DataFrame(X)
        rows, time, firsts = self._order(frame)
        return self._lives(frame, rows, time, firsts, np.zeros_like(firsts))

    def _order(self, frame: pd.DataFrame) -> tuple[Codes, Floats, Mask]:
        if not frame.columns.is_unique:
            raise ValueError(f"Columns need different names; {frame.columns[frame.columns.duplicated()][0]!r} repeats.")
        require_columns(frame, [name for name in (self.asset, self.time) if name is not None])
        assets = np.zeros(len(frame), dtype=np.intp)
        if self.asset is not None:
            assets = pd.factorize(frame[self.asset], sort=True)[0]
        time = np.arange(len(frame), dtype=np.float64)
        if self.time is not None:
            time = as_numbers(frame[self.time], f"The column {self.time!r}")
        rows = np.lexsort((time, assets))
        if ((np.diff(assets[rows]) == 0) & (np.diff(time[rows]) == 0)).any():
            # Rows of one moment go by their content, so that their given order cannot matter.
            rows = np.lexsort((pd.util.hash_pandas_object(frame, index=False), time, assets))
        rows = rows[~np.isnan(time[rows])]
        return rows, time[rows], np.diff(assets[rows], prepend=-2) != 0

    def _lives(
        self,
        frame: pd.DataFrame,
        rows: Codes,
        time: Floats,
        firsts: Mask,
        repaired: Mask,
    ) -> Histories:
        starts = firsts | repaired
        origins = np.where(firsts & self.time_is_age, 0, time)[starts]
        age = (time - origins[starts.cumsum() - 1]) * self.pace
        readings = frame.drop(columns=[name for name in (self.asset, self.time) if name is not None])
        return running_lives(readings, rows, age, starts, repaired | self.time_is_age)


def as_numbers(values: ArrayLike, name: str) -> Floats:
    """Give numbers as they are, and dates and durations in days."""
    series = pd.Series(values)
    try:
        if series.dtype.kind == "m":
            series = series / pd.Timedelta(days=1)
        elif pd.api.types.infer_dtype(series) in ("string", "date", "datetime", "datetime64"):
            series = (pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)
        numbers = series.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers or dates: {error}") from error
    return np.where(np.isfinite(numbers), numbers, np.nan)


def counts_from_new(first_times: Floats, last_times: Floats) -> bool:
    """Tell whether time is a machine's own counter, such as cycles, from where the histories begin."""
    spans = last_times - first_times
    return bool(len(spans) and first_times.min() >= 0 and np.median(first_times) <= 0.1 * np.median(spans))


def indicator_of(lives: Histories, column: Any) -> Floats:
    """Give the values of a column that the user named as the one to follow."""
    require_columns(lives.frame, [column])
    if column not in lives.numeric:
        raise ValueError(f"The indicator {column!r} must hold numbers; it holds {lives.frame[column].dtype}.")
    return lives.numbers(column)
