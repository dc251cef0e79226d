"""Putting users' files, and the facts about them, into the store."""

import csv
import io
import os
from datetime import UTC, datetime
from pathlib import Path

from wearline import progress, readers
from wearline.data.sheets import is_file_left_out, read_record, record_kind
from wearline.data.workspace import ADDED_FACTS, Fleet
from wearline.errors import BadFileError, UsageError, WearlineError
from wearline.store import Missing, probe


def add_files(fleet: Fleet, paths: list[Path], facts: dict[str, str], *, replace: bool) -> list[str]:
    """Copy files and folders to the inbox, and sheets to the records. Gives the keys that were written.

    Nothing is written if a sheet is unreadable, or if other bytes are under one of the names and `replace` is off.
    """
    planned = _keys(fleet, paths, facts.get("asset"))
    if not planned:
        raise UsageError("There is no file to add there.")
    for key, path in planned.items():
        readers.refuse_oversize(str(path), path.stat().st_size)
        if key.startswith(fleet.records):
            read_record(path.read_bytes(), str(path), fleet.settings)
    sheet = _facts_sheet(
        fleet, [key.removeprefix(fleet.source.inbox) for key in planned if key.startswith(fleet.source.inbox)], facts
    )
    probe(fleet.store)

    def is_new(key: str) -> bool:
        try:
            stored = fleet.store.get(key)
        except Missing:
            return True
        if stored != (data := planned[key].read_bytes()) and not replace:
            raise WearlineError(
                f"{planned[key]}: {key} is already there with other contents. "
                "Add --replace to replace it, or give it another name or --asset."
            )
        return stored != data

    new = [key for key, differs in zip(planned, fleet.store.each(is_new, planned), strict=True) if differs]
    # Facts go first, so that a scheduled run never reads a file without them.
    if sheet:
        fleet.store.put(f"{fleet.records}{ADDED_FACTS}{datetime.now(UTC):%Y%m%dT%H%M%S%f}.csv", sheet)
    new.sort(key=lambda key: not key.startswith(fleet.records))
    for done, key in enumerate(new):
        progress.report(f"{fleet.name}: add", done, len(new))
        fleet.store.put(key, planned[key].read_bytes())
    return new


def _keys(fleet: Fleet, paths: list[Path], asset: str | None) -> dict[str, Path]:
    """Name each file. One folder gives the paths inside it; several each keep their name, as assets."""
    folders = [path.resolve() for path in paths if path.is_dir()]
    named = [(path.name, path) for path in paths if not path.is_dir()]
    for folder in folders:
        base = folder if len(folders) == 1 else folder.parent
        inside = sorted(Path(root, name) for root, _, names in os.walk(folder) for name in names)
        named += [(path.relative_to(base).as_posix(), path) for path in inside]
    # The recordings sheet has the asset's true name, so its folder need only be a safe one.
    under = f"{asset.replace('/', '_').strip('.~') or '_'}/" if asset else ""
    keys: dict[str, Path] = {}
    for name, path in named:
        if not is_file_left_out(name, fleet.settings):
            key = fleet.records + name if record_kind(name, fleet.settings) else fleet.source.inbox + under + name
            if keys.setdefault(key, path) != path:
                raise UsageError(
                    f"{keys[key]} and {path} have the same name. Add their folders, or one at a time with --asset."
                )
    return keys


def _facts_sheet(fleet: Fleet, files: list[str], facts: dict[str, str]) -> bytes:
    if not (files and facts):
        return b""
    text = io.StringIO()
    # Without its first slash, a name would stand for the files of that name in every folder.
    csv.writer(text).writerows([["file", *facts], *([f"/{file}", *facts.values()] for file in files)])
    try:
        sheet = text.getvalue().encode(fleet.settings.encoding)
        read_record(sheet, "recordings.csv", fleet.settings)
    except (BadFileError, UnicodeError) as error:
        raise UsageError(f"The facts given cannot be stored: {error}") from None
    return sheet
