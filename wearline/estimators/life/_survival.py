"""Remaining life from age alone: the estimate that any model with sensors has to beat."""

from typing import Self

import numpy as np

from wearline.arrays import Floats, Mask

_LEVELS = (np.arange(100) + 0.5) / 100
_MAX_HAZARD = 7
"""After one failure the survival function has no finite integral, so its last thousandth is left out."""


class AgeSurvival:
    """The predictive distribution of a Weibull life, from failed and unfinished lives.

    With shape b, d failures and E = sum of end^b over all lives, a 1/x prior on the scale leaves
    S(t) = (1 + t^b / E)^-d. The shape is averaged over its posterior, from a log-normal prior about 2. So a
    single failure gives an answer, and a range as wide as that deserves.
    """

    def fit(self, ends: Floats, failed: Mask, horizon: float) -> Self:
        """Learn from the age at which each life ended, and whether by failure."""
        unit = ends.max() or horizon
        ends, failures = np.maximum(ends / unit, 1e-3), failed.sum()
        shapes = np.geomspace(0.7, 30, 48)
        exposure = (ends[:, None] ** shapes).sum(axis=0)
        log_posterior = (
            (failures - 1) * np.log(shapes)
            - failures * np.log(exposure)
            + shapes * np.log(ends[failed]).sum()
            - 0.5 * (np.log(shapes / 2) / 0.8) ** 2
        )
        ages = np.r_[0, np.geomspace(1e-3, 1e4, 1200)]
        log_survival = np.logaddexp.reduce(
            log_posterior - failures * np.log1p(ages[:, None] ** shapes / exposure), axis=1
        )
        self.ages = ages * unit
        self.hazards = log_survival[0] - log_survival  # cumulative
        # A life weighs the inverse of its length, so that a long one does not count for more by its many
        # readings. That is how estimates are scored, and it errs on the early side.
        lives = np.interp(self.hazards[:, None] - np.log1p(-_LEVELS), self.hazards, self.ages)
        self.means = np.average(np.clip(lives - self.ages[:, None], 0, horizon), weights=1 / lives, axis=1)
        return self

    def estimate(self, age: Floats) -> Floats:
        """Give the mean remaining life, capped at the horizon, with each life counted once."""
        return np.interp(age, self.ages, self.means)

    def quantile(self, age: Floats, level: float) -> Floats:
        """Give the remaining life that this share of machines of each age fall short of."""
        hazard = np.interp(age, self.ages, self.hazards) - np.log1p(-level)
        return np.asarray(np.maximum(np.interp(hazard, self.hazards, self.ages) - age, 0))

    def compute_residual_quantile(self, observed: Floats, level: float) -> Floats:
        """Return `quantile` for machines that were first seen at a random point of life, `observed` ago.

        The life that is then left has a density proportional to the survival function (Cox, Renewal Theory, 1962).
        """
        survival = np.exp(-self.hazards) * (self.hazards < _MAX_HAZARD)
        cumulative = np.cumsum(survival * np.diff(self.ages, prepend=0))
        reached = np.interp(observed, self.ages, cumulative)
        ends = np.interp(reached + level * (cumulative[-1] - reached), cumulative, self.ages)
        return np.asarray(np.where(reached < cumulative[-1], np.maximum(ends - observed, 0), 0))
