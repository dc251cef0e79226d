"""The data quality indicator of table columns: sensors that have died or frozen.

Readings with such a sensor keep the condition `ok`, so that models still score the other sensors.
"""

from typing import NamedTuple

import numpy as np

from wearline.alarms.persistence import DEFAULT
from wearline.arrays import Codes, Floats, Mask, diff_from
from wearline.data.indicators import Reason

_MAX_MISSED_VALUES = 3
_MIN_CHANGES = 20
"""A signal that has changed less often may be a setpoint."""
_FROZEN_RUN_RATIO = 8
_LONG_RUN_RANK = 3
"""A constant run is compared with the third longest earlier one, so that two past freezes do not hide the next."""


class SignalHistory(NamedTuple):
    """Counts of one signal on one series, since its first value.

    Attributes
    ----------
    value_count, row_count, missing_count
        Its values, the rows from its first value to its last, and the rows after its last.
    value, run_length, changed_at_ms
        Its last value on a running machine, how many in a row were equal to it, and the running time of the first.
    change_count, longest_runs
        The number of earlier constant runs, and the lengths of the longest.
    """

    value_count: int = 0
    row_count: int = 0
    missing_count: int = 0
    value: float | None = None
    run_length: int = 0
    changed_at_ms: int = 0
    change_count: int = 0
    longest_runs: tuple[int, ...] = ()

    def add_presence(self, is_present: Mask) -> SignalHistory:
        indices = is_present.nonzero()[0]
        if not len(indices):
            return self._replace(missing_count=self.missing_count + len(is_present))
        first = -self.missing_count if self.value_count else int(indices[0])
        return self._replace(
            value_count=self.value_count + len(indices),
            row_count=self.row_count + int(indices[-1]) + 1 - first,
            missing_count=len(is_present) - 1 - int(indices[-1]),
        )

    def add_values(self, values: Floats, clock_ms: Codes) -> SignalHistory:
        """Count the constant runs of `values`, which are finite and from a running machine."""
        starts = diff_from(np.nan if self.value is None else self.value, values).nonzero()[0]
        if not len(starts):
            return self._replace(run_length=self.run_length + len(values))
        lengths = diff_from(-self.run_length, starts)[0 if self.run_length else 1 :]
        lengths.sort()
        longest = [*self.longest_runs, *lengths[-_LONG_RUN_RANK:].tolist()]
        return self._replace(
            value=float(values[-1]),
            run_length=len(values) - int(starts[-1]),
            changed_at_ms=int(clock_ms[starts[-1]]),
            change_count=self.change_count + len(lengths),
            longest_runs=tuple(sorted(longest, reverse=True)[:_LONG_RUN_RANK]),
        )

    def get_fault(self, *, is_in_newest_file: bool, clock_ms: int | None) -> Reason | None:
        """Return `DEAD`, `FROZEN` or None. `clock_ms` is the series' running time, if it has dates."""
        rows_per_value = round(self.row_count / self.value_count)
        if self.missing_count >= _MAX_MISSED_VALUES * rows_per_value or (rows_per_value == 1 and not is_in_newest_file):
            return Reason.DEAD
        if self.change_count < _MIN_CHANGES or self.run_length < _FROZEN_RUN_RATIO * self.longest_runs[-1]:
            return None
        if clock_ms is None or clock_ms - self.changed_at_ms >= DEFAULT.open.get_duration_ms(clock_ms):
            return Reason.FROZEN
        return None
