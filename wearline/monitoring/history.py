"""Readings beside their verdicts, in the order in which each asset gave them."""

from typing import Any

import pandas as pd

from wearline.data.catalog.ledger import DataHead
from wearline.data.catalog.segments import Between, Where
from wearline.data.readings import load_readings
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.monitoring.positions import untimed_positions
from wearline.pipeline.verdicts import VerdictHead, join_verdicts, load_verdicts, reasons_columns


def with_verdicts(fleet: Fleet, readings: pd.DataFrame, verdicts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Join verdicts to readings, which keep their order and their `file_id` and `arrival`."""
    rows = join_verdicts(readings, verdicts, fleet.normal)
    return rows.assign(file_id=readings["file_id"].to_numpy(), arrival=readings["arrival"].to_numpy())


def add_reasons(fleet: Fleet, head: VerdictHead, rows: pd.DataFrame) -> pd.DataFrame:
    """Load the reasons of the abnormal predictions among `rows`. Those of all rows would be most of the bytes."""
    is_abnormal = (rows["anomaly_score"] > 1) | (rows["label"].notna() & (rows["label"] != (fleet.normal or "normal")))
    if not len(abnormal := rows[is_abnormal.to_numpy(bool)]):
        return rows
    where: Where = {"reading": abnormal["reading"].to_numpy()}
    if not abnormal["time"].hasnans:  # It lets the store skip most segments.
        where = {**where, "time": Between(abnormal["time"].min(), abnormal["time"].max())}
    reasons = join_verdicts(abnormal, load_verdicts(head, where), fleet.normal).set_axis(abnormal.index)
    return rows.assign(**reasons[reasons_columns()])


def in_order(fleet: Fleet, readings: pd.DataFrame, verdicts: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Join verdicts to readings for a chart, and sort them by asset and `position`.

    The position is the stated time. An asset with no times is numbered, and one with some leaves out the rest.
    """
    rows = with_verdicts(fleet, readings, verdicts)
    timed = rows["time"].notna()
    rows = rows.assign(timed=timed, position=rows["time"])
    if timed.all():
        return rows
    rows.loc[~timed, "position"] = untimed_positions(rows[~timed], fleet.settings.kind)
    rows = rows[timed == timed.groupby(rows["asset"]).transform("any")]
    return rows.sort_values(["asset", "position"], ignore_index=True)


def histories(fleet: Fleet, stored: DataHead, verdicts: VerdictHead, where: Where) -> pd.DataFrame:
    """Give all that was sent by some assets, or in some of their time."""
    return in_order(
        fleet,
        load_readings(fleet, stored, where, features=()).readings,
        load_verdicts(verdicts, load_records(fleet).corrections.under_any_name(where), without=reasons_columns()),
    )


def as_records(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Give rows as JSON data, with None for what is missing or infinite."""
    rows = rows.replace([float("inf"), -float("inf")], float("nan"))
    columns = [column.to_numpy(object, na_value=None).tolist() for _, column in rows.items()]
    return [dict(zip(rows.columns, values, strict=True)) for values in zip(*columns, strict=True)]
