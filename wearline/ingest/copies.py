"""Copies of the tables that were set aside as duplicates.

A duplicate's rows count through another file. If that file is replaced after the duplicate has left the inbox, as
when a log is archived and started again, the rows are read from the copy.
"""

from contextlib import suppress

from wearline.data.catalog.compaction import delete_unused
from wearline.data.catalog.ledger import DataHead, lines_in_state
from wearline.data.workspace import Fleet
from wearline.errors import BadFileError
from wearline.store import Entry, Missing, Unsettled


def keep_copy(fleet: Fleet, listed: Entry, sha256: str) -> None:
    if fleet.settings.kind == "table":
        with suppress(Unsettled, BadFileError):  # It is then as if the file had gone before it was listed.
            fleet.store.put(_prefix(fleet) + sha256, fleet.store.get_listed(listed))


def read_copy(fleet: Fleet, sha256: str) -> bytes | None:
    with suppress(Missing):
        return fleet.store.get(_prefix(fleet) + sha256)
    return None


def clear_copies(fleet: Fleet, head: DataHead) -> None:
    """Delete the copies of files that are duplicates no longer."""
    if next(fleet.store.entries(_prefix(fleet)), None):
        used = {_prefix(fleet) + line.sha256 for line in lines_in_state(head, "duplicate")}
        delete_unused(fleet.store, _prefix(fleet), used)


def _prefix(fleet: Fleet) -> str:
    return f"{fleet.source.key_prefix}copies/"
