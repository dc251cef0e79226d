"""What a person can do to a case. Each change is appended to the action log, with who made it, when and why.

`seen` is the case's revision as the person saw it. If it is given and the case has changed since, nothing is done.
"""

import math
import time
from collections.abc import Callable
from datetime import UTC, date, datetime

from wearline.data.actions import Action
from wearline.data.cases import Case
from wearline.data.workspace import Fleet
from wearline.errors import UsageError
from wearline.monitoring.findings import resolve_finding
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.silence import SilenceLimits
from wearline.monitoring.update import update


def acknowledge(fleet: Fleet, number: int, *, who: str, note: str = "", seen: int | None = None) -> Case:
    """Say that somebody has the case in hand. This also takes it off the shelf."""

    def change(_: FleetState, case: Case) -> None:
        _must_be_open(case)
        case.acknowledged_by, case.shelved_until = who, None
        case.record(time.time(), who, "acknowledged", note)

    return _apply(fleet, number, seen, change)


def shelve(fleet: Fleet, number: int, until: date, *, who: str, note: str = "", seen: int | None = None) -> Case:
    """Put a case aside until a day begins, in UTC. It returns sooner if it rises to alarm or is over its limit."""
    moment = datetime(until.year, until.month, until.day, tzinfo=UTC).timestamp()
    if moment <= time.time():
        raise UsageError(f"A case cannot be shelved until {until}, which has begun. Give a later day.")

    def change(_: FleetState, case: Case) -> None:
        _must_be_open(case)
        case.shelved_until = moment
        case.record(time.time(), who, f"shelved until {until}", note)

    return _apply(fleet, number, seen, change)


def close(
    fleet: Fleet,
    number: int,
    finding: str | None,
    *,
    who: str,
    note: str = "",
    seen: int | None = None,
    new_finding: bool | None = None,
    repaired: bool = False,
) -> Case:
    """Close a case, whose bad readings take the finding as their label. `resolve_finding` explains `new_finding`.

    For a case that has ended, this gives or corrects the finding, or says that the fault was `repaired`. With no
    finding the present one stays, and `unknown` withdraws it. Earlier findings stay in the log.
    """
    is_given = bool(finding and finding.strip())
    label = resolve_finding(fleet, finding, new_finding) if finding and is_given else None

    def change(state: FleetState, case: Case) -> None:
        if not case.ending:  # The readings so far are dealt with, and must not open another case.
            if case.asset not in state.assets:
                raise UsageError(f"The state of {fleet.name} must be rebuilt first. Run `wearline score {fleet.name}`.")
            newest = state.assets[case.asset].newest.reference
            action = "closed as repaired" if repaired else "closed"
            case.ending = "closed"
            case.end = newest.position
            if case.sources and newest not in case.sources:
                case.sources.append(newest)
        elif is_given and label != case.finding:
            action = "finding corrected" if case.finding else "finding given"
        else:
            action = "marked as repaired" if repaired and not case.repaired else "noted"
        if is_given:
            case.finding = label
        if repaired and not case.repaired:
            case.repaired = True
            case.repair_event = _build_repair_event(fleet, state, case)
        case.record(time.time(), who, action, note, finding=case.finding)

    return _apply(fleet, number, seen, change)


def reopen(fleet: Fleet, number: int, *, who: str, note: str = "", seen: int | None = None) -> Case:
    """Undo the closing of a case, with its finding and its repair. Its readings then decide its state again."""

    def change(state: FleetState, case: Case) -> None:
        if case.ending != "closed" or not state.is_latest(case):
            raise UsageError(
                f"Case {number} cannot be reopened: only an asset's latest case can, if a person closed it."
            )
        case.ending = case.end = case.finding = case.finding_span = case.recovered = case.repair_event = None
        case.repaired = False
        case.record(time.time(), who, "reopened", note, finding=None)

    return _apply(fleet, number, seen, change)


def outcome(case: Case) -> str:
    """Say what the next retraining will make of a case that has ended."""
    ended = f"Case {case.number} " + ("ended in a failure" if case.ending == "failed" else f"is {case.ending}")
    if not case.finding:
        return f"{ended}, with no finding to learn from."
    if not (case.timed or case.numbered):
        return f"{ended}. Its readings have no times, so the finding cannot label them."
    return f"{ended}. The next retraining labels its readings as {case.finding}."


def _must_be_open(case: Case) -> None:
    if case.ending:
        raise UsageError(f"Case {case.number} has already ended. Only its finding can still be changed.")


def _build_repair_event(fleet: Fleet, state: FleetState, case: Case) -> tuple[float, bool] | None:
    """Return the `repair_event` of a repair that is logged now, or None if the asset has no clock.

    Its time is now if the asset is sending dated readings, and otherwise directly after the readings that there are.
    """
    asset = state.assets.get(case.asset)
    if not asset or not (case.timed or case.numbered):
        return None
    if not state.is_latest(case) or any(repair.position >= case.start for repair in asset.repairs):
        return None  # The repair is history, or the events sheet has it already.
    now = time.time()
    after_newest = math.nextafter(asset.newest.position, math.inf)
    is_live = state.dated and not SilenceLimits(fleet, state).is_silent(asset.newest, now)
    return max(now, after_newest) if is_live else after_newest, state.dated


def _apply(fleet: Fleet, number: int, seen: int | None, change: Callable[[FleetState, Case], None]) -> Case:
    def build_actions(state: FleetState) -> list[Action]:
        case = next((case for case in state.cases if case.number == number), None)
        if case is None:
            raise UsageError(f"{fleet.name} has no case {number}. `wearline cases` lists them.")
        if seen not in (None, len(case.log)):
            last = case.log[-1]
            raise UsageError(
                f"Case {number} has changed since you saw it ({last['action']}, by {last['who']}), so nothing was "
                "done. Look at it again."
            )
        before = case.model_dump()
        change(state, case)
        return [Action(case=case, fields=[name for name, value in case.model_dump().items() if value != before[name]])]

    (action,) = FleetState.append_actions(fleet, build_actions)
    if {"ending", "repair_event"} & set(action.fields):  # These are reset events of the asset's alarms.
        update(fleet)
    return action.case
