"""The append-only log of what users did to a fleet's cases. With the readings and the records, it rebuilds them."""

from functools import lru_cache
from typing import Any

from wearline.data.cases import Case
from wearline.data.documents import Document
from wearline.data.workspace import Fleet
from wearline.store import Entry, damaged, open_store, read_json
from wearline.store.migrations.board import BOARD_NAME, migrate_board


class Action(Document):
    """One entry of the log.

    Attributes
    ----------
    case
        The case directly after the action. The last entry of its `log` says who did what, when and why.
    fields
        The names of the fields of `case` that a user set. It is empty for an entry that only preserves the number and
        history of a case: one that a notification announced, or that was migrated.
    """

    case: Case
    fields: list[str] = []


def get_action_log_key(fleet: Fleet) -> str:
    return f"{fleet.home}actions.json"


def get_state_key(fleet: Fleet) -> str:
    """Return the key of the cache of series states and cases, which also holds the unsent notifications."""
    return f"{fleet.home}watch/state.json"


def read_documents(fleet: Fleet) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the state document and the action log as JSON data. A fleet with no log yet is migrated in memory."""
    state = read_json(fleet.store, get_state_key(fleet))[0]  # First, so that the log is never behind its cursor.
    log, token = read_json(fleet.store, get_action_log_key(fleet))
    if token:
        return state, log
    try:
        return migrate_board(read_json(fleet.store, fleet.home + BOARD_NAME)[0])
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(fleet.store, fleet.home + BOARD_NAME, repr(error)) from None


def get_latest_cases(log: dict[str, Any], key: str) -> list[Case]:
    """Return each logged case as its last action left it."""
    latest = {entry["case"]["number"]: entry for entry in log["actions"]}
    return [Action.parse(latest[number], key).case for number in sorted(latest)]


def load_cases(fleet: Fleet, state: dict[str, Any], log: dict[str, Any]) -> list[Case]:
    """Return the cases of the `state` document, with the actions of `log` that it has not yet seen."""
    log_key = get_action_log_key(fleet)
    if "action_count" not in state:
        return get_latest_cases(log, log_key)
    cases = {saved["number"]: Case.parse(saved, get_state_key(fleet)) for saved in state["cases"]}
    for entry in log["actions"][state["action_count"] :]:
        action = Action.parse(entry, log_key)
        case = cases.setdefault(action.case.number, action.case)
        if case is not action.case:
            for name in action.fields:  # A run may have added to the history meanwhile.
                setattr(case, name, [*case.log, action.case.log[-1]] if name == "log" else getattr(action.case, name))
    return [cases[number] for number in sorted(cases)]


def load_repair_events(fleet: Fleet) -> tuple[tuple[str, float, bool], ...]:
    """Return (asset, time, whether the time is a date) of each repair that a user logged on a case."""
    entry = fleet.store.entry(get_action_log_key(fleet))
    return _read_repair_events(fleet.location, entry) if entry else ()


@lru_cache(maxsize=32)
def _read_repair_events(location: str, entry: Entry) -> tuple[tuple[str, float, bool], ...]:
    cases = get_latest_cases(read_json(open_store(location), entry.key)[0], entry.key)
    return tuple((case.asset, *case.repair_event) for case in cases if case.repair_event)
