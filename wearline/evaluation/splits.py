"""The split into a training side and a hold-out, which lasts from one retraining to the next."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats, Mask
from wearline.data.dataset import Dataset
from wearline.data.hashing import hash_values
from wearline.estimators.base import assign_folds
from wearline.evaluation.sides import SIDES, STAGES, SplitRecord, Stage
from wearline.evaluation.units import Keys, remember_episodes, strongest_unit, unit_keys, unit_names
from wearline.settings.fleet import FleetSettings

MANY_UNITS = 500
"""From this many units, a hash gives a class its share to within a few points, and nothing need be stored."""
_NAMED_UNITS = 200


@dataclass(frozen=True)
class Split:
    """Each reading's unit and side.

    Attributes
    ----------
    basis
        The settings that the sides depend on. A model that was trained on another basis may have seen any
        held-out unit.
    units
        A number for each reading's unit.
    """

    unit: str
    basis: str
    units: Codes
    held: Mask

    def evidence(self, data: Dataset) -> dict[str, Any]:
        """Describe the split for a decision."""
        held = pd.unique(self.units[self.held])
        named = np.isin(self.units, held[:_NAMED_UNITS])
        return {
            "split": {
                "unit": self.unit,
                "training_units": len(pd.unique(self.units[~self.held])),
                "held_out_units": len(held),
                "training_readings": int((~self.held).sum()),
                "held_out_readings": int(self.held.sum()),
            },
            "held_out": unit_names(data.readings[named], self.unit, self.units[named], dated=data.dated),
        }


def split(data: Dataset, settings: FleetSettings, sides: dict[str, Any]) -> Split:
    """Put each unit on a side, and note in `sides` what a later split needs to put it there again.

    A unit is assigned when it is first seen, again when it is first labelled healthy, and for the last time when
    it first shows a fault. Each assignment moves as few units as will give the class its share.
    """
    readings = data.readings
    unit = strongest_unit(data, asked=settings.split_by, waveform=settings.kind == "waveform")
    basis = f"by {unit}, {settings.holdout:g} held out, seed {settings.seed}"
    record = SplitRecord.parse(sides.setdefault("splits", {}).get(basis, {}), SIDES)
    keys, units = np.unique(unit_keys(data, unit, settings.normal, record), return_inverse=True)
    assignment = _Sides(keys, record, share=settings.holdout, seed=settings.seed)

    members = {label: np.unique(units[rows]) for label, rows in readings.groupby("label").indices.items()}
    healthy = members.pop(settings.normal, np.empty(0, dtype=np.intp))
    assignment.assign_faults(members)
    faulty = assignment.recorded("fault")
    for shown in members.values():
        faulty[shown] = True
    unlabelled = ~faulty
    unlabelled[healthy] = False
    assignment.assign_others("healthy", healthy[~faulty[healthy]])
    assignment.assign_others("unlabelled", np.flatnonzero(unlabelled))
    if unit == "episode":
        remember_episodes(readings, keys[units], assignment.recorded("fault")[units], record)
    sides["splits"][basis] = record.as_json()
    return Split(unit, basis, units, assignment.held[units])


class _Sides:
    """The side of each unit. `record` has those that are settled, by the stage at which they were assigned."""

    def __init__(self, keys: Keys, record: SplitRecord, *, share: float, seed: int) -> None:
        self.keys, self.record, self.share = keys, record, share
        self.draw = hash_values(keys, salt=str(seed)) / 2.0**64
        self.held = self.draw < share
        for stage in STAGES:
            recorded = self.recorded(stage)
            self.held[recorded] = [record.assigned_at(stage)[str(key)] for key in keys[recorded]]

    def recorded(self, stage: Stage) -> Mask:
        return np.isin(self.keys, np.fromiter(map(int, self.record.assigned_at(stage)), dtype=np.uint64))

    def assign_faults(self, members: dict[str, Codes]) -> None:
        """Assign the rarest class first, since a unit may show several."""
        fixed = self.recorded("fault")
        for label, units in members.items():
            fixed[units] |= f"fault {label}" in self.record.by_hash
        for label, units in sorted(members.items(), key=lambda item: (len(item[1]), item[0])):
            self._assign("fault", f"fault {label}", units, fixed[units])
            fixed[units] = True

    def assign_others(self, stage: Stage, units: Codes) -> None:
        settled = self.recorded(stage)[units]
        # Faults may have taken all the healthy units from one side.
        if settled.all() and len(set(self.held[units])) == 1:
            settled[:] = False
        self._assign(stage, stage, units, settled)

    def _assign(self, stage: Stage, name: str, units: Codes, settled: Mask) -> None:
        if len(units) >= MANY_UNITS and name not in self.record.by_hash:
            self.record.by_hash.append(name)
        if name in self.record.by_hash:
            return
        due = min(max(int(self.share * len(units) + 0.5), 1), len(units) - 1)
        fresh = fill_hold_out(self.held, self.draw, units, settled, due)
        self.record.assigned_at(stage).update({str(self.keys[unit]): bool(self.held[unit]) for unit in fresh})


def fill_hold_out(held: Mask, draws: Floats, units: Codes, settled: Mask, due: int) -> Codes:
    """Change `held` so that `due` of these units are held out, moving none that is `settled`. Gives the others.

    Units that are held out already are taken first, and then those with the lowest random draw.
    """
    fresh = units[~settled]
    fresh = fresh[np.lexsort((draws[fresh], ~held[fresh]))]
    held[fresh] = np.arange(len(fresh)) < due - held[units[settled]].sum()
    return fresh


def folds(units: Codes, labels: pd.Series, *, count: int, seed: int) -> Codes:
    """Give each reading a fold, keeping units whole and spreading every class's units over the folds.

    A unit that alone shows some class gets -1: no fold could be tested on it and trained without it.
    """
    members = [np.unique(units[rows]) for rows in labels.groupby(labels).indices.values()]
    only_examples = [shown[0] for shown in members if len(shown) == 1]
    members = [shown[~np.isin(shown, only_examples)] for shown in sorted(members, key=len)]
    return assign_folds(members, int(units.max()) + 1, count, np.random.default_rng(seed))[units]
