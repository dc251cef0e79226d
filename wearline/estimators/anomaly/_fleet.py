"""The baselines of a fleet's machines, and the scoring of their rows side by side."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import InstanceOf, NonNegativeFloat
from sklearn.base import BaseEstimator, clone

from wearline.arrays import Codes, Floats, Singles
from wearline.estimators.anomaly._baseline import (
    FIRST_CHECKPOINT,
    Baseline,
    LifeState,
    Rows,
    compute_elapsed,
    find_runs,
)
from wearline.estimators.anomaly._behavior import NormalBehaviorModel
from wearline.estimators.anomaly._chart import ResidualChart
from wearline.estimators.anomaly._context import find_named_context
from wearline.estimators.anomaly._peers import PeerMemory, Trace, discount_shared, select_peers
from wearline.estimators.anomaly._statistics import compute_quantile, subsample
from wearline.estimators.base import Positive, Share, check_parameters
from wearline.estimators.score_levels import CLEAR_SCORE, TYPICAL_SCORE

_SECONDS_PER_YEAR = 365.25 * 86_400
_DRIFT_ALLOWANCE = 24.0
_MIN_ROWS = 10
_MAX_FLEET_ROWS = 10_000
_MIN_AVERAGED_ROWS = 4
_MIN_ROWS_PER_SIGNAL = 3


class Assessment(NamedTuple):
    """The scores of rows, with what explains them. NaN marks what could not be scored.

    Attributes
    ----------
    scores
        For each row, the square of the largest ratio of a deviation to its limit.
    contributions, departures
        For each row and signal, its largest ratio, and its value less the expected value.
    shared_signals
        For each row, the index of a signal that is over its limit on most machines at that time, or -1.
    """

    scores: Floats
    contributions: Floats
    departures: Floats
    shared_signals: Codes


@dataclass(eq=False, repr=False)
class FleetMonitor(BaseEstimator):
    """The parameters and the logic of `AnomalyDetector`, for input that is already arranged as `Rows`."""

    false_alarm_rate: Share = 0.01
    false_cases_per_year: Positive | None = None
    context: Sequence[int | str] | None = None
    use_other_signals: bool = True
    relation_margin: Positive = 2.0
    time_constants: Sequence[Positive] = (5.0, 40.0, 340.0, 2700.0, 21_600.0, 172_800.0)
    horizon: Positive = 21 * 86_400.0
    accuracy: NonNegativeFloat = 0.1
    min_deviations: Sequence[NonNegativeFloat] | None = None
    max_pooling: Positive = 2.0
    behavior_model: InstanceOf[NormalBehaviorModel] | None = None
    chart: InstanceOf[ResidualChart] | None = None

    def fit_rows(self, rows: Rows, names: Sequence[str], *, is_dated: bool) -> Self:
        """Fit the fleet's baselines and each machine's.

        Parameters
        ----------
        rows : Rows
            The last column of their values is the logarithm of the speed.
        names : sequence of str
            The names of the other columns.
        is_dated : bool
            Whether the times are in seconds.

        Returns
        -------
        self
            The fitted monitor.
        """
        check_parameters(self)
        rows = self._check_rows(rows)
        self.is_dated_ = is_dated
        self.declared_context_ = [*(_find_column(column, names) for column in self.context or ()), len(names)]
        self.named_context_ = find_named_context(names) if self.context is None else []
        row_counts = [rows.is_active[run].sum() for run in find_runs(rows.groups)]
        self.has_relations_ = self.use_other_signals and max(row_counts) >= _MIN_ROWS_PER_SIGNAL * len(names)
        step = _estimate_step(rows)
        time_constants = [value for value in self.time_constants if is_dated and value >= _MIN_AVERAGED_ROWS * step]
        self.time_constants_ = np.array([0.0, *(time_constants or [_MIN_AVERAGED_ROWS * step])])

        is_sparse = rows.is_active.sum() < _MAX_FLEET_ROWS / 10
        sample = rows if is_sparse else rows.select(subsample(np.arange(len(rows.times)), _MAX_FLEET_ROWS))
        self.fleet_baseline_, residuals = self._fit_baseline(sample, is_fleet=True)
        options = self.fleet_baseline_.fit_options | {"time_constants": np.zeros(1), "horizon": np.inf}
        self.standalone_chart_: ResidualChart = clone(self.fleet_baseline_.chart).set_params(
            degrees_of_freedom=np.inf, drift_allowance=0.0
        )
        self.standalone_chart_.fit(
            residuals,
            np.ones(len(residuals)),
            **options | {"false_alarm_interval": 1 / self.false_alarm_rate},
            prior_limits=self._compute_tolerances(sample.values[sample.is_active]),
            detect_drift=False,
        )
        self.standalone_threshold_ = self._select_threshold(self._compute_standalone_ratios(residuals), is_unseen=True)
        self.threshold_ = 1.0
        self.baselines_: dict[Hashable, Baseline] = {}
        return self.fit_machines(rows)

    def fit_machines(self, rows: Rows) -> Self:
        """Fit or replace the baseline of each machine in `rows` that has enough history.

        Parameters
        ----------
        rows : Rows
            As in `fit_rows`, which must have been called.

        Returns
        -------
        self
            The fitted monitor.
        """
        ratios = []
        for run in find_runs(rows.groups):
            machine_rows = rows.select(run)
            machine_rows = machine_rows.select(~np.isnan(machine_rows.times))
            for life in find_runs(machine_rows.lives):
                if machine_rows.is_active[life].sum() < self.fleet_baseline_.chart.min_rows:
                    machine_rows.is_active[life] = False
            if machine_rows.is_active.any():
                baseline, residuals = self._fit_baseline(machine_rows, is_fleet=False)
                self.baselines_[machine_rows.groups[0]] = baseline
                if self.false_cases_per_year is None:
                    ratios.append(baseline.compute_training_ratios(machine_rows, residuals))
        if ratios:
            self.threshold_ = self._select_threshold(np.concatenate(ratios))
        limits = np.array([baseline.chart.limits_ for baseline in self.baselines_.values()])
        self.pooled_limits_ = np.nan_to_num(compute_quantile(limits, 0.5)) if len(limits) > 2 else 0.0
        return self

    def assess(self, rows: Rows, states: dict[Hashable, LifeState], peers: PeerMemory | None = None) -> Assessment:
        """Score rows after those that the `states` have seen, and update the states.

        Parameters
        ----------
        rows : Rows
            As in `fit_rows`.
        states : dict
            By machine, what is remembered of its current life.
        peers : dict, optional
            The latest deviations of some machines. If it is given, it is updated, and shared deviations are discounted.

        Returns
        -------
        Assessment
            The scores, with what explains them.
        """
        ratios = np.empty((len(rows.times), *self.fleet_baseline_.weights.shape), np.float32)
        departures = np.full(ratios[:, 0].shape, np.nan)
        magnitudes = np.full(departures.shape, np.nan, np.float32)
        is_timed = ~np.isnan(rows.times)
        for run in find_runs(rows.groups, rows.lives, is_timed):
            if is_timed[run.start]:
                ratios[run], departures[run] = self._score_life(rows.select(run), states)
                magnitudes[run] = np.fmax.reduce(np.abs(ratios[run]), axis=1)
        highest = np.fmax.reduce(magnitudes, axis=1)
        if (needs_fleet := rows.is_active & np.isnan(highest)).any():
            fleet_ratios, departures[needs_fleet] = self._score_standalone(rows.values[needs_fleet])
            # The fleet can show that a new life is healthy, but a difference from the fleet is no evidence of a fault.
            fleet_ratios[is_timed[needs_fleet] & (fleet_ratios**2 > TYPICAL_SCORE).any(axis=(1, 2))] = np.nan
            magnitudes[needs_fleet] = np.abs(fleet_ratios[:, 0])
        shared_signals = np.full(len(ratios), -1)
        if peers is not None:
            is_scored = ~np.isnan(highest)
            scored = {rows.groups[run.start]: run.start + is_scored[run].nonzero()[0] for run in find_runs(rows.groups)}
            traces = select_peers(peers, scored, Trace(rows.times, ratios))
            high = np.flatnonzero(highest**2 > CLEAR_SCORE)
            discounted, shared_signals[high] = discount_shared(
                Trace(rows.times[high], ratios[high]), traces, scored, self.time_constants_
            )
            magnitudes[high] = np.fmax.reduce(np.abs(discounted), axis=1)
            # A large shared change breaks the relations between signals differently on each machine.
            magnitudes[shared_signals >= 0, rows.values.shape[1] :] = np.nan

        shape = len(ratios), 1 + self.has_relations_, rows.values.shape[1]
        by_regression = magnitudes.reshape(shape)[..., :-1]
        departures = departures.reshape(shape)[..., :-1]
        # The expected value comes from the other signals only where the context alone shows nothing.
        uses_others = np.isnan(by_regression[:, 0]) | ((by_regression[:, -1] > 1) & (by_regression[:, 0] <= 1))
        contributions = np.fmax.reduce(by_regression, axis=1).astype(np.float64)
        return Assessment(
            np.fmax.reduce(contributions, axis=1) ** 2,
            contributions,
            np.where(uses_others, departures[:, -1], departures[:, 0]),
            np.where(shared_signals < 0, -1, shared_signals % rows.values.shape[1]),
        )

    def _score_life(self, rows: Rows, states: dict[Hashable, LifeState]) -> tuple[Singles, Floats]:
        group, life = rows.groups[0], rows.lives[0]
        baseline = self.baselines_.get(group, self.fleet_baseline_)
        if group not in states or states[group].life != life:
            states[group] = baseline.create_state(life)
        ratios, departures = baseline.score(rows, states[group], self._compute_tolerances)
        weights = baseline.weights / self.threshold_
        if baseline.lives:  # Rare but harmless events that its peers have shown are to be expected of it too.
            weights = weights / np.fmax(np.minimum(self.pooled_limits_ / baseline.chart.limits_, self.max_pooling), 1)
        ratios *= weights.astype(np.float32)
        return ratios, departures

    def _score_standalone(self, values: Floats) -> tuple[Singles, Floats]:
        behavior = self.fleet_baseline_.behavior
        residuals, inflation = behavior.compute_residuals(values, np.full(len(values), np.inf), behavior.create_state())
        center = self.standalone_chart_.centers_[0, 0]
        ratios = self._compute_standalone_ratios(center + (residuals - center) / inflation)
        ratios /= np.float32(self.standalone_threshold_)
        return ratios, residuals - center

    def _compute_standalone_ratios(self, residuals: Floats) -> Singles:
        state = np.full((1, residuals.shape[1]), np.nan)
        ratios = self.standalone_chart_.compute_ratios(residuals, np.ones(len(residuals)), state)
        ratios[..., np.isnan(self.fleet_baseline_.weights[0])] = np.nan
        return ratios

    def _fit_baseline(self, rows: Rows, *, is_fleet: bool) -> tuple[Baseline, Floats]:
        """Return a baseline, and the out-of-sample residuals of the active rows."""
        step = _estimate_step(rows)
        elapsed = compute_elapsed(rows.times, np.nan, step, is_dated=self.is_dated_)
        lives = [run for run in find_runs(rows.groups, rows.lives) if rows.is_active[run].any()]
        if is_fleet and np.median([run.stop - run.start for run in lives]) < FIRST_CHECKPOINT:
            lives = lives[:1]  # So few rows cannot show a level of their own.
        segments = np.searchsorted([run.start for run in lives[1:]], np.arange(len(elapsed)), "right")
        behavior = clone(self.behavior_model or NormalBehaviorModel())
        residuals = behavior.fit_residuals(
            rows.values,
            elapsed if self.is_dated_ else np.full(len(elapsed), np.inf),
            healthy=rows.is_active,
            segments=segments,
            context=[*self.named_context_, *self.declared_context_],
            infer_context=self.context is None,
            use_other_signals=self.has_relations_,
        )
        chart = clone(self.chart or ResidualChart(drift_allowance=0 if self.false_cases_per_year else _DRIFT_ALLOWANCE))
        options: dict[str, Any] = {
            "time_constants": self.time_constants_,
            "horizon": self.horizon if self.is_dated_ else np.inf,
            "min_limits": np.resize(
                [*(self.min_deviations or np.zeros(rows.values.shape[1] - 1)), 0], residuals.shape[1]
            ),
        }
        if self.false_cases_per_year is None:
            options["false_alarm_interval"] = step / self.false_alarm_rate
        elif self.is_dated_:
            options["false_alarm_interval"] = _SECONDS_PER_YEAR / self.false_cases_per_year
        tolerances = self._compute_tolerances(rows.values[rows.is_active])
        chart.fit(
            residuals,
            elapsed[rows.is_active],
            **options,
            segments=segments[rows.is_active],
            prior_limits=np.fmax(tolerances, 0 if is_fleet else self.fleet_baseline_.chart.limits_),
            confirmed=rows.is_confirmed[rows.is_active],
            detect_drift=not is_fleet and self.false_cases_per_year is not None,
        )
        if not is_fleet:
            chart.borrow_limits(self.fleet_baseline_.chart, len(residuals))
        names = [] if is_fleet else [rows.lives[run.start] for run in lives]
        weights = self._compute_weights(behavior)
        return Baseline(behavior, chart, names, step, self.is_dated_, weights, options), residuals

    def _compute_weights(self, behavior: NormalBehaviorModel) -> Floats:
        weights = np.ones((len(self.time_constants_), 1 + self.has_relations_, len(behavior.center_)))
        if self.false_cases_per_year is not None:
            weights[:, 1:] /= self.relation_margin
        weights[1:, 0, behavior.context_] = np.nan  # Inferred context is monitored only for a gross change.
        weights[:, 0, self.named_context_] = np.nan
        weights[:, :, self.declared_context_] = np.nan
        return weights.reshape(len(weights), -1)

    def _compute_tolerances(self, values: Floats) -> Floats:
        """Return the prior limit of each residual: `accuracy` times the level, or two steps of a coarse signal."""
        levels = compute_quantile(np.abs(subsample(values, 256)), 0.5)
        steps = np.abs(np.diff(values, axis=0))
        is_coarse = np.count_nonzero(steps == 0, axis=0) > np.count_nonzero(steps > 0, axis=0)
        resolutions = np.fmin.reduce(np.where(steps > 0, steps, np.nan), initial=np.nan) * is_coarse
        return np.tile(np.nan_to_num(np.fmax(self.accuracy * levels, 2 * resolutions)), 1 + self.has_relations_)

    def _select_threshold(self, ratios: Singles | Floats, *, is_unseen: bool = False) -> float:
        """Return the ratio that `false_alarm_rate` of the rows exceed. Only enough unseen rows can put it under 1."""
        highest = np.fmax.reduce(np.abs(ratios).reshape(len(ratios), -1), axis=1, initial=0)
        threshold = float(np.quantile(highest, 1 - self.false_alarm_rate, method="higher")) * (1 + 1e-6)
        return threshold if is_unseen and threshold and len(highest) * self.false_alarm_rate >= 2 else max(threshold, 1)

    def _check_rows(self, rows: Rows) -> Rows:
        is_active = rows.is_active & ~np.isnan(rows.values[:, :-1]).all(axis=1)
        if (count := is_active.sum()) < _MIN_ROWS:
            raise ValueError(f"At least {_MIN_ROWS} healthy rows with values are needed; got n_samples = {count}.")
        return rows._replace(is_active=is_active)


def _estimate_step(rows: Rows) -> float:
    """Return the median time between consecutive rows of one life, or 1 if there are none."""
    steps = np.diff(rows.times)[rows.lives[1:] == rows.lives[:-1]]
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 1.0


def _find_column(column: int | str, names: Sequence[str]) -> int:
    if column in names:
        return names.index(column)
    if column not in range(len(names)):
        raise ValueError(f"context has {column!r}; expected an index under {len(names)} or one of {list(names[:20])}.")
    return int(column)
