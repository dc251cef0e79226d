"""Markers, which tell a fleet's document that is lost from one that was never written.

A marker is written after its document, so a killed run leaves at worst a document with none, which the next run marks.
Markers have a folder of their own, so they outlast the loss of their document's folder.
"""

import re
from contextlib import suppress

from wearline.store._base import Missing, Store
from wearline.store.migrations.markers import infer_written_documents

_DATA, _VERDICTS, _BOARD, _SIDES = "data/head.json", "verdicts/head.json", "watch/board.json", "sides.json"
_ACTIONS = "actions.json"
_NAMES = (_DATA, _VERDICTS, _BOARD, _SIDES, _ACTIONS)
_MARKED = re.compile(rf"(fleets/[^/]+/)({'|'.join(_NAMES)}|models/[^/]+/index.json)")
_COMPLETE = "complete"
"""The marker which says that all documents from before the fleet had markers have got theirs."""


def needs_marker(key: str) -> bool:
    """Say whether a document holds state that no run can rebuild by itself."""
    return _MARKED.fullmatch(key) is not None


def was_written(store: Store, key: str) -> bool:
    """Say whether a document that needs a marker is known to have existed."""
    home, name = _parts(key)
    markers = _markers(store, home)
    if _marker(home, name) in markers:
        return True
    return _marker(home, _COMPLETE) not in markers and name in _implied(store, home)


def mark_fleet_of(store: Store, key: str) -> None:
    """Give a marker to each document of the fleet that this one belongs to."""
    _mark(store, _parts(key)[0])


def mark_fleets(store: Store) -> None:
    """Write the markers that a killed run or an earlier release did not."""
    store.each(lambda home: _mark(store, home), store.children("fleets/")[0])


def way_out(key: str) -> str:
    """Say what to do about a marked document that is lost or damaged."""
    home, name = _parts(key)
    verdicts = [f"{home}verdicts/", _marker(home, _VERDICTS)]
    effect, keys = {
        _DATA: ("start the fleet again from its inbox, with no models or cases", [home]),
        _VERDICTS: ("score every reading again", verdicts),
        **dict.fromkeys(
            (_BOARD, _ACTIONS), ("start the cases again, with no notes or findings", [key, _marker(home, name)])
        ),
        _SIDES: ("draw a new hold-out", [key, _marker(home, name)]),
    }.get(name, ("train and score anew", [key.removesuffix("index.json"), _marker(home, name), *verdicts]))
    return f"Restore the store from a backup. Or, to {effect}, delete {' and '.join(keys)} and then run `wearline run`."


def _mark(store: Store, home: str) -> None:
    markers = _markers(store, home)
    names = [*_NAMES, *map(_index, _kinds(store, home))]
    due = [name for name in names if _marker(home, name) not in markers and _get(store, home + name) is not None]
    if _marker(home, _COMPLETE) not in markers:
        due += [*sorted(_implied(store, home) - {*due}), _COMPLETE]
    for name in due:
        store.put(_marker(home, name), b"")


def _implied(store: Store, home: str) -> set[str]:
    versions = {kind: _version_numbers(store, f"{home}models/{kind}/") for kind in _kinds(store, home)}
    return infer_written_documents(lambda name: _get(store, home + name), versions)


def _parts(key: str) -> tuple[str, str]:
    fleets, fleet, name = key.split("/", 2)
    return f"{fleets}/{fleet}/", name


def _index(kind: str) -> str:
    return f"models/{kind}/index.json"


def _marker(home: str, name: str) -> str:
    return f"{home}markers/{name.removesuffix('.json').replace('/', '-')}"


def _markers(store: Store, home: str) -> set[str]:
    return {entry.key for entry in store.entries(f"{home}markers/")}


def _kinds(store: Store, home: str) -> list[str]:
    return [folder.split("/")[-2] for folder in store.children(f"{home}models/")[0]]


def _version_numbers(store: Store, prefix: str) -> set[int]:
    found = (re.match(r"v(\d+)-", entry.key.removeprefix(prefix)) for entry in store.entries(prefix))
    return {int(each[1]) for each in found if each}


def _get(store: Store, key: str) -> bytes | None:
    with suppress(Missing):
        return store.get(key)
    return None
