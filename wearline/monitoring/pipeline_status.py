"""Whether the pipeline runs on time and without failures, from what each run records when it ends."""

import os
import time
from textwrap import shorten
from typing import Any

from wearline.data.actions import get_state_key
from wearline.data.workspace import Fleet, Workspace
from wearline.errors import StoreError
from wearline.monitoring.alerts import Alert, champion_alert, failure_alert, payload
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.runs import WORKSPACE, Run
from wearline.monitoring.webhook import HEARTBEAT, WEBHOOK, Pace, call, send_outbox
from wearline.registry.index import Index
from wearline.store import read_json, update_json

KEY = "watch/pulse.json"
_MOST_UNSENT, _UNSENT_SHOWN_SECONDS = 100, 7 * 86_400
_PART_OF = {"tidy": "ingest", "drift": "watch"}
"""Stages that are recorded only when they fail, and the stage whose success stands for theirs."""


def report_run(workspace: Workspace | None, run: Run, *, heartbeat: bool = True) -> list[str]:
    """Record how a run ended, send the waiting alerts and, if it went well, the heartbeat. Gives any errors.

    A stage that keeps failing is reported once. With no workspace or no store to remember that, it is every time.
    """
    failed = [step for step in run.steps if step.failed]
    recorded, errors = False, []
    try:
        if workspace:
            update_json(workspace.store, KEY, lambda status: _record(status, run, workspace))
            recorded = True
            errors.append(_send_alerts(workspace))
    except StoreError as failure:
        errors.append(str(failure))
    if failed and not recorded:
        errors.append(call(WEBHOOK, payload(failure_alert(run, failed), None)))
    elif heartbeat and not failed and recorded and any(step.stage != "skipped" for step in run.steps):
        errors.append(call(HEARTBEAT))
    return [error for error in errors if error]


def read_pipeline_status(workspace: Workspace, now: float) -> dict[str, Any]:
    """Give the pipeline's `state`, which is `ok`, `failing`, `late` or `never_ran`, with the facts behind it."""
    status = read_json(workspace.store, KEY)[0]
    scored = [status.get("scored", {}).get(name) for name in workspace.settings.fleets]
    last = min(filter(None, scored), default=None)
    failing = [
        each for each in status.get("failing", {}).values() if each["fleet"] in (WORKSPACE, *workspace.settings.fleets)
    ]
    late = last is not None and now - last > 60 * workspace.settings.alerts.late_after_minutes
    return {
        "state": "failing" if failing else "never_ran" if last is None else "late" if late else "ok",
        "last_run": status.get("last_run"),
        "last_scored": last,
        "failing": failing,
        "alert_trouble": status.get("alert_trouble"),
        "unsent_alerts": sorted(
            _recent(status.get("dropped", []), now) + status.get("waiting", []), key=lambda each: -each["queued"]
        ),
    }


def _record(status: dict[str, Any], run: Run, workspace: Workspace) -> None:
    def part(fleet: str, stage: str) -> str:
        first = stage.partition(" ")[0]
        return f"{fleet}/{_PART_OF.get(first, first)}"

    before = status.get("failing", {})
    failed = {part(step.fleet, step.stage): step for step in run.steps if step.failed}
    tried = {part(WORKSPACE, "run"), *(part(step.fleet, step.stage) for step in run.steps)}
    status["failing"] = {key: each for key, each in before.items() if key not in tried} | {
        key: {
            "fleet": step.fleet,
            "stage": step.stage,
            "cause": step.summary,
            "since": before.get(key, {}).get("since", run.finished),
        }
        for key, step in failed.items()
    }
    whole = part(WORKSPACE, "run")  # All that can stop a run shares this key, so there a new cause is a new failure.
    if any(
        key not in before or (key == whole and before[key]["cause"] != step.summary) for key, step in failed.items()
    ):
        status.setdefault("outbox", []).append(failure_alert(run, list(failed.values())))
    status["last_run"] = max(run.finished, status.get("last_run", 0))
    for name in workspace.settings.fleets:
        if {part(name, "score"), part(name, "watch")} <= tried - failed.keys():
            status.setdefault("scored", {})[name] = run.finished


def _send_alerts(workspace: Workspace) -> str | None:
    """Send every outbox, until the webhook fails. One fleet's damaged documents do not hold up another's alerts."""
    store, undelivered, damage = workspace.store, None, None
    for fleet in workspace.fleets():
        try:
            _queue_promotions(fleet)
        except StoreError as error:
            damage = str(error)
    pace, waiting, dropped = Pace(read_json(store, KEY)[0].get("next_post", 0.0)), [], []
    for key in (KEY, *map(get_state_key, workspace.fleets())):
        try:
            sent = send_outbox(store, key, workspace.settings.alerts.dashboard_url, None if undelivered else pace)
        except StoreError as error:
            damage = str(error)
        else:
            undelivered = undelivered or sent.error
            waiting += [_in_brief(alert) for alert in sent.left]
            dropped += [_in_brief(alert) for alert in sent.dropped]

    def record(status: dict[str, Any]) -> None:
        status["waiting"], status["next_post"] = (
            waiting[-_MOST_UNSENT:],
            max(pace.next_post, status.get("next_post", 0.0)),
        )
        status["dropped"] = _recent(status.get("dropped", []) + dropped, time.time())[-_MOST_UNSENT:]
        if os.environ.get(WEBHOOK):
            status["alert_trouble"] = undelivered or damage

    update_json(store, KEY, record)
    return undelivered or damage


def _in_brief(alert: Alert) -> dict[str, Any]:
    return {"queued": alert["queued"], "event": alert["event"], "text": shorten(alert["text"], 300)}


def _recent(alerts: list[dict[str, Any]], now: float) -> list[dict[str, Any]]:
    return [alert for alert in alerts if now - alert["queued"] < _UNSENT_SHOWN_SECONDS]


def _queue_promotions(fleet: Fleet) -> None:
    """Follow the registry's history, which is written together with each promotion, whoever makes it."""
    indexes = Index.load_all(fleet)

    def change(fleet_state: FleetState) -> None:
        for index in indexes:
            for position in range(fleet_state.seen.get(index.kind, 0), len(index.history)):
                if index.history[position]["action"] in ("promote", "force_promote", "approve", "rollback"):
                    fleet_state.outbox.append(champion_alert(index, position))
                fleet_state.seen[index.kind] = position + 1

    if any(index.history for index in indexes):
        FleetState.edit(fleet, change)


def failing_stages(fleet: Fleet) -> dict[str, str]:
    """Give the cause of each stage that failed for this fleet when it last ran, by the stage's first word."""
    failing = read_json(fleet.store, KEY)[0].get("failing", {})
    return {key.partition("/")[2]: each["cause"] for key, each in failing.items() if each["fleet"] == fleet.name}
