"""Ranges from what became of machines that were given a like estimate by a model that had not seen them."""

from typing import Self

import numpy as np

from wearline.arrays import Floats, Mask
from wearline.estimators.base import Histories

_SCORES = np.linspace(-3, 3, 25)  # the quantile levels of the table, as standard normal scores
_MOST_KNOTS = 12


class Ranges:
    """A table of the quantiles of true remaining life, by estimate."""

    def fit(self, estimates: Floats, lives: Histories, horizon: float) -> Self:
        """Learn from cross-validated estimates, one for each row of the lives."""
        from scipy.special import ndtr, stdtrit

        failures = int(lives.failed.sum())
        self.levels = ndtr(_SCORES)
        self.offset = 0.05 * horizon
        remaining, weights, failed = lives.remaining, lives.weights, lives.failed[lives.life]
        # Knots are close at both ends, where the errors change fastest; few lives allow only a few.
        count = int(np.clip(failures // 2, 7, _MOST_KNOTS))
        places = horizon * (1 - np.cos(np.linspace(0, np.pi, count))) / 2
        position = np.interp(estimates, places, np.arange(count))
        ratios = np.log((remaining + self.offset) / (estimates + self.offset))
        order = np.argsort(ratios, kind="stable")
        knots, table = [], []
        for knot in range(count):
            near = weights * np.maximum(1 - np.abs(position - knot), 0)
            if len(np.unique(lives.life[failed & (near > 0)])) >= min(failures, 5):
                knots.append(float(np.average(estimates, weights=near)))
                table.append(_kaplan_meier(ratios[order], near[order], failed[order], self.levels))
        if not knots:
            knots, table = [0.0], [_kaplan_meier(ratios[order], weights[order], failed[order], self.levels)]
        self.knots, quantiles = np.array(knots), np.array(table)

        # A new life strays further than a sample of a few shows: Student's prediction interval for the normal.
        scores = np.where(_SCORES == 0, 1, _SCORES)
        widening = np.sqrt(1 + 1 / failures) * stdtrit(failures - 1, ndtr(scores)) / scores
        at_horizon = np.log((horizon + self.offset) / (self.knots + self.offset))
        middle = np.minimum(quantiles[:, len(_SCORES) // 2], at_horizon)[:, None]
        self.ratios = middle + (quantiles - middle) * widening
        return self

    def quantile(self, estimates: Floats, level: float) -> Floats:
        """Give the remaining life that this share of the machines with each estimate fall short of."""
        ratios = np.interp(estimates, self.knots, [np.interp(level, self.levels, row) for row in self.ratios])
        return np.asarray(np.maximum((estimates + self.offset) * np.exp(ratios) - self.offset, 0))


def _kaplan_meier(values: Floats, weights: Floats, failed: Mask, levels: Floats) -> Floats:
    """Give quantiles of ascending values, of which those that did not fail are only lower bounds."""
    values, failed, weights = values[weights > 0], failed[weights > 0], weights[weights > 0]
    at_risk = weights[::-1].cumsum()[::-1]
    reached = 1 - np.cumprod(1 - weights * failed / at_risk)
    return values[np.minimum(np.searchsorted(reached, levels), len(values) - 1)]


def tails(coverage: float) -> tuple[float, float]:
    """Give the quantile levels at the ends of a central range."""
    if not 0 < coverage < 1:
        raise ValueError(f"coverage must lie between 0 and 1; got {coverage}.")
    return (1 - coverage) / 2, (1 + coverage) / 2
