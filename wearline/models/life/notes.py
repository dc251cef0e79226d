"""The line that tells a planner what a remaining life means."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from wearline.arrays import Floats
from wearline.estimators.life import LASTING
from wearline.models.life.reassurance import LifeBasis, format_basis


@dataclass(frozen=True)
class Notes:
    """Words the estimates of one model. `watched` are the columns whose ranges it knows."""

    horizon: float
    dated: bool
    by_age: bool
    watched: list[Any]

    def of(self, table: Floats) -> pd.DataFrame:
        """Return `rul_note`, `rul_basis` and `rul_signal` of each (estimate, low, high, trending, unseen column)."""
        step, lengths = _rounding_step(self.horizon), table[:, :3]
        lengths = np.where(lengths >= self.horizon, np.inf, np.round(lengths / step) * step)
        describe = cache(self._describe)  # Rows that round alike are formatted once.
        rows = np.column_stack([lengths, table[:, 3:], table[:, 0] >= LASTING * self.horizon]).tolist()
        return pd.DataFrame(
            [describe(*row) for row in rows], columns=["rul_note", "rul_basis", "rul_signal"], dtype="str"
        )

    def _describe(
        self, rul: float, low: float, high: float, trending: float, unseen: float, lasting: float
    ) -> tuple[str, str, str | None]:
        signal = str(self.watched[int(unseen)]) if unseen >= 0 else None
        if np.isnan(rul):
            basis = LifeBasis.NO_TIMESTAMP
        elif signal:
            basis = LifeBasis.UNKNOWN if lasting else LifeBasis.OUT_OF_RANGE
        elif self.by_age:
            basis = LifeBasis.AGE
        else:
            basis = LifeBasis.NO_WEAR if not trending else LifeBasis.EARLY_WEAR if lasting else LifeBasis.WEAR
        text = format_basis(basis, signal) + (
            " (the sensors do show wear)" if basis == LifeBasis.AGE and trending else ""
        )
        prefix = {LifeBasis.NO_TIMESTAMP: "no estimate", LifeBasis.UNKNOWN: "unknown"}.get(basis)
        return f"{prefix}: {text}" if prefix else self._format_estimate(rul, low, high, text), basis.value, signal

    def _format_estimate(self, rul: float, low: float, high: float, basis: str) -> str:
        if np.isinf(rul):
            reach, bound = self._length(self.horizon), "" if low >= self.horizon else f" (at least {low:,.12g})"
            return f"more than {reach}{bound}: {basis}, no failure expected within {reach}"
        upper = f"more than {self.horizon:,.12g}" if np.isinf(high) else f"{high:,.12g}"
        return f"{self._length(rul)} ({low:,.12g} to {upper}){': ' if basis else ''}{basis}"

    def _length(self, value: float) -> str:
        unit = " day" if value == 1 else " days"
        return f"{value:,.12g}{unit if self.dated else ''}"


def _rounding_step(horizon: float) -> float:
    """Give the power of ten to round to: about a hundredth of a long horizon, and a whole unit where that fits."""
    coarse = max(math.floor(math.log10(horizon / 100)), 0)
    return 10.0 ** min(coarse, math.floor(math.log10(horizon / 15)))
