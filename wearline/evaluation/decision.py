"""The gate's answer, as it is stored and shown."""

from dataclasses import dataclass, field
from typing import Any, Literal

Outcome = Literal["promoted", "provisional", "awaiting_approval", "rejected", "insufficient_evidence"]


@dataclass(frozen=True)
class Rule:
    """One rule of the gate, and a sentence with its figures. `passed` is None where it did not apply."""

    name: str
    passed: bool | None
    detail: str


@dataclass(frozen=True)
class Decision:
    """Whether a challenger may serve, and why.

    Attributes
    ----------
    reason
        One or two sentences for a plant engineer.
    metrics
        The challenger's headline figures; None where one is undefined.
    evidence
        Tables for the model card, as JSON data: the confusion matrix, the leaderboard, points to plot.
    """

    outcome: Outcome
    reason: str
    rules: list[Rule] = field(default_factory=list)
    metrics: dict[str, float | None] = field(default_factory=dict)
    evidence: dict[str, Any] = field(default_factory=dict)
