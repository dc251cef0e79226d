"""The failures and faults that a history holds, each with the time within which a case counts as a warning of it."""

import math
import time
from bisect import bisect_left
from collections import defaultdict
from typing import Literal, NamedTuple

from wearline.backtest.history import History
from wearline.backtest.knowledge import Knowledge
from wearline.data.dataset import SECONDS_A_DAY

_LONGEST_HORIZON_SECONDS = 180 * SECONDS_A_DAY


class Incident(NamedTuple):
    """A failure, whose `start` is its `end`, or a fault from its first reading to its last.

    Attributes
    ----------
    earliest
        A case that was raised before this says nothing about it.
    recorded
        When people knew of a fault. A case from then on is no news.
    """

    asset: str
    kind: Literal["failure", "fault"]
    start: float
    end: float
    earliest: float
    label: str | None = None
    recorded: float = math.inf


class Incidents:
    """Finds the incidents of a history.

    Parameters
    ----------
    horizon
        How long before an incident a case may be raised. By default it is the later half of the time since the asset's
        last repair or fault, so that an asset which is always in alarm has no warning of anything.

    Attributes
    ----------
    by_asset
        Each asset's incidents, in order.
    unwatched
        The number of failures that no reading of their life precedes.
    """

    def __init__(self, history: History, knowledge: Knowledge, horizon: float | None) -> None:
        self._history, self._horizon, self.unwatched = history, horizon, 0
        self.by_asset: dict[str, list[Incident]] = defaultdict(list)
        self._fault_ends: dict[str, list[float]] = defaultdict(list)
        self._add_faults(knowledge)
        self._add_failures()
        for own in self.by_asset.values():
            own.sort(key=lambda incident: (incident.start, incident.kind == "failure"))

    def earliest(self, asset: str, moment: float) -> float:
        """Give the moment from which a case would be a warning of an incident that began at this one."""
        if self._horizon is not None:
            return moment - self._horizon
        ends = self._fault_ends[asset]
        earlier = bisect_left(ends, moment)
        since = max(self._first_since_repair(asset, moment), ends[earlier - 1] if earlier else -math.inf)
        return moment - min((moment - since) / 2, _LONGEST_HORIZON_SECONDS if self._history.dated else math.inf)

    def _first_since_repair(self, asset: str, moment: float) -> float:
        """Give the moment of the asset's first reading after the last repair before this moment, or infinity."""
        history = self._history
        repairs = [each.last_before for each in history.repairs.get(asset, []) if each.last_before < moment]
        own = history.moments_of(asset)
        first = own.searchsorted(max(repairs, default=-math.inf), "right")
        return float(own[first]) if first < len(own) else math.inf

    def _add_faults(self, knowledge: Knowledge) -> None:
        readings = self._history.readings
        runs = self._history.runs(readings["faulty"])
        before = readings.groupby("asset")["moment"].shift(fill_value=-math.inf)
        faults = (
            readings.assign(before=before)[runs >= 0]
            .groupby(runs[runs >= 0])
            .agg(
                asset=("asset", "first"),
                before=("before", "first"),
                start=("moment", "first"),
                end=("moment", "last"),
                label=("label", "last"),
            )
        )
        reported = knowledge.events[(knowledge.events["event"] == "fault") & knowledge.events["recorded"].notna()]
        reports = {asset: list(zip(own["time"], own["known"], strict=True)) for asset, own in reported.groupby("asset")}
        for asset, before, start, end, label in faults.itertuples(index=False):
            recorded = min((known for at, known in reports.get(asset, []) if before < at <= end), default=math.inf)
            earliest = self.earliest(asset, start)
            self.by_asset[asset].append(Incident(asset, "fault", start, end, earliest, label, recorded))
            self._fault_ends[asset].append(end)

    def _add_failures(self) -> None:
        history = self._history
        now = time.time() if history.dated else math.inf
        ramp_starts = {(fault.asset, fault.end): fault.start for fault in history.injected}
        for asset, repairs in history.repairs.items():
            for moment in [each.time for each in repairs if each.event == "failure" and each.time <= now]:
                if self._first_since_repair(asset, moment) > moment:
                    self.unwatched += 1
                    continue
                own = history.moments_of(asset)
                last_reading = own[own.searchsorted(moment, "right") - 1]
                leading = [each.earliest for each in self.by_asset[asset] if each.end == last_reading]
                earliest = ramp_starts.get((asset, moment), min([self.earliest(asset, moment), *leading]))
                self.by_asset[asset].append(Incident(asset, "failure", moment, moment, earliest))
