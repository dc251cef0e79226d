"""RBF kernels, and a support vector machine kept as plain arrays."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from wearline.arrays import Codes, Floats
from wearline.estimators.base import blocks, class_pairs, class_scores, squared_distances

_MAX_WHOLE_KERNEL_ROWS = 2000


def rbf(X: Floats, centers: Floats, gamma: float) -> Floats:
    """Give exp(-gamma |x - c|²) for every row and center."""
    kernel = squared_distances(X, centers)
    kernel *= -gamma
    return np.exp(kernel, out=kernel)


@dataclass(eq=False, repr=False)
class RbfSvm:
    """A fitted one-against-one SVM. Its classes are the codes 0 to `n_classes` - 1."""

    gamma: float
    support_vectors: Floats  # (vectors, features), class by class
    class_starts: Codes  # (classes + 1,)
    coefficients: Floats  # (vectors, classes - 1): a vector's weight against each other class
    intercepts: Floats  # (pairs of classes,)

    @classmethod
    def fit(cls, X: Floats, codes: Codes, *, C: float, gamma: float, weights: Floats | None = None) -> Self:
        """Fit scikit-learn's SVC to scaled rows, in which every code occurs. Weights must be above 0."""
        from sklearn.svm import SVC

        # BLAS computes a small kernel whole in less time than libsvm takes for the rows that it needs.
        if len(X) <= _MAX_WHOLE_KERNEL_ROWS:
            svc = SVC(C=C, kernel="precomputed").fit(rbf(X, X, gamma), codes, sample_weight=weights)
        else:
            svc = SVC(C=C, gamma=gamma).fit(X, codes, sample_weight=weights)
        sign = -1 if len(svc.classes_) == 2 else 1  # scikit-learn flips the sign for two classes
        starts = np.append(0, svc.n_support_.cumsum())
        return cls(float(gamma), X[svc.support_], starts, sign * svc.dual_coef_.T, sign * svc.intercept_)

    @property
    def n_classes(self) -> int:
        return len(self.class_starts) - 1

    def margins(self, X: Floats) -> Floats:
        """Give the margin of each pair of classes, ordered as `class_pairs`; positive for the first."""
        first, second = class_pairs(self.n_classes)
        margins = []
        for block in blocks(X, len(self.support_vectors)):
            kernel = rbf(block, self.support_vectors, self.gamma)
            parts = [kernel[:, a:b] @ self.coefficients[a:b] for a, b in pairwise(self.class_starts)]
            by_class = np.stack(parts, axis=1)
            margins.append(by_class[:, first, second - 1] + by_class[:, second, first] + self.intercepts)
        return np.vstack(margins)

    def scores(self, X: Floats) -> Floats:
        """Give each class's worst margin, with shape (rows, classes). The highest is the prediction."""
        return class_scores(self.margins(X), self.n_classes)
