"""One asset: its state, the verdicts on one reading with their trail, and its trends."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from fastapi import HTTPException

from wearline.alarms.indicators import UNUSUAL
from wearline.arrays import Mask
from wearline.data.catalog.ledger import DataHead, data_head, read_lines
from wearline.data.catalog.segments import Between, Where
from wearline.data.dataset import SECONDS_A_DAY, Dataset
from wearline.data.lives import MAX_GAP_SECONDS
from wearline.data.readings import load_readings
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.ingest.diagnosing import FAMILY_FEATURES
from wearline.models.life.reassurance import LifeBasis, despite_trouble
from wearline.monitoring import states
from wearline.monitoring.correcting import list_corrections
from wearline.monitoring.findings import known_findings
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.history import as_records, in_order
from wearline.pipeline.expected import compute_expected_values
from wearline.pipeline.hindsight import mark_hindsight
from wearline.pipeline.verdicts import join_verdicts, load_verdicts, reasons_columns, verdicts_head

_MOST_POINTS = 1500
_PERIODS_DAYS, _DELIVERIES_SHOWN = (7, 30, 90, 365), 500
_PEAKED = ("anomaly_score", "velocity_mm_s", "fault_probability")
_TRENDS = ["velocity_mm_s", "anomaly_score", "fault_probability", "rul", "rul_low", "rul_high", "label", "condition"]


class ReadingNotFoundError(HTTPException):
    """The asset exists, but the requested reading does not."""


def describe_asset(fleet: Fleet, name: str, reading: int | None) -> dict[str, Any]:
    fleet_state, now = FleetState.load(fleet), time.time()
    found = next((asset for asset in states.list_assets(fleet, fleet_state, now) if asset["asset"] == name), None)
    corrections = list_corrections(fleet, fleet_state.dated)
    if found is None and any(correction["asset"] == name for correction in corrections):
        found = states.describe_without_readings(fleet, fleet_state, name) | {"reason": "It has no readings left"}
    if found is None:
        raise HTTPException(404, f"{fleet.name} has no asset named {name!r}.")
    shown = _describe_reading(fleet, fleet_state, name, reading) if name in fleet_state.assets else None
    if shown and (reading is None or (shown["file"], shown["time"]) == (found["file"], found["time"])):
        # The newest reading's remaining life is the asset's, which an alarm may have overruled.
        shown |= {column: value for column, value in found["verdict"].items() if column.startswith("rul")}
    series = fleet_state.assets[name].series if name in fleet_state.assets else []
    return found | {
        "corrections": [each for each in corrections if each["asset"] == name],
        "corrections_made": len(corrections),
        "timezone": fleet.settings.timezone,
        "kind": fleet.settings.kind,
        "normal": fleet.normal,
        "dated": fleet_state.dated,
        "cases": [case for case in states.list_cases(fleet, fleet_state, now) if case["asset"] == name],
        "periods_days": _PERIODS_DAYS if fleet_state.dated and found["time"] is not None else (),
        "period_days": _period_days(fleet_state, name) if reading is None else None,
        "known_faults": known_findings(fleet, fleet_state),
        "points": [{"point": state.key.point, "reading": str(state.content)} for state in series if state.key.point],
        "reading": shown,
    }


def find_reading(fleet: Fleet, head: DataHead, fleet_state: FleetState, name: str, reading: int | None) -> Dataset:
    """Give a reading with its features, by default the newest at the asset's worst point; none if it was replaced."""
    where: Where = {"asset": [name], "reading": [reading]}
    if reading is None:
        asset = fleet_state.assets.get(name)
        where = {"asset": [name], "file_id": [states.select_worst_series(asset).file_id if asset else -1]}
    keys = load_readings(fleet, head, where, features=()).readings[-1:]
    return load_readings(fleet, head, {column: keys[column].tolist() for column in ("file_id", "asset", "reading")})


def trends(fleet: Fleet, name: str, feature: str | None, since: float | None, point: str | None) -> dict[str, Any]:
    where: Where = {"asset": [name]} if since is None else {"asset": [name], "time": Between(since, math.inf)}
    head, any_name = data_head(fleet), load_records(fleet).corrections.under_any_name(where)
    fleet_state = FleetState.load(fleet)
    case = max((case for case in fleet_state.cases if case.asset == name), key=lambda case: case.start, default=None)
    signals = list(dict.fromkeys(filter(None, [feature, *(row.signal for row in (case.violations if case else ()))])))
    with ThreadPoolExecutor(1) as beside:
        verdicts = beside.submit(load_verdicts, verdicts_head(fleet), any_name, without=reasons_columns())
        data = load_readings(fleet, head, where, features=sorted({*FAMILY_FEATURES, *signals}))
    rows = in_order(fleet, data.readings, verdicts.result())
    rows = rows[rows["point"] == (rows["point"].iloc[-1] if point is None and len(rows) else point)]
    is_misdated = _find_misdated(rows) if data.dated else np.zeros(len(rows), bool)
    rows = rows[~is_misdated]
    limits = load_records(fleet).limits(name)
    faulty = rows[rows["condition"] != "ok"]
    rows.loc[faulty.index, "velocity_mm_s"] = np.array(
        [states.get_valid_velocity(row.velocity_mm_s, row.condition, limits) for row in faulty.itertuples()], float
    )
    families = data.features.reindex(columns=FAMILY_FEATURES).astype(float).set_axis(data.readings["reading"])
    rows = rows.join(families, on="reading")
    values = data.features.select_dtypes("number").get(feature, pd.Series(np.nan, data.readings.index))
    timed, normal = bool(rows["timed"].any()), fleet.normal
    rows = rows.assign(
        x=rows["time"] if timed else np.arange(1, len(rows) + 1),
        feature=values.set_axis(data.readings["reading"]).reindex(rows["reading"]).to_numpy(),
        flagged=(rows["label"].notna() & (rows["label"] != normal)) if normal else rows["label"] == UNUSUAL,
    )
    shown = _withhold_lives(_thinned(rows), _get_alarm_start(fleet, fleet_state, name))
    shown = shown.assign(hindsight=mark_hindsight(fleet, head, shown))
    columns = {
        column: _listed(shown[column])
        for column in ("x", "feature", "flagged", "hindsight", *_TRENDS, *FAMILY_FEATURES)
    }
    expected = compute_expected_values(fleet, head, name, rows["time"], signals).reindex(shown["reading"])
    measured = data.features.set_axis(data.readings["reading"]).reindex(shown["reading"], columns=expected.columns)
    events = data.events[(data.events["asset"] == name) & timed]
    events = events if since is None else events[events["time"] >= since]
    return {
        "clock": "order" if not timed else "dates" if data.dated else "numbers",
        "readings": len(rows),
        "misdated": int(is_misdated.sum()),
        "columns": columns | {"reading": shown["reading"].astype(str).tolist()},  # JavaScript has no 64-bit numbers.
        "signals": {
            signal: {"measured": _listed(measured[signal]), "expected": _listed(expected[signal])}
            for signal in expected
        },
        "events": as_records(events[["time", "event", "label"]]),
    }


def _get_alarm_start(fleet: Fleet, fleet_state: FleetState, name: str) -> float:
    """Return the position from which an asset has been in its present alarm, or infinity."""
    case = fleet_state.get_active_cases(fleet.normal).get(name)
    return case.start if case and case.level == "alarm" else math.inf


def _withhold_lives(rows: pd.DataFrame, alarm_start: float) -> pd.DataFrame:
    """Blank the remaining lives that read "unknown" on the page: by their basis, or since the asset is in alarm."""
    candidates = rows[(rows["position"] >= alarm_start) | (rows["rul_basis"] == LifeBasis.UNKNOWN)]
    is_withheld = [despite_trouble(row)["rul"] is None for row in as_records(candidates)]
    rows = rows.copy()
    rows.loc[candidates.index[is_withheld], ["rul", "rul_low", "rul_high"]] = np.nan
    return rows


def _find_misdated(rows: pd.DataFrame) -> Mask:
    """Mark the readings that would stretch the time axis: those in the future, and stray files years from the rest."""
    is_future = rows["time"] > time.time() + SECONDS_A_DAY
    periods = (rows["time"].diff() > MAX_GAP_SECONDS).cumsum()[~is_future]
    if not len(periods):
        return np.zeros(len(rows), bool)
    file_counts = rows["file_id"][~is_future].groupby(periods).nunique()
    valid_periods = {*file_counts.index[file_counts > 1], periods.mode()[0], periods.iloc[-1]}
    return np.asarray(~periods.isin(valid_periods).reindex(rows.index, fill_value=False))


def _period_days(fleet_state: FleetState, name: str) -> int | None:
    """Choose how far back trends go at first: some hundreds of deliveries, and to before the open case. None is all."""
    asset, case = fleet_state.assets.get(name), fleet_state.open_cases().get(name)
    if not (asset and asset.timed and fleet_state.dated and asset.newest.intervals):
        return None
    newest = asset.newest
    seconds = max(_DELIVERIES_SHOWN * max(newest.intervals), 2 * (newest.position - case.start) if case else 0)
    return next((days for days in _PERIODS_DAYS if days * SECONDS_A_DAY >= seconds), None)


def _describe_reading(fleet: Fleet, fleet_state: FleetState, name: str, reading: int | None) -> dict[str, Any] | None:
    head = data_head(fleet)
    data = find_reading(fleet, head, fleet_state, name, reading)
    if not len(data):
        if reading is not None:
            raise ReadingNotFoundError(404, f"{name} has no such reading. It may have been withdrawn or replaced.")
        return None
    keys = data.readings.iloc[0]
    where: Where = {"asset": [name], "reading": [int(keys["reading"])]}
    if not math.isnan(keys["time"]):
        where = {**where, "time": Between(keys["time"], keys["time"])}
    any_name = load_records(fleet).corrections.under_any_name(where)
    joined = join_verdicts(data.readings, load_verdicts(verdicts_head(fleet), any_name), fleet.normal)
    (row,) = as_records(joined.assign(hindsight=mark_hindsight(fleet, head, joined)))
    row = despite_trouble(row) if (row["time"] or -math.inf) >= _get_alarm_start(fleet, fleet_state, name) else row
    line = read_lines(head, {"entry": [int(keys["file_id"])], "file": [row["file"]]}).get(row["file"])
    limits = fleet_state.assets[name].limits
    velocity = states.get_valid_velocity(row["velocity_mm_s"], row["condition"], limits)
    return row | {
        "velocity_mm_s": velocity,
        "reading": str(row["reading"]),
        "digest": str(row["digest"]),
        **{column: json.loads(row[column] or "[]") for column in (*reasons_columns(), "findings")},
        "severity": limits.severity(velocity),
        "features": list(data.features.select_dtypes("number")),
        "source": {
            "key": fleet.source.inbox + row["file"],
            "sha256": line and line.sha256,
            "ingested_at": line and line.ingested_at,
            "warning": line and line.reason,
        },
    }


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    """Keep the newest readings whole, and before them the worst of each stretch, so that no peak is lost."""
    whole = _MOST_POINTS // (len(_PEAKED) + 1)
    if len(rows) <= _MOST_POINTS:
        return rows
    old = rows[:-whole]
    stretch = np.arange(len(old)) * whole // len(old)
    worst = [old[column].fillna(-np.inf).groupby(stretch).idxmax() for column in _PEAKED]
    return rows.loc[np.unique(np.concatenate([*worst, rows.index[-whole:]]))]


def _listed(column: pd.Series) -> list[Any]:
    finite = column.where(np.isfinite(column)) if column.dtype.kind == "f" else column
    return list(finite.to_numpy(object, na_value=None).tolist())
