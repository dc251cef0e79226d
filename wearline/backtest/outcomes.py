"""Which incidents a set of cases caught, which cases were false, and the figures that follow."""

import math
from collections import defaultdict
from statistics import median
from typing import Any, Literal, NamedTuple

import numpy as np

from wearline.arrays import Codes, Floats, Mask
from wearline.backtest.history import History
from wearline.backtest.incidents import Incident, Incidents
from wearline.backtest.options import Costs
from wearline.backtest.shown_cases import ShownCase
from wearline.data.indicators import Status

Outcome = Literal["true", "false", "undecided"]
DAYS_A_MONTH = 365.25 / 12
_SHIFT_COUNT = 1000


class Catch(NamedTuple):
    """When a case told of an incident, and whether it was an alarm in time."""

    moment: float
    in_alarm: bool


class Outcomes:
    """Judges the cases that one method showed.

    Parameters
    ----------
    notice
        The least warning with which a failure counts as caught. It always takes some.

    Attributes
    ----------
    cases
        In order of opening, each with its outcome.
    catches
        Of the incidents that were caught.
    """

    def __init__(self, history: History, incidents: Incidents, cases: list[ShownCase], notice: float) -> None:
        self._history, self._incidents, self._notice = history, incidents, notice
        self.catches: dict[Incident, Catch] = {}
        self.cases = [(case, self._judge(case)) for case in sorted(cases, key=lambda case: (case.opened, case.asset))]

    def figures(self, grades: Codes, costs: Costs | None) -> dict[str, Any]:
        """Give the figures as JSON data. `grades` are those that the method gave the readings when they came."""
        history, found = self._history, defaultdict(list)
        for own in self._incidents.by_asset.values():
            for incident in own:
                found[incident.kind].append(incident)
        failures, faults = (
            {each: self.catches[each] for each in found[kind] if each in self.catches} for kind in ("failure", "fault")
        )
        false = [case for case, outcome in self.cases if outcome == "false"]
        watched, missed = history.watched.sum() / history.time_unit, len(found["failure"]) - len(failures)
        return {
            "failures": len(found["failure"]),
            "caught": len(failures),
            "caught_by_chance": sum(map(self._estimate_chance, found["failure"]), 0.0),
            "missed": missed,
            "caught_in_alarm": sum(catch.in_alarm for catch in failures.values()),
            "median_warning": self._median([each.end - catch.moment for each, catch in failures.items()]),
            "faults": len(found["fault"]),
            "faults_caught": len(faults),
            "faults_caught_by_chance": sum(map(self._estimate_chance, found["fault"]), 0.0),
            "faults_missed": len(found["fault"]) - len(faults),
            "median_delay": self._median([catch.moment - each.start for each, catch in faults.items()]),
            "false_cases": len(false),
            "false_alarms": sum(case.alarm < math.inf for case in false),
            "undecided_cases": sum(outcome == "undecided" for _, outcome in self.cases),
            "false_cases_per_asset_month": _ratio(len(false), watched / DAYS_A_MONTH if history.dated else 0),
            "false_cases_per_1000": _ratio(len(false), watched / 1000),
            "time_in_alarm": self._share_of_time("alarm"),
            "time_with_case": self._share_of_time("opened"),
            "faulty_readings_flagged": _share(grades[history.readings["faulty"].to_numpy()] >= Status.WATCH),
            "healthy_readings_flagged": _share(grades[self._healthy()] >= Status.WATCH),
            "cost": costs and costs.of(missed=missed, caught=len(failures), cases=len(self.cases)),
        }

    def _judge(self, case: ShownCase) -> Outcome:
        """Note what the case caught. It is raised when it opens, and again when it rises to alarm."""
        is_true = False
        for incident in self._incidents.by_asset[case.asset]:
            raised = [moment for moment in (case.opened, case.alarm) if incident.earliest <= moment <= incident.end]
            if raised and case.lasts_until(incident.start):
                is_true = True
                if self._is_in_time(raised[0], incident):
                    self.catches.setdefault(incident, Catch(raised[0], bool(self._is_in_time(case.alarm, incident))))
        return "true" if is_true else "undecided" if self._may_be_true(case) else "false"

    def _estimate_chance(self, incident: Incident) -> float:
        """Return the fraction of circular shifts of the asset's cases along its readings that catch `incident`."""
        cases = [(case.opened, case.alarm, case.end) for case, _ in self.cases if case.asset == incident.asset]
        moments = self._history.moments_of(incident.asset)
        opened, alarm, end = moments.searchsorted(np.reshape(cases, (-1, 3)).T)
        shifts = np.linspace(0, len(moments), min(_SHIFT_COUNT, len(moments)), endpoint=False).astype(np.intp)[:, None]
        starts = (opened + shifts) % len(moments)
        extended = np.append(moments, np.full(len(moments) + 1, np.inf))
        raised = [extended[starts], np.where(alarm < len(moments), extended[starts + alarm - opened], np.inf)]
        is_timely = np.any(
            [(times >= incident.earliest) & self._is_in_time(times, incident) for times in raised], axis=0
        )
        return float((is_timely & (extended[starts + end - opened] > incident.start)).any(axis=1).mean())

    def _is_in_time(self, moments: Floats | float, incident: Incident) -> Mask:
        if incident.kind == "fault":
            return np.asarray((moments <= incident.end) & (moments < incident.recorded))
        return np.asarray((moments < incident.end) & (incident.end - moments >= self._notice))

    def _may_be_true(self, case: ShownCase) -> bool:
        """Say whether the history or a repair cut the case short, where a failure would have proved it right."""
        if case.ending not in (None, "repaired"):
            return False
        history = self._history
        last = history.by_asset[case.asset][history.moments_of(case.asset).searchsorted(case.end, "right") - 1]
        vouched, moment = history.readings.loc[last, ["vouched", "moment"]]
        return not vouched and case.opened >= self._incidents.earliest(case.asset, moment)

    def _healthy(self) -> Mask:
        """Mark the usable readings that are labelled healthy, or lie before the earliest warning of any incident."""
        history, near = self._history, np.zeros(len(self._history.readings), dtype=bool)
        for asset, own in self._incidents.by_asset.items():
            for incident in own:
                near[history.rows_between(asset, incident.earliest, math.nextafter(incident.end, math.inf))] = True
        return np.asarray((history.readings["condition"] == "ok") & (history.readings["vouched"] | ~near))

    def _share_of_time(self, since: str) -> float | None:
        watched = self._history.watched
        rows = (self._history.rows_between(case.asset, getattr(case, since), case.end) for case, _ in self.cases)
        return _ratio(sum(watched[own].sum() for own in rows), watched.sum())

    def _median(self, lengths: list[float]) -> float | None:
        return median(lengths) / self._history.time_unit if lengths else None


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _share(marks: Mask) -> float | None:
    return _ratio(int(marks.sum()), len(marks))
