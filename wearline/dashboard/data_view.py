"""What became of a fleet's files, and whether its sensors and features can be trusted."""

import json
import time
from importlib.resources import files
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import SCHEMA, DataHead, count_files, data_head
from wearline.data.counts import count_standing
from wearline.data.sheet_checks import sheet_warnings
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.monitoring.drift import read_drift
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.history import as_records
from wearline.monitoring.states import list_assets

_MOST_LISTED = 100
_LINES = pa.schema([SCHEMA.field(name) for name in ("entry", "file", "state", "reason", "ingested_at")])


def describe_data(fleet: Fleet) -> dict[str, Any]:
    head = data_head(fleet)
    tally, remarks = head.state.tally, _remarks(head).to_pandas().sort_values("entry", ascending=False)
    by_state = {state: remarks[remarks["state"] == state] for state in ("quarantined", "accepted")}
    listed = {
        state: as_records(rows[["file", "reason", "ingested_at"]][:_MOST_LISTED]) for state, rows in by_state.items()
    }
    sheets = head.state.bad_records
    shipped = json.loads((files("wearline.expectations") / f"{fleet.settings.kind}.json").read_text(encoding="utf-8"))
    suites = {f"{fleet.settings.kind} (built in)": shipped, **load_records(fleet).suites}
    assets = list_assets(fleet, FleetState.load(fleet), time.time())
    return {
        "fleet": fleet.name,
        "files": count_files(head) | {"duplicate": tally.get("duplicate", 0), "warned": len(by_state["accepted"])},
        "rows": count_standing(fleet, head),
        "quarantined": [{"file": key, "reason": why, "ingested_at": None} for key, why in sheets.items()]
        + listed["quarantined"],
        "warnings": listed["accepted"],
        "sheet_warnings": sheet_warnings(fleet),
        "suites": [{"name": name, "checks": len(suite["expectations"])} for name, suite in suites.items()],
        "assets": len(assets),
        "sensors": [asset for asset in assets if asset["state"] in ("bad_sensor", "no_recent_data")],
        "drift": read_drift(fleet),
    }


def _remarks(head: DataHead) -> pa.Table:
    """Give the standing lines that have a reason. A ledger may have millions, so they stay in Arrow."""
    lines = concat([_LINES.empty_table(), *head.scan("ledger", _LINES.names)])
    remarked = lines.filter(pc.and_(pc.not_equal(lines["reason"], ""), pc.not_equal(lines["state"], "duplicate")))
    latest = lines.filter(pc.is_in(lines["file"], remarked["file"])).group_by("file").aggregate([("entry", "max")])
    return remarked.filter(pc.is_in(remarked["entry"], latest["entry_max"]))
