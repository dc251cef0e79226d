"""Where each part of a backtest's timelines goes. An asset's line spans its own readings, less their gaps."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from wearline.backtest.wording import length, moment
from wearline.data.dataset import SECONDS_A_DAY
from wearline.formatting import counted, fault_name

Json = dict[str, Any]
_LEAST_WIDTH = 0.4


class Mark(NamedTuple):
    """A stretch or a point of a timeline, in per cent of its width, with its style and the words that explain it."""

    look: str
    left: float
    width: float
    title: str


class Timeline(NamedTuple):
    """One asset's marks in three lanes: its `history`, the pipeline's `cases`, and those of the `limit_rule`."""

    asset: str
    summary: str
    first: str
    last: str
    history: list[Mark]
    cases: list[Mark]
    limit_rule: list[Mark]


def timelines(report: Json) -> list[Timeline]:
    """Lay out every asset of a backtest's report."""
    incidents, cases, limit_cases = map(
        _by_asset, (report["incidents"], report["cases"], report["limit_rule"]["cases"])
    )
    promotions = [each for each in report["versions"] if each["decision"] in ("promoted", "provisional")]
    found = []
    for asset in report["assets"]:
        name, axis = asset["asset"], _Axis(asset, report["unit"])
        history = [axis.incident(incident) for incident in incidents[name]]
        history += [axis.point("repair", time, "Repaired") for time in asset["repairs"] if time >= asset["first"]]
        history += [axis.point("gap", end, f"No readings from {axis.at(start)} until") for start, end in asset["gaps"]]
        own = [mark for case in cases[name] for mark in axis.case(case)]
        own += [
            axis.point("model", each["time"], f"The {each['kind']} model's version {each['version']} took over")
            for each in promotions
            if asset["first"] <= each["time"] <= asset["last"]
        ]
        found.append(
            Timeline(
                name or f"All of {report['fleet']}",
                _summary(incidents[name], cases[name]),
                axis.at(asset["first"]),
                axis.at(asset["last"]),
                history,
                own,
                [mark for case in limit_cases[name] for mark in axis.case(case)],
            )
        )
    return found


class _Axis:
    """Places the moments of one asset. What came after its last reading goes at the end."""

    def __init__(self, asset: Json, unit: str) -> None:
        self._unit, self._last = unit, asset["last"]
        self._moments = np.array([asset["first"], *np.ravel(asset["gaps"]), asset["last"]])
        steps = np.diff(self._moments, prepend=asset["first"])
        steps[2::2] = 0
        self._places = 100 * steps.cumsum() / (steps.sum() or 1)

    def at(self, time: float) -> str:
        return moment(time, self._unit)

    def point(self, look: str, time: float, what: str) -> Mark:
        return Mark(look, self._place(time), 0, f"{what}: {self.at(time)}")

    def incident(self, incident: Json) -> Mark:
        start, end, caught = incident["start"], incident["end"], incident["caught_at"]
        if incident["kind"] == "fault":
            name = fault_name(incident["label"]).capitalize()
            outcome = "missed" if caught is None else f"caught at {self.at(caught)}"
            return self._stretch("fault", start, end, f"{name}, {outcome}")
        if caught is None:
            return self.point("failure missed", end, "Failure, missed")
        warning = length((end - caught) / (SECONDS_A_DAY if self._unit == "days" else 1), self._unit)
        return self.point("failure caught", end, f"Failure, caught {warning} before")

    def case(self, case: Json) -> list[Mark]:
        """Give the stretch in which it was a watch, and that in which it was an alarm."""
        end, alarm = self._last if case["end"] is None else case["end"], case["alarm"]
        about, marks = f"{case['outcome']} case. {case['concern']}", []
        if alarm != case["opened"]:
            until = end if alarm is None else alarm
            marks.append(self._stretch(f"watch {case['outcome']}", case["opened"], until, f"Watch, {about}"))
        if alarm is not None:
            marks.append(self._stretch(f"alarm {case['outcome']}", alarm, end, f"Alarm, {about}"))
        return marks

    def _stretch(self, look: str, start: float, end: float, what: str) -> Mark:
        left = min(self._place(start), 100 - _LEAST_WIDTH)
        width = round(max(self._place(end) - left, _LEAST_WIDTH), 2)
        return Mark(look, left, width, f"{what}: {self.at(start)} to {self.at(end)}")

    def _place(self, time: float) -> float:
        return round(float(np.interp(time, self._moments, self._places)), 2)


def _by_asset(rows: list[Json]) -> dict[str, list[Json]]:
    found = defaultdict(list)
    for row in rows:
        found[row["asset"]].append(row)
    return found


def _summary(incidents: list[Json], cases: list[Json]) -> str:
    parts = []
    for kind in ("failure", "fault"):
        if caught := [each["caught_at"] is not None for each in incidents if each["kind"] == kind]:
            parts.append(f"{sum(caught):,} of {counted(len(caught), kind)} caught")
    for outcome in ("false", "undecided"):
        if count := sum(case["outcome"] == outcome for case in cases):
            parts.append(counted(count, f"{outcome} case"))
    return ", ".join(parts) or "No failure, fault or case"
