"""A long table from the inbox to segments, a part at a time, so that memory does not follow the file's size."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from io import BufferedIOBase

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from wearline import readers
from wearline.data.catalog.segments import Segment, write_segment
from wearline.data.workspace import Fleet
from wearline.errors import BadFileError
from wearline.ingest.batch import FileSummary, SourceFile
from wearline.ingest.tables import Contents, describe_table, summarize
from wearline.settings.fleet import TableSettings

PART_BYTES = 12 * 2**20
_MOST_THREADS = 4


def extract_in_parts(
    fleet: Fleet, settings: TableSettings, source: SourceFile, file: BufferedIOBase
) -> tuple[FileSummary, list[Segment]] | None:
    """Read a table and write its rows. Gives None if only a reading of the whole file can tell what it holds."""
    segments: list[Segment] = []

    def read(part: readers.TablePart) -> tuple[Contents, NDArray[np.int64]]:
        rows, contents = describe_table(settings, source._replace(data=part.data), lines_before=part.lines_before)
        if len(rows):
            segments.append(write_segment(fleet.store, f"{fleet.source.key_prefix}data/readings/", rows))
        return contents, rows["reading"].to_numpy()

    threads, parts = min(cpu_count(), _MOST_THREADS), []
    try:
        with ThreadPoolExecutor(threads) as pool:
            under_way: deque[Future[tuple[Contents, NDArray[np.int64]]]] = deque()
            for part in readers.table_parts(file, source.file, settings, PART_BYTES):
                under_way.append(pool.submit(read, part))
                if len(under_way) > threads:
                    parts.append(under_way.popleft().result())
            parts += [future.result() for future in under_way]
    except BadFileError:
        parts = []
    contents = [each for each, _ in parts]
    if parts and _agree(contents) and not _has_repeats([ids for _, ids in parts]):
        return summarize(settings, source, contents), segments
    fleet.store.each(fleet.store.delete, [segment.key for segment in segments])
    return None


def _agree(parts: list[Contents]) -> bool:
    """Say whether all parts have the same columns, with the same kind of value in each, and the same form of time."""
    filled = {name for part in parts for name in part.filled}
    return (
        len({(part.columns, part.dated) for part in parts if part.rows}) == 1
        and len({part.date_order for part in parts} - {None}) <= 1
        and len({name.partition(".")[2] for name in filled}) == len(filled)
    )


def _has_repeats(ids: list[NDArray[np.int64]]) -> bool:
    ordered = np.concatenate(ids)
    ordered.sort()
    return bool((ordered[1:] == ordered[:-1]).any())
