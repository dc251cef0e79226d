"""A random forest whose trees each see the same number of rows from every class."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from wearline.arrays import Codes, Floats
from wearline.estimators.base import Classifier, Count, Seed, ShareOrAll, class_members, generator
from wearline.estimators.ensemble._trees import Trees

_MAX_RAISED_ROWS = 25
_ELIMINATED_SHARE = 0.2
_ROWS_PER_BLOCK = 2000
_MIN_ROWS_TO_STOP_EARLY = 200


@dataclass(eq=False, repr=False)
class BalancedForestClassifier(Classifier):
    """A balanced random forest, for a few faults among endless healthy rows. It takes NaN.

    Each tree is grown unpruned on the same number of rows from every class, drawn with replacement
    (Chen, Liaw and Breiman, 2004). The probabilities are the shares of the trees' votes.

    Parameters
    ----------
    n_estimators : int, default=300
        The number of trees.
    max_features : "sqrt", int or float, default="sqrt"
        The features tried at each split, as a count or a share. 1 is one feature, as in Ma's paper; 1.0 is all.
    rows_per_class : int, optional
        By default the size of the smallest class. So that one tiny class does not starve every tree, that
        is raised to the median size of the minority classes, up to 25.
    oob_score : bool, default=False
        Judge each training row by the trees that did not draw it.
    importance : bool, default=False
        Also measure each feature's permutation importance.
    eliminate : bool, default=False
        Also drop the least important fifth of the features, refit, and repeat down to one feature. The
        forest with the lowest out-of-bag error is kept; having been chosen by it, that error is optimistic.
    n_jobs : int, optional
        Threads for fitting and predicting. The result does not depend on it.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    oob_decision_function_ : ndarray of shape (rows, classes)
        Out-of-bag vote shares; NaN for a row that every tree drew, such as the only row of its class.
    oob_score_, oob_error_ : float
        The out-of-bag accuracy, and the error as a mean over the classes, so that rare ones count.
    feature_importances_ : ndarray of shape (features,)
        The rise in `oob_error_` when the feature is permuted; 0 for an eliminated one.
    support_ : ndarray of shape (features,)
        Which features the forest was grown on.
    elimination_path_ : list of (list of int, float)
        The features and the out-of-bag error at each step of the elimination.
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Chen, Liaw and Breiman, "Using random forest to learn imbalanced data", University of California, Berkeley,
    2004.

    Ma, Yue, Zhao and others, on diagnosing axial piston pumps with a balanced random forest (in Chinese).

    Examples
    --------
    >>> from wearline.estimators import BalancedForestClassifier
    >>> X, y = [[0.0], [0.1], [0.2], [0.3], [5.0]], ["ok", "ok", "ok", "ok", "leak"]
    >>> BalancedForestClassifier(random_state=0).fit(X, y).predict([[4.0]]).tolist()
    ['leak']
    """

    _input_checks: ClassVar[dict[str, Any]] = {"dtype": np.float32, "ensure_all_finite": "allow-nan"}

    n_estimators: Count = 300
    _: KW_ONLY
    max_features: Literal["sqrt"] | Count | ShareOrAll = "sqrt"
    rows_per_class: Count | None = None
    oob_score: bool = False
    importance: bool = False
    eliminate: bool = False
    n_jobs: int | None = None
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Each row's label.

        Returns
        -------
        BalancedForestClassifier
            The fitted estimator.
        """
        rows, codes = self._training_rows(X, y)
        rng = generator(self.random_state)
        members = class_members(codes)
        sizes = np.sort([len(member) for member in members])
        self.rows_per_class_ = self.rows_per_class or int(max(sizes[0], min(np.median(sizes[:-1]), _MAX_RAISED_ROWS)))
        bags = np.hstack([rng.choice(member, (self.n_estimators, self.rows_per_class_)) for member in members])
        self.support_ = np.ones(rows.shape[1], dtype=bool)
        self._fit_supported(rows, codes, bags, rng)
        if self.eliminate:
            self._eliminate(rows, codes, bags, rng)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give each class's share of the votes.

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
        return self._by_block(self.trees_.sum, rows) / len(self.trees_)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give the class with the most votes.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows,)
            A label for each row.
        """
        rows = self._rows(X)
        return np.asarray(self.classes_[self._by_block(self._deciding_votes, rows).argmax(axis=1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit_supported(self, X: Floats, codes: Codes, bags: Codes, rng: np.random.Generator) -> None:
        self.trees_ = self._grow(X, codes, bags, rng)
        if not (self.oob_score or self.importance or self.eliminate):
            return
        self.oob_decision_function_ = self._out_of_bag(X, bags)
        self.oob_score_, self.oob_error_ = _accuracy_and_error(self.oob_decision_function_, codes)
        if self.importance or self.eliminate:
            self.feature_importances_ = np.zeros(X.shape[1])
            permuted = X.copy()
            for feature in np.flatnonzero(self.support_):
                permuted[:, feature] = rng.permutation(X[:, feature])
                error = _accuracy_and_error(self._out_of_bag(permuted, bags), codes)[1]
                self.feature_importances_[feature] = error - self.oob_error_
                permuted[:, feature] = X[:, feature]

    def _eliminate(self, X: Floats, codes: Codes, bags: Codes, rng: np.random.Generator) -> None:
        steps = [vars(self).copy()]
        while len(kept := np.flatnonzero(self.support_)) > 1:
            dropped = kept[self.feature_importances_[kept].argsort(kind="stable")]
            self.support_ = self.support_.copy()
            self.support_[dropped[: max(1, int(len(kept) * _ELIMINATED_SHARE))]] = False
            self._fit_supported(X, codes, bags, rng)
            steps.append(vars(self).copy())
        self.__dict__.update(min(reversed(steps), key=lambda step: step["oob_error_"]))
        self.elimination_path_ = [(np.flatnonzero(s["support_"]).tolist(), s["oob_error_"]) for s in steps]

    def _grow(self, X: Floats, codes: Codes, bags: Codes, rng: np.random.Generator) -> Trees:
        X = X if self.support_.all() else X[:, self.support_]
        tried = self._features_per_split(X.shape[1])
        seeds = rng.integers(2**31, size=len(bags))

        def grow(number: int) -> DecisionTreeClassifier:
            drawn, counts = np.unique(bags[number], return_counts=True)
            rows = np.asfortranarray(X[drawn])
            tree = DecisionTreeClassifier(max_features=tried, random_state=_FixedDraw(seeds[number]))
            # The checks take longer than growing a tree this small. Only they find the missing values.
            with config_context(skip_parameter_validation=True):
                return tree.fit(rows, codes[drawn], counts.astype(float), check_input=bool(np.isnan(rows).any()))

        return Trees.from_sklearn(self._in_threads(grow, range(len(bags)))).widened(self.support_)

    def _features_per_split(self, available: int) -> int:
        if isinstance(self.max_features, str):
            return int(np.sqrt(available))
        wanted = self.max_features * (1 if isinstance(self.max_features, Integral) else available)
        return min(max(int(wanted), 1), available)

    def _deciding_votes(self, X: Floats) -> Floats:
        """Count a row's votes only until the remaining trees cannot change its winner."""
        total = len(self.trees_)
        if len(X) < _MIN_ROWS_TO_STOP_EARLY:
            return self.trees_.sum(X)
        votes, undecided = np.zeros((len(X), len(self.classes_))), np.arange(len(X))
        for first, last in pairwise(int(share * total) for share in (0, 0.53, 0.6, 0.7, 0.85, 1)):
            counted = votes[undecided] + self.trees_[first:last].sum(X[undecided])
            votes[undecided] = counted
            counted.sort(axis=1)
            undecided = undecided[counted[:, -1] - counted[:, -2] <= total - last]
        return votes

    def _by_block(self, work: Callable[[Floats], Floats], X: Floats) -> Floats:
        if len(X) < 2 * _ROWS_PER_BLOCK:
            return work(X)
        return np.vstack(self._in_threads(work, np.array_split(X, len(X) // _ROWS_PER_BLOCK)))

    def _out_of_bag(self, X: Floats, bags: Codes) -> Floats:
        """Take the few in-bag votes away from all the votes."""
        votes, voters = self._by_block(self.trees_.sum, X), np.full(len(X), float(len(bags)))
        for number, bag in enumerate(bags):
            drawn = np.unique(bag)
            votes[drawn] -= self.trees_[number : number + 1].sum(X[drawn])
            voters[drawn] -= 1
        return np.asarray(np.maximum(votes, 0) / np.where(voters > 0, voters, np.nan)[:, None])

    def _in_threads(self, work: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        threads = effective_n_jobs(self.n_jobs)
        if threads == 1:
            return [work(item) for item in items]
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(work, items))


class _FixedDraw(np.random.RandomState):
    """Gives a tree the one integer that it seeds itself with. Seeding a real RandomState costs as much as the tree."""

    def __init__(self, value: int) -> None:
        super().__init__(np.random.SFC64(value))
        self.value = value

    def randint(self, *_: Any, **__: Any) -> Any:
        return self.value


def _accuracy_and_error(shares: Floats, codes: Codes) -> tuple[float, float]:
    judged = ~np.isnan(shares[:, 0])
    if not judged.any():
        raise ValueError("Every tree drew every row, so none is out of bag. Lower rows_per_class or add rows.")
    right, sizes = shares[judged].argmax(axis=1) == codes[judged], np.bincount(codes[judged])
    recalls = np.bincount(codes[judged], right)[sizes > 0] / sizes[sizes > 0]
    return float(right.mean()), float(1 - recalls.mean())
