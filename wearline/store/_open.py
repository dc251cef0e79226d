"""Opening a store, and the checks that come before it is trusted."""

import uuid
from contextlib import suppress
from functools import cache

from wearline.errors import StoreError
from wearline.store._base import Conflict, Store
from wearline.store._documents import read_json, update_json
from wearline.store._folder import FolderStore
from wearline.store._markers import mark_fleets

FORMAT = 3
_FORMAT_KEY = "format.json"


@cache
def open_store(location: str) -> Store:
    """Give the store at a folder's path or at `s3://bucket/prefix`. It may be shared between threads."""
    if location.startswith("s3://"):
        from wearline.store._s3 import S3Store

        return S3Store(location)
    return FolderStore(location)


def check_format(store: Store) -> None:
    """Refuse a store that a later release has written."""
    found = read_json(store, _FORMAT_KEY)[0].get("format", FORMAT)
    if found > FORMAT:
        raise StoreError(
            f"{store.location} has store format {found}, and this release reads up to {FORMAT}. "
            "Nothing was changed; upgrade wearline."
        )


def prepare(store: Store) -> None:
    """Make sure that a store is safe to write to, and record its format and which documents it holds.

    Objects of earlier formats stay as they are, and are migrated whenever they are read.
    """
    check_format(store)
    if not store.is_probed:
        probe(store)
    update_json(store, _FORMAT_KEY, lambda saved: saved.update(format=max(saved.get("format", FORMAT), FORMAT)))
    mark_fleets(store)


def probe(store: Store) -> None:
    """Refuse a server that ignores conditions on writes, where racing runs would lose each other's work."""
    key = f"scratch/probe-{uuid.uuid4().hex}"
    stale = store.swap(key, b"first", None)
    try:
        latest = store.swap(key, b"second", stale)
        for expect, header in ((None, "If-None-Match"), (stale, "If-Match")):
            try:
                store.swap(key, header.encode(), expect)
            except Conflict:
                continue
            raise StoreError(
                f"The server of {store.location} ignores {header} on writes, so runs could overwrite each other. "
                "Use one that honours conditional writes, such as AWS S3 or SeaweedFS."
            )
        store.delete(key)
        with suppress(Conflict):
            store.swap(key, b"third", latest)
            store.recreates_on_swap = True
    finally:
        store.delete(key)
    store.is_probed = True
