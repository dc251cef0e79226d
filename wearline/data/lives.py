"""The one definition of a life: an asset's time from one failure or replacement to the next.

A reading at the moment of a failure is the last of the life that failed. One at the moment of a replacement is the
first of the next life, unless the asset also failed at that moment.
"""

import math
from collections import defaultdict
from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats

MAX_GAP_SECONDS = 365 * 86_400.0
"""Dated readings that are further apart are not one history: one of their clocks may be wrong."""

LIFE_EVENTS = ("failure", "replacement")
REPAIR_EVENTS = (*LIFE_EVENTS, "healthy")
"""The events that end a fault. A `healthy` event does so without starting a new life."""


class Boundary(NamedTuple):
    """An event that divides an asset's history. Readings up to and including `last_before` precede it."""

    time: float
    event: str
    last_before: float


Boundaries = dict[str, list[Boundary]]
"""By asset, in order of time."""


def find_boundaries(events: pd.DataFrame, kinds: Collection[str] = LIFE_EVENTS) -> Boundaries:
    """Give the events of these kinds as boundaries. Of those at one moment, a failure comes first."""
    rows = zip(events["asset"].tolist(), events["time"].tolist(), events["event"].tolist(), strict=True)
    chosen = [(asset, time, event) for asset, time, event in rows if event in kinds and math.isfinite(time)]
    failures = {(asset, time) for asset, time, event in chosen if event == "failure"}
    boundaries = defaultdict(list)
    for asset, time, event in sorted(chosen, key=lambda row: (row[1], row[2] != "failure")):
        last_before = time if (asset, time) in failures else math.nextafter(time, -math.inf)
        boundaries[asset].append(Boundary(time, event, last_before))
    return dict(boundaries)


def measure_history(times: Floats) -> tuple[float, float]:
    """Return the newest of some dates in seconds, and their span, both without the strays of a wrong clock."""
    times = np.sort(times[~np.isnan(times)])
    times = times[: max(times.searchsorted(datetime.now(UTC).timestamp() + 86_400, "right"), 1)]
    steps = np.diff(times)
    return float(times.max(initial=-np.inf)), float(steps[steps <= MAX_GAP_SECONDS].sum())


class Lives(NamedTuple):
    """For each reading: an id of its life among these readings, and how many of its asset's boundaries precede it."""

    ids: Codes
    numbers: Codes


def find_lives(readings: pd.DataFrame, boundaries: Boundaries) -> Lives:
    """Divide readings, which are in order of asset and time, into lives. One with no time is a life by itself."""
    times = readings["time"].to_numpy(np.float64)
    assets, names = pd.factorize(readings["asset"])
    first_rows = np.searchsorted(assets, np.arange(len(names) + 1))
    numbers = np.zeros(len(readings), dtype=np.intp)
    for name, start, stop in zip(names.tolist(), first_rows, first_rows[1:], strict=False):
        if name in boundaries:
            limits = [boundary.last_before for boundary in boundaries[name]]
            numbers[start:stop] = np.searchsorted(limits, times[start:stop])
    begins = np.ones(len(readings), dtype=bool)
    begins[1:] = (np.diff(assets) != 0) | (np.diff(numbers) != 0) | np.isnan(np.diff(times))
    return Lives(begins.cumsum() - 1, numbers)
