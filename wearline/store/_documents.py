"""JSON documents that change by compare-and-swap."""

import json
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from wearline.errors import StoreError
from wearline.store._base import Conflict, Missing, Store
from wearline.store._markers import mark_fleet_of, needs_marker, was_written, way_out

Json = dict[str, Any]
_WRITES_REMEMBERED = 32


def read_json(store: Store, key: str) -> tuple[Json, str | None]:
    """Give a document and its token for `write_json`.

    One that was never written is empty and has no token. One that is lost or damaged raises `StoreError`.
    """
    document, token, _ = _read(store, key)
    return document, token


def write_json(store: Store, key: str, document: Json, expect: str | None) -> str:
    """Write a document if it is still as it was read, and give its new token; or raise `Conflict`."""
    return _write(store, key, document, expect, [uuid.uuid4().hex])


def update_json[R](store: Store, key: str, change: Callable[[Json], R]) -> R:
    """Let `change` edit a document in place, again on a fresh copy if another run got there first."""
    own = uuid.uuid4().hex
    document, token, writes = _read(store, key)
    while True:
        before = json.dumps(document)
        result = change(document)
        with suppress(Conflict):
            if json.dumps(document) != before:
                _write(store, key, document, token, [*writes, own][-_WRITES_REMEMBERED:])
            return result
        document, token, writes = _read(store, key)
        if own in writes:  # The write was made, its reply was lost, and another run has written since.
            return result


def damaged(store: Store, key: str, cause: object) -> StoreError:
    """Give the error for a document that cannot be understood."""
    remedy = way_out(key) if needs_marker(key) else "Restore it from a backup, or delete it."
    return StoreError(f"{key} in {store.location} is damaged ({cause}). {remedy}")


def _read(store: Store, key: str) -> tuple[Json, str | None, list[str]]:
    if (found := _fetch(store, key)) is None:
        return {}, None, []
    try:
        document = json.loads(found[0])
        if not isinstance(document, dict):
            raise ValueError("it is no JSON object")
        if needs_marker(key) and "write_id" not in document:
            raise ValueError("wearline did not write it")
    except ValueError as error:
        raise damaged(store, key, error) from None
    return document, found[1], document.pop("write_id", "").split()


def _fetch(store: Store, key: str) -> tuple[bytes, str] | None:
    """Give a document's bytes and token, or None if it was never written."""
    with suppress(Missing):
        return store.get_for_swap(key)
    if not (needs_marker(key) and was_written(store, key)):
        return None
    with suppress(Missing):  # Another run may have written and marked it since the first look.
        return store.get_for_swap(key)
    raise StoreError(f"{key} is missing from {store.location}, which once held it. {way_out(key)}")


def _write(store: Store, key: str, document: Json, expect: str | None, writes: list[str]) -> str:
    # An id tells this write from an equal one by another run, should the reply to it be lost.
    token = store.swap(key, json.dumps({**document, "write_id": " ".join(writes)}).encode(), expect)
    if expect is None and needs_marker(key):
        # The write stands whatever follows. The dashboard's user may not write markers; the next run does.
        with suppress(StoreError):
            mark_fleet_of(store, key)
    return token
