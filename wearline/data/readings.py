"""A fleet's readings as they are stored, and the way from there to a `Dataset`."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wearline.arrays import Codes
from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import DataHead
from wearline.data.catalog.segments import Where
from wearline.data.dataset import Dataset
from wearline.data.labels import case_spans, given_labels, join_labels
from wearline.data.order import has_no_times, reading_numbers
from wearline.data.repeats import once_each, without_unlabelled_twins
from wearline.data.sheets import Records, load_records
from wearline.data.workspace import Fleet

NUMBER, TEXT = "number.", "text."
"""The prefixes of stored features, which keep them apart from the columns below."""

SCHEMA = pa.schema(
    {
        "reading": pa.int64(),
        "digest": pa.int64(),  # of the values, to tell a repeated reading from a changed one
        "file_id": pa.int64(),
        "arrival": pa.int64(),
        "recipe": pa.int64(),
        "asset": pa.string(),
        "time": pa.float64(),
        "file": pa.string(),
        "row": pa.int64(),
        "label": pa.string(),
        "condition": pa.string(),
        "speed_rpm": pa.float64(),
        "velocity_mm_s": pa.float64(),  # the RMS of the worst channel
        "velocity_point": pa.string(),  # that channel's point, if it is known
        "point": pa.string(),  # that of the whole recording, if it has one
        "findings": pa.string(),  # of its diagnosis, as JSON
    }
)
OF_RECORDINGS = ["velocity_point", "point", "findings"]
"""The columns that rows of a table, and recordings of store format 1, are stored without."""
_LARGE_BYTES = 2**24


def load_readings(
    fleet: Fleet, head: DataHead, where: Where | None = None, features: Collection[str] | None = None
) -> Dataset:
    """Give the stored readings that meet `where`, with all features or only those named, and no joined labels."""
    columns = None
    if features is not None:
        columns = [*SCHEMA.names, *(prefix + name for name in features for prefix in (NUMBER, TEXT))]
    where, records, numbered = dict(where or {}), load_records(fleet), has_no_times(head)
    # A reading keeps its number when earlier files have features of other settings.
    recipes = where.pop("recipe", None) if numbered else None
    rows = concat([SCHEMA.empty_table(), *head.scan("readings", columns, records.corrections.under_any_name(where))])
    rows = records.corrections.apply(rows, fleet.settings.kind)
    if "asset" in where and records.corrections.made:
        rows = rows.filter(pc.is_in(rows["asset"], pa.array(list(where["asset"]), pa.string())))
    if head.state.repeats:
        rows = once_each(rows)
    if fleet.settings.kind == "table" and not fleet.settings.asset:
        rows = without_unlabelled_twins(rows)
    if numbered:
        rows = _with_numbers(rows, fleet.settings.kind, records)
    if recipes:
        rows = rows.filter(pc.is_in(rows["recipe"], pa.array(recipes, pa.int64())))
    ids = rows.select(["reading", "file_id"])

    def stored_windows(readings: NDArray[np.int64]) -> pa.Table:
        files = ids.filter(pc.is_in(ids["reading"], pa.array(readings)))["file_id"].combine_chunks()
        return concat([ids.slice(0, 0), *head.scan("windows", None, {"file_id": files})])

    data = as_dataset(rows, stored_windows if fleet.settings.kind == "waveform" else None, head.state.dated)
    if rows.nbytes > _LARGE_BYTES:  # Arrow would keep this memory for itself, where NumPy cannot use it.
        del rows
        pa.default_memory_pool().release_unused()
    return replace(data, events=records.events)


def _with_numbers(rows: pa.Table, kind: str, records: Records) -> pa.Table:
    keys = rows.select(["asset", "point", "file", "arrival", "row", "label"]).to_pandas()
    numbers = reading_numbers(keys, kind)
    in_history = given_labels(keys, records).isna().to_numpy() & ~np.isnan(numbers)
    return rows.append_column("number", pa.array(numbers)).append_column("in_history", pa.array(in_history))


def with_labels(fleet: Fleet, data: Dataset) -> Dataset:
    """Join today's labels. Margins follow each asset's history, so `data` should hold all of it."""
    records = load_records(fleet)
    # Events with dates cannot be placed among numbers.
    placed = data if any(sheet.dated for sheet in records.sheets["events"]) else data.with_numbers_as_times()
    labelled = join_labels(
        placed.readings,
        records,
        case_spans(fleet, data.readings),
        normal=fleet.normal,
        margin=fleet.settings.margin,
        dated=data.dated,
    )
    return replace(data, readings=labelled.assign(time=data.readings["time"]))


def as_dataset(rows: pa.Table, windows: Callable[[NDArray[np.int64]], pa.Table] | None, dated: bool) -> Dataset:
    """Put rows in the stored form into a dataset's order."""
    columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in SCHEMA.names]
    keys = pa.table(columns, SCHEMA.names).cast(SCHEMA)
    keys = keys.set_column(SCHEMA.names.index("point"), "point", keys["point"].fill_null(""))
    ranks = [pd.factorize(keys[name].to_pandas(), sort=True)[0] for name in ("file", "asset")]
    places = keys["time"].to_numpy()
    if "number" in rows.column_names:
        keys = keys.append_column("number", rows["number"]).append_column("in_history", rows["in_history"])
        places = np.where(rows["in_history"], rows["number"], np.nan)
    order = np.lexsort((keys["row"].to_numpy(), ranks[0], places, ranks[1]))
    readings = keys.take(order).to_pandas().assign(presumed=False, suspect=False)

    def fetch(wanted: NDArray[np.int64]) -> pd.DataFrame:
        assert windows
        found = windows(wanted)
        return features_of(found).assign(reading=found["reading"].to_numpy())

    return Dataset(readings, features_of(rows, order), dated, fetch_windows=fetch if windows else None)


def features_of(rows: pa.Table, order: Codes | slice = slice(None)) -> pd.DataFrame:
    """Give the features of stored rows by name, numbers first, leaving out those that none of the rows has."""
    known = [name for name in rows.column_names if rows[name].null_count < len(rows)]
    numbers, texts = ([name for name in known if name.startswith(prefix)] for prefix in (NUMBER, TEXT))
    single = all(rows[name].type == pa.float32() for name in numbers)
    block = np.empty((len(numbers), len(rows)), np.float32 if single else np.float64)
    for values, name in zip(block, numbers, strict=True):
        values[:] = rows[name].to_numpy()[order]
    frame = pd.DataFrame(block.T, columns=[name.removeprefix(NUMBER) for name in numbers], copy=False)
    return frame.assign(**{name.removeprefix(TEXT): rows[name].to_pandas().array[order] for name in texts})
