"""A fleet's lives with their ends, and the side of the split that each is on."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Mask
from wearline.data.dataset import Dataset, machine_of
from wearline.estimators.base import Histories
from wearline.estimators.life import counts_from_new
from wearline.evaluation.sides import SIDES, LifeSide
from wearline.evaluation.splits import fill_hold_out
from wearline.models.life.running_time import Life, running_time


@dataclass(frozen=True)
class ObservedLives:
    """The lives that have usable readings."""

    histories: Histories
    table: pd.DataFrame
    """By life: `asset`, `number`, and the times of its `first` and `last` reading. A machine's points share one."""
    of_reading: Codes
    """For every reading of the data, stopped ones too, its life; or -1."""
    time_is_age: bool

    def failures(self, lives: Mask) -> int:
        """Count the failures among these lives. One that several points have seen counts once."""
        return len(self.table[lives & self.histories.failed].drop_duplicates(["asset", "number"]))


def observed_lives(data: Dataset) -> ObservedLives:
    """Arrange the readings as lives. Only a failure event makes a life a failed one."""
    spans = data.readings.groupby("asset")["time"].agg(["min", "max"]).dropna()
    time_is_age = not data.dated and counts_from_new(spans["min"].to_numpy(), spans["max"].to_numpy())
    clock = running_time(data, time_is_age=time_is_age, memory={})
    histories, places = clock.histories(data)
    table = pd.DataFrame([clock.lives[place] for place in places], columns=Life._fields)
    first, last = table["first"].to_numpy(np.intp), table["last"].to_numpy(np.intp)
    failure = table["failure"].to_numpy(np.float64)
    ends = clock.age[last] + np.nan_to_num(failure - clock.time[last]) * clock.running[last]
    histories = replace(histories, ends=ends / data.time_unit, failed=~np.isnan(failure))

    of_reading = np.full(len(data), -1, dtype=np.intp)
    of_reading[clock.rows] = pd.Index(places).get_indexer(clock.life)
    table = table[["number"]].assign(
        asset=table["asset"].map(machine_of), first=clock.time[first], last=clock.time[last]
    )
    return ObservedLives(histories, table, of_reading, time_is_age)


def hold_out(lives: ObservedLives, sides: dict[str, Any], *, share: float, seed: int) -> Mask:
    """Mark the held-out lives, fixing the side of each new failure in `sides`.

    A side is kept with the span of time that the life covered, so it outlasts a corrected event or a late
    reading. Until a life fails, a hash of its name decides.
    """
    by_machine = lives.table.assign(failed=lives.histories.failed).groupby(["asset", "number"], sort=False)
    table = by_machine.agg({"first": "min", "last": "max", "failed": "any"}).reset_index()
    assets, firsts, lasts = (table[name].tolist() for name in ("asset", "first", "last"))
    draws = np.array([_draw(seed, *name) for name in zip(assets, table["number"], strict=True)])
    held, fixed = draws < share, np.zeros(len(assets), dtype=bool)
    for life, (asset, first, last) in enumerate(zip(assets, firsts, lasts, strict=True)):
        known = [LifeSide.parse(saved, SIDES) for saved in sides.get(asset, [])]
        overlaps = [(min(last, side.last) - max(first, side.first), side.held_out) for side in known]
        if overlaps and max(overlaps)[0] >= 0:
            held[life], fixed[life] = max(overlaps)[1], True

    failed = np.flatnonzero(table["failed"])
    for life in fill_hold_out(held, draws, failed, fixed[failed], due=int(share * len(failed) + 0.5)):
        side = LifeSide(first=firsts[life], last=lasts[life], held_out=bool(held[life]))
        sides.setdefault(assets[life], []).append(side.as_json())
    return np.asarray(held[by_machine.ngroup()])


def _draw(seed: int, asset: str, number: int) -> float:
    return int.from_bytes(hashlib.sha256(f"{seed}/{asset}/{number}".encode()).digest()[:6]) / 2**48
