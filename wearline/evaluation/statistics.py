"""How sure a count of held-out verdicts lets the gate be."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import betaincinv, stdtrit

from wearline.arrays import Codes, Floats, Mask

DRAWS = 2000

_FEWEST_CLUSTERS = 10
_BLOCKS = 20
_ASSUMED_BURST = 3
DECISIVE_UNITS = 2.6
"""A gain that is worth no more than this many held-out units is within the reach of luck in a month of retraining."""
_RETRAININGS = 30


class Effect(IntEnum):
    """What replacing the champion with the challenger has been shown to do."""

    WORSE = -1
    INCONCLUSIVE = 0
    BETTER = 1

    @classmethod
    def from_tests(cls, *, is_better: bool, is_worse: bool) -> Effect:
        return cls.WORSE if is_worse else cls.BETTER if is_better else cls.INCONCLUSIVE


@dataclass(frozen=True)
class Gain:
    """How much better a challenger scores than the champion, with one-sided bounds and the standard error."""

    value: float
    low: float
    high: float
    error: float
    confidence: float

    @classmethod
    def from_draws(cls, value: float, draws: Floats, confidence: float) -> Self:
        """Sum up a paired bootstrap of the gain."""
        low, high = np.quantile(draws, [1 - confidence, confidence])
        return cls(float(value), float(low), float(high), float(draws.std()), confidence)

    def is_better(self, units: int, *, classes: int = 1, scale: float = 1.0) -> bool:
        """Say whether the gain is shown, allowing for the many challengers that are tried on one hold-out.

        The bootstrap of a few units is too sure of itself. So the gain must also be worth more than a couple of the
        `units`, each of which adds `scale / units` to the score, or else be so even that Student's t still shows it
        when a month of retrainings share the doubt.
        """
        if self.low <= 0 or self.value <= 0:
            return False
        if self.value > DECISIVE_UNITS * scale / units:
            return True
        freedom = units - classes
        if freedom < 1:
            return False
        needed = stdtrit(freedom, 1 - (1 - self.confidence) / _RETRAININGS)
        return bool(self.value > needed * self.error * np.sqrt(units / freedom))

    def is_worse(self, allowed: float = 0.0, *, large: float = 0.1) -> bool:
        """Say whether more is lost than is `allowed`: shown so, or `large` besides, which few units cannot show."""
        return self.value < -allowed and (self.high < 0 or self.value <= -allowed - large)


def gain_in_rate(ours: Mask, theirs: Mask, units: Codes, *, confidence: float, seed: int) -> Gain:
    """Compare the shares of the same readings that two models catch, by a paired bootstrap of units."""
    verdicts = [caught.astype(np.intp) for caught in (ours, theirs)]
    counts = resampled_confusions(np.ones_like(units), verdicts, units, classes=2, seed=seed)[:, :, 1]
    our_rates, their_rates = counts[..., 1] / counts.sum(axis=-1)
    return Gain.from_draws(ours.mean() - theirs.mean(), our_rates - their_rates, confidence)


def bootstrap_mean(by_group: Floats, *, confidence: float, seed: int) -> Gain:
    """Return the mean of one value for each independent group, with its bootstrap bounds."""
    draws = np.random.default_rng(seed).integers(len(by_group), size=(DRAWS, len(by_group)))
    return Gain.from_draws(by_group.mean(), by_group[draws].mean(axis=1), confidence)


def design_effect(hits: Mask, units: Codes) -> float:
    """Say how many of these readings, which are in order, tell as much about their rate as one independent one.

    It is the variance of the hits between units, or between consecutive blocks if the units are few, over the binomial
    variance (Kish, 1965). One more burst is assumed, since a record with no hit cannot show how they cluster.
    """
    codes, names = pd.factorize(units)
    clusterings = [codes]
    if len(names) < _FEWEST_CLUSTERS and len(names) < len(hits):
        clusterings.append(np.arange(len(hits)) * min(_BLOCKS, len(hits)) // len(hits))
    rate, burst = hits.mean(), min(_ASSUMED_BURST, len(hits) / len(names))
    sums = [np.bincount(cluster, weights=hits - rate) for cluster in clusterings]
    variance = max((each**2).sum() * len(each) / max(len(each) - 1, 1) for each in sums)
    return max(float((variance + burst**2) / (hits.sum() * (1 - rate) + burst)), 1.0)


def rate_bounds(hits: float, trials: float, confidence: float) -> tuple[float, float]:
    """Give the exact one-sided lower and upper bounds of a binomial rate (Clopper and Pearson, 1934)."""
    low = betaincinv(hits, trials - hits + 1, 1 - confidence) if hits > 0 else 0.0
    high = betaincinv(hits + 1, trials - hits, confidence) if hits < trials else 1.0
    return float(low), float(high)


def resampled_confusions(truth: Codes, verdicts: list[Codes], units: Codes, *, classes: int, seed: int) -> Floats:
    """Draw each class's units with replacement, the same ones for every model.

    Returns counts of shape (models, DRAWS, true class, predicted class).
    """
    rng = np.random.default_rng(seed)
    counts = np.zeros((len(verdicts), DRAWS, classes, classes))
    for label in np.unique(truth):
        rows = truth == label
        unit, names = pd.factorize(units[rows])
        tallies = np.hstack(
            [
                np.bincount(unit * classes + said[rows], minlength=len(names) * classes).reshape(-1, classes)
                for said in verdicts
            ]
        )
        # Units with equal tallies are interchangeable, so a million rows cost no more than a dozen.
        as_bytes = tallies.view(np.dtype((np.void, tallies.strides[0]))).ravel()
        _, first, alike = np.unique(as_bytes, return_index=True, return_counts=True)
        drawn = rng.multinomial(len(names), alike / len(names), size=DRAWS) @ tallies[first].astype(np.float64)
        counts[:, :, label] = drawn.reshape(DRAWS, len(verdicts), classes).swapaxes(0, 1)
    return counts
