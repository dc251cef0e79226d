"""Which readings a retraining loads from a history that is too long to hold: all but some old, healthy ones."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from wearline.arrays import Mask
from wearline.data.dataset import Dataset
from wearline.data.hashing import hash_values
from wearline.data.lives import REPAIR_EVENTS, find_boundaries, find_lives
from wearline.data.workspace import Fleet

_NEWEST_SHARE = 1 / 4
_LEAD_UP_SHARE = 1 / 3
_SHORTEST_STRETCH, _LONGEST_STRETCH = 32, 128


def quota(counts: Collection[int], budget: int) -> int | None:
    """Give the most healthy readings that an asset may keep, given how many each has; None if all can stay."""
    if sum(counts) <= budget:
        return None
    ordered = np.sort(list(counts))
    return int(((budget - ordered.cumsum() + ordered) / np.arange(len(ordered), 0, -1)).max())


def thinned(fleet: Fleet, data: Dataset, most: int) -> Mask:
    """Mark the labelled readings to keep. Beside all trouble, each asset keeps about `most` healthy ones.

    Those are its newest, its first after each repair, and stretches drawn from in between. Stretches keep what models
    learn from neighbouring readings, and the same ones are drawn at the next retraining as far as there is room.
    """
    readings = data.readings
    assets = pd.factorize(readings["asset"])[0]
    trouble = ((readings["label"].notna() & (readings["label"] != fleet.normal)) | readings["suspect"]).to_numpy(bool)
    stretch = int(np.clip(2 ** int(np.log2(max(most // 8, 1))), _SHORTEST_STRETCH, _LONGEST_STRETCH))
    repairs = find_lives(data.with_numbers_as_times().readings, find_boundaries(data.events, REPAIR_EVENTS)).numbers
    since_repair = readings.groupby([assets, repairs]).cumcount().to_numpy()
    from_end = readings.groupby(assets).cumcount(ascending=False).to_numpy()
    sure = (since_repair < stretch) | (from_end < max(_NEWEST_SHARE * most, stretch))

    old = np.flatnonzero(~sure & ~trouble)
    draws = hash_values(readings["reading"].to_numpy()[old - since_repair[old] % stretch], salt="thinning")
    ranks = pd.Series(draws).groupby(assets[old]).rank(method="min").to_numpy()
    room = most - np.bincount(assets, sure & ~trouble)
    kept: Mask = sure | trouble
    kept[old] = ranks <= room[assets[old]]
    return kept


def course_of_lives(fleet: Fleet, data: Dataset) -> Mask:
    """Mark what a model of wear needs as well: the last third of each failed life, and every start and stop.

    Other models go without these, since worn readings would be far too common among their healthy ones.
    """
    marked, data = np.zeros(len(data), dtype=bool), data.with_numbers_as_times()
    if not (data.events["event"] == "failure").any() and fleet.settings.life.failure_level is None:
        return marked
    stopped = (data.readings["condition"] == "stopped").to_numpy(bool)
    marked[1:] = stopped[1:] != stopped[:-1]
    boundaries, times = find_boundaries(data.events), data.readings["time"].to_numpy()
    for asset, own in data.readings.groupby("asset").indices.items():
        start = np.fmin.reduce(times[own])
        for boundary in boundaries.get(asset, []):
            if boundary.event == "failure":
                since = boundary.time - _LEAD_UP_SHARE * (boundary.time - start)
                marked[own] |= (times[own] >= since) & (times[own] <= boundary.last_before)
            start = max(start, boundary.time)
    return marked
