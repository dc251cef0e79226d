"""What a person can do to a fleet's data: rename an asset, withdraw readings, and undo either."""

import csv
import fnmatch
import io
import json
import time
from datetime import UTC, datetime
from typing import Any

from wearline import readers
from wearline.data.catalog.ledger import data_head
from wearline.data.corrections import Correction
from wearline.data.readings import load_readings
from wearline.data.sheets import load_records
from wearline.data.workspace import CORRECTIONS, Fleet
from wearline.errors import BadFileError, UsageError
from wearline.formatting import counted
from wearline.monitoring.update import update
from wearline.store import probe


def rename(fleet: Fleet, old: str, new: str, *, who: str, why: str) -> str:
    """Give an asset another name, in its readings, sheets and cases. If that name is in use, the two become one."""
    old, new, corrections = readers.normalized_name(old), readers.normalized_name(new), load_records(fleet).corrections
    if not new or new == old:
        raise UsageError("Give a new name that is not empty, and differs from the old one.")
    if corrections.name(new) not in (new, old):
        raise UsageError(f"{new} is an earlier name of {corrections.name(new)}. Choose another, or undo that renaming.")
    known = load_readings(fleet, data_head(fleet), {"asset": [old, new]}, features=()).readings["asset"]
    if not (known == old).any():
        raise UsageError(f"{fleet.name} has no readings of an asset named {old!r}.")
    number = _make(fleet, Correction(action="rename", who=who, when=time.time(), why=why, asset=old, new_name=new))
    merged = ", and is one with the asset that had that name" if (known == new).any() else ""
    return f"{old} is now {new}{merged}. This is correction {number}."


def withdraw(
    fleet: Fleet, *, files: list[str], asset: str | None, start: str | None, end: str | None, who: str, why: str
) -> str:
    """Take out the stored readings that meet all that is given. Files may be patterns, and times are as in a sheet."""
    if not (files or asset is not None or start or end):
        raise UsageError("Say what to withdraw: files, an asset, or a stretch of time.")
    head, corrections = data_head(fleet), load_records(fleet).corrections
    asset = asset and corrections.name(readers.normalized_name(asset))
    readings = load_readings(fleet, head, {} if asset is None else {"asset": [asset]}, features=()).readings
    first, last = _stretch(fleet, start, end, head.state.dated)
    correction = Correction(
        action="withdraw",
        who=who,
        when=time.time(),
        why=why,
        asset=asset,
        files=sorted({file for pattern in files for file in _matching(fleet, pattern, readings["file"].unique())}),
        start=first,
        end=last,
        before_entry=head.state.next_entry,
    )
    taken = readings[corrections.withdrawn(readings, [correction])]
    if fleet.settings.kind == "waveform":
        correction.recordings = taken.groupby("asset")["file"].agg(list).to_dict()
    if not (count := len(taken)):
        raise UsageError(f"No reading of {fleet.name} meets that, so nothing was withdrawn.")
    return f"Withdrew {counted(count, 'reading')}. This is correction {_make(fleet, correction)}."


def undo(fleet: Fleet, number: int, *, who: str, why: str) -> str:
    """Undo a renaming or a withdrawal."""
    if number not in load_records(fleet).corrections.standing:
        raise UsageError(
            f"{fleet.name} has no correction {number} that stands. `wearline corrections list` shows them."
        )
    _make(fleet, Correction(action="undo", who=who, when=time.time(), why=why, undoes=number))
    return f"Correction {number} is undone."


def list_corrections(fleet: Fleet, dated: bool) -> list[dict[str, Any]]:
    """Give every correction with its `number`, `what` it did, and whether it still `stands`."""
    corrections = load_records(fleet).corrections
    return [
        each.model_dump(exclude={"before_entry", "recordings"})
        | {"number": number, "what": _in_words(each, dated), "stands": number in corrections.standing}
        | {"asset": each.asset and corrections.name(each.asset)}
        for number, each in enumerate(corrections.made, 1)
    ]


def _make(fleet: Fleet, correction: Correction) -> int:
    probe(fleet.store)
    key = f"{fleet.records}{CORRECTIONS}{datetime.now(UTC):%Y%m%dT%H%M%S%f}.json"
    fleet.store.put(key, json.dumps(correction.as_json(), indent=1).encode())
    update(fleet)
    return load_records(fleet).corrections.made.index(correction) + 1


def _matching(fleet: Fleet, pattern: str, files: Any) -> list[str]:
    name = pattern.rpartition(fleet.source.inbox)[2]
    found = [name] if name in files else [file for file in files if fnmatch.fnmatchcase(file, name)]
    if not found:
        raise UsageError(f"No readings are from {pattern!r}. `wearline export {fleet.name} files a.csv` lists them.")
    return found


def _stretch(fleet: Fleet, start: str | None, end: str | None, dated: bool) -> tuple[float | None, float | None]:
    """Read the times as those of an event are read: in the fleet's zone, and with the whole of the last day."""
    if not (start or end):
        return None, None
    csv.writer(sheet := io.StringIO()).writerows([["asset", "event", "time", "end"], ["_", "fault", start or end, end]])
    try:
        read = readers.read_sheet(sheet.getvalue().encode(fleet.settings.encoding), "events", fleet.settings)
    except BadFileError, UnicodeError:
        read = None
    if not read or read.dated != dated:
        form = "dates such as 2024-01-31 14:30" if dated else "numbers, as the fleet's times are"
        raise UsageError(f"Give the start and the end as {form}, with the start first.")
    return (read.rows["time"][0] if start else None), (read.rows["end"][0] if end else None)


def _in_words(correction: Correction, dated: bool) -> str:
    if correction.action != "withdraw":
        return (
            f"Undid {correction.undoes}"
            if correction.undoes
            else f"Renamed {correction.asset} to {correction.new_name}"
        )
    parts = ["Withdrew the readings"] + [f"of {correction.asset}"] * bool(correction.asset)
    if files := correction.files:
        parts.append(f"in {files[0] if len(files) == 1 else counted(len(files), 'file')}")
    for word, moment in (("from", correction.start), ("to", correction.end)):
        if moment is not None:
            parts += [word, f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC" if dated else f"{moment:.10g}"]
    return " ".join(parts)
