"""Regimes that a column names, such as a load or a set point: found in wearing machines, and taken out."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearline.arrays import Codes, Floats
from wearline.estimators.base import Histories
from wearline.estimators.regimes._levels import interpolate_levels

_MOST_REGIMES = 12
_MOST_CONDITIONS = 3
_MOST_CANDIDATES = 16


class Condition:
    """A column that says how the machine is run, with each sensor's usual level and spread along it.

    Both are linear between the knots. A set point has a knot at either edge, so they are flat across it.
    """

    def __init__(self, column: Any, names: list[str] | None, knots: Floats, stepped: bool) -> None:
        self.column = column
        self.names = names  # the values of a text column
        self.knots = knots
        self.stepped = stepped
        self.levels = self.spreads = np.empty((0, 0))  # (knots, sensors)

    @property
    def sharpness(self) -> float:
        """Near 1 for a set point, which is free of the noise that a sensor of the same regime would pass on."""
        if self.names is not None or not self.stepped:
            return float(self.stepped)
        return float(1 - np.diff(self.knots)[::2].sum() / np.ptp(self.knots))

    def place(self, lives: Histories) -> Floats:
        """Give each row's fractional position among the knots; NaN where the condition is unknown."""
        if self.names is None:
            return np.interp(lives.numbers(self.column), self.knots, np.arange(len(self.knots)))
        codes = pd.Index(self.names).get_indexer(lives.frame[self.column].iloc[lives.rows].astype("str"))
        return np.where(codes < 0, np.nan, 2.0 * codes)

    def set_points(self, lives: Histories) -> Codes:
        """Give each row's nearest set point, or the first where it is unknown."""
        return np.asarray(np.nan_to_num(self.place(lives) / 2 + 0.25), dtype=np.intp)

    def remove(self, values: Floats, place: Floats) -> Floats:
        """Give the sensors' departures from their usual levels, in units of their usual spreads."""
        return (values - interpolate_levels(self.levels, place)) / interpolate_levels(self.spreads, place)

    def basis(self, place: Floats) -> Floats:
        """Give each row's share in each set point, or in each knot."""
        hats = np.nan_to_num(np.maximum(1 - np.abs(place[:, None] - np.arange(len(self.knots))), 0))
        return np.asarray(hats[:, ::2] + hats[:, 1::2] if self.stepped else hats)

    def learn(self, values: Floats, place: Floats, wear: Floats) -> Floats:
        """Fit the levels and spreads, and give the share of each sensor's variance that is left."""
        basis = self.basis(place)
        seen = ~np.isnan(values) & ~np.isnan(place)[:, None]
        filled = np.where(seen, values, 0)
        # Wear is in the regression, so that it is not put down to the regime in which machines happen to age.
        design = np.column_stack([basis, wear - wear.mean()])
        size = design.shape[1]
        grams = (seen.T @ (design[:, :, None] * design[:, None]).reshape(-1, size * size)).reshape(-1, size, size)
        fitted = np.linalg.solve(grams + 1e-6 * np.eye(size), (filled.T @ design)[..., None])[..., 0].T
        levels = fitted[:-1]
        squares = np.where(seen, values - basis @ levels, 0) ** 2
        left = squares.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
        variances = np.broadcast_to(left, levels.shape)
        if self.stepped:
            variances = (basis.T @ squares + 50 * left) / (basis.T @ seen + 50)
        # A sensor that the regime explains wholly is left at zero, rather than at magnified rounding.
        spreads = np.where(left > 1e-10, np.sqrt(variances), 1e12)
        self.levels, self.spreads = (t.repeat(1 + self.stepped, axis=0) for t in (levels, spreads))
        return np.asarray(left)


def find_conditions(lives: Histories, values: Floats, columns: list[Any], wear: Floats) -> list[Condition]:
    """Choose, one by one, the columns that explain the sensors best without following wear themselves.

    `values` holds the `columns`, standardised.
    """
    candidates, numeric = [], set(lives.numeric)
    for column in lives.frame:
        condition = _numeric_candidate(lives, column) if column in numeric else _text_candidate(lives, column)
        if condition is not None:
            place = condition.place(lives)
            if _is_operational(condition, place, lives, wear):
                candidates.append((condition, place))

    chosen: list[Condition] = []
    while candidates and len(chosen) < _MOST_CONDITIONS:
        few = slice(None, None, max(len(values) // 1500, 1))
        filled = np.nan_to_num(values[few])
        scores = []
        for condition, place in candidates:
            basis = condition.basis(place[few])
            sums = basis.T @ filled
            explained = (sums * np.linalg.solve(basis.T @ basis + 1e-6 * np.eye(len(sums)), sums)).sum(axis=0)
            share = explained / np.maximum((filled**2).sum(axis=0), 1e-6) - len(sums) / len(filled)
            share[[column == condition.column for column in columns]] = 0
            scores.append(share[share > 0.2].sum() * (1 + 0.05 * condition.sharpness))
        if max(scores) < 0.5:
            break
        ranked = [candidates[i] for i in np.argsort(scores)[::-1][:_MOST_CANDIDATES]]
        (condition, place), *candidates = ranked
        condition.learn(values, place, wear)
        values = condition.remove(values, place)
        chosen.append(condition)
        if condition.stepped:
            candidates = [pair for pair in candidates if _explained(pair[1], np.nan_to_num(place // 2)) < 0.9]
    return chosen


def _text_candidate(lives: Histories, column: Any) -> Condition | None:
    names = sorted(lives.frame[column].iloc[lives.rows].dropna().astype("str").unique())
    if not 2 <= len(names) <= _MOST_REGIMES:
        return None
    return Condition(column, names, np.arange(2.0 * len(names)), stepped=True)


def _numeric_candidate(lives: Histories, column: Any) -> Condition | None:
    """Give set points where the values lie in tight groups, and otherwise knots at the quartiles."""
    values = np.sort(lives.numbers(column))
    values = values[~np.isnan(values)]
    if len(values) < max(0.8 * len(lives), 30) or values[0] == values[-1]:
        return None
    trim = len(values) // 200
    values = values[trim : len(values) - trim]
    span = values[-1] - values[0]
    groups = np.split(values, np.flatnonzero(np.diff(values) > 0.02 * span) + 1)
    groups = [group for group in groups if len(group) >= max(0.01 * len(values), 10)]
    tight = sum(group.std() * len(group) for group in groups) < 0.05 * span * len(values)
    if 2 <= len(groups) <= _MOST_REGIMES and tight and sum(map(len, groups)) > 0.95 * len(values):
        edges = np.array([[group[0] - 1e-3 * span, group[-1] + 1e-3 * span] for group in groups])
        return Condition(column, None, edges.ravel(), stepped=True)
    knots = np.unique(values[np.linspace(0, len(values) - 1, 5).astype(np.intp)])
    return Condition(column, None, knots, stepped=False) if len(knots) > 1 else None


def _is_operational(condition: Condition, place: Floats, lives: Histories, wear: Floats) -> bool:
    """Tell whether a column is blind to wear, and more than a name for each life."""
    if _explained(wear, np.nan_to_num(place // 2 if condition.stepped else place.round(), nan=-1)) > 0.03:
        return False
    if condition.stepped:
        return _explained(place, lives.life) < 0.7 or len(lives.ends) >= 1.5 * len(condition.knots)
    # A load comes and goes. A value that lingers for much of a life is as likely a symptom as a cause.
    fifth_of_life = 5 * (np.arange(len(lives)) - lives.bounds[lives.life]) // lives.sizes[lives.life]
    return _explained(place, 5 * lives.life + fifth_of_life) < 0.4


def _explained(values: Floats, groups: NDArray[Any]) -> float:
    """Give the share of the variance of `values` that lies between the groups."""
    seen = ~np.isnan(values)
    if not seen.any():
        return 0.0
    codes = (groups[seen] - groups.min()).astype(np.intp)
    centred = values[seen] - values[seen].mean()
    between = (np.bincount(codes, centred) ** 2 / np.maximum(np.bincount(codes), 1)).sum()
    return float(between / max(float(centred @ centred), 1e-12))
