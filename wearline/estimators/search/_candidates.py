"""The models that a search tries."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wearline.arrays import Codes, Floats
from wearline.estimators.base import class_members
from wearline.estimators.ensemble import BaggedELMClassifier, BalancedForestClassifier, COABoostClassifier
from wearline.estimators.search._folds import Folds
from wearline.estimators.search._nearest import NearestExample
from wearline.estimators.search._scorers import (
    Boosting,
    ClassifierScorer,
    KernelRidge,
    Linear,
    Quadratic,
    Scorer,
    SvmScorer,
)
from wearline.estimators.svm import BoostedSVC, TwinSVC

LIBRARIES = (
    "imblearn.over_sampling",
    "lightgbm",
    "scipy.cluster.hierarchy",
    "sklearn.cluster",
    "sklearn.covariance",
    "sklearn.linear_model",
    "sklearn.neighbors",
    "sklearn.svm",
    "wearline.estimators.sampling",
)
"""What the candidates import only when they are fitted."""

_SMOTE_NEIGHBOURS = 5
_SMOTE_GROWTH = 4
_TREE_ROWS_PER_CLASS = 120


@dataclass(frozen=True)
class Candidate:
    """A model with fixed settings."""

    name: str
    view: str
    """The form of the table that it sees; one of those that `TableViews` gives."""
    fit: Callable[..., Scorer]
    """Takes the rows, their class codes and a seed."""
    max_rows: int
    """Beyond this many training rows, the largest classes are thinned."""
    prior: float
    """Its prior weight in the blend, in rows. It decides where cross-validation cannot."""
    reads_shares: bool = False
    """Whether `fit` also takes the groups of columns that sum to 1."""

    def fallback(self, labels: list[Any], folds: Folds) -> str | None:
        """Say for which classes the candidate could not run as designed."""
        single, few = [], []
        for label, members in zip(labels, class_members(folds.codes), strict=True):
            fewest = len(members) - np.bincount(folds.numbers[members]).max()
            if len(members) == 1:
                single.append(repr(label))
            elif self.fit is _smote_forest and fewest <= _SMOTE_NEIGHBOURS:
                few.append(f"{label!r} ({len(members)} rows)")
        sentences = {
            f"Learnt from one row, and so not cross-validated: {', '.join(single)}.": single,
            f"SMOTE used fewer than {_SMOTE_NEIGHBOURS} neighbours, or none, for {', '.join(few)}.": few,
        }
        return " ".join(sentence for sentence, applies in sentences.items() if applies) or None


def _votes(kind: Any, X: Floats, codes: Codes, seed: int, **options: object) -> Scorer:
    return ClassifierScorer(kind(random_state=seed, **options).fit(X, codes))


def _forest(X: Floats, codes: Codes, seed: int, *, trees: int = 100) -> Scorer:
    drawn = _TREE_ROWS_PER_CLASS if np.bincount(codes).min() > _TREE_ROWS_PER_CLASS else None
    return _votes(BalancedForestClassifier, X, codes, seed, n_estimators=trees, rows_per_class=drawn, n_jobs=1)


def _smote_forest(X: Floats, codes: Codes, seed: int) -> Scorer:
    from imblearn.over_sampling import SMOTE

    sizes = np.bincount(codes)
    # A single row has no neighbour to draw a line to.
    targets = {code: min(sizes.max(), size * _SMOTE_GROWTH) for code, size in enumerate(sizes) if size > 1}
    if targets:
        neighbours = min(_SMOTE_NEIGHBOURS, sizes[sizes > 1].min() - 1)
        X, codes = SMOTE(sampling_strategy=targets, k_neighbors=neighbours, random_state=seed).fit_resample(X, codes)
    return _forest(X, codes, seed, trees=50)


# The published methods run with fewer members than by default, since a blend averages them again.
_cloud_elm = partial(_votes, BaggedELMClassifier, n_estimators=3, n_hidden=100, cloud="clustered")
_twin_svm = partial(_votes, TwinSVC, n_centers=100, class_weight="balanced")
_boosted_svm = partial(_votes, BoostedSVC, n_estimators=5)
_coa_boost = partial(_votes, COABoostClassifier, n_estimators=3)
_shallow_trees = partial(Boosting.fit, num_leaves=4)
_random_trees = partial(Boosting.fit, num_leaves=12, extra_trees=True, num_iterations=40, learning_rate=0.3)

CANDIDATES = (
    Candidate("LightGBM, shallow", "combined", _shallow_trees, 30_000, 0.1),
    Candidate("LightGBM, random cuts", "combined", _random_trees, 30_000, 0.2),
    Candidate("LightGBM on a linear trend", "weighted", Boosting.on_trend, 30_000, 0.2),
    Candidate("balanced forest", "plain", _forest, 3000, 0.2),
    Candidate("SMOTE + balanced forest", "weighted", _smote_forest, 1500, 0.2),
    Candidate("cloud model + bagged ELM", "weighted", _cloud_elm, 1000, 0.2),
    Candidate("twin SVM", "scaled", _twin_svm, 1000, 0.1),
    Candidate("boosted SVM", "scaled", _boosted_svm, 500, 0.1),
    Candidate("COA-AdaBoost", "weighted", _coa_boost, 500, 0.1),
    Candidate("nearest example", "plain", NearestExample.fit, 1500, 0.1, reads_shares=True),
    Candidate("Laplace kernel ridge", "weighted", KernelRidge.fit, 1500, 0.5),
    Candidate("RBF SVM", "scaled", partial(SvmScorer.fit, C=10, sharpness=1), 2000, 0.3),
    Candidate("RBF SVM, smooth", "scaled", partial(SvmScorer.fit, C=10, sharpness=0.2), 2000, 0.5),
    Candidate("RBF SVM, weighted columns", "weighted", partial(SvmScorer.fit, C=10, sharpness=1), 2000, 0.5),
    Candidate("logistic regression", "scaled", Linear.logistic, 10_000, 0.3),
    Candidate("linear discriminant", "scaled", Linear.discriminant, 10_000, 1.0),
    Candidate("quadratic discriminant", "leading", Quadratic.fit, 10_000, 0.5),
)
