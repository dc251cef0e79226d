"""How much evidence opens and clears an alarm, and how much each reading contributes."""

from typing import NamedTuple

import numpy as np

from wearline.arrays import Codes, Floats, Mask, diff_from
from wearline.settings.monitoring import Cases, parse_duration

FULL_WEIGHT = 2**30
"""The weight of one whole reading. Weights are integers, so that their sums do not depend on the batch size."""

_HOUR_MS = 3_600_000
_UNKNOWN_STEP_MS = 24 * _HOUR_MS


class Threshold(NamedTuple):
    """An amount of evidence: at least `min_readings` readings that together cover `duration_ms` of running time.

    With a `history_fraction`, the duration is at most that fraction of the series' running time so far.
    """

    min_readings: int
    duration_ms: float = 0
    history_fraction: float | None = None

    @property
    def window_size(self) -> int:
        """Among how many whole readings `min_readings` abnormal ones open an alarm."""
        return 2 * self.min_readings - 1

    def get_duration_ms(self, clock_ms: Codes | int) -> Floats:
        if self.history_fraction is None:
            return np.asarray(self.duration_ms)
        return np.asarray(np.minimum(self.duration_ms, self.history_fraction * clock_ms))

    def compute_weights(self, clock_ms: Codes, previous_clock_ms: int) -> Codes:
        """Weigh readings by the running time since the previous one. The cap of `FULL_WEIGHT` bounds a gap."""
        elapsed_ms = diff_from(previous_clock_ms, clock_ms)
        full_step_ms = self.get_duration_ms(clock_ms) / self.min_readings
        fractions = np.divide(elapsed_ms, full_step_ms, out=np.ones(len(clock_ms)), where=elapsed_ms < full_step_ms)
        return np.ceil(fractions * FULL_WEIGHT).astype(np.int64)


class Persistence(NamedTuple):
    """The evidence that opens an alarm, and the evidence that clears it."""

    open: Threshold
    clear: Threshold


DEFAULT = Persistence(Threshold(3, _HOUR_MS, 0.1), Threshold(5, 5 * _HOUR_MS, 0.5))
LIMIT = DEFAULT._replace(clear=DEFAULT.clear._replace(history_fraction=None))
"""One reading opens a limit's alarm, so a short history must not shorten its clearing, or the alarm would chatter."""
DIAGNOSIS = DEFAULT._replace(open=DEFAULT.open._replace(min_readings=2))
"""A diagnosis is specific enough to need only one confirmation."""


def get_persistence(settings: Cases, default: Persistence = DEFAULT, *, dated: bool) -> Persistence:
    """Apply `open_after` and `clear_after` to `default`. If the series is not `dated`, only counts apply."""

    def get_threshold(setting: int | str | None, default: Threshold) -> Threshold:
        if isinstance(setting, int):
            return Threshold(setting)
        if not dated:
            return Threshold(default.min_readings)
        return default if setting is None else Threshold(2, 1000 * parse_duration(setting))

    return Persistence(
        get_threshold(settings.open_after, default.open), get_threshold(settings.clear_after, default.clear)
    )


def compute_running_steps(times: Floats, is_running: Mask) -> Codes:
    """Return the running time in ms between consecutive readings. A stopped reading begins a step of 0.

    `times` are stated times in seconds, so a wrong clock still gives the right steps, apart from its jump.
    """
    steps_ms = np.nan_to_num(np.abs(np.diff(times)) * 1000, nan=_UNKNOWN_STEP_MS)
    return np.asarray(np.rint(steps_ms).astype(np.int64) * is_running[:-1])
