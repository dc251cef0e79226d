"""SAMME boosting of RBF support vector machines whose kernel narrows as the rounds get harder."""

from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from wearline.arrays import Codes, Floats
from wearline.estimators.base import Classifier, ClassWeight, Count, Positive, Scaler, Seed, generator, row_weights
from wearline.estimators.svm._rbf import RbfSvm

_MAX_ERROR = 0.45  # above it the kernel is narrowed
_MIN_ERROR = 1e-6  # keeps the vote of a faultless machine finite


@dataclass(eq=False, repr=False)
class BoostedSVC(Classifier):
    """AdaBoost over RBF SVMs with a shrinking kernel (Li, Wang and Sung, 2008), on standardised features.

    For K classes, a machine with weighted error e gets the vote ln((1 - e) / e) + ln(K - 1), and the rows
    that it got wrong gain the exponential of that (SAMME; Zhu et al., 2009). Weights are kept at a mean of
    1, as smaller ones would silently shrink C. Sigma is lowered, and the round repeated, while e > 0.45.

    Parameters
    ----------
    n_estimators : int, default=20
        The most rounds. Boosting ends early at a machine that is faultless, or no better than chance.
    learning_rate : float, default=0.1
        Multiplies the exponent of the gain. At the paper's 1, a few mislabelled or overlapping rows soon
        hold all the weight, and the ensemble can end worse than its first machine.
    C : float, default=5.0
        Each machine's penalty on errors.
    sigma, sigma_step, sigma_min : float, default=1.0, 0.2, 0.4
        The kernel's first width, step and least width, as multiples of sqrt(features). The kernel is
        `exp(-|x - x'|² / (2 width²))`.
    max_rows : int or None, default=1000
        With more rows, each machine is fitted to about this many, drawn by weight; its error is still
        measured on all. None fits every machine to every row.
    class_weight : "balanced", dict or None, default="balanced"
        The weights of the first round.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    estimator_weights_, estimator_errors_, sigmas_ : ndarray of shape (rounds,)
        Each round's vote, weighted error and kernel width.
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Li, Wang and Sung, "AdaBoost with SVM-based component classifiers", Engineering Applications of Artificial
    Intelligence 21, 2008.

    Cao Huiling, Gao Sheng and Xue Peng, on diagnosing aero engines with AdaBoost and SVMs (in Chinese).

    Examples
    --------
    >>> from wearline.estimators import BoostedSVC
    >>> X, y = [[bar] for bar in range(20)] + [[40], [42], [45]], ["ok"] * 20 + ["blocked"] * 3
    >>> BoostedSVC(random_state=0).fit(X, y).predict([[10], [43]]).tolist()
    ['ok', 'blocked']
    """

    n_estimators: Count = 20
    _: KW_ONLY
    learning_rate: Positive = 0.1
    C: Positive = 5.0
    sigma: Positive = 1.0
    sigma_step: Positive = 0.2
    sigma_min: Positive = 0.4
    max_rows: Count | None = 1000
    class_weight: ClassWeight = "balanced"
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Run the rounds.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Each row's label.

        Returns
        -------
        BoostedSVC
            The fitted estimator.
        """
        rows, codes = self._training_rows(X, y)
        rng = generator(self.random_state)
        self.scaler_ = self._scaler(rows)
        rows, n_classes = self.scaler_(rows), len(self.classes_)
        weights = row_weights(self.class_weight, self.classes_, codes)
        self.machines_: list[RbfSvm] = []
        rounds: list[tuple[float, float, float]] = []
        sigma = self.sigma
        while len(rounds) < self.n_estimators:
            weights = np.maximum(weights / weights.mean(), 1e-9)
            drawn, drawn_weights = _draw(weights, codes, self.max_rows or len(rows), rng)
            gamma = 1 / (2 * sigma**2 * rows.shape[1])
            machine = RbfSvm.fit(rows[drawn], codes[drawn], C=self.C, gamma=gamma, weights=drawn_weights)
            wrong = machine.scores(rows).argmax(axis=1) != codes
            error = float(np.average(wrong, weights=weights))
            if error > _MAX_ERROR and sigma > self.sigma_min + 1e-9:
                sigma = max(sigma - self.sigma_step, self.sigma_min)
                continue
            useless = error >= 1 - 1 / n_classes - 1e-9
            if useless and rounds:
                break
            vote = 1.0 if useless else np.log((1 - error) / max(error, _MIN_ERROR) * (n_classes - 1))
            self.machines_.append(machine)
            rounds.append((vote, error, sigma))
            if useless or not wrong.any():
                break
            weights[wrong] *= np.exp(self.learning_rate * vote)
        self.estimator_weights_, self.estimator_errors_, self.sigmas_ = np.array(rounds).T
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give each class's share of the weighted vote.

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
        rows = self.scaler_(rows)
        votes = np.zeros((len(rows), len(self.classes_)))
        for machine, vote in zip(self.machines_, self.estimator_weights_, strict=True):
            votes += vote * self._votes(machine.scores(rows))
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))

    def _votes(self, scores: Floats) -> Floats:
        return np.asarray(np.eye(scores.shape[1])[scores.argmax(axis=1)])

    def _scaler(self, X: Floats) -> Scaler:
        return Scaler.standard(X)


def _draw(weights: Floats, codes: Codes, limit: int, rng: np.random.Generator) -> tuple[Codes, Floats]:
    """Draw rows by priority sampling (Duffield, Lund and Thorup, 2007), and weight them to stand for all."""
    if len(weights) <= limit:
        return np.arange(len(weights)), weights
    priorities = weights / (1 - rng.random(len(weights)))
    cutoff = np.partition(priorities, -limit - 1)[-limit - 1]
    chosen = priorities > cutoff
    standing_for = np.maximum(weights, cutoff)
    for code in np.setdiff1d(np.arange(codes.max() + 1), codes[chosen]):
        first = np.where(codes == code, priorities, 0).argmax()
        chosen[first], standing_for[first] = True, weights[codes == code].sum()
    drawn = np.flatnonzero(chosen)
    return drawn, standing_for[drawn] / standing_for[drawn].mean()
