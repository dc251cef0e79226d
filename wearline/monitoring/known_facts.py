"""What the sheets, the settings and people say of each asset, beside its readings."""

from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from wearline.alarms.episodes import ResetEvent
from wearline.data.hashing import hash_value
from wearline.data.lives import REPAIR_EVENTS, find_boundaries
from wearline.data.machines import Limits
from wearline.data.recipe import recipe_id
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.monitoring.fleet_state import USUAL_CRITICALITY, FleetState
from wearline.monitoring.recorded_faults import recorded_faults


class KnownFacts:
    """Each asset's velocity limit and stops. While a sheet cannot be used, what it last said still counts.

    Making one also brings the state's `criticality`, `faults` and `unusable_sheet` up to date.

    Attributes
    ----------
    limits
        The velocity levels of each asset that has any.
    parts
        What turns at the points of each asset, as far as the sheet says.
    repairs
        Each asset's failures and repairs up to now, in order.
    """

    def __init__(
        self, fleet: Fleet, state: FleetState, *, serving: Collection[str], numbered: bool, now: float
    ) -> None:
        records = load_records(fleet)
        unusable = records.unreadable("assets")
        self.parts = records.parts
        state.unusable_sheet = unusable[0].file if unusable else None
        if unusable:
            self.limits = {name: asset.limits for name, asset in state.assets.items()}
        else:
            self.limits = {name: records.limits(name) for name in records.assets}
            state.criticality = {
                name: facts.get("criticality", USUAL_CRITICALITY) for name, facts in records.assets.items()
            }

        clocks = {sheet.dated for sheet in records.sheets["events"] if len(sheet.rows)}
        events = records.events[records.events["time"] <= now] if True in clocks else records.events
        if not records.unreadable("events"):
            state.faults = recorded_faults(events, dated=True in clocks)
        if clocks - {state.dated} or records.unreadable("events"):
            self.repairs = {name: asset.repairs for name, asset in state.assets.items()}
        else:
            self.repairs = _repairs(events)

        self._closed = defaultdict(list)
        for case in state.cases:
            if case.ending == "closed":
                self._closed[case.asset, case.timed].append(case)
        self._numbered = numbered
        self._shared = hash_value(
            fleet.settings.cases.model_dump(),
            recipe_id(fleet.settings),
            fleet.normal,
            sorted(serving),
            state.dated,
            numbered,
        )

    def with_limits(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give readings their assets' `warning_mm_s`, `alarm_mm_s` and `machine_class`."""
        limits = pd.DataFrame(self.limits.values(), list(self.limits), Limits._fields)
        return rows.join(limits.astype({"warning_mm_s": float, "alarm_mm_s": float}), on="asset")

    def placed_repairs(self, asset: str, timed: bool) -> list[ResetEvent]:
        """Give the repairs that have a place among an asset's readings: by time, or by number if the fleet has none."""
        return self.repairs.get(asset, []) if timed or self._numbered else []

    def stops(self, asset: str, timed: bool) -> list[ResetEvent]:
        """Give all that has ended an asset's episodes, in order."""
        closings = [
            ResetEvent(case.end, "closed") for case in self._closed.get((asset, timed), []) if case.end is not None
        ]
        return sorted([*self.placed_repairs(asset, timed), *closings], key=lambda stop: stop.position)

    def basis(self, asset: str, timed: bool) -> int:
        """Hash all that an asset's state depends on beside its readings and verdicts."""
        return hash_value(self._shared, self.limits.get(asset), self.stops(asset, timed))


def _repairs(events: pd.DataFrame) -> dict[str, list[ResetEvent]]:
    return {
        asset: [ResetEvent.from_boundary(boundary) for boundary in boundaries]
        for asset, boundaries in find_boundaries(events, REPAIR_EVENTS).items()
    }
