"""The false-alarm budget, which `fault` and `anomaly` models share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats, Mask
from wearline.evaluation.decision import Rule
from wearline.evaluation.statistics import design_effect, rate_bounds
from wearline.settings.training import Gate

LABELLED_HEALTHY = "readings labelled healthy"
_FAR_OVER = 2
"""Alarms that come in bursts leave their rate in doubt, which excuses no more than this multiple of the budget."""


@dataclass(frozen=True)
class FalseAlarms:
    """A model's alarms on healthy readings, between bounds that allow for neighbouring readings being alike.

    Attributes
    ----------
    shown_over
        The rate is over the budget beyond doubt. One that is merely `over` leaves a model unproven.
    """

    alarms: int
    readings: int
    budget: float
    low: float | None = None
    high: float | None = None
    shown_over: bool = False

    @classmethod
    def count(cls, flagged: Mask, units: Codes, gate: Gate) -> Self:
        """Count among healthy readings that are in order, each with its unit."""
        alarms, readings, budget = int(flagged.sum()), len(flagged), gate.max_false_alarm_rate
        if not readings:
            return cls(0, 0, budget)
        effect = design_effect(flagged, units)
        low, high = rate_bounds(alarms / effect, readings / effect, gate.confidence)
        far_over = rate_bounds(alarms, readings, gate.confidence)[0] > _FAR_OVER * budget
        return cls(alarms, readings, budget, low, high, low > budget or far_over)

    @property
    def rate(self) -> float | None:
        return self.alarms / self.readings if self.readings else None

    @property
    def excess(self) -> float:
        """How far the measured rate is over the budget."""
        return max((self.rate or 0.0) - self.budget, 0.0)

    @property
    def over(self) -> bool:
        return self.excess > 0

    @property
    def figures(self) -> dict[str, float | None]:
        return {"false_alarm_rate": self.rate, "false_alarm_lower": self.low, "false_alarm_upper": self.high}

    def rule(self, what: str = LABELLED_HEALTHY) -> Rule:
        """Pass a measured rate that is within the budget. `what` names the readings."""
        if self.high is None:
            return Rule("false_alarms", None, "There is no healthy reading to judge by.")
        flags, budget = f"It flags {self.alarms:,} of {self.readings:,} {what}", f"the budget of {self.budget:.1%}"
        if self.over:
            doubt = "" if self.shown_over else ", though so few alarms may be chance"
            return Rule("false_alarms", False, f"{flags} ({self.rate:.2%}), which is over {budget}{doubt}.")
        doubt = f", though the true rate may be up to {self.high:.1%}" if self.high > self.budget else ""
        return Rule("false_alarms", True, f"{flags} ({self.rate:.1%}), within {budget}{doubt}.")


def matching_limit(healthy_scores: Floats, challenger: FalseAlarms) -> float:
    """Give the limit at which a champion with these scores has no more false alarms than the challenger.

    It may have a quarter of the budget in any case, so that a few odd readings do not set the limit.
    """
    rate = np.clip(challenger.rate or 0.0, challenger.budget / 4, challenger.budget)
    scores = np.sort(np.nan_to_num(healthy_scores, nan=-np.inf, posinf=np.inf, neginf=-np.inf))[::-1]
    allowed = int(rate * len(scores) + 1e-9)
    return float(scores[allowed]) if allowed < len(scores) else -np.inf


def health_in_words(readings: pd.DataFrame) -> str:
    """Say what the health of these readings rests on: people's labels, the absence of an event, or nothing."""
    presumed, unlabelled = readings["presumed"].to_numpy(bool), readings["label"].isna().to_numpy()
    labelled = ~presumed & ~unlabelled
    if labelled.all():
        return LABELLED_HEALTHY
    if unlabelled.all():
        return "unlabelled readings"
    if not labelled.any():
        return "readings presumed healthy"
    return f"readings labelled or presumed healthy ({labelled.sum():,} labelled)"
