"""A fleet's stored readings on one clock, with all that is known of them today."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearline.alarms.episodes import ResetEvent
from wearline.arrays import Codes, Floats
from wearline.data.catalog.ledger import DataHead, data_head, read_lines
from wearline.data.dataset import SECONDS_A_DAY, no_events
from wearline.data.labels import given_labels
from wearline.data.lives import REPAIR_EVENTS, Boundaries, find_boundaries
from wearline.data.readings import load_readings, with_labels
from wearline.data.recipe import recipe_id
from wearline.data.sheets import Records, check_records, load_records
from wearline.data.workspace import Fleet
from wearline.errors import UsageError
from wearline.formatting import counted
from wearline.monitoring.positions import place

_GAP_STEPS, _USUAL_STEP_QUANTILE = 3, 0.9
"""A pause of over three times an asset's longer steps is a gap in its history, in which it was not watched."""


class InjectedFault(NamedTuple):
    """A ramp on one signal that reaches `change`, or `size` standard deviations, at a failure at its `end`."""

    asset: str
    signal: str
    start: float
    end: float
    size: float
    change: float


@dataclass(frozen=True)
class History:
    """What a backtest replays.

    Attributes
    ----------
    readings
        In order of asset and moment, with the columns of a `Dataset` and:

        - `moment`: when it was taken, on the fleet's clock
        - `given`: its label in its table or the recordings sheet
        - `faulty`, `vouched`: whether somebody has said, by today, that the machine had a fault, or was healthy
        - `step`: the time until its asset's next reading, cut short where a gap follows
    unit
        Of lengths of time: `days`, `time units`, or `readings` where there are no times and moments count them.
    events
        Those that can be placed among the readings.
    notes
        What was left out, and why.
    """

    fleet: Fleet
    head: DataHead
    records: Records
    readings: pd.DataFrame
    unit: str
    events: pd.DataFrame
    notes: list[str]
    injected: list[InjectedFault] = field(default_factory=list)

    @property
    def dated(self) -> bool:
        """Whether moments are seconds since 1970."""
        return self.unit == "days"

    @property
    def time_unit(self) -> float:
        """The steps of a moment in one `unit`."""
        return SECONDS_A_DAY if self.dated else 1.0

    @cached_property
    def moments(self) -> Floats:
        """The moment of each reading."""
        return np.asarray(self.readings["moment"], dtype=float)

    @cached_property
    def by_asset(self) -> dict[str, Codes]:
        """The row numbers of each asset."""
        return dict(self.readings.groupby("asset").indices)

    @cached_property
    def repairs(self) -> Boundaries:
        """Each asset's failures and repairs."""
        return find_boundaries(self.events, REPAIR_EVENTS)

    @cached_property
    def watched(self) -> Floats:
        """The time that each reading stands for. A stopped machine can have no false case, so it has none."""
        return np.asarray(self.readings["step"].where(self.readings["condition"] != "stopped", 0.0), dtype=float)

    def compute_injected_offsets(self) -> dict[str, Floats]:
        """Return by signal what the injected faults add to each reading."""
        offsets = {fault.signal: np.zeros(len(self.readings)) for fault in self.injected}
        for fault in self.injected:
            rows = self.rows_between(fault.asset, fault.start, np.nextafter(fault.end, np.inf))
            offsets[fault.signal][rows] = fault.change * (self.moments[rows] - fault.start) / (fault.end - fault.start)
        return offsets

    def moments_of(self, asset: str) -> Floats:
        """Give the moments of an asset's readings, in order."""
        own = self.by_asset.get(asset)
        return self.moments[:0] if own is None else self.moments[own[0] : own[-1] + 1]

    def rows_between(self, asset: str, first: float, end: float) -> Codes:
        """Give the row numbers of an asset's readings from one moment on, and before another."""
        return self.by_asset[asset][slice(*self.moments_of(asset).searchsorted([first, end]))]

    def stops(self, asset: str) -> list[ResetEvent]:
        """Give an asset's failures and repairs, as they end its cases."""
        repairs = self.repairs.get(asset, [])
        return [ResetEvent.from_boundary(repair) for repair in repairs]

    def runs(self, marked: pd.Series) -> Codes:
        """Number the unbroken runs of marked readings, which end with their asset or at a repair; -1 is outside any."""
        begins = ~marked.shift(fill_value=False).to_numpy(bool)
        for asset, own in self.by_asset.items():
            limits = [-np.inf, *(repair.last_before for repair in self.repairs.get(asset, []))]
            firsts = self.moments[own].searchsorted(limits, "right")
            begins[own[firsts[firsts < len(own)]]] = True
        return np.where(marked, np.cumsum(begins & marked.to_numpy(bool)) - 1, -1)


def load_history(fleet: Fleet) -> History:
    """Read the fleet's readings, without their features, and its records."""
    head, records, notes = data_head(fleet), load_records(fleet), []
    stored = load_readings(fleet, head, features=())
    check_records(fleet, records, stored)
    data = stored.take((stored.readings["recipe"] == recipe_id(fleet.settings)).to_numpy())
    if not len(data):
        lack = "has no readings with the features of today's settings" if len(stored) else "has no readings yet"
        raise UsageError(f"{fleet.name} {lack}. Add its files, and run `wearline ingest {fleet.name}`.")
    if len(data) < len(stored):
        notes.append(f"Left out: {counted(len(stored) - len(data), 'reading')} with features of earlier settings.")

    given = given_labels(data.readings, records)
    if fleet.normal is None and given.notna().any():
        notes.append("The fleet sets no `normal` label, so its readings' own labels cannot show its faults.")
    readings = with_labels(fleet, data).readings
    faulty = readings["label"].notna() & (readings["label"] != fleet.normal) & (given.isna() | bool(fleet.normal))
    vouched = (readings["label"] == fleet.normal) & ~readings["presumed"]
    received = readings["file"].map({name: line.ingested_at for name, line in read_lines(head).items()})
    readings = readings.assign(given=given, faulty=faulty, vouched=vouched, received=received)
    readings = place(readings, {}, kind=fleet.settings.kind, dated=data.dated)

    events = records.events
    if readings["timed"].any():
        if untimed := sorted(readings.loc[~readings["timed"], "asset"].unique()):
            notes.append(f"Left out: {counted(len(untimed), 'asset')} with no times, such as {untimed[0]!r}.")
        readings = readings[readings["timed"]].reset_index(drop=True)
        unit, moments = "days" if data.dated else "time units", readings["position"]
    else:
        unit, moments = "readings", readings.groupby("asset").cumcount() + 1.0
        if any(sheet.dated for sheet in records.sheets["events"]):
            notes.append("Left out: the events, since they have dates and the readings have none.")
            events = no_events()
    readings = readings.assign(moment=moments)
    return History(fleet, head, records, readings.assign(step=_steps(readings)), unit, events, notes)


def _steps(readings: pd.DataFrame) -> pd.Series:
    steps = -readings.groupby("asset")["moment"].diff(-1)
    usual = steps.where(steps > 0).groupby(readings["asset"]).transform("quantile", _USUAL_STEP_QUANTILE)
    return steps.clip(upper=_GAP_STEPS * usual).fillna(0.0)
