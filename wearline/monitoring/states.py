"""Each asset's state and the order of the cases, derived from the series' states at the time of the request."""

import math
from enum import StrEnum, auto
from typing import Any

from wearline.data.cases import Case
from wearline.data.conditions import decode_condition
from wearline.data.indicators import IndicatorRow
from wearline.data.machines import Limits
from wearline.data.workspace import Fleet
from wearline.formatting import fault_name, point_in_words
from wearline.models.life.reassurance import despite_trouble
from wearline.monitoring import messages
from wearline.monitoring.evaluation import sort_violations
from wearline.monitoring.fleet_state import USUAL_CRITICALITY, AssetState, FleetState, Refusal
from wearline.monitoring.pipeline_status import failing_stages
from wearline.monitoring.recorded_faults import RecordedFault
from wearline.monitoring.series_state import SeriesState
from wearline.monitoring.silence import SilenceLimits, is_lagging
from wearline.readers import natural_order


class State(StrEnum):
    """An asset's state, in order of urgency."""

    ALARM = auto()
    WATCH = auto()
    BAD_SENSOR = auto()
    NO_RECENT_DATA = auto()
    NOT_SCORED = auto()
    STOPPED = auto()
    HEALTHY = auto()


STATES = tuple(State)
_NO_READING: dict[str, Any] = {"verdict": {}} | dict.fromkeys(
    (
        "case", "last_seen", "time", "file", "point", "condition", "velocity_mm_s", "velocity_limit_mm_s",
        "velocity_warning_mm_s", "severity", "rms_ratio",
    )
)  # fmt: skip

_SKIP_TEXTS = {
    "stopped": "Not running, so not scored",
    "starting": "Starting up, so not yet scored",
    "learning": "It differs from its fleet, and is still learning its own baseline",
}


def list_assets(fleet: Fleet, state: FleetState, now: float) -> list[dict[str, Any]]:
    """Describe every asset, the most pressing first. One that has no readings but should have is there too."""
    silence = SilenceLimits(fleet, state)
    fleet_problem = _get_fleet_problem(fleet, state)
    cases = state.get_active_cases(fleet.normal)
    rows = []
    for name in state.assets.keys() | state.criticality.keys() | state.refused.keys():
        case = cases.get(name)
        refusal = state.refused.get(name)
        row = describe_without_readings(fleet, state, name)
        if (asset := state.assets.get(name)) is None:
            rows.append(row | {"state": State.NOT_SCORED, "reason": _format_refusal(refusal)} if refusal else row)
            continue
        worst = select_worst_series(asset)
        is_sending = any(not silence.is_silent(series, now) or series.late_violation for series in asset.series)
        if not is_sending and not (refusal and now - refusal.received <= silence.allowed(asset.newest)):
            result = State.NO_RECENT_DATA, "It has stopped sending"
        elif abnormal := _get_abnormal_state(asset, worst, case, refusal, state.faults.get(name), now):
            result = abnormal
        elif reason := _get_unscored_reason(fleet, asset, worst, refusal, fleet_problem):
            result = State.NOT_SCORED, reason
        else:
            result = State.HEALTHY, "Nothing found"
        velocity = get_valid_velocity(worst.velocity_mm_s, worst.condition, asset.limits)
        rows.append(
            row
            | {
                "state": result[0],
                "reason": result[1],
                "case": case and case.number,
                "last_seen": silence.get_last_seen(asset.newest),
                "time": asset.newest.position if asset.timed else None,
                "file": worst.file,
                "point": worst.key.point or None,
                "condition": worst.condition,
                "velocity_mm_s": velocity,
                "velocity_limit_mm_s": asset.limits.alarm_mm_s,
                "velocity_warning_mm_s": asset.limits.warning_mm_s,
                "severity": asset.limits.severity(velocity),
                "rms_ratio": worst.rms_ratio,
                "verdict": _shown_verdict(worst.verdict, case) if asset.is_current(worst.position) or case else {},
            }
        )
    return sorted(rows, key=lambda row: (STATES.index(row["state"]), natural_order(row["asset"])))


def describe_without_readings(fleet: Fleet, state: FleetState, name: str) -> dict[str, Any]:
    row = {"fleet": fleet.name, "asset": name, "criticality": state.criticality.get(name, USUAL_CRITICALITY)}
    return row | {"state": State.NO_RECENT_DATA, "reason": "It has never sent data"} | _NO_READING


def select_worst_series(asset: AssetState) -> SeriesState:
    """Return the running series whose newest reading is worst, or the newest series if the asset is stopped."""

    def get_severity_key(series: SeriesState) -> tuple[float, ...]:
        statuses = [row.status for row in series.violations.values() if asset.is_current(row.position)]
        life = series.verdict.get("rul_low", math.inf)
        checks = series.condition != "ok", not series.scored, not series.proven
        return max(statuses, default=0), len(statuses), *checks, -life, series.velocity_mm_s or 0

    running = [series for series in _list_current_series(asset) if series.condition != "stopped"]
    if not running or (asset.newest.condition == "stopped" and not any(series.violations for series in running)):
        return asset.newest
    return max(running, key=get_severity_key)


def get_valid_velocity(velocity_mm_s: float | None, condition: str, limits: Limits) -> float | None:
    """Return the velocity, unless a faulty sensor may be why it is under its limits."""
    limit_mm_s = limits.warning_mm_s or limits.alarm_mm_s or math.inf
    return None if decode_condition(condition) and not (velocity_mm_s or 0) > limit_mm_s else velocity_mm_s


def list_cases(fleet: Fleet, state: FleetState, now: float) -> list[dict[str, Any]]:
    """Describe every case, in the order of `urgency`."""
    shown = ("number", "asset", "level", "opened", "acknowledged_by", "shelved_until", "finding", "repaired", "log")
    unrepaired, found = state.unrepaired_cases(fleet.normal), []
    for case in state.cases:
        awaiting_repair = unrepaired.get(case.asset) is case
        asset = state.assets.get(case.asset) if awaiting_repair or not case.ending else None
        positions = {"start": case.start, "last_bad": case.last_bad, "end": case.end}
        found.append(
            {"fleet": fleet.name, **{name: getattr(case, name) for name in shown}}
            | (positions if case.timed else dict.fromkeys(positions))
            | {
                "concerns": messages.format_concerns(case),
                "violation_time": case.violations[0].position if case.timed else None,
                "point": case.point or None,
                "diagnosis": case.diagnosis,
                "next_check": messages.get_next_check(case),
                "suggested_finding": case.diagnosis[0]["fault"] if case.diagnosis else None,
                "open": not case.ending,
                "status": case.status(now),
                "awaiting_repair": awaiting_repair,
                "can_reopen": case.ending == "closed" and state.is_latest(case),
                "revision": len(case.log),
                "criticality": state.criticality.get(case.asset, USUAL_CRITICALITY),
                "rul_low": asset and _shown_verdict(select_worst_series(asset).verdict, case).get("rul_low"),
            }
        )
    return sorted(found, key=urgency)


def needs_attention(case: dict[str, Any]) -> bool:
    """Say whether a described case is open, or is a confirmed fault that is not yet repaired."""
    return bool(case["open"] or case["awaiting_repair"])


def urgency(case: dict[str, Any]) -> tuple[float, ...]:
    """Sort alarms first, then by criticality, shortest life and age; then shelved cases; then ended, newest first.

    A confirmed fault counts as open until it is repaired.
    """
    if not needs_attention(case):
        return (2, -case["log"][-1]["when"], -(case["end"] or 0))
    life = math.inf if case["rul_low"] is None else case["rul_low"]
    return (case["status"] == "shelved", case["level"] != "alarm", -case["criticality"], life, case["opened"])


def _shown_verdict(verdict: dict[str, Any], case: Case | None) -> dict[str, Any]:
    """Give an asset's newest verdict, without a reassuring remaining life while its case is an alarm."""
    return despite_trouble(verdict) if case and case.level == "alarm" else verdict


def _list_current_series(asset: AssetState) -> list[SeriesState]:
    return [series for series in asset.series if asset.is_current(series.position) and not is_lagging(asset, series)]


def _get_abnormal_state(
    asset: AssetState,
    worst: SeriesState,
    case: Case | None,
    refusal: Refusal | None,
    fault: RecordedFault | None,
    now: float,
) -> tuple[State, str] | None:
    """Return the state and reason of an asset that is stopped or has a violation."""
    violations = [row for row in worst.violations.values() if asset.is_current(row.position)]
    new_violations = sort_violations([row for row in violations if row.position == worst.position])
    late_violation = next(filter(None, (series.late_violation for series in asset.series)), None)
    if worst.condition == "stopped" and not (refusal or new_violations or late_violation):
        return State.STOPPED, "Not running, so not scored"
    for series in () if case and case.level == "alarm" else (worst, *_list_current_series(asset)):
        if faults := decode_condition(series.condition):
            rows = [IndicatorRow(reason=reason, signal=channel) for channel, reason in faults.items()]
            return State.BAD_SENSOR, messages.format_sensor_faults(rows, series.key.point)
    if case and case.finding and case.ending:
        return State(case.level), f"Confirmed {fault_name(case.finding)}, not yet repaired"
    if case and new_violations:  # The same reading as the asset's other figures
        return State(case.level), messages.format_violation(new_violations[0])
    if case:
        is_earlier = (case.violations[0].position or worst.position) < worst.position
        return State(case.level), messages.format_violation(case.violations[0]) + ", at an earlier reading" * is_earlier
    if new_violations or (violations and not worst.sensor_faults):
        text = messages.format_violation((new_violations or violations)[0])
        return State.WATCH, f"{text}; it has not lasted long enough for a case"
    if late_violation:
        text = messages.format_violation(late_violation)
        return State.WATCH, f"{text}, in its last file, which is dated before earlier ones: a backfill or a clock fault"
    if faulty := next((series for series in asset.series if series.sensor_faults), None):
        return State.BAD_SENSOR, messages.format_sensor_faults(faulty.sensor_faults, faulty.key.point)
    return (State.WATCH, fault.reason) if fault and fault.lasts(now, asset.newest.position) else None


def _get_unscored_reason(
    fleet: Fleet, asset: AssetState, worst: SeriesState, refusal: Refusal | None, fleet_problem: str | None
) -> str | None:
    """Return why an asset with no violation has not been shown to be healthy, or None if every series has."""
    current = _list_current_series(asset)
    if refusal:
        return _format_refusal(refusal)
    if not asset.is_current(asset.newest.position):
        return "No reading since its failure, repair or closed case"
    # Recordings with no point may only predate the naming of points.
    if missing := [series.key.point for series in asset.series if series.key.point and series not in current]:
        return f"No recent reading at {' or '.join(map(point_in_words, missing))}"
    for series in current:
        if series.velocity_mm_s is None and any(asset.limits) and getattr(fleet.settings, "unit", None):
            return "Its newest recording is too short to measure the velocity, so its limit cannot be checked"
        if series.clock_fault:
            return f"Its newest file, {series.file}, {messages.CLOCK_FAULTS[series.clock_fault]}"
    if fleet_problem:
        return fleet_problem
    level = "" if worst.rms_ratio is None else f"; its RMS is {worst.rms_ratio:.1f} times its baseline"
    if "fault_version" in worst.verdict and not (worst.scored or fleet.normal):
        return f"Classed as {worst.verdict['label']}; the fleet has no healthy label"
    if fleet.normal and worst.verdict.get("label", fleet.normal) != fleet.normal:
        return f"Classed as {fault_name(worst.verdict['label'])} by a provisional model, but like its own baseline"
    if skipped := worst.verdict.get("anomaly_skipped"):
        return f"{_SKIP_TEXTS[skipped]}{level}"
    if not worst.scored:
        return f"{'Not every' if worst.verdict else 'No'} model has judged its newest reading{level}"
    return None if worst.proven else f"Nothing found, but only unproven models have judged it{level}"


def _get_fleet_problem(fleet: Fleet, state: FleetState) -> str | None:
    """Return why no asset of the fleet can be shown to be healthy now, or None."""
    failing = failing_stages(fleet)
    for stage, what in (("ingest", "read"), ("score", "scored"), ("watch", "followed")):
        if stage in failing:
            return f"New files cannot be {what} while the pipeline's {stage} stage is failing"
    if state.unusable_sheet:
        return f"Its limits are unknown while {state.unusable_sheet} cannot be read"
    for name in () if state.dated else ("open_after", "clear_after"):
        if isinstance(duration := getattr(fleet.settings.cases, name), str):
            return f"cases.{name} is the duration {duration!r}, but the readings have no dates; set a count of readings"
    return None


def _format_refusal(refusal: Refusal) -> str:
    return f"The latest file, {refusal.file}, was quarantined: {refusal.reason}"
