"""Dividing a search for stored readings into slices that each fit in memory."""

from collections import Counter
from itertools import pairwise

import numpy as np

from wearline.data.catalog.ledger import DataHead
from wearline.data.catalog.segments import Between, Where, may_hold
from wearline.data.corrections import Corrections

MOST_READINGS = 250_000
_MOST_BYTES, _FEWEST_READINGS = 2**27, 20_000
_EVERY = 16  # Of the times, every sixteenth is enough to place the edges of slices.


def readings_at_once(head: DataHead) -> int:
    """Say how many of a fleet's readings to hold in memory, which is fewer if each has very many features."""
    segments = head.tables.get("readings", [])
    each = sum(segment.size for segment in segments) / max(sum(segment.rows for segment in segments), 1)
    return min(max(int(_MOST_BYTES / max(each, 1)), _FEWEST_READINGS), MOST_READINGS)


def fits(head: DataHead, where: Where) -> bool:
    """Say whether a search is sure to find no more readings than one slice has."""
    rows = sum(segment.rows for segment in head.tables.get("readings", []) if may_hold(segment, where))
    return rows <= readings_at_once(head)


def count_by_asset(head: DataHead, corrections: Corrections, where: Where) -> Counter[str]:
    """Count stored rows under their assets' names of today. Repeated and withdrawn ones count too."""
    counts = Counter[str]()
    for rows in head.scan("readings", ["asset"], corrections.under_any_name(where)):
        for found in rows["asset"].value_counts().to_pylist():
            counts[corrections.name(found["values"])] += found["counts"]
    return counts


def by_asset(head: DataHead, corrections: Corrections, where: Where) -> list[Where]:
    """Give slices of whole assets, in the order of their names."""
    if fits(head, where):
        return [where]
    groups: list[list[str]] = []
    room = 0
    for asset, count in sorted(count_by_asset(head, corrections, where).items()):
        if "asset" in where and asset not in where["asset"]:
            continue
        if count > room:
            groups.append([])
            room = readings_at_once(head)
        groups[-1].append(asset)
        room -= count
    return [{**where, "asset": group} for group in groups] or [where]


def by_time(head: DataHead, corrections: Corrections, where: Where) -> list[Where]:
    """Give slices in order of time, which bound even one asset's history; or of assets, if a reading has no time."""
    if fits(head, where):
        return [where]
    samples = [np.empty(0)]
    for rows in head.scan("readings", ["time"], corrections.under_any_name(where)):
        if np.isnan(times := rows["time"].to_numpy()).any():
            return by_asset(head, corrections, where)
        samples.append(times[::_EVERY].copy())
    step = max(readings_at_once(head) // _EVERY, 1)
    edges = np.unique(np.sort(np.concatenate(samples))[step::step])
    if not len(edges):
        return [where]
    span = time if isinstance(time := where.get("time"), Between) else Between(-np.inf, np.inf)
    return [
        {**where, "time": Between(low, np.nextafter(high, -np.inf))}
        for low, high in pairwise([span.low, *edges, np.nextafter(span.high, np.inf)])
    ]
