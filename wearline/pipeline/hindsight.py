"""Telling verdicts that were foresight from those of a model that had already been given the reading.

A new champion scores all that has no verdict of its kind, and so, often, its own training data. Those verdicts are
far better than any that a plant had at the time. The marks follow from what every version stores.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from wearline.arrays import Mask
from wearline.data.catalog.ledger import DataHead, read_lines
from wearline.data.readings import SCHEMA
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.errors import RegistryError, UsageError
from wearline.evaluation.sides import SIDES
from wearline.models import KINDS
from wearline.registry import codec
from wearline.registry.index import Index, Version
from wearline.registry.versions import LINEAGE, MODEL, read_file
from wearline.store import read_json

_PLACES = pa.schema([SCHEMA.field(name) for name in ("reading", "file", "row")])


class _Sources(NamedTuple):
    """What a version was made from: each asset's last time, and the lineage of the files that have no times."""

    last_times: pd.Series
    untimed: pd.DataFrame


_sources_by_sum: dict[str, _Sources] = {}
"""A version never changes, so a dashboard reads its lineage once."""


def mark_hindsight(fleet: Fleet, head: DataHead, rows: pd.DataFrame) -> pd.Series:
    """Mark the joined verdicts of any model that was made with their reading, to train on or to be judged by."""
    return _any(_marks(fleet, _with_sources(fleet, head, rows), _was_given))


def mark_training(fleet: Fleet, head: DataHead, rows: pd.DataFrame) -> pd.DataFrame:
    """Give `trained_on`, and `<kind>_trained_on` for each kind. A mark is missing where there is no such verdict."""
    marks = _marks(fleet, _with_sources(fleet, head, rows), _was_trained_on)
    return marks.add_suffix("_trained_on").assign(trained_on=_any(marks))


def was_trained_on(index: Index, version: Version, head: DataHead, readings: pd.DataFrame) -> Mask:
    """Mark the readings that one version learned from."""
    return _was_trained_on(index, version, _with_sources(index.fleet, head, readings))


def _marks(fleet: Fleet, rows: pd.DataFrame, mark: Callable[[Index, Version, pd.DataFrame], Mask]) -> pd.DataFrame:
    """Mark the verdicts of each kind. A version that is damaged cannot show that it had not seen a reading."""
    marks = {}
    for kind in KINDS:
        found, index = np.ones(len(rows), dtype=bool), Index.load(fleet, kind)
        for number, own in rows.groupby(f"{kind}_version").indices.items():
            with suppress(RegistryError, UsageError):
                found[own] = mark(index, index.version(number), rows.iloc[own])
        marks[kind] = pd.Series(found, rows.index, "boolean").where(rows[f"{kind}_version"].notna())
    return pd.DataFrame(marks)


def _any(marks: pd.DataFrame) -> pd.Series:
    return marks.fillna(False).any(axis=1).astype(bool)


def _with_sources(fleet: Fleet, head: DataHead, rows: pd.DataFrame) -> pd.DataFrame:
    """Add what a reading with no time is known by: its file's `sha256` and, in a table, its `rank` among the rows."""
    rows = rows.assign(sha256=None, rank=np.nan)
    if not (files := rows.loc[rows["time"].isna(), "file"].unique().tolist()):
        return rows
    rows["sha256"] = rows["file"].map({name: line.sha256 for name, line in read_lines(head, {"file": files}).items()})
    if fleet.settings.kind == "table":
        stored = head.read("readings", _PLACES, {"file": files}).to_pandas().drop_duplicates("reading")
        rows["rank"] = rows["reading"].map(stored.set_index("reading").groupby("file")["row"].rank())
    return rows


def _was_given(index: Index, version: Version, rows: pd.DataFrame) -> Mask:
    sources = _sources(index, version)
    by_time = rows["time"] <= rows["asset"].map(sources.last_times).astype(float)
    return np.array(by_time | rows["sha256"].isin(sources.untimed["sha256"].dropna()) | _has_grown(sources, rows))


def _has_grown(sources: _Sources, rows: pd.DataFrame) -> Mask:
    """Mark the first rows of a table with no times that has changed since. They count as new, but hardly ever are."""
    counts = sources.untimed.groupby("file")["readings"].sum()
    changed = rows["time"].isna() & ~rows["sha256"].isin(sources.untimed["sha256"])
    return np.asarray(changed & (rows["rank"] <= rows["file"].map(counts).astype(float)))


def _was_trained_on(index: Index, version: Version, rows: pd.DataFrame) -> Mask:
    """Ask the model. One that does not list its readings has learned from all but the lives that judged it."""
    sources, model = _sources(index, version), codec.loads(read_file(index, version, MODEL), index.fleet.settings)
    if (listed := getattr(model, "trained_on", None)) is not None:
        is_early = rows["time"] <= rows["asset"].map(getattr(model, "trained_until", {})).astype(float)
        return np.isin(rows["reading"], listed) | np.asarray(is_early) | (_has_grown(sources, rows) & bool(len(listed)))
    trained = _was_given(index, version, rows)
    # Only a hold-out gives all of the headline figures.
    was_judged = version.proven or None not in map(version.metrics.get, KINDS[index.kind].headline)
    sides = read_json(index.fleet.store, f"{index.fleet.source.key_prefix}{SIDES}")[0] if was_judged else {}
    times, by_asset = rows["time"].to_numpy(), rows.groupby("asset").indices
    for asset, own in by_asset.items():
        for life in sides.get(index.kind, {}).get(asset, []):
            if life["held_out"] and life["last"] <= sources.last_times.get(asset, -np.inf):
                trained[own] &= (times[own] < life["first"]) | (times[own] > life["last"])
    return trained


def _sources(index: Index, version: Version) -> _Sources:
    if version.sha256 not in _sources_by_sum:
        read = partial(pq.read_table, io.BytesIO(read_file(index, version, LINEAGE)))
        times = read(columns=["asset", "last"]).to_pandas()
        untimed = read(columns=["file", "sha256", "readings"]).filter(times["last"].isna().to_numpy()).to_pandas()
        _sources_by_sum[version.sha256] = _Sources(times.groupby("asset")["last"].max(), untimed)
    sources, corrections = _sources_by_sum[version.sha256], load_records(index.fleet).corrections
    return sources._replace(last_times=sources.last_times.groupby(corrections.name).max())
