"""The nearest example of each class, weighed by what the table's evidence and category columns say."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearline.arrays import Codes, Floats
from wearline.estimators.base import blocks, class_members, varying
from wearline.estimators.search._scorers import mean_distances

_STEEPNESS = 4
_SMOOTHING = 0.05
_ROUNDING = 1e-5


@dataclass(eq=False, repr=False)
class NearestExample:
    """Scores that fall only with the logarithm of the distance, so that far from every example they flatten.

    `groups` of columns that sum to 1, such as the flags of a category or a bearing's defect evidence, are no part of
    the distance. They multiply the odds, as in naive Bayes, and so name the fault on a machine unlike any example.
    """

    measured: Codes
    scale: Floats
    examples: list[Floats]  # by class
    groups: list[Codes]
    chances: list[Floats]  # by group: (its columns, classes)

    @classmethod
    def fit(cls, X: Floats, codes: Codes, seed: int, groups: list[Codes]) -> Self:
        classes = [X[members] for members in class_members(codes)]
        measured = np.setdiff1d(np.arange(X.shape[1]), [column for group in groups for column in group])
        measured = measured if len(measured) else np.arange(X.shape[1])
        within = np.sqrt(np.mean([rows.var(axis=0) for rows in classes], axis=0))
        scale = (within + 1e-3 * X.std(axis=0) + 1e-100)[measured]
        means = np.column_stack([rows.mean(axis=0) for rows in classes]) + _SMOOTHING
        chances = [means[group] / means[group].sum(axis=0) for group in groups]
        return cls(measured, scale, [rows[:, measured] / scale for rows in classes], groups, chances)

    def scores(self, X: Floats) -> Floats:
        parts = blocks(X[:, self.measured] / self.scale, max(map(len, self.examples)))
        nearest = np.hstack([[mean_distances(part, own).min(axis=1) for own in self.examples] for part in parts])
        scores = -_STEEPNESS * np.log(nearest.T + 1e-5)
        for group, chances in zip(self.groups, self.chances, strict=True):
            shares = X[:, group]
            whole = (np.abs(shares.sum(axis=1) - 1) < _ROUNDING) & (shares >= 0).all(axis=1)
            scores[whole] += np.log(shares[whole] @ chances)
        return np.asarray(scores)


def singles_out_a_class(shares: Floats, codes: Codes) -> bool:
    """Tell whether the mean of one of these shares differs by over a half between two classes."""
    means = np.array([shares[members].mean(axis=0) for members in class_members(codes)])
    return bool(np.ptp(means, axis=0).max() > 0.5)


def one_hot_groups(X: Floats) -> list[Codes]:
    """Find the sets of flags of which exactly one is raised in every row, wherever they stand."""
    flags = np.flatnonzero(((X == 0) | (X == 1)).all(axis=0) & varying(X))
    waiting, groups = sorted(flags.tolist(), key=lambda column: -X[:, column].sum()), []
    while waiting:
        group, raised = [], np.zeros(len(X))
        for column in waiting:
            if not raised @ X[:, column]:
                group.append(column)
                raised += X[:, column]
        if raised.all():
            groups.append(np.sort(group))
            waiting = [column for column in waiting if column not in group]
        else:
            del waiting[0]
    return groups
