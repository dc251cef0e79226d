"""Faults that people wrote in the events sheet. They flag their asset, but open no case, as they are known already."""

import math

import pandas as pd

from wearline.arrays import finite_or_none
from wearline.data.documents import Document
from wearline.data.lives import REPAIR_EVENTS, find_boundaries
from wearline.formatting import fault_name


class RecordedFault(Document):
    """A fault with no later failure or repair. Its `end` is a date if it is `dated`."""

    label: str | None
    end: float | None
    dated: bool

    def lasts(self, now: float, position: float) -> bool:
        """Say whether it has not ended, by the clock or else by the position of the asset's newest reading."""
        return self.end is None or (now if self.dated else position) <= self.end

    @property
    def reason(self) -> str:
        return f"The events sheet has {fault_name(self.label) if self.label else 'a fault'}, not yet repaired"


def recorded_faults(events: pd.DataFrame, *, dated: bool) -> dict[str, RecordedFault]:
    """Give, of each asset's faults since its last failure or repair, the one that lasts longest."""
    repaired = {asset: own[-1].last_before for asset, own in find_boundaries(events, REPAIR_EVENTS).items()}
    faults = events[events["event"] == "fault"].sort_values("end", kind="stable")
    return {
        fault.asset: RecordedFault(
            label=None if pd.isna(fault.label) else fault.label, end=finite_or_none(fault.end), dated=dated
        )
        for fault in faults.itertuples()
        if fault.time > repaired.get(fault.asset, -math.inf)
    }
