"""One machine's model of normal behaviour with its limits, and the scoring of a life against it."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import clone

from wearline.arrays import Codes, Floats, Mask, Singles, diff_from
from wearline.estimators.anomaly._behavior import NormalBehaviorModel
from wearline.estimators.anomaly._chart import ResidualChart

BASELINE_GROWTH = 1.25
"""A baseline is due to be fitted again when its history has grown by this factor."""
HOLDOUT_FRACTION = 0.2
"""The latest part of a history is not learned, since it may hold the start of a fault."""
FIRST_CHECKPOINT = 6
"""A new life gets its first chart after this many rows."""
_MAX_VALUE = 1e30
_MAX_GAP_STEPS = 3
_MAX_BUFFER_ROWS = 1024


class Rows(NamedTuple):
    """Readings in order of machine and time.

    Attributes
    ----------
    is_active
        The rows to fit or to score. The others, such as those of a stopped machine, only feed the thermal lag.
    is_confirmed
        The rows that a person has confirmed as healthy.
    """

    values: Floats
    times: Floats
    groups: np.ndarray
    lives: np.ndarray
    is_active: Mask
    is_confirmed: Mask

    def select(self, rows: Mask | Codes | slice) -> Self:
        columns: list[Any] = [column[rows] for column in self]
        return type(self)(*columns)


def stack_values(signals: Floats, speeds: np.ndarray) -> Floats:
    """Return the `values` of `Rows`: the signals, and the logarithm of the speed as a last column."""
    speeds = speeds.astype(np.float64)
    values = np.column_stack([signals, np.log(np.where(speeds > 0, speeds, np.nan))])
    values[~(np.abs(values) < _MAX_VALUE)] = np.nan
    return values


def find_runs(*keys: np.ndarray) -> list[slice]:
    """Return the runs of consecutive rows in which all `keys` stay the same."""
    changes = np.flatnonzero(np.any([key[1:] != key[:-1] for key in keys], axis=0)) + 1
    return [slice(*edges) for edges in pairwise([0, *changes.tolist(), len(keys[0])]) if len(keys[0])]


def compute_elapsed(times: Floats, previous_time: float, step: float, *, is_dated: bool) -> Floats:
    """Return the time since the previous row. A gap counts as a few steps, so that one row never outweighs many.

    Without dates, `times` only order the rows, so each row counts as one `step`.
    """
    if not is_dated:
        return np.full(len(times), step)
    elapsed = diff_from(previous_time, times)
    return np.where(elapsed >= 0, np.minimum(elapsed, _MAX_GAP_STEPS * step), step)


@dataclass(eq=False)
class LifeState:
    """What scoring remembers of one life.

    Attributes
    ----------
    lags, averages
        The moving averages of the context and of the residuals.
    chart, buffer, stride, row_count, running_time, checkpoint, first_values
        Only for a life that the baseline does not know: the chart of its own earlier residuals, every `stride`-th of
        those, the count and the time of all, the count at which the chart is next fitted, and its first rows.
    """

    life: Hashable
    lags: Floats
    averages: Floats
    time: float = np.nan
    chart: ResidualChart | None = None
    buffer: Floats = field(default_factory=lambda: np.empty(0))
    stride: int = 1
    row_count: int = 0
    running_time: float = 0.0
    checkpoint: int = FIRST_CHECKPOINT
    first_values: Floats = field(default_factory=lambda: np.empty(0))

    def append(self, residuals: Floats, elapsed: Floats) -> None:
        """Add rows to the buffer, which is thinned only at a checkpoint, so that the batch size has no effect."""
        sampled_rows = residuals[-self.row_count % self.stride :: self.stride]
        self.buffer = np.vstack([self.buffer.reshape(-1, residuals.shape[1]), sampled_rows])
        self.row_count += len(residuals)
        self.running_time = float(np.append(self.running_time, elapsed).cumsum()[-1])
        if self.row_count == self.checkpoint and len(self.buffer) > _MAX_BUFFER_ROWS:
            self.buffer = self.buffer[::2]
            self.stride *= 2


@dataclass(eq=False)
class Baseline:
    """A fitted regression and chart.

    Attributes
    ----------
    lives
        The name of each segment of the chart. The fleet's baseline, which serves for a cold start, names none.
    step
        The median time between rows.
    is_dated
        Whether times are in seconds.
    weights
        The factor on each residual's ratios, by time constant; NaN where it is not monitored.
    fit_options
        The arguments with which the chart was fitted.
    """

    behavior: NormalBehaviorModel
    chart: ResidualChart
    lives: list[Hashable]
    step: float
    is_dated: bool
    weights: Floats
    fit_options: dict[str, Any]

    def create_state(self, life: Hashable) -> LifeState:
        averages = np.full(self.chart.limits_.shape, np.nan)
        return LifeState(life, self.behavior.create_state(), averages)

    def compute_training_ratios(self, rows: Rows, residuals: Floats) -> Singles:
        """Return the weighted ratios of the out-of-sample `residuals` of the active rows that it was fitted to."""
        elapsed = compute_elapsed(rows.times, np.nan, self.step, is_dated=self.is_dated)[rows.is_active]
        ratios = [
            self.chart.compute_ratios(residuals[run], elapsed[run], np.full(self.weights.shape, np.nan), segment)
            for segment, run in enumerate(find_runs(rows.lives[rows.is_active]))
        ]
        return np.concatenate(ratios) * self.weights.astype(np.float32)

    def score(
        self, rows: Rows, state: LifeState, compute_tolerances: Callable[[Floats], Floats]
    ) -> tuple[Singles, Floats]:
        """Return the ratios and the centered residuals of a life's next rows, and update `state`.

        A life that the baseline does not know learns its own chart as it goes, with the tolerances of its first values.
        """
        elapsed = compute_elapsed(rows.times, state.time, self.step, is_dated=self.is_dated)
        state.time = float(rows.times[-1])
        residuals, inflation = self.behavior.compute_residuals(rows.values, elapsed, state.lags)
        residuals[~rows.is_active] = np.nan
        if state.life in self.lives:
            segment = self.lives.index(state.life)
            return _apply_chart(self.chart, residuals, inflation, elapsed, state.averages, segment)

        ratios = np.full((len(residuals), *state.averages.shape), np.nan, np.float32)
        departures = np.full(residuals.shape, np.nan)
        pending = np.flatnonzero(rows.is_active)
        while len(pending):
            part, pending = np.split(pending, [state.checkpoint - state.row_count])
            if state.chart is None:
                state.first_values = np.vstack([*state.first_values, *rows.values[part]])
            else:
                ratios[part], departures[part] = _apply_chart(
                    state.chart, residuals[part], inflation[part], elapsed[part], state.averages
                )
            state.append(residuals[part], elapsed[part])
            if state.row_count == state.checkpoint:
                # Among a few rows, those of a fault would set the limits.
                if state.row_count > self.chart.min_rows or not (np.abs(ratios[part[-1]]) > 1).any():
                    state.chart = self._fit_own_chart(state, compute_tolerances(state.first_values))
                growth = 2 if state.row_count < self.chart.min_rows else BASELINE_GROWTH
                state.checkpoint = int(np.ceil(state.row_count * growth))
        return ratios, departures

    def _fit_own_chart(self, state: LifeState, tolerances: Floats) -> ResidualChart:
        holdout_fraction = min(HOLDOUT_FRACTION, self.fit_options["horizon"] / max(state.running_time, 1e-9))
        learned = state.buffer[: max(int(len(state.buffer) * (1 - holdout_fraction)), FIRST_CHECKPOINT)]
        steps = np.full(len(learned), state.running_time / len(state.buffer))
        known_limits = np.nan_to_num(self.chart.limits_)
        prior_limits = np.maximum(known_limits, tolerances)
        chart: ResidualChart = clone(self.chart).set_params(drift_allowance=0.0)
        chart.fit(learned, steps, **self.fit_options, prior_limits=prior_limits)
        chart.borrow_limits(self.chart, len(learned))
        # The same machine is as noisy after a repair as before, and a few rows show nothing of another's noise.
        if self.lives or len(learned) < chart.min_rows:
            chart.limits_ = np.maximum(chart.limits_, known_limits if self.lives else prior_limits)
        return chart


def _apply_chart(
    chart: ResidualChart, residuals: Floats, inflation: Floats, elapsed: Floats, averages: Floats, segment: int = -1
) -> tuple[Singles, Floats]:
    center = chart.centers_[segment, 0]
    departures = residuals - center
    return chart.compute_ratios(center + departures / inflation, elapsed, averages, segment), departures
