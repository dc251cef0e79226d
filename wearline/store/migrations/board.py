"""`watch/board.json` of formats 1 and 2, which format 3 splits into `watch/state.json` and `actions.json`."""

import re
from typing import Any

from wearline.store.migrations.predictions import parse_life_note

BOARD_NAME = "watch/board.json"

type Json = dict[str, Any]

_WATCH, _ALARM, _OVER_LIMIT = 2, 3, 4
_CAUSES_BY_PREFIX = {"Velocity": "over_limit", "Vibration exceeds": "clipped", "May fail": "short_life"}
_REASONS_BY_CAUSE = {
    "": "anomaly",
    "unusual": "unknown_fault",
    "over_limit": "velocity",
    "over_warning": "velocity",
    "diagnosed": "diagnosis",
    "clipped": "clipped",
    "short_life": "short_life",
}
_CLOCK_FAULTS = {
    "has no time": "no_timestamp",
    "is dated in the future": "future_timestamp",
    "is dated long before earlier files": "clock_reset",
}
_SERIES_FIELDS = (
    "position", "received", "file", "row", "content", "file_id", "condition", "velocity_mm_s", "rms_ratio", "verdict",
    "scored", "proven", "latest_arrival", "intervals", "sample",
)  # fmt: skip


def migrate_board(board: Json) -> tuple[Json, Json]:
    """Return the state document and the action log that `board` amounts to.

    The assets have no `basis`, so the next run rebuilds their alarm states from the readings.
    """
    cases = [_migrate_case(case) for case in board.get("cases", [])]
    assets = {name: _migrate_asset(name, asset) for name, asset in board.get("assets", {}).items()}
    public = [case for case in cases if case.get("told") or any(entry["who"] != "wearline" for entry in case["log"])]
    state = board | {"assets": assets, "cases": cases, "action_count": len(public)}
    return state, {"actions": [{"case": case} for case in public]}


def _migrate_case(case: Json) -> Json:
    cause = case["cause"] if "cause" in case else _infer_cause(case["concerns"][0])
    reason = _REASONS_BY_CAUSE.get(cause, "fault")
    status = _OVER_LIMIT if cause == "over_limit" else _ALARM if case["level"] == "alarm" else _WATCH
    violations = [{"reason": reason, "status": status, "label": cause, "text": text} for text in case["concerns"]]
    fields = {name: value for name, value in case.items() if name not in ("concerns", "cause", "rows_at_end")}
    return fields | {"violations": violations}


def _infer_cause(message: str) -> str:
    """Return the cause of a format 1 case, which stored only its message."""
    if named := re.fullmatch(r"Signs of (.+?)(?: fault)?(?: \(unproven model\))?", message):
        return named[1].replace(" ", "_")
    return next((cause for prefix, cause in _CAUSES_BY_PREFIX.items() if message.startswith(prefix)), "")


def _migrate_asset(name: str, asset: Json) -> Json:
    newest = asset | {"position": asset["place"], "received": asset["heard"]}
    points = {point: newest | fields for point, fields in asset.get("points", {}).items()}
    return {
        "timed": asset["timed"],
        "limits": [asset.get(field) for field in ("warning_mm_s", "limit_mm_s", "machine_class")],
        "repairs": asset.get("repairs", []),
        "counts_after": asset.get("floor"),
        "series": [_migrate_series(name, point, fields) for point, fields in (points or {"": newest}).items()],
    }


def _migrate_series(asset: str, point: str, fields: Json) -> Json:
    def build_violation(text: str, status: int, position: float) -> Json:
        return {"reason": "anomaly", "status": status, "position": position, "text": text}

    series = {name: fields[name] for name in _SERIES_FIELDS if name in fields}
    if note := series.get("verdict", {}).get("rul_note"):
        series["verdict"] = series["verdict"] | parse_life_note(note) | {"wearing": not note.startswith("more than")}
    messages = fields.get("concerns")
    late = fields.get("late_over_limit")
    return series | {
        "key": [asset, "", point],
        "violations": {"migrated": build_violation(messages[0], _WATCH, fields["position"])} if messages else {},
        "late_violation": late and build_violation(late[1], _OVER_LIMIT, late[0]),
        "sensor_faults": [{"reason": "dead", "signal": signal} for signal in fields.get("dead_sensors", [])],
        "clock_fault": _CLOCK_FAULTS.get(fields.get("time_problem", "")),
    }
