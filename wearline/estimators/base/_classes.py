"""Classes as codes, with their rows and weights."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets

from wearline.arrays import Codes, Floats


def class_codes(labels: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """Give the sorted classes and each label's place among them, without sorting a million labels."""
    codes, classes = pd.factorize(labels, use_na_sentinel=False)
    # Repeated, or scikit-learn takes so many distinct labels for a regression target.
    check_classification_targets(np.tile(classes, 3))
    classes, places = np.unique(classes, return_inverse=True)
    return classes, places[codes]


def class_members(codes: Codes) -> list[Codes]:
    """Give the row numbers of each class."""
    return [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]


def row_weights(class_weight: str | dict[Any, float] | None, classes: NDArray[Any], codes: Codes) -> Floats:
    """Give each row its class's weight: 1, the inverse of the class's share, or a value by label."""
    if class_weight == "balanced":
        return np.asarray(len(codes) / (len(classes) * np.bincount(codes))[codes])
    by_label = class_weight if isinstance(class_weight, dict) else {}
    if by_label and min(by_label.values()) <= 0:
        raise ValueError(f"Every class weight must be above 0; got {by_label}.")
    # A fold may lack a weighted class, so a stray label is a mistake only beside a class with no weight.
    labels = classes.tolist()
    if set(by_label) - set(labels) and set(labels) - set(by_label):
        raise ValueError(f"class_weight names {list(by_label)}, but the classes are {labels}.")
    return np.array([by_label.get(label, 1.0) for label in labels], dtype=np.float64)[codes]


@cache
def class_pairs(n_classes: int) -> tuple[Codes, ...]:
    """Give the first and the second class of every pair."""
    return np.triu_indices(n_classes, 1)


def class_scores(margins: Floats, n_classes: int) -> Floats:
    """Combine one-against-one margins, positive for the first of each pair, into (rows, classes).

    A class scores its worst margin. One that wins all its contests is thus the only one above 0, as it
    would win a vote, and a cycle goes to the class that loses most narrowly.
    """
    first, second = class_pairs(n_classes)
    contests = np.full((n_classes, n_classes, len(margins)), np.inf)
    contests[first, second], contests[second, first] = margins.T, -margins.T
    return np.ascontiguousarray(contests.min(axis=1).T)
