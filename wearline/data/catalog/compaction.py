"""Merging small segments, and clearing away what no head names."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from wearline.data.catalog.head import Head, concat
from wearline.data.catalog.segments import Segment
from wearline.store import Conflict, Store

GRACE_SECONDS = 86_400
"""How long an object outlives its last use. No run or reader takes this long."""

_FAN_IN = 8
_SMALLEST_TIER = 2**16
_LARGE = 2**23
_MOST_DROPPED = 2000


def compact(head: Head[Any], *, thorough: bool) -> None:
    """Merge each eight segments of like size, so that a row is rewritten only a few times in its life.

    With `thorough`, or once many files have been dropped, their rows are removed too.
    """
    with suppress(Conflict):  # Another run is at work, and will compact when it ends.
        if head.dropped and (thorough or len(head.dropped) > _MOST_DROPPED):
            for table, segments in head.tables.items():
                for segment in [segment for segment in segments if head.holds_dropped(segment)]:
                    _merge(head, table, [segment])
            head.dropped = set()
            head.commit()
        for table in head.tables:
            while group := _crowded_tier(head.tables[table]):
                _merge(head, table, group)
                head.commit()


def clear(head: Head[Any], also_used: Collection[str] = ()) -> None:
    """Delete the segments that were retired long ago, and those that a killed run left."""
    if head.token is None:  # Until there is a head, nothing says which segments are leftovers.
        return
    recent = {key: when for key, when in head.retired.items() if when > time.time() - GRACE_SECONDS}
    live = {segment.key for segments in head.tables.values() for segment in segments}
    delete_unused(head.store, head.prefix, {f"{head.prefix}head.json", *live, *recent, *also_used})
    if recent != head.retired:
        head.retired = recent
        with suppress(Conflict):
            head.commit()


def delete_unused(store: Store, prefix: str, used: Collection[str] = (), age: float | None = None) -> None:
    """Delete the objects under a prefix that are not in use and too old to belong to a run under way."""
    before = time.time() - (age or GRACE_SECONDS)
    stale = [entry.key for entry in store.entries(prefix) if entry.key not in used and entry.modified < before]
    store.each(store.delete, stale)


def _crowded_tier(segments: list[Segment]) -> list[Segment]:
    tiers = defaultdict(list)
    for segment in segments:
        if segment.size < _LARGE:
            tiers[max(int(math.log(segment.size / _SMALLEST_TIER, _FAN_IN)), 0)].append(segment)
    return next((group[:_FAN_IN] for _, group in sorted(tiers.items()) if len(group) >= _FAN_IN), [])


def _merge(head: Head[Any], table: str, group: list[Segment]) -> None:
    rows = concat(head.store.each(head.rows, group))
    head.tables[table] = [segment for segment in head.tables[table] if segment not in group]
    head.retired |= {segment.key: time.time() for segment in group}
    head.append(table, rows)
