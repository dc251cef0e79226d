"""What the printable reports say: one case with its evidence, or a fleet's week."""

import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from fastapi import HTTPException

from wearline.dashboard.asset_view import trends
from wearline.dashboard.drawings import Drawing, draw
from wearline.dashboard.signal_view import SignalView
from wearline.data.catalog.ledger import data_head
from wearline.data.catalog.segments import Between, Where
from wearline.data.dataset import SECONDS_A_DAY
from wearline.data.workspace import Fleet
from wearline.errors import BadFileError, UsageError
from wearline.features import DEFECTS
from wearline.monitoring import states
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.history import histories
from wearline.monitoring.pipeline_status import failing_stages
from wearline.pipeline.verdicts import verdicts_head

Json = dict[str, Any]

_WEEK = 7 * SECONDS_A_DAY
_UNWATCHED = ("bad_sensor", "no_recent_data", "not_scored")
_SHORT = {"outer_race": "BPFO", "inner_race": "BPFI", "ball": "2\N{MULTIPLICATION SIGN}BSF", "vane_pass": "Vanes"}


def case_report(fleet: Fleet, number: int) -> Json:
    """Give a case, and the state of its asset if that still has readings."""
    state, now = FleetState.load(fleet), time.time()
    case = next((case for case in states.list_cases(fleet, state, now) if case["number"] == number), None)
    if case is None:
        raise UsageError(f"{fleet.name} has no case {number}. `wearline cases list {fleet.name} --all` lists them.")
    asset = next((asset for asset in states.list_assets(fleet, state, now) if asset["asset"] == case["asset"]), None)
    return {"fleet": fleet.name, "made": now, "dated": state.dated, "case": case, "asset": asset}


def week_report(fleet: Fleet) -> Json:
    """Give the cases that need attention, those that ended in the last seven days, and the unwatched assets."""
    state, now = FleetState.load(fleet), time.time()
    assets = {asset["asset"]: asset for asset in states.list_assets(fleet, state, now)}
    cases = [
        case | {"new": _moment(case, "start", state.dated) > now - _WEEK, "now": assets.get(case["asset"])}
        for case in states.list_cases(fleet, state, now)
    ]
    pressing = [case for case in cases if states.needs_attention(case)]
    others = [asset for name, asset in assets.items() if name not in {case["asset"] for case in pressing}]
    counts = Counter(asset["state"] for asset in assets.values())
    return {
        "fleet": fleet.name,
        "made": now,
        "since": now - _WEEK,
        "dated": state.dated,
        "failing_stages": list(failing_stages(fleet)),
        "states": {name: counts[name] for name in states.STATES if counts[name]},
        "cases": pressing,
        "ended": [
            case
            for case in cases
            if not states.needs_attention(case) and _moment(case, "end", state.dated) > now - _WEEK
        ],
        "without_case": [asset for asset in others if asset["state"] in ("alarm", "watch")],
        "unwatched": [asset for asset in assets.values() if asset["state"] in _UNWATCHED],
    }


def case_drawings(fleet: Fleet, report: Json) -> list[Drawing]:
    """Draw the trends of a case's point, and the spectra of its last bad recording while that is in the inbox."""
    case, asset = report["case"], report["asset"]
    if not asset or asset["last_seen"] is None:
        return []
    where: Where = {"asset": [case["asset"]]}
    if case["start"] is not None:
        where = {**where, "time": Between(case["start"], case["last_bad"])}
    rows = histories(fleet, data_head(fleet), verdicts_head(fleet), where)
    rows = rows[rows["point"].isin(["", case["point"]])]
    point = rows["point"].iloc[-1] if len(rows) else ""
    found = _trend_drawings(trends(fleet, case["asset"], None, None, point), case, asset)
    if fleet.settings.kind == "waveform" and len(rows):
        with suppress(HTTPException, BadFileError):  # Its file has expired or changed, and the trends must do.
            found += _spectrum_drawings(SignalView(fleet, case["asset"], int(rows["reading"].iloc[-1]), None).signals())
    return [drawing for drawing in found if drawing]


def _moment(case: Json, which: str, dated: bool) -> float:
    """Give the date of a case's start or end: by its readings or, if they have none or a person closed it, its log."""
    if dated and case[which] is not None and case["status"] != "closed":
        return float(case[which])
    return float(case["log"][0 if which == "start" else -1]["when"])


def _trend_drawings(found: Json, case: Json, asset: Json) -> list[Drawing | None]:
    columns, began = found["columns"], [] if case["start"] is None else [(case["start"], "Case began")]
    label = (lambda time: f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}") if found["clock"] == "dates" else None
    velocity_levels = {"Warning": asset["velocity_warning_mm_s"], "Alarm": asset["velocity_limit_mm_s"]}
    charts = [
        ("Velocity, RMS (mm/s)", {"": "velocity_mm_s"}, velocity_levels),
        ("How clearly each bearing defect shows", {fault: f"{fault}_family" for fault in DEFECTS}, {}),
        ("Anomaly score", {"": "anomaly_score"}, {"Limit": 1.0}),
    ]
    return [
        draw(
            title,
            {name: (columns["x"], columns[column]) for name, column in lines.items()},
            levels=levels,
            marks=began,
            x_label=label or "{:,.10g}".format,
            log_scale="anomaly_score" in lines.values(),
        )
        for title, lines, levels in charts
    ]


def _spectrum_drawings(found: Json) -> list[Drawing | None]:
    recording, marks = found["recording"], found["marks_hz"]
    named = [each["fault"] for each in found["findings"] if each["fault"] in _SHORT and each["fault"] in marks]
    shaft = [(order * marks["shaft"], f"{order}\N{MULTIPLICATION SIGN}") for order in (1, 2, 3) if marks]
    vanes = [(marks["vane_pass"], _SHORT["vane_pass"])] if "vane_pass" in marks else []
    defects = [
        (harmonic * marks[fault], _SHORT[fault] if harmonic == 1 else f"{harmonic}\N{MULTIPLICATION SIGN}")
        for fault in [fault for fault in named if fault in DEFECTS]
        or [fault for fault in DEFECTS[:2] if fault in marks]
        for harmonic in ((1, 2, 3) if named else (1,))
    ]
    charts = [("velocity", "Velocity spectrum (mm/s RMS)", shaft + vanes), ("envelope", "Envelope spectrum", defects)]
    return [
        draw(
            f"{title} of {recording['file']}, channel {found['channel']}",
            {
                name: (views[view]["x"], views[view]["y"])
                for name, views in (("healthy", found["healthy"]), ("this_recording", recording))
                if views
            },
            levels={},
            marks=own,
            x_label="{:,.10g} Hz".format,
        )
        for view, title, own in charts
        if view in recording
    ]
