"""Labels, joined to readings whenever they are read, so that a late or corrected one needs no ingest."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearline.arrays import Floats, Labels, Mask
from wearline.data.actions import load_cases, read_documents
from wearline.data.dataset import SECONDS_A_DAY
from wearline.data.lives import REPAIR_EVENTS, Boundary, find_boundaries
from wearline.data.sheets import Records
from wearline.data.workspace import Fleet

_MARGIN_SHARE = 0.2
_LONGEST_MARGIN_SECONDS = 7 * SECONDS_A_DAY


class Span(NamedTuple):
    """A stretch of one asset's time, both ends included, with what a person found; None while nobody knows."""

    asset: str
    start: float
    end: float
    label: str | None = None


def case_spans(fleet: Fleet, readings: pd.DataFrame | None = None) -> list[Span]:
    """Give the stretches of time that cases keep from being presumed healthy, and those that their findings label.

    A case casts doubt from its first bad reading to its end, and a confirmed fault until its repair. One that cleared
    by itself casts none, so a model's false alarms stay in the hold-out that judges it. In a fleet with no times,
    the spans are in the numbers of these `readings`.
    """
    spans = []
    for case in load_cases(fleet, *read_documents(fleet)):
        if case.numbered and readings is not None and "number" in readings:
            own = readings[readings["asset"] == case.asset]
            case.renumber(own, own["number"].to_numpy())
        elif not case.timed:
            continue
        if case.ending != "cleared":
            end = case.recovered if case.confirms_fault(fleet.normal) else case.end
            spans.append(Span(case.asset, case.start, math.inf if end is None else end))
        if case.finding:
            first, last = case.finding_span or (case.start, case.last_bad)
            spans.append(Span(case.asset, first, last, case.finding))
    return spans


def join_labels(
    readings: pd.DataFrame,
    records: Records,
    cases: Iterable[Span],
    *,
    normal: str | None,
    margin: float | None,
    dated: bool,
) -> pd.DataFrame:
    """Give readings, which are in order of asset and time, their `label`, `presumed` and `suspect`.

    A label in the table or the recordings sheet stands. Otherwise the finding of a case decides, and then the
    events. In a fleet with either, what is left is presumed healthy unless it is suspect.
    """
    given, times = given_labels(readings, records), readings["time"].to_numpy()
    label, suspect = np.full(len(readings), None, dtype=object), np.zeros(len(readings), bool)
    rows = {asset: slice(at[0], at[-1] + 1) for asset, at in readings.groupby("asset").indices.items()}

    repairs = find_boundaries(records.events, REPAIR_EVENTS)
    for asset, events in records.events.groupby("asset"):
        if own := rows.get(asset):
            label[own] = _event_labels(events, repairs.get(asset, []), times[own], normal)
            suspect[own] = _before_faults(events, repairs.get(asset, []), times[own], margin, dated)
    has_findings = False
    for case in cases:
        has_findings |= case.label is not None
        if own := rows.get(case.asset):
            inside = (times[own] >= case.start) & (times[own] <= case.end)
            suspect[own] |= inside
            if case.label is not None:
                label[own][inside] = case.label

    known = given.fillna(pd.Series(label, dtype="str"))
    unknown = known.isna().to_numpy()
    presumes = normal is not None and (has_findings or len(records.events) > 0)
    presumed = unknown & ~suspect & ~np.isnan(times) & presumes
    return readings.assign(label=known.mask(presumed, normal), presumed=presumed, suspect=suspect & unknown)


def given_labels(readings: pd.DataFrame, records: Records) -> pd.Series:
    """Give the labels that readings came with: in their table, or else in the recordings sheet."""
    if not records.recordings:
        return readings["label"]
    files, names = pd.factorize(readings["file"])
    from_sheet = np.array([records.about(name).get("label") for name in names], dtype=object)[files]
    return readings["label"].fillna(pd.Series(from_sheet, dtype="str"))


def too_recent(readings: pd.DataFrame, *, margin: float | None, dated: bool) -> Mask:
    """Mark presumed labels in the last margin of each asset's history, which tomorrow's work order may overturn."""
    times = readings.groupby("asset")["time"]
    first, last = times.transform("min"), times.transform("max")
    longest = _longest_margin(margin, dated)
    recent = last - readings["time"] < (_MARGIN_SHARE * (last - first)).clip(upper=longest)
    return np.asarray(readings["presumed"] & recent, dtype=bool)


def _longest_margin(margin: float | None, dated: bool) -> float:
    """Give the margin of the settings, or else the limit of the default one, on the scale of the readings."""
    if margin is None:
        return _LONGEST_MARGIN_SECONDS if dated else np.inf
    return margin * SECONDS_A_DAY if dated else margin


def _event_labels(events: pd.DataFrame, repairs: list[Boundary], times: Floats, normal: str | None) -> Labels:
    """Label one asset's readings. A fault lasts until its `end`, or until a failure or repair if that is sooner."""
    labels = np.full(len(times), None, dtype=object)
    for event in events.itertuples():
        if event.event == "fault":
            repaired = next((each.last_before for each in repairs if each.last_before >= event.time), np.inf)
            name = "fault" if pd.isna(event.label) else event.label
            labels[_between(times, event.time, np.fmin(event.end, repaired))] = name
        elif event.event == "healthy" and not np.isnan(event.end):
            labels[_between(times, event.time, event.end)] = normal
    return labels


def _before_faults(
    events: pd.DataFrame, repairs: list[Boundary], times: Floats, margin: float | None, dated: bool
) -> Mask:
    """Mark one asset's readings that lie within the margin before a fault or failure."""
    suspect = np.zeros(len(times), dtype=bool)
    for time in events.loc[events["event"].isin(["fault", "failure"]), "time"]:
        length = _longest_margin(margin, dated)
        if margin is None:
            since = max([times[0], *(each.time for each in repairs if each.time < time)])
            length = min(_MARGIN_SHARE * (time - since), length)
        suspect[_between(times, time - length, time)] = True
    return suspect


def _between(times: Floats, first: float, last: float) -> slice:
    return slice(times.searchsorted(first), times.searchsorted(last, "right"))
