"""Which rows a search looks at, and how they are put into folds so that no unit is on both sides."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wearline.arrays import Codes, Floats, Mask
from wearline.estimators.base import assign_folds, class_members

_FOLDS = 5
_ROWS_PER_CLASS = 20_000
_FEWEST_READINGS = 1000
_ALARMS_TO_SEE = 20


@dataclass(eq=False)
class Folds:
    """The class, reading, unit and fold of each row that is searched."""

    codes: Codes
    readings: Codes
    units: Codes
    numbers: Codes
    leaked: Mask  # (rows, classes): the row's unit is held out, yet the fault is learnt from that unit alone
    sizes: Floats  # of the classes, before any sampling
    uncut_units: Codes  # the number of each class's units, before any is cut into blocks
    normal: int

    @classmethod
    def draw(
        cls,
        codes: Codes,
        normal: int,
        groups: ArrayLike | None,
        readings: ArrayLike | None,
        *,
        budget: float | None,
        rng: np.random.Generator,
    ) -> tuple[Codes, Self]:
        """Choose the rows and their folds. A small budget keeps more, since its limit lies further in the tail."""
        reading = _numbered("readings", readings, np.arange(len(codes)))
        unit = _numbered("groups", groups, reading)
        rows = _sample(codes, reading, max(_FEWEST_READINGS, int(_ALARMS_TO_SEE / (budget or 1))), rng)
        uncut_units = _units_by_class(codes[rows], unit[rows], int(codes.max()) + 1)
        numbers, unit, leaked = _assign(codes[rows], unit[rows], reading[rows], rng)
        leaked[:, normal] = False
        sizes = np.bincount(codes).astype(np.float64)
        return rows, cls(codes[rows], reading[rows], unit, numbers, leaked, sizes, uncut_units, normal)

    def __getitem__(self, rows: Mask) -> Self:
        by_row = ("codes", "readings", "units", "numbers", "leaked")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})

    @cached_property
    def units_by_class(self) -> Codes:
        return _units_by_class(self.codes, self.units, len(self.sizes))

    @property
    def rows_per_unit(self) -> float:
        return float(len(self.codes) / self.units_by_class.sum())

    def training(self, number: int) -> Mask:
        """Tell which rows train a fold's models. A class's only row always does, or they would lack the class."""
        return np.asarray((self.numbers != number) | (self.sizes == 1)[self.codes])


def _units_by_class(codes: Codes, units: Codes, n_classes: int) -> Codes:
    return np.bincount(np.unique(units * n_classes + codes) % n_classes, minlength=n_classes)


def _numbered(name: str, values: ArrayLike | None, default: Codes) -> Codes:
    """Number the values in order of first appearance."""
    if values is None:
        return default
    if np.shape(values) != default.shape:
        raise ValueError(f"{name} needs one value for each of {len(default)} rows; got {np.shape(values)}.")
    numbers: Codes = pd.factorize(pd.Series(values))[0]
    if (numbers < 0).any():
        raise ValueError(f"{name} is missing for {(numbers < 0).sum()} rows; every row needs one.")
    return numbers


def _sample(codes: Codes, readings: Codes, fewest: int, rng: np.random.Generator) -> Codes:
    """Draw whole readings of each large class, and no fewer than `fewest`. The rows keep their order."""
    kept = []
    for members in class_members(codes):
        places, distinct = pd.factorize(readings[members])
        wanted = max(fewest, _ROWS_PER_CLASS * len(distinct) // len(members))
        kept.append(members[rng.permutation(len(distinct))[places] < wanted])
    return np.sort(np.concatenate(kept))


def thin(codes: Codes, rows: int, rng: np.random.Generator) -> Codes:
    """Draw about `rows` rows, cutting the largest classes down to one size and leaving the others whole."""
    if len(codes) <= rows:
        return np.arange(len(codes))
    sizes = np.sort(np.bincount(codes))
    smaller = sizes.cumsum() - sizes
    most = max(int(((rows - smaller) / np.arange(len(sizes), 0, -1)).max()), 1)
    return np.sort(np.concatenate([rng.permutation(members)[:most] for members in class_members(codes)]))


def _assign(codes: Codes, units: Codes, readings: Codes, rng: np.random.Generator) -> tuple[Codes, Codes, Mask]:
    """Give each row's fold and unit, so that every class with two rows is in two folds or more.

    A class that lies in one fold, as one with a single unit must, is cut into contiguous blocks, which become
    its units. The other rows of that unit are then held out while the class is learnt from it, which the mask tells.
    """
    units = pd.factorize(units)[0]
    members = class_members(codes)
    folds = assign_folds([np.unique(units[rows]) for rows in members], int(units.max()) + 1, _FOLDS, rng)[units]
    leaked, cut = np.zeros((len(codes), len(members)), dtype=bool), np.zeros(len(codes), dtype=bool)
    whole_units = units.copy()
    for code, rows in enumerate(members):
        if np.ptp(folds[rows]) == 0:
            leaked[:, code], cut[rows] = np.isin(whole_units, whole_units[rows]), True
            steps = pd.factorize(readings[rows])[0]
            steps = steps if steps.any() else np.arange(len(rows))
            blocks = steps * _FOLDS // max(steps.max() + 1, _FOLDS)
            folds[rows], units[rows] = blocks, units.max() + 1 + blocks
    return folds, units, leaked & ~cut[:, None]
