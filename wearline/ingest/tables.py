"""Table files to readings, one a row."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from wearline import readers
from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import FileSchema
from wearline.data.hashing import hash_rows
from wearline.data.own_code import own_features
from wearline.data.readings import NUMBER, SCHEMA, TEXT
from wearline.data.recipe import recipe_id
from wearline.data.repeats import label_digests
from wearline.errors import BadFileError
from wearline.ingest.batch import UNFINISHED, Batch, FileSummary, SourceFile, time_kind
from wearline.settings.fleet import TableSettings

_MOST_NOTES = 5


class Contents(NamedTuple):
    """What a table, or a part of one, was found to hold.

    Attributes
    ----------
    rows, readings
        The counts of its usable rows, and of those that it does not repeat.
    columns, filled
        The names of its features, and the stored names of those that have any value.
    contradiction
        Two rows that give one asset and time other values, if there are any.
    """

    rows: int
    readings: int
    columns: tuple[str, ...]
    filled: tuple[str, ...]
    assets: list[str]
    dated: bool
    date_order: str | None
    bad_cells: int
    dropped_rows: int
    notes: tuple[str, ...]
    contradiction: str


def describe_tables(settings: TableSettings, sources: Iterable[SourceFile], *, every_row: bool) -> Batch:
    """Make readings of the files' rows. Unless `every_row`, one that a file repeats is kept once."""
    summaries, tables = [], []
    for source in sources:
        try:
            rows, contents = describe_table(settings, source, every_row=every_row)
        except BadFileError as error:
            summaries.append(source.summary(error=error.cause))
        else:
            tables.append(rows)
            summaries.append(summarize(settings, source, [contents]))
    return Batch(summaries, concat(tables or [SCHEMA.empty_table()]), pa.table({}))


def describe_table(
    settings: TableSettings, source: SourceFile, *, every_row: bool = False, lines_before: int = 0
) -> tuple[pa.Table, Contents]:
    """Give the readings of a file, or of the part of it that follows `lines_before` lines of rows."""
    table = readers.read_table(source.data, source.file, settings)
    rows, contradiction = _as_stored(settings, source, table, lines_before), ""
    if not every_row:
        rows, contradiction = _once_each(rows)
    return rows, Contents(
        rows=len(table.keys),
        readings=len(rows),
        columns=tuple(table.features),
        filled=tuple(_stored_name(column) for _, column in table.features.items() if column.notna().any()),
        assets=rows["asset"].unique().to_pylist(),
        dated=table.dated,
        date_order=table.date_order,
        bad_cells=table.bad_cells,
        dropped_rows=table.dropped_rows,
        notes=table.notes,
        contradiction="" if settings.corrections else contradiction,
    )


def summarize(settings: TableSettings, source: SourceFile, parts: list[Contents]) -> FileSummary:
    """Give the summary of a file from the contents of its parts."""
    rows, columns = sum(part.rows for part in parts), parts[0].columns
    filled = {name for part in parts for name in part.filled}
    blank = [name for name in columns if not {NUMBER + name, TEXT + name} & filled]
    # In the long form, a tag with no value is as if the file lacked it.
    layout, blank = (
        (filled, blank) if rows and not settings.tag else ({*filled, *(NUMBER + name for name in blank)}, [])
    )
    # The cells of a blank column are not bad ones, and nor are those of a text column in a part where it is blank.
    excused = [*blank, *(name for name in columns if TEXT + name in filled)]
    bad_cells = sum(
        part.bad_cells - part.rows * sum(TEXT + name not in part.filled for name in excused) for part in parts
    )
    dropped = sum(part.dropped_rows for part in parts)
    notes = [f"no value in any row of {', '.join(blank)}"] if blank else []
    notes += [f"{bad_cells} bad cells were read as blank"] if bad_cells > 0 else []
    notes += [f"{dropped} bad rows were left out"] if dropped else []
    notes += list(dict.fromkeys(note for part in parts for note in part.notes))[:_MOST_NOTES]
    contradiction = next(filter(None, (part.contradiction for part in parts)), "")
    return source.summary(
        readings=sum(part.readings for part in parts),
        schema=FileSchema(recipe_id(settings), time_kind(bool(settings.time), parts[0].dated), tuple(sorted(layout))),
        assets=sorted({asset for part in parts for asset in part.assets}),
        partial=bool(settings.tag),
        blank=blank,
        notes=notes,
        checks={"rows": rows, "features": len(columns), "filled": len(filled), "contradiction": contradiction},
    )


def _stored_name(column: pd.Series) -> str:
    return f"{NUMBER if column.dtype.kind == 'f' else TEXT}{column.name}"


def _as_stored(settings: TableSettings, source: SourceFile, table: readers.Table, lines_before: int) -> pa.Table:
    keys, values, size = table.keys, table.features, len(table.keys)
    asset = keys["asset"].astype("category") if settings.asset else _same(source.facts.asset, size)
    label = keys["label"].astype("category")
    digest = hash_rows(values) + label_digests(label)
    if not settings.time:
        identity = {"sha256": _same(source.sha256, size), "row": lines_before + np.arange(size)}
    elif settings.asset or source.facts.asset:
        identity = {"time": keys["time"]}
    else:  # Rows of several machines may share a time here, so only an exact repeat is the same reading.
        identity = {"time": keys["time"], "digest": digest}

    stored = {_stored_name(values[name]): values[name] for name in sorted(values)}
    if settings.feature_function and size:
        own = own_features(settings.feature_function, lambda function: function(values.copy()), size, list(values))
        stored |= {NUMBER + name: column for name, column in own.items()}
    unknown = np.full(size, np.nan)
    return pa.table(
        {
            "reading": hash_rows(pd.DataFrame({"asset": asset, **identity}, copy=False)),
            "digest": digest,
            "file_id": np.full(size, source.file_id),
            "arrival": np.full(size, source.arrival),
            "recipe": np.full(size, recipe_id(settings)),
            "asset": _text(asset),
            "time": keys["time"].to_numpy(),
            "file": _text(_same(source.file, size)),
            "row": lines_before + keys["row"].to_numpy(np.int64),
            "label": _text(label),
            "condition": _text(pd.Categorical.from_codes(_stopped(settings, source, table), ["ok", "stopped"])),
            "speed_rpm": unknown,
            "velocity_mm_s": unknown,
        }
        | ({UNFINISHED: (keys["row"] == keys["row"].max()).to_numpy()} if table.unfinished else {})
        | {
            name: pa.array(column, pa.float64() if name.startswith(NUMBER) else pa.string())
            for name, column in stored.items()
        }
    )


def _stopped(settings: TableSettings, source: SourceFile, table: readers.Table) -> NDArray[np.int8]:
    stopped = np.zeros(len(table.keys), np.int8)
    for name, level in settings.running_above.items():
        column = table.features.get(readers.canonical(name))
        if column is not None and column.dtype.kind == "f":
            stopped |= (column <= level).to_numpy()
        elif not settings.tag:
            raise BadFileError(source.file, f"has no column of numbers named {name!r}, which running_above asks for")
    return stopped


def _once_each(rows: pa.Table) -> tuple[pa.Table, str]:
    """Keep the last row of each reading, and name the first two that give one reading other values."""
    ordered = np.sort(rows["reading"].to_numpy())
    if not (ordered[1:] == ordered[:-1]).any():
        return rows, ""
    ids, contradiction = rows.select(["reading", "digest", "row"]).to_pandas(), ""
    differing = ids[ids["digest"] != ids.groupby("reading")["digest"].transform("first")]
    if len(differing):
        first = ids.loc[ids["reading"] == differing["reading"].iloc[0], "row"].iloc[0]
        contradiction = f"rows {first} and {differing['row'].iloc[0]}"
    return rows.filter(~ids["reading"].duplicated(keep="last").to_numpy()), contradiction


def _same(text: str, size: int) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(np.zeros(size, np.int8), [text]))


def _text(column: pd.Series | pd.Categorical) -> pa.Array:
    """Keep repeated text as codes until it is written, since a table may have millions of rows."""
    coded = pd.Categorical(column)
    codes = pa.array(coded.codes.astype(np.int32), mask=coded.codes < 0)
    return pa.DictionaryArray.from_arrays(codes, pa.array(list(coded.categories), pa.string()))
