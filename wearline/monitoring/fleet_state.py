"""One document for each fleet, with its series' states, its cases and its unsent notifications.

One conditional write therefore moves the cursors, changes a case and queues its notification. The document is a cache:
the next run rebuilds it from the readings, the records and the action log.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from wearline.alarms.episodes import ResetEvent
from wearline.data.actions import Action, get_action_log_key, get_state_key, load_cases, read_documents
from wearline.data.cases import Case
from wearline.data.documents import Document
from wearline.data.machines import Limits
from wearline.data.workspace import Fleet
from wearline.monitoring.recorded_faults import RecordedFault
from wearline.monitoring.series_state import SeriesState
from wearline.store import Conflict, read_json, update_json, write_json

USUAL_CRITICALITY = 2


class AssetState(Document):
    """An asset's series, and what they share.

    Attributes
    ----------
    timed
        Whether its positions are times.
    basis
        A hash of the limits, reset events and settings that its readings were evaluated with.
    repairs
        Its failures and repairs.
    counts_after
        The position of its last reset event. Readings up to it say nothing of the present state.
    """

    timed: bool
    series: list[SeriesState]
    limits: Limits = Limits()
    basis: int | None = None
    repairs: list[ResetEvent] = []
    counts_after: float | None = None

    @property
    def newest(self) -> SeriesState:
        """The series with the newest reading."""
        return max(self.series, key=lambda series: series.position)

    def is_current(self, position: float | None) -> bool:
        """Return whether `position` follows the last failure, repair or closed case."""
        return self.counts_after is None or (position is not None and position > self.counts_after)


class Refusal(Document):
    """A quarantined file, why it was refused, and when."""

    file: str
    reason: str
    received: float


class FleetState(Document):
    """The state of a fleet's assets, and its cases.

    Attributes
    ----------
    opened
        The highest case number so far.
    action_count
        How many entries of the action log `cases` includes.
    seen
        How far the files, the verdicts, the corrections and each kind's promotions have been followed.
    refused
        By asset, the latest delivery of one of its series, if that was quarantined.
    unusable_sheet
        The assets sheet that cannot be read, if there is one.
    criticality
        Of every asset in the assets sheet.
    faults
        By asset, a fault in the events sheet with no later failure or repair.
    shared_change
        The signals that have changed on most assets at once, while that lasts.
    outbox
        The alerts that are not yet sent.
    """

    assets: dict[str, AssetState] = {}
    cases: list[Case] = []
    refused: dict[str, Refusal] = {}
    unusable_sheet: str | None = None
    opened: int = 0
    action_count: int = 0
    dated: bool = False
    seen: dict[str, int] = {}
    criticality: dict[str, float] = {}
    faults: dict[str, RecordedFault] = {}
    shared_change: list[str] = []
    outbox: list[dict[str, Any]] = []

    @classmethod
    def load(cls, fleet: Fleet) -> Self:
        """Read a fleet's state, with every logged action applied."""
        return cls._from_documents(fleet, *read_documents(fleet))

    @classmethod
    def edit[R](cls, fleet: Fleet, change: Callable[[Self], R]) -> R:
        """Let `change` edit the state, again on a fresh copy if another writer got there first."""
        create_action_log(fleet)

        def apply(document: dict[str, Any]) -> R:
            state = cls._from_documents(fleet, document, read_json(fleet.store, get_action_log_key(fleet))[0])
            result = change(state)
            document |= state.as_json()
            return result

        return update_json(fleet.store, get_state_key(fleet), apply)

    @classmethod
    def append_actions(cls, fleet: Fleet, build_actions: Callable[[Self], list[Action]]) -> list[Action]:
        """Append the actions that `build_actions` makes from the current state. Each sees all earlier ones."""
        create_action_log(fleet)

        def append(log: dict[str, Any]) -> list[Action]:
            actions = build_actions(cls._from_documents(fleet, read_json(fleet.store, get_state_key(fleet))[0], log))
            log["actions"] += [action.as_json() for action in actions]
            return actions

        return update_json(fleet.store, get_action_log_key(fleet), append)

    @classmethod
    def _from_documents(cls, fleet: Fleet, document: dict[str, Any], log: dict[str, Any]) -> Self:
        state = cls.parse(document | {"cases": []}, get_state_key(fleet))
        state.cases = load_cases(fleet, document, log)
        state.action_count = len(log["actions"])
        for case in state.cases:
            state.opened = max(state.opened, case.number)
        return state

    def is_latest(self, case: Case) -> bool:
        """Return whether the asset of `case` has had no case since."""
        return all(other.withdrawn for other in self.cases if other.asset == case.asset and other.start > case.start)

    def open_cases(self) -> dict[str, Case]:
        """Give the open case of each asset that has one."""
        return {case.asset: case for case in self.cases if not case.ending}

    def unrepaired_cases(self, normal: str | None) -> dict[str, Case]:
        """Give each asset's confirmed fault that is not yet repaired, unless a later case has taken its place."""
        latest = {case.asset: case for case in sorted(self.cases, key=lambda case: case.start) if not case.withdrawn}
        return {name: case for name, case in latest.items() if case.confirms_fault(normal) and case.recovered is None}

    def get_active_cases(self, normal: str | None) -> dict[str, Case]:
        """Return each asset's open case, or else its confirmed fault that awaits repair."""
        return self.unrepaired_cases(normal) | self.open_cases()


def create_action_log(fleet: Fleet) -> None:
    """Write the fleet's first state document and action log, from its board if it has one, unless the log exists."""
    store = fleet.store
    if store.entry(get_action_log_key(fleet)):
        return
    state_token = read_json(store, get_state_key(fleet))[1]
    state, log = read_documents(fleet)
    with suppress(Conflict):  # A concurrent run wrote the same.
        write_json(store, get_state_key(fleet), state, state_token)
    with suppress(Conflict):
        write_json(store, get_action_log_key(fleet), log, None)
