"""The gate of `anomaly` models. A newer baseline need not beat the champion, but it must detect, and not be worse."""

from dataclasses import replace

import numpy as np

from wearline.estimators.score_levels import CLEAR_SCORE
from wearline.evaluation.budget import FalseAlarms, health_in_words
from wearline.evaluation.cases import cases_in_words
from wearline.evaluation.comparison import NO_CHAMPION, is_more_frequent, not_worse_rule
from wearline.evaluation.decision import Decision, Rule
from wearline.evaluation.rules import conclude, not_applied, sentences
from wearline.evaluation.statistics import gain_in_rate
from wearline.models.anomaly.model import AnomalyModel
from wearline.models.anomaly.performance import Holdout, Performance
from wearline.models.anomaly.released import ReleasedAnomalyModel
from wearline.models.anomaly.shifts import CLEAR_SHIFT, GROSS_SHIFT
from wearline.models.training import Champion
from wearline.settings.fleet import FleetSettings
from wearline.settings.training import Gate

_FAULTS = "readings labelled as faults"
_SHIFTS = "injected shifts of {:g} standard deviations"
_MAX_DETECTION_LOSS = 0.25
"""Limits widen as a history shows more of a machine's behaviour, so a refresh may flag this much less."""
_RELATIVE_RULES = ["keeps_detection", "keeps_alarms"]


def decide_promotion(
    model: AnomalyModel, holdout: Holdout, champion: Champion | None, settings: FleetSettings
) -> Decision:
    """Decide whether `model` may replace `champion`."""
    ours = Performance(model, holdout, settings)
    if not len(gross := ours.gross_detections):
        return conclude([Rule("evidence", False, "No asset has enough readings to show a change.")], "promoted", "")
    metrics = ours.get_metrics()
    detail = f"It flags {gross.mean():.0%} of {_SHIFTS.format(GROSS_SHIFT)}; 50% is needed."
    detects = Rule("detects_shifts", bool(gross.mean() >= 0.5), detail)
    health = f"held-out {health_in_words(holdout.data.readings[ours.is_healthy])}"
    false_alarms = ours.false_alarms.rule(health)
    if false_alarms.passed is False and not ours.false_alarms.shown_over:
        false_alarms = replace(false_alarms, passed=True)
    # Without a validated champion, a model that flags too much serves as provisional, unless it flags most readings.
    doubts = ["false_alarms"] if (ours.false_alarms.rate or 0) < 0.5 else []

    why_not = NO_CHAMPION if champion is None else f"Version {champion.version} cannot be run on the hold-out."
    relative_rules = not_applied(_RELATIVE_RULES, why_not)
    rerun = champion and champion.on(holdout.data, AnomalyModel)
    released_rerun = champion and champion.on(holdout.data, ReleasedAnomalyModel)
    if champion and (result := rerun or released_rerun):
        serving, champion_data, rows = result
        shared = holdout.take(rows)
        pair = (
            ours if rows.all() else Performance(model, shared, settings),
            Performance(serving, replace(shared, data=champion_data), settings),
        )
        relative_rules = [
            _check_detection(*pair, champion.version, settings),
            _check_standing_alarms(*pair, shared, champion.version, settings.gate),
        ]
        if false_alarms.passed is False and not champion.provisional:
            false_alarms = _compare_false_alarms(*pair, shared, false_alarms.detail, champion.version, settings.gate)
            doubts = []

    evidence = _FAULTS if len(ours.fault_detections) else _SHIFTS.format(CLEAR_SHIFT)
    summary = f"It flags {metrics['detection_rate']:.0%} of {evidence}"
    summary += "." if ours.false_alarms.rate is None else f", and {ours.false_alarms.rate:.1%} of {health}."
    rules = [false_alarms, detects, *relative_rules]
    decision = conclude(rules, "promoted", sentences(summary, cases_in_words(metrics)), doubts)
    rests_on = {"detection_rate": evidence, **{name: health for name in metrics if "false_" in name}}
    known_faults = model.signatures.classes if model.signatures else []
    details = {"rests_on": rests_on, "known_faults": known_faults, "clear_score": CLEAR_SCORE}
    return replace(decision, metrics=metrics, evidence=details)


def _compare_false_alarms(
    ours: Performance, theirs: Performance, holdout: Holdout, detail: str, version: int, gate: Gate
) -> Rule:
    """Fail a challenger over the maximum rate only if it is shown to raise more false alarms than the champion.

    One unrecorded fault flags many readings, so unconfirmed readings with times are counted by their cases.
    """
    is_counted = ours.is_healthy & (holdout.is_confirmed | holdout.data.readings["time"].isna().to_numpy())
    readings = [int(result.is_flagged[is_counted].sum()) for result in (ours, theirs)]
    cases = [int(ours.cases.false_cases(result.statuses).sum()) for result in (ours, theirs)]
    is_worse = any(is_more_frequent(now, before, gate.confidence) for now, before in (readings, cases))
    flagged = theirs.is_flagged[ours.is_healthy].sum()
    comparison = f"Version {version} flags {flagged:,}, in {cases[1]:,} cases against {cases[0]:,}."
    return Rule("false_alarms", False if is_worse else None, f"{detail} {comparison}")


def _check_detection(ours: Performance, theirs: Performance, version: int, settings: FleetSettings) -> Rule:
    """Compare on gross shifts and on labelled faults, unless the champion owes its detections to false alarms."""
    if theirs.false_alarms.shown_over:
        return Rule("keeps_detection", None, f"Version {version} is over the maximum false-alarm rate.")
    evidence = {
        "labelled faults": (ours.find_detected_faults(), theirs.find_detected_faults()),
        _SHIFTS.format(GROSS_SHIFT): (ours.gross_detections, theirs.gross_detections),
    }
    rule = Rule("keeps_detection", None, f"Version {version} has too few readings to be compared on.")
    for name, (now, before) in evidence.items():
        if len(now) and rule.passed is not False:
            gain = gain_in_rate(
                now, before, np.arange(len(now)), confidence=settings.gate.confidence, seed=settings.seed
            )
            scores = f"It flags {now.mean():.0%} of {name} against {before.mean():.0%} for version {version}"
            rule = not_worse_rule("keeps_detection", scores, worse=gain.is_worse(_MAX_DETECTION_LOSS, large=np.inf))
    return rule


def _check_standing_alarms(ours: Performance, theirs: Performance, holdout: Holdout, version: int, gate: Gate) -> Rule:
    """Keep a growing fault in unlabelled readings with no times, which no drift detection sees, from being learned."""
    is_unknown = holdout.is_held_out & ~holdout.is_confirmed & holdout.data.readings["time"].isna().to_numpy()
    if not FalseAlarms.count(theirs.is_flagged[is_unknown], holdout.units[is_unknown], gate).shown_over:
        return Rule("keeps_alarms", None, f"Version {version} has no standing alarm on readings with no times.")
    is_kept = ours.is_flagged[theirs.is_flagged & is_unknown]
    detail = f"It flags {is_kept.sum():,} of the {len(is_kept):,} unlabelled readings that version {version} flags."
    if is_kept.mean() >= 0.5:
        return Rule("keeps_alarms", True, detail)
    return Rule("keeps_alarms", False, f"{detail} If they are healthy, label them so.")
