"""One immutable Parquet file of a table, and reading only the part of it that is asked for."""

import uuid
import zlib
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wearline.errors import StoreError
from wearline.store import Missing, Store

_BOUNDED = ("file_id", "time", "entry")
_NOISE = ("number.", "reading", "digest")  # Measured values and hashes do not compress.
_REPEATING = ("file_id", "arrival", "recipe", "version", "speed_rpm", "velocity_mm_s")
_CELLS_A_GROUP = 2**20
_TRAILER_BYTES = 8  # A Parquet file ends in its footer's length and the letters PAR1.


class Between(NamedTuple):
    """A closed range of a column's values."""

    low: Any
    high: Any


Where = Mapping[str, Between | Collection[Any]]
"""By column, the range or the set of values to keep."""


class Segment(NamedTuple):
    """A segment's key and size, and the least and greatest value of the columns that reads are pruned by.

    Parquet has a checksum for each page but none for its footer, on which some damage makes Arrow abort the process.
    So `footer` holds the footer's length and CRC-32. It is None in store format 1.
    """

    key: str
    rows: int
    size: int
    bounds: dict[str, list[Any]]
    footer: list[int] | None = None


def write_segment(store: Store, prefix: str, table: pa.Table) -> Segment:
    """Store rows under a new key. Nobody sees them until a head names the segment."""
    # Reads ask for an asset or for a range of file names, so these are kept together in row groups.
    if "asset" in table.column_names:
        assets = table["asset"].combine_chunks()
        assets = assets if pa.types.is_dictionary(assets.type) else assets.dictionary_encode()
        ranks = pc.rank(assets.dictionary).cast(pa.int32()).take(assets.indices)
        table = table.take(pc.sort_indices(ranks))
    elif "file" in table.column_names:
        table = table.sort_by("file")
    text = [field.name for field in table.schema if not pa.types.is_primitive(field.type)]
    sink = pa.BufferOutputStream()
    pq.write_table(
        table,
        sink,
        row_group_size=max(_CELLS_A_GROUP // table.num_columns, 8192),
        compression={name: "zstd" for name in table.column_names if not name.startswith(_NOISE)},
        use_dictionary=[*text, *_REPEATING],
        write_statistics=[name for name in ("asset", "file", *_BOUNDED) if name in table.column_names],
        store_schema=False,
        write_page_checksum=True,
    )
    data = sink.getvalue().to_pybytes()
    ranges = {name: pc.min_max(table[name]).as_py() for name in _BOUNDED if name in table.column_names}
    bounds = {name: [span["min"], span["max"]] for name, span in ranges.items() if span["min"] == span["min"]}
    length = int.from_bytes(data[-_TRAILER_BYTES:][:4], "little") + _TRAILER_BYTES
    footer = [length, zlib.crc32(data[-length:])]
    segment = Segment(f"{prefix}{uuid.uuid4().hex}.parquet", len(table), len(data), bounds, footer)
    store.put(segment.key, data)
    return segment


def may_hold(segment: Segment, where: Where) -> bool:
    """Say whether the segment's bounds allow a row that meets `where`."""
    return all(_overlaps(where[name], *span) for name, span in segment.bounds.items() if name in where)


def read_segment(store: Store, segment: Segment, columns: Collection[str] | None, where: Where) -> pa.Table:
    """Give the rows that meet `where`, with those of the columns that the segment has."""
    try:
        file = _open(store, segment)
        names = file.schema_arrow.names
        groups = [
            group
            for group in range(file.num_row_groups)
            if all(
                _group_overlaps(file.metadata.row_group(group).column(names.index(name)), wanted)
                for name, wanted in where.items()
            )
        ]
        kept = names if columns is None else [name for name in columns if name in names]
        table = file.read_row_groups(groups, columns=list({*kept, *where}))
        if len(table) != sum(file.metadata.row_group(group).num_rows for group in groups) and table.num_columns:
            raise ValueError("some of its rows cannot be read")
    except (Missing, pa.ArrowException, OSError, ValueError) as error:
        fault = "is missing" if isinstance(error, Missing) else f"is damaged ({' '.join(str(error).split())})"
        raise StoreError(f"{segment.key} in {store.location} {fault}. Restore it from a backup.") from error
    for name, wanted in where.items():
        table = table.filter(_matches(table[name], wanted))
    return table.select(kept)


def _open(store: Store, segment: Segment) -> pq.ParquetFile:
    source, metadata = store.open(segment.key, segment.size), None
    if segment.footer:
        length, checksum = segment.footer
        source.seek(segment.size - length)
        if zlib.crc32(footer := source.read(length)) != checksum:
            raise ValueError("its footer does not match its checksum")
        metadata = pq.read_metadata(pa.BufferReader(footer))
    return pq.ParquetFile(source, metadata=metadata, pre_buffer=True, page_checksum_verification=True)


def _matches(column: pa.ChunkedArray, wanted: Between | Collection[Any]) -> pa.ChunkedArray:
    if isinstance(wanted, Between):
        return pc.and_(pc.greater_equal(column, wanted.low), pc.less_equal(column, wanted.high))
    return pc.is_in(column, wanted if isinstance(wanted, pa.Array) else pa.array(wanted, column.type))


def _group_overlaps(chunk: Any, wanted: Between | Collection[Any]) -> bool:
    statistics = chunk.statistics
    return not (statistics and statistics.has_min_max) or _overlaps(wanted, statistics.min, statistics.max)


def _overlaps(wanted: Between | Collection[Any], low: Any, high: Any) -> bool:
    if low is None:  # The column has only nulls, as the verdicts on readings with no time do.
        return False
    if isinstance(wanted, Between):
        return bool(wanted.low <= high and low <= wanted.high)
    if isinstance(wanted, pa.Array):  # It may be too long to go through one by one.
        return bool(pc.any(_matches(wanted, Between(low, high))).as_py())
    return any(low <= value <= high for value in wanted)
