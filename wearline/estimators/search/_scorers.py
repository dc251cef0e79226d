"""The models that a search blends, as plain arrays.

Each gives scores of shape (rows, classes) that are roughly log-odds with every class weighing the same.
Calibration mends their scale afterwards.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol, Self

import numpy as np
from numba import njit
from scipy.linalg import solve, solve_triangular

from wearline.arrays import Codes, Floats
from wearline.estimators.base import blocks, class_members, class_pairs, row_weights
from wearline.estimators.ensemble import Trees
from wearline.estimators.svm import RbfSvm

_DEGREES_OF_FREEDOM = 10


class Scorer(Protocol):
    def scores(self, X: Floats) -> Floats: ...


def _balanced(codes: Codes) -> Floats:
    return row_weights("balanced", np.unique(codes), codes)


@dataclass(eq=False, repr=False)
class ClassifierScorer:
    """One of wearline's classifiers, by its probabilities."""

    classifier: Any

    def scores(self, X: Floats) -> Floats:
        return np.asarray(np.log(self.classifier.predict_proba(X) + 0.01))


@dataclass(eq=False, repr=False)
class Linear:
    """A score for each class that is linear in the columns."""

    coefficients: Floats  # (columns, classes)
    intercepts: Floats

    @classmethod
    def logistic(cls, X: Floats, codes: Codes, seed: int) -> Self:
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(class_weight="balanced", tol=1e-3, max_iter=1000).fit(X, codes)
        signs = np.array([-0.5, 0.5]) if codes.max() == 1 else 1
        return cls(model.coef_.T * signs, model.intercept_ * signs)

    @classmethod
    def discriminant(cls, X: Floats, codes: Codes, seed: int) -> Self:
        """Fit Fisher's discriminant with a shrunken covariance, which needs few rows for many columns."""
        means, shared = _within_classes(X, codes)
        coefficients = solve(shared, means.T, assume_a="pos")
        return cls(coefficients, -0.5 * (means.T * coefficients).sum(axis=0))

    def scores(self, X: Floats) -> Floats:
        return X @ self.coefficients + self.intercepts


@dataclass(eq=False, repr=False)
class Boosting:
    """LightGBM's trees, with one sum for each class, and the linear trend that they correct, if any."""

    trees: Trees
    trend: Linear | None = None

    @classmethod
    def fit(cls, X: Floats, codes: Codes, seed: int, **options: object) -> Self:
        """Boost with every class weighing the same."""
        tried = min(0.5, 3 / np.sqrt(X.shape[1]))
        return cls(_boost(X, codes, {"weight": _balanced(codes)}, {"seed": seed, "feature_fraction": tried, **options}))

    @classmethod
    def on_trend(cls, X: Floats, codes: Codes, seed: int) -> Self:
        """Correct half a logistic regression with only such splits as are significant.

        A rare fault that comes by chance as a machine wears is ranked by the trend, where free trees would
        learn its few rows by heart. The rows are unweighted, so that a split's gain is a chi-squared statistic.
        """
        whole = Linear.logistic(X, codes, seed)
        trend = Linear(whole.coefficients / 2, whole.intercepts / 2)
        rows = {"init_score": trend.scores(X) + np.log(np.bincount(codes))}
        options = {"seed": seed, "num_leaves": 6, "learning_rate": 0.25, "min_gain_to_split": 5, "max_delta_step": 3}
        return cls(_boost(X, codes, rows, options), trend)

    def scores(self, X: Floats) -> Floats:
        return self.trees.sum(X) + (self.trend.scores(X) if self.trend else 0)


def _boost(X: Floats, codes: Codes, rows: Mapping[str, Any], options: Mapping[str, object]) -> Trees:
    import lightgbm

    rarest = np.bincount(codes).min()
    settings = {
        "objective": "multiclass",
        "num_class": codes.max() + 1,
        "num_iterations": 60,
        "learning_rate": 0.15,
        "lambda_l2": 1,
        "feature_fraction": min(1, 4 / np.sqrt(X.shape[1])),
        "min_data_in_leaf": min(5, rarest),
        "min_data_in_bin": 1,
        # A bin is a small part of the rarest class, or a limit could not be placed closely around it.
        "max_bin": np.clip(5 * len(codes) // rarest, 63, 1023),
        "feature_pre_filter": False,
        "force_col_wise": True,
        "deterministic": True,
        "num_threads": 1,
        "verbose": -1,
    }
    return Trees.from_lightgbm(lightgbm.train({**settings, **options}, lightgbm.Dataset(X, codes, **rows)))


@dataclass(eq=False, repr=False)
class Quadratic:
    """A Student distribution for each class. A small class borrows its covariance from the others."""

    means: Floats  # (classes, columns)
    whitening: Floats  # (classes, columns, columns), triangular

    @classmethod
    def fit(cls, X: Floats, codes: Codes, seed: int) -> Self:
        means, shared = _within_classes(X, codes)
        borrowed, whitening = X.shape[1] + 5, []
        for mean, members in zip(means, class_members(codes), strict=True):
            own = X[members] - mean
            factor = np.linalg.cholesky((own.T @ own + borrowed * shared) / (len(own) + borrowed))
            whitening.append(solve_triangular(factor, np.eye(len(factor)), lower=True).T)
        return cls(means, np.array(whitening))

    def scores(self, X: Floats) -> Floats:
        distances = (((X - self.means[:, None]) @ self.whitening) ** 2).sum(axis=2).T
        heights = np.log(np.diagonal(self.whitening, axis1=1, axis2=2)).sum(axis=1)
        tail = (_DEGREES_OF_FREEDOM + X.shape[1]) / 2
        return np.asarray(heights - tail * np.log1p(distances / _DEGREES_OF_FREEDOM))


def _within_classes(X: Floats, codes: Codes) -> tuple[Floats, Floats]:
    """Give the class means, and the covariance around them, shrunk towards its diagonal."""
    from sklearn.covariance import oas

    means = np.array([X[members].mean(axis=0) for members in class_members(codes)])
    residuals = (X - means[codes]) * np.sqrt(_balanced(codes))[:, None]
    scale = np.sqrt((residuals**2).mean(axis=0) + 1e-3)
    correlation, _ = oas(residuals / scale, assume_centered=True)
    correlation[np.diag_indices_from(correlation)] = 1.001
    return means, correlation * np.outer(scale, scale)


@dataclass(eq=False, repr=False)
class SvmScorer:
    """A support vector machine with an RBF kernel."""

    machine: RbfSvm

    @classmethod
    def fit(cls, X: Floats, codes: Codes, seed: int, *, C: float, sharpness: float) -> Self:
        return cls(RbfSvm.fit(X, codes, C=C, gamma=sharpness / X.shape[1], weights=_balanced(codes)))

    def scores(self, X: Floats) -> Floats:
        # Pairwise coupling (Price, Knerr, Personnaz and Dreyfus, 1995) of a logistic in each margin.
        odds = np.exp(3 * self.machine.margins(X).clip(-10, 10))
        first, second = _pair_indicators(self.machine.n_classes)
        return np.asarray(-np.log1p((1 / odds) @ first + odds @ second))


@cache
def _pair_indicators(n_classes: int) -> Floats:
    """Mark the first and the second class of each pair: (2, pairs, classes)."""
    return np.eye(n_classes)[np.array(class_pairs(n_classes))]


@dataclass(eq=False, repr=False)
class KernelRidge:
    """Least squares on the classes with the kernel exp(-mean |x - c|), which has corners as trees do."""

    centers: Floats
    coefficients: Floats  # (centers, classes)

    @classmethod
    def fit(cls, X: Floats, codes: Codes, seed: int) -> Self:
        targets = np.eye(codes.max() + 1)[codes]
        kernel = _laplace(X, X)
        kernel[np.diag_indices_from(kernel)] += 0.1 / _balanced(codes)
        return cls(np.ascontiguousarray(X), solve(kernel, 5 * (targets - 1 / targets.shape[1]), assume_a="pos"))

    def scores(self, X: Floats) -> Floats:
        parts = blocks(X, len(self.centers))
        return np.vstack([_laplace(part, self.centers) @ self.coefficients for part in parts])


def _laplace(X: Floats, centers: Floats) -> Floats:
    return np.exp(-mean_distances(X, centers))


def mean_distances(X: Floats, centers: Floats) -> Floats:
    """Give mean |x - c| for every row and center."""
    distances = np.empty((len(X), len(centers)))
    _fill_distances(np.ascontiguousarray(X), np.ascontiguousarray(centers), distances)
    return distances


# SciPy's `cdist` adds the terms one by one; allowed to reorder them, the compiler adds several at once.
@njit(cache=True, nogil=True, fastmath={"reassoc"})  # type: ignore[untyped-decorator]
def _fill_distances(X: Floats, centers: Floats, out: Floats) -> None:
    for row in range(len(X)):
        for center in range(len(centers)):
            total = 0.0
            for column in range(X.shape[1]):
                total += abs(X[row, column] - centers[center, column])
            out[row, center] = total * (1 / X.shape[1])
