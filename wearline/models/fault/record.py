"""A `fault` challenger against the figures that the champion was published with, where no fairer comparison is left."""

import math
from typing import Any

import numpy as np

from wearline.evaluation.comparison import not_worse_rule
from wearline.evaluation.decision import Rule
from wearline.evaluation.statistics import DECISIVE_UNITS
from wearline.evaluation.units import UNITS
from wearline.models.fault.gate import Evaluation
from wearline.models.fault.ground_truth import GMEAN_OF_A_UNIT
from wearline.models.fault.model import EncodedClassifier, FaultModel
from wearline.models.training import Champion

_MOST_LOSS, _MOST_LOSS_TO_UNPROVEN = 0.1, 0.2
"""The loss in Ga that no uncertainty excuses, against a proven champion and against a provisional one."""


def shown_classes(champion: Champion) -> dict[str, dict[str, Any]]:
    """Give the figures of the faults that counted in its Ga, by label. A chart's simulated cases are none."""
    evidence = champion.decision.evidence
    if isinstance(champion.model, FaultModel) and champion.provisional and not len(champion.model.trained_on):
        return {}
    return {each["label"]: each for each in evidence.get("classes", []) if each["counted"]}


def record_rule(evaluation: Evaluation, challenger: FaultModel, champion: Champion) -> Rule:
    """Refuse a challenger whose Ga is under the champion's published one, on the faults that both were judged on."""
    truth, verdicts, version = evaluation.ground_truth(), evaluation.verdicts[evaluation.labelled], champion.version
    now = {each["label"]: each for each in truth.evidence(verdicts)["classes"] if each["counted"]}
    then = shown_classes(champion)
    if not (common := sorted(set(now) & set(then))):
        return Rule("keeps_gmean", None, f"No fault has been judged for both it and version {version}.")
    unit = champion.decision.evidence.get("split", {}).get("unit", truth.unit)
    if UNITS.index(unit) > UNITS.index(truth.unit) and _method(challenger) == _method(champion.model):
        easier = f"Version {version} is the same method, judged by {unit}, which is easier than by {truth.unit}."
        return Rule("keeps_gmean", None, easier)

    ours, theirs = (float(np.mean([figures[label]["gmean"] for label in common])) for figures in (now, then))
    doubt = math.hypot(_width(truth.metrics(verdicts), "gmean_high"), _width(champion.decision.metrics, "gmean_low"))
    luck = DECISIVE_UNITS * GMEAN_OF_A_UNIT / sum(then[label]["units"] for label in common)
    allowed = min(max(doubt, luck), _MOST_LOSS_TO_UNPROVEN if champion.provisional else _MOST_LOSS)
    scores = f"Its G-mean is {ours:.3f} against {theirs:.3f} for version {version} when that was published"
    return not_worse_rule("keeps_gmean", scores, worse=ours < theirs - allowed)


def _width(metrics: dict[str, float | None], bound: str) -> float:
    gmean = metrics.get("minority_gmean") or 0.0
    return abs((metrics.get(bound) or gmean) - gmean)


def _method(model: Any) -> tuple[Any, ...]:
    """Describe all that decides what a model learns, other than its readings and its seed."""
    classifier = model.estimator.classifier if isinstance(model.estimator, EncodedClassifier) else model.estimator
    options = {name: repr(value) for name, value in classifier.get_params().items() if name != "random_state"}
    return type(classifier), options, model.columns
