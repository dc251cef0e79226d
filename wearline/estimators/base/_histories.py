"""Rows arranged as lives, the form in which every remaining-life estimator reads them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearline.arrays import Codes, Floats, Mask


@dataclass(frozen=True)
class Histories:
    """Some rows of a frame, in order of life and age. Taking a part never copies the frame."""

    frame: pd.DataFrame
    rows: Codes
    """Positions in the frame."""
    age: Floats
    """Running time since the life began or, where that is unknown, since its first reading."""
    bounds: Codes
    """Life `i` has the rows from `bounds[i]` to `bounds[i + 1]`; none is empty."""
    from_new: Mask
    """By life: whether its beginning is known."""
    ends: Floats
    """By life: the age at which it failed, or was last known to run."""
    failed: Mask
    signals: Floats
    """By row: what a health index made of the frame. It has no columns until one is attached."""
    arrays: dict[Any, NDArray[Any]] = field(default_factory=dict)
    """Views of the frame's columns, shared by all parts: looking one up costs more than using it."""

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def sizes(self) -> Codes:
        return np.diff(self.bounds)

    @property
    def life(self) -> Codes:
        """The life of each row."""
        return np.repeat(np.arange(len(self.ends)), self.sizes)

    @property
    def remaining(self) -> Floats:
        """The time from each row to its life's end: only a lower bound, where the life is unfinished."""
        return self.ends[self.life] - self.age

    @property
    def weights(self) -> Floats:
        """Row weights under which each life counts once."""
        return np.repeat(1 / self.sizes, self.sizes)

    def known(self, horizon: float) -> Mask:
        """Mark the rows whose remaining life, capped at the horizon, is a fact."""
        return self.failed[self.life] | (self.remaining >= horizon)

    def means(self, values: NDArray[Any], mask: Mask) -> Floats:
        """Give the mean of the marked rows' values, for each life that has any."""
        counts = np.bincount(self.life[mask])
        return np.asarray(np.bincount(self.life[mask], values[mask])[counts > 0] / counts[counts > 0])

    @property
    def numeric(self) -> list[Any]:
        """The names of the columns that hold numbers."""
        return [name for name, dtype in self.frame.dtypes.items() if dtype.kind in "biuf"]

    def numbers(self, column: Any) -> Floats:
        """Give a column as floats, with NaN for whatever is not finite."""
        if column not in self.arrays:
            series = self.frame[column]
            plain = isinstance(series.dtype, np.dtype) and series.dtype.kind != "O"
            self.arrays[column] = series.to_numpy() if plain else series.to_numpy(np.float64, na_value=np.nan)
        values = self.arrays[column][self.rows].astype(np.float64)
        return np.where(np.isfinite(values), values, np.nan)

    def take(self, mask: Mask) -> Self:
        """Keep the marked rows, and the lives that have any."""
        sizes = np.bincount(self.life[mask], minlength=len(self.ends))
        kept = sizes > 0
        return replace(
            self,
            rows=self.rows[mask],
            age=self.age[mask],
            bounds=np.r_[0, sizes[kept].cumsum()],
            from_new=self.from_new[kept],
            ends=self.ends[kept],
            failed=self.failed[kept],
            signals=self.signals[mask],
        )

    def thinned(self, limit: int) -> Mask:
        """Mark about `limit` rows, evenly spaced back from each life's last, with the same most for each."""
        sizes, life = self.sizes, self.life
        ordered = np.sort(sizes)
        shares = (limit - ordered.cumsum() + ordered) / np.arange(len(sizes), 0, -1)
        most = max(shares.max(initial=0), 2) if len(self) > limit else np.inf
        steps = (self.bounds[1:][life] - 1 - np.arange(len(self))) * np.minimum(most / sizes, 1)[life]
        return np.asarray((np.floor(steps) != np.floor(np.r_[steps[1:], 0])) | (steps == 0))

    def in_frame_order(self, values: Floats) -> Floats:
        """Put values by row back where the rows came from. Rows with no time get NaN."""
        result = np.full((len(self.frame), *values.shape[1:]), np.nan)
        result[self.rows] = values
        return result


def running_lives(frame: pd.DataFrame, rows: Codes, age: Floats, firsts: Mask, from_new: Mask) -> Histories:
    """Make unfinished lives of ordered rows. `firsts` marks where each begins; `from_new` is by row."""
    bounds = np.r_[np.flatnonzero(firsts), len(rows)]
    ends = age[bounds[1:] - 1]
    failed = np.zeros(len(ends), dtype=bool)
    return Histories(frame, rows, age, bounds, from_new[firsts], ends, failed, np.empty((len(rows), 0)))


def require_columns(frame: pd.DataFrame, names: list[Any]) -> None:
    """Refuse a frame that lacks any of the columns."""
    if missing := [name for name in names if name not in frame]:
        raise ValueError(f"The frame lacks the columns {missing}; it has {list(frame.columns[:20])}.")
