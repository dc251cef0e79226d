"""AdaBoost over nearest neighbours, with weight trimming and new rows between the misclassified ones."""

from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from wearline.arrays import Floats, Mask
from wearline.estimators.base import (
    Classifier,
    Count,
    Positive,
    Scaler,
    Seed,
    Share,
    at_most,
    class_members,
    class_scores,
    generator,
    row_weights,
    softmax,
)

_MIN_ERROR = 1e-6  # keeps the vote of a faultless round finite


@dataclass(eq=False, repr=False)
class PairEnsemble:
    """The boosted rounds of one pair of classes."""

    rows: Floats  # the training rows, then the new ones in the order of their making
    signs: Floats  # 1 for the first class and -1 for the second
    weights: list[Floats]  # of the rows that each round had; 0 for a trimmed row
    votes: list[float]


@dataclass(eq=False, repr=False)
class COABoostClassifier(Classifier):
    """Discrete AdaBoost over weighted k-NN for small samples, one against one, on standardised features.

    A round with weighted leave-one-out error e gets the vote ln((1 - e) / e) / 2. Boosting stops at
    e >= 0.5 or e = 0.

    Parameters
    ----------
    n_estimators : int, default=10
        The most rounds.
    trimming : {"coa", "coa_literal", "static", "dynamic", "adaptive", "none"}, default="coa"
        Which rows a round is trained on.

        - "static" drops the lightest share `beta` of the weight.
        - "dynamic" does too, and halves `beta` to try again when e >= 0.5.
        - "adaptive" drops rows lighter than `adaptive_factor` x the largest weight / rows, and tries again
          with all rows when e >= 0.5.
        - "coa" loses no misclassified row: it adds a row between each and each of its `coa_neighbors`
          nearest misclassified rows of the same class, sharing their weight with the new rows.
        - "coa_literal" also drops every row lighter than the lightest misclassified one, as the paper's
          text says. That trains on little but the mistakes, and does worse.
    n_neighbors : int, default=3
        The neighbours that vote in each k-NN.
    beta : float, default=0.1
        The share of the weight that "static" and "dynamic" drop.
    adaptive_factor : float, default=5.0
        Scales the weight under which "adaptive" drops a row.
    coa_neighbors : int, default=3
        The new rows that "coa" adds for each misclassified one, at most.
    max_rows_per_class : int or None, default=2000
        A larger class is thinned at random and weighted to stand for all, since a round's cost grows with
        the square of the rows.
    balanced : bool, default=True
        Start with the same weight in each class. Otherwise a class of one row is always outvoted.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    n_rounds_ : ndarray of shape (pairs of classes,)
        The rounds that each pair of classes took.
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Chen Yang, Liu Qinming and Zheng Yihan, on predicting a machine's state and life from small, imbalanced
    samples (in Chinese).

    Examples
    --------
    >>> from wearline.estimators import COABoostClassifier
    >>> X, y = [[bar] for bar in range(20)] + [[40], [42], [45]], ["ok"] * 20 + ["blocked"] * 3
    >>> COABoostClassifier(random_state=0).fit(X, y).predict([[10], [43]]).tolist()
    ['ok', 'blocked']
    """

    n_estimators: Count = 10
    _: KW_ONLY
    trimming: Literal["coa", "coa_literal", "static", "dynamic", "adaptive", "none"] = "coa"
    n_neighbors: Count = 3
    beta: Share = 0.1
    adaptive_factor: Positive = 5.0
    coa_neighbors: Count = 3
    max_rows_per_class: Count | None = 2000
    balanced: bool = True
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Boost every pair of classes.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Each row's label.

        Returns
        -------
        COABoostClassifier
            The fitted estimator.
        """
        rows, codes = self._training_rows(X, y)
        rng = generator(self.random_state)
        self.scaler_ = Scaler.standard(rows)
        rows, weights = self.scaler_(rows), row_weights("balanced" if self.balanced else None, self.classes_, codes)
        limit = self.max_rows_per_class or len(rows)
        kept = np.sort(np.concatenate([at_most(member, limit, rng) for member in class_members(codes)]))
        weights *= np.maximum(np.bincount(codes) / limit, 1)[codes]
        rows, codes, weights = rows[kept], codes[kept], weights[kept]
        self.ensembles_ = []
        for first, second in combinations(range(len(self.classes_)), 2):
            pair = (codes == first) | (codes == second)
            signs = np.where(codes[pair] == first, 1.0, -1.0)
            self.ensembles_.append(self._boost(PairEnsemble(rows[pair], signs, [], []), weights[pair], rng))
        self.n_rounds_ = np.array([len(ensemble.votes) for ensemble in self.ensembles_])
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give a softmax of each class's narrowest lead in the votes. It ranks, but is not calibrated.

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
        margins = np.zeros((len(rows), len(self.ensembles_)))
        for pair, ensemble in enumerate(self.ensembles_):
            for weights, vote in zip(ensemble.weights, ensemble.votes, strict=True):
                margins[:, pair] += vote * self._neighbours_vote(ensemble, weights, rows)
            margins[:, pair] /= sum(ensemble.votes)
        return softmax(2 * class_scores(margins, len(self.classes_)))

    def _boost(self, ensemble: PairEnsemble, weights: Floats, rng: np.random.Generator) -> PairEnsemble:
        beta, threshold, n_given = self.beta, 0.0, len(weights)
        while len(ensemble.votes) < self.n_estimators:
            weights = weights / weights.sum()
            kept = np.where(weights >= threshold * (1 - 1e-9), weights, 0)
            wrong = self._neighbours_vote(ensemble, kept) != ensemble.signs
            error = weights[wrong].sum()
            useless = error >= 0.5 - 1e-9
            if useless and ensemble.votes:
                if kept.all() or self.trimming not in ("dynamic", "adaptive"):
                    break
                beta /= 2
                threshold = _lightest_kept(weights, beta) if self.trimming == "dynamic" else 0.0
                continue
            vote = 1.0 if useless else float(np.log((1 - error) / max(error, _MIN_ERROR)) / 2)
            ensemble.weights.append(kept)
            ensemble.votes.append(vote)
            if useless or not wrong.any():
                break
            weights = weights * np.exp(np.where(wrong, vote, -vote))
            weights /= weights.sum()
            if self.trimming.startswith("coa"):
                weights, wrong = self._add_rows(ensemble, weights, wrong, n_given, rng)
            threshold = self._threshold(weights, wrong, beta)
        used = len(ensemble.weights[-1])
        ensemble.rows, ensemble.signs = ensemble.rows[:used], ensemble.signs[:used]
        return ensemble

    def _threshold(self, weights: Floats, wrong: Mask, beta: float) -> float:
        if self.trimming in ("static", "dynamic"):
            return _lightest_kept(weights, beta)
        if self.trimming == "adaptive":
            return float(weights.max() * min(self.adaptive_factor / len(weights), 1))
        return float(weights[wrong].min()) if self.trimming == "coa_literal" else 0.0

    def _add_rows(
        self,
        ensemble: PairEnsemble,
        weights: Floats,
        wrong: Mask,
        n_given: int,
        rng: np.random.Generator,
    ) -> tuple[Floats, Mask]:
        """Extend the ensemble's rows, and give the weights and mistakes to match."""
        for sign in (1, -1):
            # Only given rows are parents, or the rows could multiply in every round.
            parents = np.flatnonzero((wrong & (ensemble.signs == sign))[:n_given])
            k = min(self.coa_neighbors, len(parents) - 1)
            if k < 1:
                continue
            starts = ensemble.rows[parents]
            ends = starts[_searcher(starts, k).kneighbors(return_distance=False)]
            new = starts[:, None] + rng.random((len(parents), k, 1)) * (ends - starts[:, None])
            if self.trimming == "coa":
                weights[parents] /= k + 1
            ensemble.rows = np.vstack([ensemble.rows, *new])
            ensemble.signs = np.append(ensemble.signs, np.full(k * len(parents), sign))
            weights = np.append(weights, weights[parents].repeat(k))
            wrong = np.append(wrong, np.ones(k * len(parents), dtype=bool))
        return weights / weights.sum(), wrong

    def _neighbours_vote(self, ensemble: PairEnsemble, weights: Floats, X: Floats | None = None) -> Floats:
        """Give the sign that wins each row's vote; with no `X`, each training row's without itself."""
        kept = np.flatnonzero(weights)
        signed_weights = (weights * ensemble.signs[: len(weights)])[kept]
        searcher = _searcher(ensemble.rows[kept], min(self.n_neighbors, len(kept)))
        queries = ensemble.rows[weights == 0] if X is None else X
        totals = signed_weights[searcher.kneighbors(queries, return_distance=False)].sum(axis=1) if len(queries) else 0
        if X is None:
            trimmed, totals = totals, np.zeros(len(weights))
            totals[weights == 0] = trimmed
            if k := min(self.n_neighbors, len(kept) - 1):
                totals[kept] = signed_weights[searcher.kneighbors(n_neighbors=k, return_distance=False)].sum(axis=1)
        return np.where(totals >= 0, 1.0, -1.0)


def _searcher(rows: Floats, k: int) -> Any:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k).fit(rows)


def _lightest_kept(weights: Floats, beta: float) -> float:
    """Give the least weight that is kept when at most the share `beta` of the weight is dropped."""
    ordered = np.sort(weights)
    return float(ordered[np.searchsorted(ordered.cumsum()[:-1], beta, side="right")])
