"""Control limits for residuals at several time scales."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from scipy.special import stdtrit
from sklearn.base import BaseEstimator

from wearline.arrays import Codes, Floats, Mask, Singles
from wearline.estimators.anomaly._statistics import (
    NORMAL_MAD,
    compute_mean,
    compute_quantile,
    estimate_sample_sizes,
    smooth,
    subsample,
)
from wearline.estimators.base import Count, Positive, check_parameters

_SAMPLE_SIZE = 256
_NORMAL_QUANTILE_90 = 1.645
_BASELINE_FRACTIONS = (1 / 2, 1 / 4, 1 / 8)
_CONFIRMED_MARGIN = 1.5
_SLOW_BLOCK_COUNT = 16


class _Estimate(NamedTuple):
    centers: Floats
    limits: Floats
    max_steps: Floats
    smoothed: Singles


@dataclass(eq=False, repr=False)
class ResidualChart(BaseEstimator):
    """Robust moving averages of each residual, with limits for a mean time between false alarms.

    A limit is the Student's t quantile for the number of independent tests in that time, times the larger of two
    standard deviations: that of the change over `horizon` forward in time, and that which the typical peak of a
    contiguous block implies.

    Parameters
    ----------
    max_extrapolation : float, default=30
        The time between false alarms is at most this many times the length of the history.
    degrees_of_freedom : float, default=10
        Of the t distribution. Fewer allow for heavier tails.
    small_sample_inflation : float, default=3
        Variances are multiplied by 1 + this / the effective sample size.
    drift_allowance : float, default=0
        For limits that will not be refreshed: this many standard deviations, times the fraction of the variance that
        is slow, are added in quadrature.
    block_count : int, default=8
        The number of blocks whose median peak is taken.
    min_history : float, default=12
        A moving average gets a limit after this many time constants of history.
    min_rows : int, default=24
        The fewest rows of a baseline.
    max_step : float, default=3
        A value counts as at most this many standard deviations from a moving average, which makes that like a median.
    max_ratio : float, default=3
        A moving average goes at most this many limits from its center, so that its alarm ends soon after a fault.

    Attributes
    ----------
    centers_ : ndarray of shape (segments, time constants, residuals)
        The healthy level of each moving average.
    limits_ : ndarray of shape (time constants, residuals)
        The largest healthy deviation from it; NaN where there is too little history.
    """

    max_extrapolation: Positive = 30.0
    degrees_of_freedom: PositiveFloat = 10.0
    small_sample_inflation: NonNegativeFloat = 3.0
    drift_allowance: NonNegativeFloat = 0.0
    block_count: Count = 8
    min_history: Positive = 12.0
    min_rows: Count = 24
    max_step: PositiveFloat = 3.0
    max_ratio: PositiveFloat = 3.0

    def fit(
        self,
        X: Floats,
        elapsed: Floats,
        *,
        time_constants: Floats,
        false_alarm_interval: float = np.inf,
        horizon: float = np.inf,
        segments: Codes | None = None,
        prior_limits: Floats | float = 0.0,
        min_limits: Floats | float = 0.0,
        confirmed: Mask | None = None,
        detect_drift: bool = True,
    ) -> Self:
        """Set the centers and limits from healthy, out-of-sample residuals.

        Parameters
        ----------
        X : ndarray of shape (rows, residuals)
            The residuals, in order of time.
        elapsed : ndarray of shape (rows,)
            The running time since the previous row. All times are in its unit.
        time_constants : ndarray
            Of the moving averages. The first is 0, for the residuals themselves.
        false_alarm_interval : float
            The mean time between false alarms.
        horizon : float
            How far ahead the limits must hold.
        segments : ndarray of shape (rows,), optional
            Numbers from 0 of the lives or machines, in ascending order. Each has a center of its own.
        prior_limits : ndarray or float
            The lowest limits of residuals that are constant or vary only slowly. They are multiplied by the fraction of
            the variance that is slow.
        min_limits : ndarray or float
            The lowest limits in any case.
        confirmed : ndarray of shape (rows,), optional
            Rows that a person has confirmed as healthy. The limits enclose them.
        detect_drift : bool, default=True
            If the latest residuals are outside the limits of the first half, quarter or eighth of the last segment,
            keep that earlier center and limit. A slow fault is then never learned as normal.

        Returns
        -------
        ResidualChart
            The fitted estimator.
        """
        check_parameters(self)
        self.time_constants_ = time_constants
        segments = np.zeros(len(X), np.intp) if segments is None else segments

        def estimate(stop: int) -> _Estimate:
            rows = X[:stop], elapsed[:stop], segments[:stop]
            result = self._estimate(*rows, false_alarm_interval, horizon, prior_limits)
            return result._replace(limits=np.maximum(result.limits, min_limits))

        self.centers_, self.limits_, self.max_steps_, smoothed = estimate(len(X))
        medians = self.centers_.copy()
        last_count = int(np.count_nonzero(segments == segments[-1]))
        latest = compute_quantile(subsample(X[-max(last_count // 16, 3) :], _SAMPLE_SIZE), 0.5)
        drift_ratios = np.ones(self.limits_.shape)
        for fraction in _BASELINE_FRACTIONS if detect_drift else ():
            if (count := int(fraction * last_count)) >= self.min_rows:
                earlier = estimate(len(X) - last_count + count)
                ratios = np.abs(latest - earlier.centers[-1]) / earlier.limits
                has_drifted = ratios > drift_ratios
                self.centers_[-1][has_drifted] = earlier.centers[-1][has_drifted]
                self.limits_[has_drifted] = earlier.limits[has_drifted]
                drift_ratios[has_drifted] = ratios[has_drifted]
        if confirmed is not None and confirmed.any():
            rows = subsample(np.flatnonzero(confirmed), _SAMPLE_SIZE)
            deviations = np.abs(smoothed[rows] + (medians - self.centers_)[segments[rows]])
            enclosing = np.nan_to_num(_CONFIRMED_MARGIN * compute_quantile(deviations, 0.98))
            self.limits_ = np.maximum(self.limits_, enclosing)
        return self

    def borrow_limits(self, known: ResidualChart, row_count: int) -> None:
        """Improve the limits of a short history with those of a longer one, wherever the two agree.

        Parameters
        ----------
        known : ResidualChart
            The fleet's chart, or that of the machine's earlier lives.
        row_count : int
            The rows that this chart was fitted to. With over four times `min_rows`, nothing changes.

        Returns
        -------
        None
        """
        if row_count <= 4 * self.min_rows:
            agrees = (self.limits_[0] < 2 * known.limits_[0]) & (known.limits_[0] < 2 * self.limits_[0])
            self.limits_[0, agrees] = known.limits_[0, agrees]
            self.limits_[1] = np.where(agrees & np.isnan(self.limits_[1]), known.limits_[1], self.limits_[1])

    def compute_ratios(self, X: Floats, elapsed: Floats, state: Floats, segment: int = -1) -> Singles:
        """Return each moving average's signed deviation from its center, as a multiple of its limit.

        Parameters
        ----------
        X, elapsed : ndarray
            As in `fit`.
        state : ndarray of shape (time constants, residuals)
            The moving averages, which are updated in place. A NaN starts at the center.
        segment : int, default=-1
            The segment whose centers apply.

        Returns
        -------
        ndarray of shape (rows, time constants, residuals)
            NaN where the residual is missing or has no limit.
        """
        centers = self.centers_[segment]
        np.copyto(state, centers, where=np.isnan(state))
        options = {"max_steps": self.max_steps_, "centers": centers, "scales": self.limits_}
        return smooth(X, elapsed, self.time_constants_, state, **options, max_ratio=self.max_ratio)

    def _estimate(
        self, X: Floats, elapsed: Floats, segments: Codes, interval: float, horizon: float, prior_limits: Floats | float
    ) -> _Estimate:
        parts = np.split(X, np.flatnonzero(np.diff(segments)) + 1)
        offsets = np.array([compute_quantile(subsample(part, _SAMPLE_SIZE), 0.5) for part in parts])
        X = X - offsets[segments]
        spreads = compute_quantile(np.abs(subsample(X, _SAMPLE_SIZE)), 0.9) / _NORMAL_QUANTILE_90
        max_steps = np.nan_to_num(self.max_step * spreads)
        state = np.zeros((len(self.time_constants_), X.shape[1]))
        smoothed = smooth(X, elapsed, self.time_constants_, state, max_steps=max_steps)
        biases = compute_quantile(subsample(smoothed, _SAMPLE_SIZE), 0.5)
        smoothed -= biases.astype(np.float32)
        sample = subsample(smoothed, _SAMPLE_SIZE)

        span = max(float(elapsed.sum()), 1e-9)
        lag = max(int(len(sample) * min(1 / 4, horizon / span)), 1)
        deviations = compute_quantile(np.abs(sample[lag:] - sample[:-lag]), 0.5) / (NORMAL_MAD * 2**0.5)
        if span < 4 * horizon:  # So short a history cannot tell a drift from a random walk.
            deviations = np.fmax(deviations, compute_quantile(np.abs(sample), 0.5) / NORMAL_MAD)
        block_count = int(np.clip(len(X) // 4, 1, self.block_count))
        peaks = compute_quantile(
            np.fmax.reduceat(np.abs(smoothed), np.arange(block_count) * len(X) // block_count), 0.5
        )
        sample = np.clip(sample, -peaks, peaks)

        test_durations = np.maximum(2 * self.time_constants_, span / len(X))[:, None]
        test_counts = np.maximum(min(interval, self.max_extrapolation * span) / test_durations, 10)
        block_test_counts = np.maximum(span / block_count / test_durations, 8)
        # The median of the maximum of n values is exceeded by one value in n / ln 2.
        deviations = np.fmax(
            deviations * np.sqrt(1 + self.small_sample_inflation / np.maximum(estimate_sample_sizes(sample), 1)),
            peaks / self._compute_critical_value(block_test_counts / np.log(2)),
        )
        limits = deviations * self._compute_critical_value(test_counts * max(np.count_nonzero(peaks >= 0), 1))
        slow_fractions = _estimate_slow_fractions(sample[:, 0])
        drift_allowances = self.drift_allowance * slow_fractions * np.sqrt(compute_mean(sample[:, 0] ** 2))
        limits = np.maximum(np.hypot(limits, drift_allowances), prior_limits * slow_fractions)
        has_limit = (self.min_history * self.time_constants_[:, None] <= span) & (limits > 0)
        return _Estimate(offsets[:, None] + biases, np.where(has_limit, limits, np.nan), max_steps, smoothed)

    def _compute_critical_value(self, test_counts: Floats) -> Floats:
        """Return the two-sided t quantile that one of `test_counts` values exceeds."""
        return np.asarray(-stdtrit(self.degrees_of_freedom, 0.5 / test_counts))


def _estimate_slow_fractions(sample: Singles) -> Floats:
    """Return the fraction of the variance that lies between blocks, beyond chance. A constant counts as 1."""
    sample = sample - compute_mean(sample).astype(np.float32)
    block_count = int(np.clip(len(sample) // 4, 1, _SLOW_BLOCK_COUNT))
    starts = np.arange(block_count) * len(sample) // block_count
    counts = np.add.reduceat(~np.isnan(sample), starts, dtype=np.intp)
    between = ((np.add.reduceat(np.nan_to_num(sample), starts) / np.maximum(counts, 1)) ** 2).mean(axis=0)
    total = compute_mean(sample**2)
    return np.where(total > 0, np.maximum(between / np.maximum(total, 1e-300) - block_count / len(sample), 0), 1.0)
