"""Readings that more than one file gives."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import DataHead
from wearline.data.catalog.segments import Between, Segment, read_segment
from wearline.data.readings import SCHEMA
from wearline.data.repeats import label_digests, value_digests
from wearline.ingest.batch import UNFINISHED
from wearline.settings.fleet import FleetSettings, TableSettings

_STORED = ("reading", "digest", "file_id", "arrival", "recipe", "file", "row", "label", "asset", "time")
_ROWS = pa.schema([*map(SCHEMA.field, _STORED), pa.field(UNFINISHED, pa.bool_())])


class Overlap(NamedTuple):
    """How a file stands to earlier ones: it adds nothing to them, or it gives a row other values."""

    earlier: list[str]
    contradicted_row: int | None = None
    only_in_label: bool = False


def overlapping_rows(head: DataHead, segments: list[Segment], *, timed: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the stored rows and the rows of new segments whose reading occurs more than once among them all.

    When all the new rows are `timed`, only the stored segments of those times are read.
    """

    ids, ends = np.empty(sum(each.rows for each in segments), np.int64), np.cumsum([each.rows for each in segments])

    def read_ids(at: int) -> None:
        found = read_segment(head.store, segments[at], ["reading"], {})
        ids[ends[at] - len(found) : ends[at]] = found["reading"]

    head.store.each(read_ids, range(len(segments)))
    ids.sort()
    times = [time for segment in segments for time in segment.bounds.get("time", [])]
    during = {"time": Between(min(times), max(times))} if timed and times else {}
    overlapping = [ids[1:][ids[1:] == ids[:-1]]]
    for stored in head.scan("readings", ["reading"], during) if len(ids) else ():
        known = np.sort(stored["reading"].to_numpy())
        overlapping.append(known[ids[ids.searchsorted(known).clip(max=len(ids) - 1)] == known])
    wanted = {"reading": np.concatenate(overlapping)}
    if not len(wanted["reading"]):
        return _ROWS.empty_table().to_pandas(), _ROWS.empty_table().to_pandas()
    new = head.store.each(lambda segment: read_segment(head.store, segment, _ROWS.names, wanted), segments)
    earlier = head.read("readings", _ROWS, {**during, **wanted})
    return earlier.to_pandas(), concat([_ROWS.empty_table(), *new]).to_pandas()


def resolve_overlaps(
    settings: FleetSettings,
    old: pd.DataFrame,
    new: pd.DataFrame,
    sizes: dict[int, int],
    replaced: Collection[int],
    reread: Collection[int],
) -> dict[int, Overlap]:
    """Find the new files that repeat or contradict earlier ones. `sizes` counts the readings of each valid file.

    Files that are `reread` keep their place. A row that may have been cut short gives way to a later file's.
    """
    old = old[~old["file_id"].isin(replaced) & old["recipe"].isin(new["recipe"])]
    standing = _Standing(pd.Index(new["reading"].unique()))
    for _, rows in old[old["reading"].isin(new["reading"])].groupby(["arrival", "file_id"]):
        standing.put(rows)
    strict = isinstance(settings, TableSettings) and not settings.corrections
    overlaps = {}
    for file_id, rows in new[new["file_id"].isin(sizes)].groupby("file_id"):
        at = standing.readings.get_indexer(rows["reading"])
        owners, labels = standing.owners[at], label_digests(rows["label"])
        # A recording is known by its bytes, so only a row can come again with other values.
        known = (owners != "") & (settings.kind == "table")
        other_values = known & (standing.values[at] != value_digests(rows))
        new_label = known & (labels != 0) & (standing.labels[at] != labels)
        contradicts = (other_values | (new_label & (standing.labels[at] != 0))) & ~standing.unfinished[at]
        if file_id not in reread and strict and contradicts.any():
            first = contradicts.argmax()
            overlaps[file_id] = Overlap([owners[first]], int(rows["row"].iloc[first]), not other_values[first])
        elif file_id not in reread and (owners != "").sum() == sizes[file_id] and not (other_values | new_label).any():
            overlaps[file_id] = Overlap(list(dict.fromkeys(owners)))
        else:
            standing.put(rows)
    return overlaps


class _Standing:
    """The row that counts for each of some readings: the digests of its values and label, and its file."""

    def __init__(self, readings: pd.Index) -> None:
        self.readings = readings
        self.values, self.labels = np.zeros((2, len(readings)), np.int64)
        self.owners, self.unfinished = np.full(len(readings), "", object), np.zeros(len(readings), bool)

    def put(self, rows: pd.DataFrame) -> None:
        at = self.readings.get_indexer(rows["reading"])
        values, labels = value_digests(rows), label_digests(rows["label"])
        self.labels[at] = np.where((labels == 0) & (self.values[at] == values), self.labels[at], labels)
        self.values[at], self.owners[at], self.unfinished[at] = values, rows["file"], rows[UNFINISHED].eq(True)
