"""The twin support vector machine: each class has a plane close to it and far from the other class."""

import warnings
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from wearline.arrays import Codes, Floats
from wearline.estimators.base import (
    Classifier,
    ClassWeight,
    Count,
    Positive,
    Scaler,
    Seed,
    at_most,
    blocks,
    class_members,
    class_pairs,
    class_scores,
    generator,
    row_weights,
    softmax,
)
from wearline.estimators.svm._rbf import rbf

_MAX_PASSES = 5000
_SHARPNESS = 2.0  # of the probabilities: a row on one plane and a unit from the other gets 0.98


@dataclass(eq=False, repr=False, kw_only=True)
class TwinSVC(Classifier):
    """A twin SVM (Jayadeva, Khemchandani and Chandra, 2007), one against one, on standardised features.

    With H = [K(A, centers) 1] for one class and G = [K(B, centers) 1] for the other, the first plane is
    -(H'H + eps I)^-1 G'a, where a maximises sum(a) - a'G (H'H + eps I)^-1 G'a / 2 over 0 <= a <= C.
    A row goes to the nearer plane.

    Parameters
    ----------
    C : float, default=2.0
        The penalty on rows of the other class that come within one unit of a plane.
    kernel : {"rbf", "linear"}, default="rbf"
        With "linear", the planes lie in the space of the features.
    gamma : float, optional
        Of the RBF kernel, on standardised features; by default 1 / features.
    eps : float, default=0.1
        The ridge on each plane.
    n_centers : int, "auto" or None, default="auto"
        With more rows than this, the kernel is reduced to so many k-means centers of the classes.
        "auto" is 40 for each feature, from 500 to 800. None keeps every row, at a cubic cost.
    distance : {"margin", "geometric"}, default="margin"
        "geometric" divides by the length of the plane's normal, as the paper does. Where the classes
        overlap, those lengths are noisy and tilt the boundary, so by default distance is in margins.
    class_weight : "balanced", dict or None, default=None
        Multiplies each row's term in both problems.
    tol : float, default=0.01
        The largest violation of the dual's optimality conditions, in units of the margin.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    planes_ : ndarray of shape (classes, classes, centers + 1)
        `planes_[i, j]` is the plane of class i against class j, with its intercept last.
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Jayadeva, Khemchandani and Chandra, "Twin support vector machines for pattern classification", IEEE
    Transactions on Pattern Analysis and Machine Intelligence 29, 2007.

    Zhu Zhenjie, Du Fuxin and Yang Wanggong, on fault monitoring with PCA and a twin SVM (in Chinese).

    Examples
    --------
    >>> from wearline.estimators import TwinSVC
    >>> X, y = [[bar] for bar in range(20)] + [[40], [42], [45]], ["ok"] * 20 + ["blocked"] * 3
    >>> TwinSVC(random_state=0).fit(X, y).predict([[10], [43]]).tolist()
    ['ok', 'blocked']
    """

    C: Positive = 2.0
    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: Positive | None = None
    eps: Positive = 0.1
    n_centers: Count | Literal["auto"] | None = "auto"
    distance: Literal["margin", "geometric"] = "margin"
    class_weight: ClassWeight = None
    tol: Positive = 0.01
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve the two problems of every pair of classes.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Each row's label.

        Returns
        -------
        TwinSVC
            The fitted estimator.
        """
        from scipy.linalg import blas, cholesky, lapack

        rows, codes = self._training_rows(X, y)
        rng = generator(self.random_state)
        self.scaler_ = Scaler.standard(rows)
        rows, members = self.scaler_(rows), class_members(codes)
        weights = row_weights(self.class_weight, self.classes_, codes)
        self.gamma_ = self.gamma or 1 / rows.shape[1]
        self.centers_ = self._centers(rows, members, rng) if self.kernel == "rbf" else None
        designs = [self._design(rows[member]) for member in members]
        width = designs[0].shape[1]
        self.planes_ = np.zeros((len(members), len(members), width))
        for own, H in enumerate(designs):
            # H'H depends only on the plane's own class, so one factor serves it against every other.
            gram = weights[members[own][0]] * (H.T @ H) + self.eps * np.eye(width)
            whiten = lapack.dtrtri(cholesky(gram))[0]
            for other, G in enumerate(designs):
                if other != own:
                    bound = float(self.C * weights[members[other][0]])
                    whitened = blas.dtrmm(1.0, whiten, G.T, trans_a=True).T  # G @ whiten, at half the cost
                    self.planes_[own, other] = -whiten @ _solve_dual(whitened, bound, self.tol, rng)
        self.norms_ = self._norms()
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give a softmax of each class's narrowest lead in distance. It ranks, but is not calibrated.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows, classes)
            Shares that sum to 1, in the order of `classes_`.
        """
        rows = self._rows(X)
        n_classes, _, width = self.planes_.shape
        first, second = class_pairs(n_classes)
        leads = []
        for block in blocks(self.scaler_(rows), width):
            values = (self._design(block) @ self.planes_.reshape(-1, width).T).reshape(-1, n_classes, n_classes)
            distances = np.abs(values) / self.norms_
            leads.append(distances[:, second, first] - distances[:, first, second])
        return softmax(_SHARPNESS * class_scores(np.vstack(leads), n_classes))

    def _centers(self, X: Floats, members: list[Codes], rng: np.random.Generator) -> Floats:
        """Share the centers out evenly, so that a rare class has some, and place each class's by k-means."""
        limit = min(max(40 * X.shape[1], 500), 800) if isinstance(self.n_centers, str) else self.n_centers
        if limit is None or len(X) <= limit:
            return X
        turns = np.concatenate([np.arange(len(member)) for member in members])
        owners = np.repeat(np.arange(len(members)), [len(member) for member in members])
        counts = np.bincount(owners[turns.argsort(kind="stable")[:limit]]).tolist()
        return np.vstack([_k_means(X[member], count, rng) for member, count in zip(members, counts, strict=False)])

    def _design(self, X: Floats) -> Floats:
        columns = X if self.centers_ is None else rbf(X, self.centers_, self.gamma_)
        design = np.ones((len(X), columns.shape[1] + 1))
        design[:, :-1] = columns
        return design

    def _norms(self) -> Floats:
        if self.distance == "margin":
            return np.ones(self.planes_.shape[:2])
        normals = self.planes_[:, :, :-1]
        mapped = normals if self.centers_ is None else normals @ rbf(self.centers_, self.centers_, self.gamma_)
        norms = np.sqrt(np.maximum((mapped * normals).sum(axis=2), 1e-24))
        return np.asarray(2 * norms / (norms + norms.T))  # a pair's scale changes no winner of that pair


def _k_means(X: Floats, count: int, rng: np.random.Generator) -> Floats:
    """A few steps suffice. Means carry less of the irrelevant features than single rows do."""
    from sklearn.cluster import KMeans

    distinct = np.unique(X[at_most(np.arange(len(X)), 40 * count, rng)], axis=0)
    if len(distinct) <= count:
        return distinct
    model = KMeans(count, init="random", n_init=1, max_iter=5, random_state=int(rng.integers(2**31)))
    # Threads add up their sums in any order, which would make the centers differ in their last digits.
    with threadpool_limits(1, user_api="openmp"):
        return np.asarray(model.fit(distinct).cluster_centers_)


def _solve_dual(Z: Floats, bound: float, tol: float, rng: np.random.Generator) -> Floats:
    """Maximise sum(a) - |Z'a|² / 2 over 0 <= a <= bound, and give Z'a.

    This is dual coordinate descent with shrinking (Hsieh et al., 2008). liblinear has the same, but refuses
    a problem with one class.
    """
    duals, direction, lengths = np.zeros(len(Z)), np.zeros(Z.shape[1]), np.einsum("ij,ij->i", Z, Z)
    active, slack = np.arange(len(Z)), np.inf
    for _ in range(_MAX_PASSES):
        whole = len(active) == len(Z)
        rng.shuffle(active)
        remaining, slack = _descend(Z, lengths, bound, slack, active, duals, direction)
        if slack <= tol and whole:
            return direction
        active = np.arange(len(Z)) if slack <= tol else active[:remaining]
    warnings.warn("TwinSVC stopped before it reached tol. Raise eps or lower C.", ConvergenceWarning, stacklevel=3)
    return direction


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"})  # type: ignore[untyped-decorator]
def _descend(
    Z: Floats, lengths: Floats, bound: float, slack: float, active: Codes, duals: Floats, direction: Floats
) -> tuple[int, float]:
    """Optimise each active row's dual in turn; give how many stay active, and the worst violation."""
    remaining, worst = 0, 0.0
    for row in active:
        gradient = -1.0
        for column in range(len(direction)):
            gradient += Z[row, column] * direction[column]
        if (duals[row] == 0 and gradient >= 0) or (duals[row] == bound and gradient <= 0):
            if abs(gradient) > slack:  # firmly at its bound: set aside until the rest is solved
                continue
        else:
            worst = max(worst, abs(gradient))
            moved = min(max(duals[row] - gradient / lengths[row], 0.0), bound)
            step, duals[row] = moved - duals[row], moved
            for column in range(len(direction)):
                direction[column] += step * Z[row, column]
        active[remaining] = row
        remaining += 1
    return remaining, worst
