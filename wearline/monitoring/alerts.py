"""The wording of alerts. Each has an id that stays the same however often it is sent."""

from datetime import datetime
from textwrap import shorten
from typing import Any
from urllib.parse import urlencode

from wearline.data.cases import Case
from wearline.data.dataset import SECONDS_A_DAY
from wearline.data.hashing import hash_value
from wearline.data.indicators import IndicatorRow, Status
from wearline.data.workspace import Fleet
from wearline.monitoring.case_tracker import CaseTracker
from wearline.monitoring.fleet_state import AssetState, FleetState
from wearline.monitoring.messages import format_concerns
from wearline.monitoring.positions import RESET_BEFORE
from wearline.monitoring.runs import Run, Step
from wearline.monitoring.silence import SilenceLimits
from wearline.registry.index import Index

Alert = dict[str, Any]
_LONGEST_TEXT, _LONGEST_LINE = 2500, 300


def queue_case_alerts(
    fleet: Fleet, state: FleetState, trackers: list[CaseTracker], before: dict[str, AssetState], now: float
) -> set[int]:
    """Queue an alert for each current case that is new, has escalated or has returned. Return their numbers.

    `before` has the assets as the last run left them.
    """
    silence = SilenceLimits(fleet, state)

    def is_current(case: Case) -> bool:
        asset = state.assets[case.asset]
        earlier = before.get(case.asset)
        late_rows = (series.late_violation for series in asset.series)
        late_positions = [row.position or 0 for row in late_rows if row and row.status == Status.OVER_LIMIT]
        if earlier and any(case.start <= position <= case.last_bad for position in late_positions):
            return True
        if case.ending or _may_be_backfill(case.violations[0]):
            return False
        if any(series.clock_fault for series in asset.series):
            return True
        if state.dated and case.timed and case.last_bad >= RESET_BEFORE:
            return now - case.last_bad <= max(*map(silence.allowed, asset.series), SECONDS_A_DAY)
        return earlier is not None and case.last_bad > earlier.newest.position

    announced = set()
    for tracker in trackers:
        for case in tracker.cases:
            is_due = case.alerted_level not in ("alarm", case.level) or case in tracker.returned
            if is_due and not case.withdrawn and case.status(now) not in ("shelved", "closed") and is_current(case):
                state.outbox.append(case_alert(fleet, case, now))
                case.alerted_level = case.level
                announced.add(case.number)
    return announced


def _may_be_backfill(row: IndicatorRow) -> bool:
    """Return whether a row under its alarm limit was taken as the newest, although its old date is plausible."""
    if row.timestamp is None or row.position is None or row.status == Status.OVER_LIMIT:
        return False
    return RESET_BEFORE <= row.timestamp < row.position


def case_alert(fleet: Fleet, case: Case, now: float) -> Alert:
    """Report a case that opened, rose to alarm, or returned by passing a vibration limit."""
    title = f"{case.level.upper()}: {case.asset or 'the fleet'} ({fleet.name}, case {case.number})"
    passed = " It has ended since." if case.ending else ""
    again = f"-{len(case.log)}" if case.alerted_level == case.level else ""
    return {
        "id": f"case-{fleet.name}-{case.number}-{case.level}-{case.opened:.0f}{again}",
        "event": "case_raised" if case.alerted_level else "case_opened",
        "text": f"{title}. {'. '.join(format_concerns(case))}.{passed}",
        "page": f"/fleets/{fleet.name}/asset?{urlencode({'name': case.asset})}",
        "queued": now,
        "facts": {"fleet": fleet.name, "asset": case.asset, "case": case.number, "level": case.level},
    }


def champion_alert(index: Index, position: int) -> Alert:
    """Report the change of champion at this position of the registry's history."""
    change, name = index.history[position], index.fleet.name
    when = datetime.fromisoformat(change["when"]).timestamp()
    version = index.version(change["champion"]).title
    what = f"was rolled back to {version}" if change["action"] == "rollback" else f"is now {version}"
    how = "forced by" if change["action"] == "force_promote" else "by"
    return {
        "id": f"model-{name}-{index.kind}-{position}-{when:.0f}",
        "event": "rollback" if change["action"] == "rollback" else "promotion",
        "text": f"The {index.kind} model of {name} {what}, {how} {change['who']}. {change['why']}".strip(),
        "page": f"/fleets/{name}/models/{index.kind}",
        "queued": when,
        "facts": {"fleet": name, "kind": index.kind, "version": change["champion"]},
    }


def failure_alert(run: Run, steps: list[Step]) -> Alert:
    """Report the steps of a run that failed."""
    causes = "; ".join(f"{step.fleet} {step.stage}: {step.summary}".strip() for step in steps)
    return {
        "id": f"run-{run.id}",
        "event": "run_failed",
        "text": f"FAILED: {run.flow}. {causes}",
        "page": "/runs",
        "queued": run.finished,
        "facts": {"run": run.id, "flow": run.flow},
    }


def payload(alert: Alert, dashboard_url: str | None) -> dict[str, Any]:
    """Give the JSON to post. Slack shows `text`, in which users' words must not become mentions or links."""
    text = alert["text"][:_LONGEST_TEXT].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    link = f" <{dashboard_url.rstrip('/')}{alert['page']}|Open>" if dashboard_url else ""
    return {"text": text + link, "id": alert["id"], "event": alert["event"], **alert["facts"]}


def group_payload(alerts: list[Alert], dashboard_url: str | None) -> dict[str, Any]:
    """Give the JSON of one post for several alerts. Its `text` has a line for each, and `alerts` has them whole."""
    lines = [
        payload(alert | {"text": shorten(alert["text"], _LONGEST_LINE)}, dashboard_url)["text"] for alert in alerts
    ]
    return {
        "text": "\n".join([f"{len(alerts)} alerts:", *lines]),
        "id": f"group{hash_value([alert['id'] for alert in alerts]):+x}",
        "event": "group",
        "alerts": [payload(alert, dashboard_url) for alert in alerts],
    }
