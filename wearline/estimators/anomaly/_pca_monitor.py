"""Process monitoring by principal components: Hotelling's T² and the squared prediction error."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from wearline.arrays import Floats
from wearline.estimators.base import Count, Scaler, Share, check_parameters, varying

# In standardised units, a direction with less variance holds only rounding. It is never a component, and
# no limit is lower than the floor, so that rounding raises no alarm but a broken exact relation does.
_NO_VARIANCE = 1e-10
_LIMIT_FLOOR = 1e-8


@dataclass(eq=False, repr=False)
class PCAMonitor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn healthy rows, and raise an alarm for a row that is unlike them.

    Rows are standardised. T² = sum(t_i² / lambda_i) measures a row within the kept components, and the
    squared prediction error `SPE = |x - PP'x|²` what they leave out. The limit of T² for k components and m
    rows is k(m² - 1) / (m(m - k)) F(confidence; k, m - k); that of SPE is Jackson and Mudholkar's (1979).
    Both assume independent Gaussian rows. On plant data, `calibrate` them on other healthy rows.

    Parameters
    ----------
    n_components : float, int or None, default=0.9
        The share of the variance to keep, a count, or None for all. Directions with no variance, as from
        constant or collinear columns, are never kept: SPE watches them.
    confidence : float, default=0.99
        The share of healthy rows that each statistic should leave under its limit.
    rule : {"either", "both"}, default="either"
        Which statistics must pass their limits for an alarm. The paper's "both" misses any fault that
        shows in only one of them.

    Attributes
    ----------
    components_ : ndarray of shape (components, features)
        The kept directions, in standardised units.
    explained_variance_ : ndarray of shape (components,)
        The variance along each.
    limits_ : ndarray of shape (2,)
        The limits of T² and SPE.

    References
    ----------
    Jackson and Mudholkar, "Control procedures for residuals associated with principal component analysis",
    Technometrics 21, 1979.

    Zhu Zhenjie, Du Fuxin and Yang Wanggong, on fault monitoring with PCA and a twin SVM (in Chinese).

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.estimators import PCAMonitor
    >>> flow = np.linspace(1, 2, 50)
    >>> monitor = PCAMonitor().fit(np.column_stack([flow, 3 * flow]))
    >>> monitor.predict([[1.5, 4.5], [1.2, 5.5]]).tolist()
    [1, -1]
    """

    n_components: Count | Share | None = 0.9
    _: KW_ONLY
    confidence: Share = 0.99
    rule: Literal["either", "both"] = "either"

    def fit(self, X: ArrayLike, y: object = None, *, allowance: ArrayLike | None = None) -> Self:
        """Find the components of healthy rows, and set the theoretical limits.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Healthy rows.
        y : None
            Ignored.
        allowance : ndarray of shape (features, features), optional
            A covariance matrix that is added to the rows' own, for variation that they do not show.

        Returns
        -------
        PCAMonitor
            The fitted estimator.
        """
        check_parameters(self)
        rows = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        with np.errstate(over="ignore"):
            _check_finite(rows.var(axis=0))
        extra = np.zeros((rows.shape[1],) * 2) if allowance is None else np.asarray(allowance, dtype=np.float64)
        spread = np.sqrt(rows.var(axis=0, ddof=1) * varying(rows) + np.diag(extra))
        self.scaler_ = Scaler(rows.mean(axis=0), np.where(spread > 0, spread, 1.0))
        scaled, scales = self.scaler_(rows), np.outer(self.scaler_.scale, self.scaler_.scale)
        variances, directions = np.linalg.eigh(scaled.T @ scaled / (len(rows) - 1) + extra / scales)
        real = np.flatnonzero(variances > _NO_VARIANCE)[::-1][: len(rows) - 1]
        variances, directions = variances[real], directions.T[real]
        wanted = self.n_components or len(real)
        if wanted < 1:
            wanted = int(np.searchsorted(variances.cumsum(), wanted * variances.sum())) + 1
        self.n_components_ = self._n_features_out = kept = min(int(wanted), len(real))
        if self.rule == "both" and kept == len(real):
            raise ValueError(
                f"rule='both' could never raise an alarm on SPE: all {kept} components of the "
                f"{rows.shape[1]} feature(s) are kept. Keep fewer, or use rule='either'."
            )
        signs = np.sign(directions[np.arange(len(real)), np.abs(directions).argmax(axis=1)])
        self.components_ = (directions * signs[:, None])[:kept]
        self.explained_variance_ = variances[:kept]
        limits = [_t2_limit(kept, len(rows), self.confidence), _spe_limit(variances[kept:], self.confidence)]
        self.limits_ = _check_finite(np.maximum(limits, _LIMIT_FLOOR))
        return self

    def calibrate(self, X: ArrayLike) -> Self:
        """Set each limit to the `confidence` quantile of healthy rows that the fit has not seen.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Healthy rows.

        Returns
        -------
        PCAMonitor
            The monitor, with its new limits.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            quantiles = np.quantile(self.statistics(X), self.confidence, axis=0, method="higher")
        self.limits_ = _check_finite(np.maximum(quantiles, _LIMIT_FLOOR))
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Give each row's scores on the kept components.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows, components)
            The scores.
        """
        return self._project(X)[0]

    def statistics(self, X: ArrayLike) -> Floats:
        """Measure each row within the kept components, and outside them.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows, 2)
            T² and SPE.
        """
        scores, residuals = self._project(X)
        return np.column_stack([scores**2 @ (1 / self.explained_variance_), (residuals**2).sum(axis=1)])

    def contributions(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """Give each variable's part of T² and of SPE.

        This is the complete decomposition (Alcala and Qin, 2009): no part is negative, and a row's parts
        sum to its statistic.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        t2, spe : ndarray of shape (rows, features)
            The parts of each statistic.
        """
        scores, residuals = self._project(X)
        return (scores / np.sqrt(self.explained_variance_) @ self.components_) ** 2, residuals**2

    def score_samples(self, X: ArrayLike) -> Floats:
        """Give the deciding statistic as a multiple of its limit, negated: under -1 is an alarm.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows,)
            The lower, the less like health.
        """
        ratios = self.statistics(X) / self.limits_
        return np.asarray(-ratios.max(axis=1) if self.rule == "either" else -ratios.min(axis=1))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Give a score that is negative for an alarm.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows,)
            The lower, the less like health.
        """
        return self.score_samples(X) + 1

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """Give -1 for an alarm and 1 otherwise.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows,)
            -1 or 1 for each row.
        """
        return np.where(self.decision_function(X) >= 0, 1, -1)

    def _project(self, X: ArrayLike) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        scaled = self.scaler_(validate_data(self, X, dtype=np.float64, reset=False))
        scores = scaled @ self.components_.T
        if self.n_components_ == self.n_features_in_:
            return scores, np.zeros_like(scaled)
        return scores, scaled - scores @ self.components_


def _check_finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError(
            "These rows give no finite limit, so nothing could raise an alarm. "
            "Remove the extreme values from them, or lower `confidence`."
        )
    return values


def _t2_limit(k: int, m: int, confidence: float) -> float:
    from scipy.special import fdtri

    return float(k * (m * m - 1) / (m * (m - k)) * fdtri(k, m - k, confidence)) if k else 0.0


def _spe_limit(variances: Floats, confidence: float) -> float:
    from scipy.special import chdtri, ndtri

    if not len(variances):
        return 0.0
    first, second, third = (np.sum(variances**power) for power in (1, 2, 3))
    h = 1 - 2 * first * third / (3 * second**2)
    base = ndtri(confidence) * h * np.sqrt(2 * second) / first + 1 + second * h * (h - 1) / first**2
    if h > 1e-3 and base > 0:
        return float(first * base ** (1 / h))
    # One large variance among many small ones breaks that transform, but not Box's (1954) chi-square.
    return float(second / first * chdtri(first**2 / second, 1 - confidence))
