"""Verdicts on files that are not stored, as `wearline predict` and the HTTP route give them."""

import json
from itertools import starmap
from typing import Any, TypedDict

import pandas as pd

from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.models import KINDS
from wearline.models.life.reassurance import despite_trouble
from wearline.monitoring.indicators import find_damage
from wearline.pipeline.exports import public_verdicts
from wearline.pipeline.predict import InputFile, predict
from wearline.pipeline.verdicts import reasons_columns
from wearline.registry.index import Index


class Predictions(TypedDict):
    """Plain data, so that a command can print it without importing what made it.

    Attributes
    ----------
    rows, readings
        The verdicts on the first readings, and the count of all.
    versions, unproven
        The version of each kind of model that judged, and the kinds whose version is unproven.
    """

    fleet_kind: str
    rows: list[dict[str, Any]]
    readings: int
    versions: dict[str, int]
    unproven: list[str]


def predict_files(
    fleet: Fleet,
    files: list[tuple[str, bytes, str]],
    *,
    most_rows: int | None,
    version: int | None,
    kind: str | None,
    **given: Any,
) -> Predictions:
    """Give the verdicts of the champions, or of one other `version`, on files in the form of `InputFile`."""
    versions = {} if version is None else {Index.load_first(fleet, kind).kind: version}
    verdicts, dated = predict(fleet, list(starmap(InputFile, files)), versions=versions, **given)
    used = {name: int(numbers.max()) for name in KINDS if len(numbers := verdicts[f"{name}_version"].dropna())}
    return {
        "fleet_kind": fleet.settings.kind,
        "rows": as_shown(fleet, verdicts[:most_rows], dated),
        "readings": len(verdicts),
        "versions": used,
        "unproven": [name for name in used if not verdicts[f"{name}_proven"].all()],
    }


def as_shown(fleet: Fleet, verdicts: pd.DataFrame, dated: bool) -> list[dict[str, Any]]:
    """Give verdicts as JSON data, with no reassuring remaining life for a reading that shows trouble."""
    text = public_verdicts(fleet, verdicts, dated).to_json(orient="records", date_format="iso")
    rows: list[dict[str, Any]] = json.loads(text)
    records = load_records(fleet)
    for row in rows:
        if _shows_trouble(row, fleet.normal, records.limits(row["asset"]).alarm_mm_s):
            row["rul_note"] = despite_trouble(row)["rul_note"]
        row |= {name: json.loads(row[name] or "[]") for name in (*reasons_columns(), "findings") if name in row}
    return rows


def _shows_trouble(row: dict[str, Any], normal: str | None, limit_mm_s: float | None) -> bool:
    faulty = normal is not None and row["label"] not in (None, normal)
    over_limit = limit_mm_s and (row["velocity_mm_s"] or 0) > limit_mm_s
    return bool(faulty or row["anomalous"] or over_limit or find_damage(row.get("findings")))
