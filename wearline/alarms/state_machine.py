"""The alarm state machine of one indicator on one series. It is pure, and independent of the batch size.

With a threshold of n whole readings, an alarm opens when abnormal readings weigh n, and the other readings between
them weigh at most n - 1. For slow data and for counts, that is "n of the last 2n - 1".

It clears when normal readings weigh the clearing threshold, counted from the last reading that met the opening rule or
was by itself a whole reading and not normal. For slow data and for counts, that is "n normal readings in a row"; in
fast data, isolated outliers do not prevent it.
"""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from wearline.alarms.persistence import FULL_WEIGHT, Persistence
from wearline.arrays import Codes, Floats, Mask
from wearline.data.indicators import Status


class AlarmLevel(IntEnum):
    """The state of an alarm. `RECOVERING` follows a user's closing of its case, until normal readings clear it."""

    NORMAL = 0
    RECOVERING = 1
    WATCH = 2
    ALARM = 3


class Samples(NamedTuple):
    """An indicator's statuses on one series, in order of position, with the series' running time at each."""

    positions: Floats
    clock_ms: Codes
    statuses: Codes

    def select(self, rows: Mask | Codes | slice) -> Self:
        return type(self)(self.positions[rows], self.clock_ms[rows], self.statuses[rows])


class AlarmState(NamedTuple):
    """All that later samples depend on.

    Attributes
    ----------
    clock_ms
        The running time at the last sample with a known status.
    normal_weight
        The weight of the normal samples that count towards clearing.
    window
        The latest runs of equal status, from the first abnormal one, as (first position, status, weight).
    """

    level: AlarmLevel = AlarmLevel.NORMAL
    clock_ms: int = 0
    normal_weight: int = 0
    window: tuple[tuple[float, int, int], ...] = ()


class Transition(NamedTuple):
    """A change to `level` at `position`."""

    position: float
    level: AlarmLevel


def update_alarm_state(
    state: AlarmState, samples: Samples, persistence: Persistence
) -> tuple[AlarmState, list[Transition]]:
    """Return the state after `samples`, and the transitions. Samples with an unknown status are skipped."""
    samples = samples.select(samples.statuses != Status.UNKNOWN)
    if not len(samples.positions):
        return state, []
    clock_ms = int(samples.clock_ms[-1])
    if not (state.level or state.window) and samples.statuses.max() < Status.WATCH:
        return AlarmState(clock_ms=clock_ms), []
    evidence = _Evidence(state, samples, persistence)
    is_alarm = (samples.statuses == Status.OVER_LIMIT) | evidence.find_persistent(Status.ALARM)
    triggers = np.where(is_alarm, AlarmLevel.ALARM, evidence.find_persistent(Status.WATCH) * AlarmLevel.WATCH)
    normal_weights = evidence.accumulate_normal_weights(triggers > 0)
    is_clear = (normal_weights == evidence.clear_weight) & (samples.statuses == Status.NORMAL)
    levels = _latch_levels(state.level, triggers, is_clear)
    transitions = [
        Transition(float(samples.positions[index]), AlarmLevel(levels[index + 1]))
        for index in np.flatnonzero(np.diff(levels))
    ]
    level = AlarmLevel(levels[-1])
    window = evidence.compress_window()
    # Normal samples matter only to an active alarm, or to a count that can empty the window.
    is_clearing = level or (window and not persistence.clear.duration_ms)
    return AlarmState(level, clock_ms, int(normal_weights[-1]) if is_clearing else 0, window), transitions


def find_onsets(state: AlarmState, samples: Samples, persistence: Persistence, positions: Floats) -> Floats:
    """Return where the evidence that counted at each of `positions` began; infinity if there was no such sample."""
    samples = samples.select(samples.statuses != Status.UNKNOWN)
    evidence = _Evidence(state, samples, persistence)
    is_abnormal = evidence.statuses >= Status.WATCH
    # The minimum from the right is the position of the next abnormal sample.
    next_abnormal = np.minimum.accumulate(np.where(is_abnormal, evidence.positions, np.inf)[::-1])[::-1]
    onsets = np.append(next_abnormal, np.inf)[evidence.find_starts(is_abnormal)]
    indices = samples.positions.searchsorted(positions, "right") - 1
    return np.where(samples.positions[indices] == positions, onsets[indices], np.inf)


class _Evidence:
    """The runs of a state's window followed by new samples, with their weights. Results are for the new samples."""

    def __init__(self, state: AlarmState, samples: Samples, persistence: Persistence) -> None:
        self._open_weight = persistence.open.min_readings * FULL_WEIGHT
        self._new = slice(len(state.window), None)
        self.clear_weight = persistence.clear.min_readings * FULL_WEIGHT
        self._clear_weights = persistence.clear.compute_weights(samples.clock_ms, state.clock_ms)
        self._initial_normal_weight = state.normal_weight
        self._is_normal = samples.statuses == Status.NORMAL

        weights = persistence.open.compute_weights(samples.clock_ms, state.clock_ms)
        if not persistence.clear.duration_ms:  # A count may be shorter than the window, and must still empty it.
            weights[self.accumulate_normal_weights(~self._is_normal) == self.clear_weight] = self._open_weight
        statuses = np.maximum(Status.MARGINAL, np.minimum(samples.statuses, Status.ALARM))
        window = np.array(state.window).reshape(-1, 3)
        self.positions = np.concatenate([window[:, 0], samples.positions])
        self.statuses = np.concatenate([window[:, 1].astype(np.intp), statuses])
        self.weights = np.concatenate([window[:, 2].astype(np.int64), weights])

    def accumulate_normal_weights(self, is_triggered: Mask) -> Codes:
        """Return the weight that counts towards clearing at each sample, up to `clear_weight`."""
        is_restart = is_triggered | (~self._is_normal & (self._clear_weights == FULL_WEIGHT))
        totals = self._initial_normal_weight + (self._clear_weights * self._is_normal).cumsum()
        return np.asarray(np.minimum(totals - np.maximum.accumulate(totals * is_restart), self.clear_weight))

    def find_starts(self, is_abnormal: Mask) -> Codes:
        """Return the first index that counts at each sample: the other samples since then weigh at most n - 1."""
        totals = np.concatenate([[0], (self.weights * ~is_abnormal).cumsum()])
        return np.asarray(totals.searchsorted(totals[1:][self._new] - (self._open_weight - FULL_WEIGHT)))

    def find_persistent(self, min_status: Status) -> Mask:
        """Return whether each sample has at least `min_status`, and completes the weight that opens an alarm."""
        is_abnormal = self.statuses >= min_status
        if not is_abnormal.any():
            return is_abnormal[self._new]
        totals = np.concatenate([[0], (self.weights * is_abnormal).cumsum()])
        weights = totals[1:][self._new] - totals[self.find_starts(is_abnormal)]
        return np.asarray(is_abnormal[self._new] & (weights >= self._open_weight))

    def compress_window(self) -> tuple[tuple[float, int, int], ...]:
        """Merge runs of equal status, and keep those that later samples can still depend on."""
        window_weight = 2 * self._open_weight
        starts = np.flatnonzero(self.statuses != np.concatenate([[Status.UNKNOWN], self.statuses[:-1]]))
        run_weights = np.minimum(np.add.reduceat(self.weights, starts), window_weight)
        is_retained = run_weights.sum() - run_weights.cumsum() < window_weight
        is_retained = np.logical_or.accumulate(is_retained & (self.statuses[starts] >= Status.WATCH))
        columns = self.positions[starts], self.statuses[starts], run_weights
        return tuple(zip(*(column[is_retained].tolist() for column in columns), strict=True))


def _latch_levels(initial_level: AlarmLevel, triggers: Codes, is_clear: Mask) -> Codes:
    """Return `initial_level`, then the running maximum of `triggers`, which restarts at each clear sample."""
    offsets = len(AlarmLevel) * np.concatenate([[0], is_clear.cumsum()])
    return np.asarray(np.maximum.accumulate(np.concatenate([[initial_level], triggers]) + offsets) - offsets)
