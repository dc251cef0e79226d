"""What the gates of all model kinds share in comparing a challenger with the champion.

A champion that is sound must be beaten. An excuse lifts that demand and no other: the challenger must still not be
worse. Only a champion that cannot serve at all, or that reads a leak, is not compared.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wearline.arrays import Codes
from wearline.evaluation.cases import CaseCounter
from wearline.evaluation.decision import Rule
from wearline.evaluation.rules import not_applied, sentences
from wearline.evaluation.statistics import Effect, gain_in_rate, rate_bounds
from wearline.formatting import counted
from wearline.settings.training import Gate

NO_CHAMPION = "There is no earlier version to beat."

# Why a champion need not be beaten, as the ends of sentences about it.
CANNOT_SERVE = "cannot serve"
CANNOT_BE_RUN = "cannot be run on the hold-out"
OUTDATED = "was trained with other feature settings"
OTHER_SPLIT = "was trained under other settings"
PROVISIONAL = "was provisional"
OVER_BUDGET = "is now over the false-alarm budget"


@dataclass(frozen=True)
class Comparison:
    """The champion, judged again beside the challenger.

    Attributes
    ----------
    rules
        The rules that compare the two, applied or not. The first one's detail sums the comparison up.
    proven
        The champion was proven and still stands, so a challenger that the gate has doubts about cannot replace it.
    """

    rules: list[Rule]
    proven: bool = False
    metrics: dict[str, float | None] = field(default_factory=dict)
    evidence: dict[str, Any] = field(default_factory=dict)

    @property
    def summary(self) -> str:
        return "" if not self.rules or self.rules[0].detail == NO_CHAMPION else self.rules[0].detail


def first_model(names: list[str]) -> Comparison:
    """List the comparing rules of a challenger that has no champion."""
    return Comparison(not_applied(names, NO_CHAMPION))


def waiver_sentence(version: int, figures: str, why: str) -> str:
    """Say why a version need not be beaten, with its `figures` if it has any, such as "catches 80% of faults"."""
    return f"Version {version} {figures and f'{figures}, but '}need not be beaten: it {why}."


def compare_with_champion(name: str, effect: Effect, scores: str, *, waiver: str = "", improvement: str = "") -> Rule:
    """Return the rule that decides between challenger and champion, for every model type.

    A challenger that is better passes, and one that is worse fails. An inconclusive one passes only if the champion
    has a `waiver` from being beaten, or the challenger has an `improvement` that the metric does not show. Those two
    are sentences, and `scores` is the start of one that gives both models' metrics.
    """
    if effect == Effect.WORSE:
        return Rule(name, False, sentences(improvement, f"{scores}, which is worse."))
    if effect == Effect.BETTER:
        return Rule(name, True, sentences(improvement, f"{scores}, which is better.", waiver))
    if waiver or improvement:
        return Rule(name, True, sentences(improvement, f"{scores}, which is not shown to be worse.", waiver))
    return Rule(name, False, f"{scores}, which is not shown to be better.")


def not_worse_rule(name: str, scores: str, *, worse: bool) -> Rule:
    """Finish a sentence that sets the two models' `scores` side by side."""
    return Rule(name, not worse, f"{scores}, which is {'' if worse else 'not shown to be '}worse.")


def cases_rule(
    counter: CaseCounter, ours: Codes, theirs: Codes, *, version: int, gate: Gate, seed: int, allowed: float = 0.0
) -> Rule:
    """Refuse a challenger that is shown to leave more faults with no case, or to open more false cases for no more.

    `ours` and `theirs` are the two models' grades, and `allowed` is the share of faults that it may lose.
    """
    caught = [counter.caught(grades) for grades in (ours, theirs)]
    false = [counter.false_cases(grades) for grades in (ours, theirs)]
    if not len(caught[0]) and not len(false[0]):
        return Rule("keeps_cases", None, "The readings have no times, so no cases can be counted.")
    worse, scores = False, f"{counted(int(false[0].sum()), 'false case')} against {false[1].sum():,}"
    if faults := len(caught[0]):
        gain = gain_in_rate(caught[0], caught[1], np.arange(faults), confidence=gate.confidence, seed=seed)
        worse = gain.is_worse(allowed, large=np.inf)
        scores = (
            f"a case for {caught[0].sum():,} of {counted(faults, 'fault')} against {caught[1].sum():,}, and {scores}"
        )
    if caught[0].sum() <= caught[1].sum():
        worse |= is_more_frequent(int(false[0].sum()), int(false[1].sum()), gate.confidence)
    return not_worse_rule("keeps_cases", f"It opens {scores} for version {version}", worse=worse)


def is_more_frequent(ours: int, theirs: int, confidence: float) -> bool:
    """Say whether one count of events in the same time is shown to be above another, by the exact binomial test."""
    return rate_bounds(ours, ours + theirs, confidence)[0] > 0.5
