"""The scoring code of detectors that were stored in formats 1 and 2. It is frozen, and nothing fits these classes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wearline.arrays import Codes, Floats, compute_ages
from wearline.estimators.anomaly._pca_monitor import PCAMonitor
from wearline.estimators.regimes import interpolate_levels

BASELINE_ROWS = 16
"""The first readings of a life, whose mean is the machine's own baseline."""
LOOKBACK_ROWS = 14
"""The earlier readings that a score depends on, besides the baseline."""
_FLEET, _OWN, _DRIFT, _AVERAGE, _HIGHEST = range(5)
_SUSTAINED_ROWS = 8
_EXTRA_DISTANCE = 10


class OperatingPoints:
    """The healthy level of every feature: piecewise linear in log speed, plus the nearest regime's offset."""

    center: Floats
    scale: Floats
    log_speeds: Floats
    speed_levels: Floats
    noise: Floats
    regimes: Floats

    def predict(self, X: Floats, speed: Floats) -> Floats:
        scaled = (X - self.center) / self.scale
        levels = np.zeros_like(scaled)
        if len(self.log_speeds) > 1:
            log_speeds = np.log(np.where(speed > 0, speed, np.nan))
            positions = np.interp(log_speeds, self.log_speeds, np.arange(len(self.log_speeds)))
            levels = interpolate_levels(self.speed_levels, positions)
            unknown = np.isnan(positions)
            levels[unknown] = self.noise * _find_nearest(scaled[unknown] / self.noise, self.speed_levels / self.noise)
        return np.asarray(self.center + self.scale * (levels + _find_nearest(scaled - levels, self.regimes)))


class PPCADistance:
    """T² plus SPE over the mean variance that is left out: the distance of probabilistic PCA."""

    monitor: PCAMonitor
    noise: float
    unused = 0.0

    def compute_distances(self, rows: Floats) -> Floats:
        return np.asarray(self.monitor.statistics(self._impute(rows)) @ [1, 1 / self.noise])

    def compute_contributions(self, rows: Floats) -> Floats:
        within, outside = self.monitor.contributions(self._impute(rows))
        contributions = np.sqrt(within + outside / self.noise) * np.abs(self.monitor.scaler_(rows))
        return np.where(np.isnan(contributions), -1.0, contributions)

    def _impute(self, rows: Floats) -> Floats:
        """Fill missing values with those that best fit the rest of the row."""
        is_missing = np.isnan(rows)
        incomplete = np.flatnonzero(is_missing.any(axis=1))
        if not len(incomplete):
            return rows
        axes, rest, scaler = self.monitor.components_, self.noise**-0.5, self.monitor.scaler_
        whitening = (axes.T * (self.monitor.explained_variance_**-0.5 - rest)) @ axes + rest * np.eye(axes.shape[1])
        precision = whitening @ whitening
        scaled = np.nan_to_num(scaler(rows))
        patterns = pd.DataFrame(np.packbits(is_missing[incomplete], axis=1))
        for members in patterns.groupby(list(patterns.columns)).indices.values():
            indices, columns = incomplete[members], is_missing[incomplete[members[0]]]
            solution = np.linalg.solve(precision[np.ix_(columns, columns)], precision[columns] @ scaled[indices].T)
            scaled[np.ix_(indices, columns)] = -solution.T
        return np.asarray(scaled * scaler.scale + scaler.center)


class AnomalyViews:
    """A reading against the fleet, against its machine's baseline, and averaged with the `recent` ones before it."""

    points: OperatingPoints
    has_baselines: bool
    distances_by_view: list[PPCADistance]
    recent = 4

    def compute_distances(self, residuals: Floats, ages: Codes) -> tuple[list[Floats], Floats]:
        """Return the residuals of each view, and their distances, of shape (rows, 3)."""
        distances = np.full((len(ages), 3), np.nan)
        distances[:, _FLEET] = self.distances_by_view[_FLEET].compute_distances(residuals)
        own, is_typical = residuals, np.zeros(len(ages), dtype=bool)
        if self.has_baselines:
            usual = average_baselines(distances[:, _FLEET], ages, "median")
            is_typical = (ages < BASELINE_ROWS) & (distances[:, _FLEET] <= 2 * (usual + _EXTRA_DISTANCE))
            own = residuals - average_baselines(np.where(is_typical[:, None], residuals, np.nan), ages)
        departures = [residuals, own, _compute_trailing_mean(own, self.recent)]
        if len(self.distances_by_view) > 1 and (is_later := ages >= BASELINE_ROWS).any():
            for view in (_OWN, _DRIFT):
                distances[is_later, view] = self.distances_by_view[view].compute_distances(departures[view][is_later])
            if self.has_baselines:
                noise = np.full(len(ages), np.nan)
                noise[is_typical] = self.distances_by_view[_OWN].compute_distances(own[is_typical])
                expected = residuals.shape[1] - self.distances_by_view[_OWN].unused + _EXTRA_DISTANCE
                distances[:, _OWN:] *= expected / (average_baselines(noise, ages)[:, None] + _EXTRA_DISTANCE)
        return departures, distances


class ReleasedDetector:
    """One model for the fleet, with a limit for each view, for the average score and for the highest of those."""

    views_: AnomalyViews
    limits_: Floats

    def compute_residuals(self, X: ArrayLike, speed: ArrayLike | None) -> Floats:
        rows = np.asarray(X, np.float64)
        rows = np.where(np.abs(rows) < 1e100, rows, np.nan)
        return rows - self.views_.points.predict(rows, np.broadcast_to(np.asarray(speed, np.float64), len(rows)))

    def assess(self, residuals: Floats, ages: Codes) -> tuple[Floats, Floats, Floats]:
        """Return the scores, contributions and departures, given each row's position in its life."""
        views = self.views_
        departures, distances = views.compute_distances(residuals, ages)
        if views.has_baselines:
            distances[average_baselines(distances[:, _FLEET], ages, "median") > self.limits_[_FLEET], _OWN:] = np.nan
        ratios = distances / self.limits_[:_AVERAGE]
        is_spike = np.fmax(ratios[:, _FLEET], ratios[:, _OWN]) > 3 / 8 * views.recent
        ratios[_compute_trailing_mean(is_spike.astype(np.float64), views.recent) > 0, _DRIFT] = np.nan
        highest = np.fmax.reduce(ratios, axis=1)
        average = _compute_trailing_mean(np.where(highest > 3, 0.5, np.minimum(highest, 1.5)), _SUSTAINED_ROWS)
        average = np.where(ages >= BASELINE_ROWS + _SUSTAINED_ROWS, average / self.limits_[_AVERAGE], np.nan)
        contributions = np.zeros_like(residuals)
        for view, distance in enumerate(views.distances_by_view):
            if (rows := np.nan_to_num(ratios, nan=-1).argmax(axis=1) == view).any():
                contributions[rows] = distance.compute_contributions(departures[view][rows])
        nearest = np.where(np.isnan(distances[:, [_OWN]]), departures[_FLEET], departures[_OWN])
        return np.fmax(highest, average) / self.limits_[_HIGHEST], contributions, nearest

    def score_samples(self, X: ArrayLike, *, lives: ArrayLike | None = None, speed: ArrayLike | None = None) -> Floats:
        residuals = self.compute_residuals(X, speed)
        ages = compute_ages(np.arange(len(residuals)) if lives is None else np.asarray(lives))
        return -self.assess(residuals, ages)[0]

    def decision_function(self, X: ArrayLike, **metadata: Any) -> Floats:
        return self.score_samples(X, **metadata) + 1

    def predict(self, X: ArrayLike, **metadata: Any) -> Codes:
        return np.where(self.decision_function(X, **metadata) >= 0, 1, -1)


def average_baselines(values: Floats, ages: Codes, statistic: str = "mean") -> Floats:
    """Return for each row the average of its life's first values."""
    lives = np.cumsum(ages == 0) - 1
    is_first = ages < BASELINE_ROWS
    averages = pd.DataFrame(values[is_first]).groupby(lives[is_first]).agg(statistic).to_numpy()
    return np.asarray(averages[lives].reshape(values.shape))


def _compute_trailing_mean(values: Floats, length: int) -> Floats:
    total = values.copy()
    for lag in range(1, length):
        total[lag:] += values[:-lag]
    return total / length


def _find_nearest(rows: Floats, centers: Floats) -> Floats:
    distances = ~np.isnan(rows) @ (centers**2).T - 2 * np.nan_to_num(rows) @ centers.T
    return np.asarray(centers[distances.argmin(axis=1)])
