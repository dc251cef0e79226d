"""One chunk of files, from the inbox to segments that nobody sees yet."""

import hashlib
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import pyarrow as pa

from wearline import readers
from wearline.data.catalog.ledger import FileSchema
from wearline.data.catalog.segments import Segment, write_segment
from wearline.data.workspace import Fleet
from wearline.errors import BadFileError
from wearline.importing import import_lock
from wearline.ingest.batch import Batch, FileSummary, SourceFile
from wearline.ingest.copies import read_copy
from wearline.ingest.long_tables import PART_BYTES, extract_in_parts
from wearline.ingest.plan import Chunk, PendingFile
from wearline.ingest.tables import describe_tables
from wearline.settings.fleet import FleetSettings, TableSettings
from wearline.store import Unsettled

_ROWS_A_SEGMENT = 2**19


@dataclass(frozen=True)
class Extracted:
    """A chunk's result. A file that was still changing has no summary, and waits for the next run."""

    summaries: list[FileSummary]
    segments: dict[str, list[Segment]]


def describe(
    settings: FleetSettings,
    sources: Iterable[SourceFile],
    expected: FileSchema | None = None,
    *,
    every_row: bool = False,
) -> Batch:
    """Read files and take their features. This is the one way from bytes to readings."""
    if isinstance(settings, TableSettings):
        return describe_tables(settings, sources, every_row=every_row)
    with import_lock:
        from wearline.ingest.recordings import describe_recordings  # Tables need no Numba.

    return describe_recordings(settings, sources, expected)


def is_unchanged(file: PendingFile, sha256: str) -> bool:
    """Say whether a file was only touched or copied since it was last read."""
    line = file.earlier
    if line is None or line.sha256 != sha256:
        return False
    return line.stamp == file.stamp or (file.doubtful and line.state == "accepted")


def arrival_of(file: PendingFile, entry: int, sha256: str) -> int:
    return file.earlier.arrival if file.earlier and file.earlier.sha256 == sha256 else entry


def extract(fleet: Fleet, chunk: Chunk) -> Extracted:
    """Fetch, read and measure a chunk's files, and write their rows."""
    unread: list[FileSummary] = []
    if len(chunk.files) == 1 and (extracted := _extract_long_table(fleet, chunk.files[0], chunk.first_entry)):
        return extracted

    def fetch(file: PendingFile) -> bytes | BadFileError | Unsettled | None:
        if not file.listed:
            return read_copy(fleet, file.earlier.sha256) if file.earlier and file.earlier.state == "duplicate" else None
        try:
            readers.refuse_oversize(file.file, file.listed.size)
            return fleet.store.get_listed(file.listed)
        except (BadFileError, Unsettled) as error:
            return error

    def sources() -> Iterator[SourceFile]:
        fetched = fleet.store.each(fetch, chunk.files)[::-1]
        for entry, file in enumerate(chunk.files, chunk.first_entry):
            data = fetched.pop()
            if data is None:
                unread.append(FileSummary(entry))
            elif isinstance(data, BadFileError):
                unread.append(FileSummary(entry, error=data.cause))
            elif isinstance(data, bytes):
                sha256 = hashlib.sha256(data).hexdigest()
                if is_unchanged(file, sha256):
                    unread.append(FileSummary(entry, sha256))
                else:
                    yield _source(file, entry, data, sha256)

    batch = describe(fleet.settings, sources(), chunk.expected)
    segments = {table: _write(fleet, table, getattr(batch, table)) for table in ("readings", "windows")}
    return Extracted([*batch.summaries, *unread], segments)


def _extract_long_table(fleet: Fleet, file: PendingFile, entry: int) -> Extracted | None:
    """Read a long table without holding its bytes. Gives None for any other file, and one that must be read whole."""
    if not (isinstance(fleet.settings, TableSettings) and file.listed and file.size > 2 * PART_BYTES):
        return None
    with suppress(BadFileError, Unsettled):
        readers.refuse_oversize(file.file, file.size)
        with fleet.store.open_listed(file.listed) as content:
            sha256 = hashlib.file_digest(content, "sha256").hexdigest()
            if is_unchanged(file, sha256):
                return Extracted([FileSummary(entry, sha256)], {"readings": []})
            found = extract_in_parts(fleet, fleet.settings, _source(file, entry, b"", sha256), content)
        return Extracted([found[0]], {"readings": found[1]}) if found else None
    return None


def _source(file: PendingFile, entry: int, data: bytes, sha256: str) -> SourceFile:
    line = file.earlier
    schema = FileSchema.loads(line.layout) if line and (line.state, line.sha256) == ("accepted", sha256) else None
    return SourceFile(file.file, file.facts, data, sha256, entry, arrival_of(file, entry, sha256), schema)


def _write(fleet: Fleet, table: str, rows: pa.Table) -> list[Segment]:
    parts = [rows.slice(start, _ROWS_A_SEGMENT) for start in range(0, len(rows), _ROWS_A_SEGMENT)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:  # One long table is a chunk by itself.
        return list(pool.map(partial(write_segment, fleet.store, f"{fleet.source.key_prefix}data/{table}/"), parts))
