"""What a person can do to the champion pointer. Each change is recorded with who made it, when and why.

`seen` is the length of the history as the person saw it. A change is refused if the history has grown since.
"""

from collections.abc import Callable
from contextlib import suppress

from wearline.data.workspace import Fleet
from wearline.errors import RegistryError
from wearline.registry.eligibility import objection
from wearline.registry.index import Index
from wearline.registry.versions import check_serves
from wearline.store import Conflict, probe


def promote(
    fleet: Fleet, kind: str, number: int, *, who: str, why: str, force: bool = False, seen: int | None = None
) -> Index:
    """Make a version the champion. Unless forced, it has served before or passed the gate against this champion."""

    def change(index: Index) -> None:
        version, champion = index.version(number), index.champion
        if version is champion:
            return
        check_serves(index, version)
        waiting = version.decision == "awaiting_approval"
        if (overruled := objection(index, version)) and not force:
            raise RegistryError(f"{overruled} Force it to serve all the same, or retrain when there is new data.")
        if waiting:
            version.decision = "promoted" if version.proven else "provisional"
        index.served.append(number)
        index.record("force_promote" if overruled else "approve" if waiting else "promote", who, why)

    return _apply(fleet, kind, change, seen)


def rollback(fleet: Fleet, kind: str, *, who: str, why: str, seen: int | None = None) -> Index:
    """Return to the champion before this one, and freeze, so that retraining cannot bring the like back."""

    def change(index: Index) -> None:
        if len(index.served) < 2:
            raise RegistryError(f"{fleet.name} has no earlier {kind} champion to return to.")
        check_serves(index, index.version(index.served[-2]))
        index.served.pop()
        index.frozen = True
        index.record("rollback", who, why)

    return _apply(fleet, kind, change, seen)


def freeze(fleet: Fleet, kind: str, frozen: bool, *, who: str, why: str, seen: int | None = None) -> Index:
    """Make challengers that pass the gate wait for approval, or stop doing so."""

    def change(index: Index) -> None:
        if index.frozen != frozen:
            index.frozen = frozen
            index.record("freeze" if frozen else "unfreeze", who, why)

    return _apply(fleet, kind, change, seen)


def _apply(fleet: Fleet, kind: str, change: Callable[[Index], None], seen: int | None) -> Index:
    probe(fleet.store)
    attempt = None
    while True:
        index = Index.load(fleet, kind)
        # A write can succeed and still be reported lost; a rollback made twice would go back too far.
        if attempt in index.history:
            return index
        before = len(index.history)
        if seen not in (None, before):
            serving = index.champion.title if index.champion else "no version"
            raise RegistryError(
                f"The {kind} model of {fleet.name} has changed since you looked: it is "
                f"{'frozen' if index.frozen else 'not frozen'}, and {serving} is the champion. "
                "Nothing was done. Look at its history, and decide again."
            )
        change(index)
        with suppress(Conflict):
            if len(index.history) > before:
                attempt = index.history[-1]
                index.commit()
            return index
