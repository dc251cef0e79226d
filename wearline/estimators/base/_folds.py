"""Folds for cross-validation that keep each unit, such as a machine, whole."""

import numpy as np

from wearline.arrays import Codes


def assign_folds(units_by_class: list[Codes], n_units: int, n_folds: int, rng: np.random.Generator) -> Codes:
    """Give each unit a fold, so that every class's units are spread evenly. One that is in no class gets -1.

    A unit may show several classes, so the class with the fewest units is assigned first.
    """
    folds = np.full(n_units, -1)
    for units in sorted(units_by_class, key=len):
        assigned = folds[units]
        class_load = np.bincount(assigned[assigned >= 0], minlength=n_folds)
        total_load = np.bincount(folds[folds >= 0], minlength=n_folds)
        emptiest_first = np.lexsort((total_load, class_load))
        waiting = rng.permutation(units[assigned < 0])
        folds[waiting] = np.resize(emptiest_first, len(waiting))
    return folds
