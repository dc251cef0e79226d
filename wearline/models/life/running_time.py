"""Each reading's life and its age in running time, from the events and the stops."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats, Mask
from wearline.data.dataset import Dataset
from wearline.data.lives import MAX_GAP_SECONDS, find_boundaries, find_lives
from wearline.estimators.base import Histories, running_lives
from wearline.models.model import Memory


class Life(NamedTuple):
    """One life among the readings.

    Attributes
    ----------
    number
        The count of the asset's earlier failures and replacements.
    first, last
        The positions of its first and last readings, among those that have a time.
    from_new
        Whether its age counts from its true beginning.
    remembered
        Whether it goes on from a model's memory.
    failure
        The time at which it failed, or NaN.
    """

    asset: str
    number: int
    first: int
    last: int
    from_new: bool
    remembered: bool
    failure: float


@dataclass(frozen=True)
class RunningTime:
    """The readings that have a time, by life. Times and ages are on the scale of the readings."""

    rows: Codes
    """Positions in the data."""
    time: Floats
    age: Floats
    running: Mask
    life: Codes
    """The position in `lives` that each reading belongs to."""
    lives: list[Life]

    def histories(self, data: Dataset) -> tuple[Histories, Codes]:
        """Give the usable readings as unfinished lives, in days or the fleet's unit, and their positions in `lives`."""
        usable = (data.readings["condition"] == "ok").to_numpy()[self.rows]
        life = self.life[usable]
        firsts = np.diff(life, prepend=-1) != 0
        frame = data.features
        if "speed_rpm" not in frame:
            frame = frame.assign(speed_rpm=data.readings["speed_rpm"].to_numpy(np.float64))
        from_new = np.array([each.from_new for each in self.lives], dtype=bool)[life]
        age = self.age[usable] / data.time_unit
        return running_lives(frame, self.rows[usable], age, firsts, from_new), life[firsts]


def running_time(data: Dataset, *, time_is_age: bool, memory: Memory) -> RunningTime:
    """Count running time: a machine runs from one reading to the next unless the first found it stopped.

    A life's age counts from its replacement event, or from the first reading after a failure. An asset's first life
    begins at zero if `time_is_age`, and otherwise at an unknown time, so its age counts from its first reading.
    A gap of over `MAX_GAP_SECONDS` starts the history again, so that one wrong date cannot add decades to an age.
    """
    rows = np.flatnonzero(data.readings["time"].notna())
    time = data.readings["time"].to_numpy(np.float64)[rows]
    running = (data.readings["condition"] != "stopped").to_numpy()[rows]
    boundaries = find_boundaries(data.events)
    ids, numbers = find_lives(data.readings, boundaries)
    max_gap = MAX_GAP_SECONDS if data.dated else np.inf
    steps = np.zeros(len(rows))
    steps[1:] = np.diff(time) * running[:-1]
    history_ids = ids[rows] + (steps > max_gap).cumsum()
    _, firsts, life, sizes = np.unique(history_ids, return_index=True, return_inverse=True, return_counts=True)
    assets = data.readings["asset"].array[rows[firsts]]

    lives = []
    for asset, first, size in zip(assets, firsts.tolist(), sizes.tolist(), strict=True):
        number, own, past = int(numbers[rows[first]]), boundaries.get(asset, []), memory.get(asset, {})
        step = (time[first] - past["time"]) * past["running"] if past.get("life") == number else np.nan
        if remembered := bool(step <= max_gap):
            steps[first] = past["age"] + step
        elif number == 0:
            steps[first] = max(time[first], 0) if time_is_age else 0
        elif own[number - 1].event == "replacement":
            steps[first] = (time[first] - own[number - 1].time) * running[first]
        else:
            steps[first] = 0
        failure = own[number].time if number < len(own) and own[number].event == "failure" else np.nan
        if failure - time[first + size - 1] > max_gap:
            failure = np.nan
        lives.append(Life(asset, number, first, first + size - 1, number > 0 or time_is_age, remembered, failure))
    age = pd.Series(steps).groupby(life).cumsum().to_numpy()
    return RunningTime(rows, time, age, running, life, lives)
