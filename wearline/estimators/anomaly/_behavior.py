"""The regression that predicts each signal of a healthy machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from pydantic import NonNegativeFloat
from sklearn.base import BaseEstimator

from wearline.arrays import Codes, Floats, Mask
from wearline.estimators.anomaly._context import select_context
from wearline.estimators.anomaly._statistics import (
    NORMAL_MAD,
    compute_mean,
    compute_quantile,
    estimate_sample_sizes,
    smooth,
    subsample,
)
from wearline.estimators.base import Count, Positive, check_parameters

_SAMPLE_SIZE = 1024
_MIN_PERIOD_ROWS = 32
_NORMAL_RANGE_90 = 3.29
_EXCLUDING_PENALTY = 1e6
_MISSING_ERROR = 3.0
"""In standard deviations. The error of a missing predictor lasts, so it does not average out as noise does."""


@dataclass(eq=False, repr=False)
class NormalBehaviorModel(BaseEstimator):
    """Ridge regressions of each signal on the operating context, and on all other signals.

    The residuals have one column for each signal given the context alone, which shows a fault in all sensors of one
    component, and with `use_other_signals` a second, which shows a broken relation between two signals. A context
    signal enters with a knot at its median, and with its moving average as the thermal lag.

    Parameters
    ----------
    thermal_lag : float, default=3600
        The time constant of the moving average, in seconds. It is used where the rows are closer than twice that.
    min_context_lead : float, default=0.06
        A signal is inferred as context if its changes explain this much more of the others' next changes than theirs
        explain of its own, as a fraction of variance.
    min_context_gain : float, default=0.3
        A signal is also a candidate if it explains this fraction of the others' simultaneous changes.
    max_context_count : int, default=4
        Inference stops at this many context signals.
    alpha : float, default=0.001
        The ridge penalty, relative to each predictor's variance. (predictors / rows)² is added to it.
    min_sample_size : float, default=1.5
        A signal with a lower effective sample size, such as an interpolated line, predicts nothing unless it is known
        context: it would fit any other trend by chance.
    corrupt_threshold : float, default=10
        A value this many robust standard deviations from its median predicts nothing.
    intercept_period : float, default=42 days
        In seconds. Each such period, of at least 32 rows, has its own intercept in the fit. The coefficients then come
        from changes within a period, and cannot explain a slow fault by a season that happens to run with it.
    extrapolation_error : float, default=0.5
        The standard error of the part of a prediction that lies outside the training range, as a fraction of that part.
    max_inflation : float, default=4
        Limits are multiplied by up to this much when the context is far outside its training range.
    block_count : int, default=8
        The number of contiguous blocks that are held out in turn.

    Attributes
    ----------
    context_ : list of int
        The indices of the context signals.
    center_, scale_ : ndarray of shape (signals,)
        Each signal's median and robust standard deviation.
    coef_ : ndarray of shape (predictors, residuals)
        The coefficients, for standardized predictors and signals.
    """

    thermal_lag: NonNegativeFloat = 3600.0
    min_context_lead: Positive = 0.06
    min_context_gain: Positive = 0.3
    max_context_count: Count = 4
    alpha: Positive = 1e-3
    min_sample_size: NonNegativeFloat = 1.5
    corrupt_threshold: Positive = 10.0
    intercept_period: Positive = 42 * 86_400.0
    extrapolation_error: NonNegativeFloat = 0.5
    max_inflation: Positive = 4.0
    block_count: Count = 8

    def fit_residuals(
        self,
        X: Floats,
        elapsed: Floats,
        *,
        healthy: Mask,
        segments: Codes,
        context: Sequence[int] = (),
        infer_context: bool = True,
        use_other_signals: bool = True,
    ) -> Floats:
        """Fit, and return the residuals of the healthy rows, each from a fit that left out its block.

        Parameters
        ----------
        X : ndarray of shape (rows, signals)
            The rows, in order of time.
        elapsed : ndarray of shape (rows,)
            The seconds since the previous row; infinity where that is unknown.
        healthy : ndarray of shape (rows,)
            The rows to fit. The others only feed the thermal lag.
        segments : ndarray of shape (rows,)
            Ascending numbers of the lives or machines, each of which has an intercept of its own.
        context : sequence of int
            The indices of known context signals.
        infer_context : bool, default=True
            Whether to add others to them.
        use_other_signals : bool, default=True
            Whether to predict each signal from all others as well.

        Returns
        -------
        ndarray of shape (healthy rows, residuals)
            The residuals in the signals' units, which still hold each segment's intercept.
        """
        check_parameters(self)
        self._fit_scaling(subsample(X[healthy], _SAMPLE_SIZE))
        self.context_ = list(context)
        if infer_context:
            standardized = np.nan_to_num(self._mask_corrupt((X[healthy] - self.center_) / self.scale_))
            self.context_ = select_context(
                standardized,
                self.context_,
                min_lead=self.min_context_lead,
                min_gain=self.min_context_gain,
                max_count=self.max_context_count,
            )
        self.has_lag_ = bool(np.median(elapsed[healthy]) < 2 * self.thermal_lag)
        predictors = self._build_predictors(X, elapsed, self.create_state())[healthy]
        targets = np.tile(predictors[:, : X.shape[1]], 1 + use_other_signals)
        predictors = self._mask_corrupt(predictors)
        self.range_ = np.array([compute_quantile(subsample(predictors, _SAMPLE_SIZE), q) for q in (0.005, 0.995)])

        is_trend = estimate_sample_sizes(subsample(predictors, 256)) < self.min_sample_size
        is_trend[np.isin(self._get_sources(len(is_trend)), context)] = False
        period = max(self.intercept_period, _MIN_PERIOD_ROWS * np.median(elapsed[healthy]))
        periods = np.nan_to_num(elapsed, posinf=0).cumsum() // period
        within_periods = _center_segments(predictors, (segments + periods)[healthy])
        gram = within_periods.T @ within_periods
        self.coef_ = self._solve(gram, len(predictors), is_trend, use_other_signals)
        self.predictor_means_ = compute_mean(predictors)
        sample = subsample(within_periods, _SAMPLE_SIZE)
        errors = np.tile(sample[:, : X.shape[1]], 1 + use_other_signals) - sample @ self.coef_
        self.residual_scale_ = np.maximum(compute_quantile(np.abs(errors), 0.5) / NORMAL_MAD, 0.01)

        # The held-out blocks of a short history share its few operating conditions, so they understate later errors.
        term_count = np.count_nonzero(self.coef_[:, : X.shape[1]].any(axis=1))
        self.base_inflation_ = 1 + 2 * term_count / len(targets)
        residuals = targets - np.nan_to_num(predictors - self.predictor_means_) @ self.coef_
        centered = _center_segments(predictors, segments[healthy])
        for start, stop in pairwise(np.linspace(0, len(targets), self.block_count + 1).astype(int)):
            block = within_periods[start:stop]
            row_count = len(predictors) - len(block)
            coefficients = self._solve(gram - block.T @ block, row_count, is_trend, use_other_signals)
            residuals[start:stop] += centered[start:stop] @ (self.coef_ - coefficients)
        return np.asarray(residuals * np.tile(self.scale_, 1 + use_other_signals))

    def create_state(self) -> Floats:
        """Return the moving averages of a series that has had no row yet.

        Returns
        -------
        ndarray
            The `state` of `compute_residuals`.
        """
        return np.full((int(self.has_lag_), 2 * len(self.context_)), np.nan)

    def compute_residuals(self, X: Floats, elapsed: Floats, state: Floats) -> tuple[Floats, Floats]:
        """Return the residuals, and how much less certain than in training each prediction is.

        Parameters
        ----------
        X, elapsed : ndarray
            As in `fit_residuals`.
        state : ndarray
            The moving averages, which are updated in place.

        Returns
        -------
        residuals, inflation : ndarray of shape (rows, residuals)
            The inflation is near 1, unless the history was short or a predictor is missing, corrupt or out of range.
        """
        repeats = self.coef_.shape[1] // X.shape[1]
        predictors = self._build_predictors(X, elapsed, state)
        centered = np.where(np.abs(predictors) < self.corrupt_threshold, predictors - self.predictor_means_, 0)
        residuals = np.tile(predictors[:, : X.shape[1]], repeats) - centered @ self.coef_

        inflation = np.full(residuals.shape, self.base_inflation_)
        is_inside = (predictors >= self.range_[0]) & (predictors <= self.range_[1])
        unusual = np.flatnonzero(~is_inside[:, ~np.isnan(self.range_[0])].all(axis=1))
        inflation[unusual] *= self._compute_inflation(predictors[unusual])
        return residuals * np.tile(self.scale_, repeats), inflation

    def _compute_inflation(self, predictors: Floats) -> Floats:
        excess = np.fmax(np.fmax(predictors - self.range_[1], self.range_[0] - predictors), 0)
        magnitudes = np.fmax(np.abs(predictors[:, self._get_sources(predictors.shape[1])]), 1)
        is_missing = np.isnan(self._mask_corrupt(predictors))
        errors = np.where(is_missing, _MISSING_ERROR * magnitudes, self.extrapolation_error * excess)
        inflation = np.sqrt(1 + errors**2 @ (self.coef_ / self.residual_scale_) ** 2)
        # A context signal that was constant has no coefficient, so its effect is unknown.
        context_errors = self.extrapolation_error * excess[:, self.context_].max(axis=1, initial=0, keepdims=True)
        is_predicted = np.resize(~np.isin(np.arange(len(self.center_)), self.context_), self.coef_.shape[1])
        return np.asarray(np.maximum(inflation, np.minimum(context_errors, self.max_inflation) * is_predicted))

    def _fit_scaling(self, sample: Floats) -> None:
        self.center_ = np.nan_to_num(compute_quantile(sample, 0.5))
        spread = (compute_quantile(sample, 0.95) - compute_quantile(sample, 0.05)) / _NORMAL_RANGE_90
        spread = np.where(spread > 0, spread, np.sqrt(compute_mean((sample - self.center_) ** 2)))
        self.scale_ = np.where(spread > 1e-9 * np.abs(self.center_), spread, 0.01 * np.abs(self.center_) + 1e-9)

    def _mask_corrupt(self, standardized: Floats) -> Floats:
        return np.where(np.abs(standardized) < self.corrupt_threshold, standardized, np.nan)

    def _build_predictors(self, X: Floats, elapsed: Floats, state: Floats) -> Floats:
        """Return the standardized signals, the context's part above its median, and the lags of both context terms."""
        standardized = (X - self.center_) / self.scale_
        context = standardized[:, self.context_]
        hinges = np.maximum(context, 0)
        terms = self._mask_corrupt(np.hstack([context, hinges]))
        lags = smooth(terms, elapsed, np.full(len(state), float(self.thermal_lag)), state)
        return np.hstack([standardized, hinges, lags.reshape(len(X), state.size)])

    def _get_sources(self, predictor_count: int) -> Codes:
        """Return the index of the signal that each predictor is a function of."""
        return np.asarray(np.r_[: len(self.center_), np.resize(self.context_, predictor_count - len(self.center_))])

    def _solve(self, gram: Floats, row_count: int, is_trend: Mask, use_other_signals: bool) -> Floats:
        """Return the coefficients of every regression from the predictors' Gram matrix."""
        signal_count = len(self.center_)
        covariance = gram / max(row_count, 1)
        penalty = self.alpha + (len(gram) / max(row_count, 1)) ** 2 + _EXCLUDING_PENALTY * is_trend
        covariance = covariance + np.diag(penalty * np.maximum(np.diag(covariance), 0.01))
        sources = self._get_sources(len(gram))
        is_context = np.isin(sources, self.context_)
        on_context = np.zeros((len(gram), signal_count))
        on_context[is_context] = np.linalg.solve(
            covariance[np.ix_(is_context, is_context)], covariance[is_context, :signal_count]
        )
        on_context[:, self.context_] = 0
        if not use_other_signals:
            return on_context
        precision = np.linalg.inv(covariance)
        on_others = -(precision / np.diag(precision))[:, :signal_count]
        for index in self.context_:
            is_own = sources == index
            on_others[:, index] = -np.linalg.solve(precision[np.ix_(is_own, is_own)], precision[is_own])[0]
        on_others[sources[:, None] == np.arange(signal_count)] = 0
        return np.hstack([on_context, on_others])


def _center_segments(predictors: Floats, segments: Codes | Floats) -> Floats:
    """Subtract the mean of each segment, and fill missing values with 0."""
    centered = predictors.copy()
    for rows in np.split(np.arange(len(segments)), np.flatnonzero(np.diff(segments)) + 1):
        centered[rows] -= compute_mean(predictors[rows])
    return np.nan_to_num(centered, copy=False)
