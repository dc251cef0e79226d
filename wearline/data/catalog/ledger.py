"""The ledger: what became of every file that was found in a fleet's inbox."""

import json
from collections import Counter
from typing import Literal, NamedTuple, Self

import pyarrow as pa

from wearline.data.catalog.head import Head
from wearline.data.catalog.segments import Where
from wearline.data.documents import Document
from wearline.data.workspace import Fleet

State = Literal["accepted", "duplicate", "quarantined", "removed"]
"""`removed` is the state of a file that left the inbox without having been accepted."""
NO_ROWS = -1


class FileSchema(NamedTuple):
    """What the files of a fleet must have in common. `time_kind` is `dates`, `numbers` or empty."""

    recipe: int
    time_kind: str
    columns: tuple[str, ...]

    def dumps(self) -> str:
        return json.dumps(self)

    @classmethod
    def loads(cls, text: str) -> Self:
        recipe, time_kind, columns = json.loads(text)
        return cls(recipe, time_kind, tuple(columns))


class LedgerLine(NamedTuple):
    """One attempt at a file. The line with the highest `entry` is the one that stands.

    Attributes
    ----------
    file
        The key, less the inbox's prefix.
    tag, stamp
        The object's tag in the listing, and a hash of the facts and settings that it was read with.
        The file is read again when either changes.
    arrival
        The entry at which these bytes first came. Of two files that give one reading, the later one counts.
    rows_id
        The `file_id` of its rows: this entry, an earlier one whose rows still stand, or `NO_ROWS`.
    readings, layout
        How many those rows are, and their schema as JSON: the recipe, the kind of time and the columns.
        A file with no rows has a layout only if it was refused for differing from the fleet's usual one.
    reason
        Why it was not accepted, or what was noticed although it was.
    clashes_with
        The earlier files that it repeats or contradicts, one a line. It is read again when the rows of one go.
    assets
        The assets that the file has readings of or, if it was refused, should have delivered, as a JSON list.
        None where that is unknown, as it is in every line of store format 1.
    replaces
        The `file_id` of the rows that this line took away, if it took any.
    """

    entry: int
    file: str
    tag: str
    stamp: int
    sha256: str
    arrival: int
    state: State
    reason: str
    rows_id: int
    readings: int
    layout: str
    clashes_with: str
    ingested_at: float
    assets: str | None = None
    replaces: int | None = None


class FolderMarks(Document):
    """Where a quick pass starts to list one asset's folder: its last file by name, and its latest files' tags."""

    last: str = ""
    recent: dict[str, str] = {}


class DataState(Document):
    """What ingest commits with the tables.

    Attributes
    ----------
    next_entry
        The ledger entry that the next file gets.
    dated
        Whether the readings' times are dates.
    repeats
        Whether some reading is in more than one file, so that reads must remove the repeats.
    tally
        The counts of files by state, and of `rows`.
    layouts, refused_layouts
        The counts by schema of the files that have rows, and of those that were refused for their schema.
    bad_records
        By key, why a sheet or suite cannot be used.
    kind, settings, machines
        The fleet's kind, and hashes of the settings and suites and of the assets sheet, as the last pass had them.
    sweep
        The file after which the next quick pass goes on comparing the inbox with the ledger.
    """

    next_entry: int = 0
    dated: bool = False
    repeats: bool = False
    tally: dict[str, int] = {}
    layouts: dict[str, int] = {}
    refused_layouts: dict[str, int] = {}
    bad_records: dict[str, str] = {}
    kind: str | None = None
    settings: int | None = None
    machines: int | None = None
    sweep: str = ""
    folders: dict[str, FolderMarks] = {}

    @property
    def rows(self) -> int:
        """The rows of all files that count, with repeats."""
        return self.tally.get("rows", 0)


DataHead = Head[DataState]

_TYPES = {int: pa.int64(), int | None: pa.int64(), float: pa.float64()}
SCHEMA = pa.schema([(name, _TYPES.get(kind, pa.string())) for name, kind in LedgerLine.__annotations__.items()])


def data_head(fleet: Fleet) -> DataHead:
    """Give the head of the fleet's `ledger`, `readings` and `windows` tables."""
    return Head.load(fleet.store, f"{fleet.source.key_prefix}data/", DataState)


def read_lines(head: DataHead, where: Where | None = None) -> dict[str, LedgerLine]:
    """Give the standing line of each file, by name."""
    rows = head.read("ledger", SCHEMA, where)
    return {
        line.file: line
        for line in sorted(map(LedgerLine, *(column.to_pylist() for column in rows.columns), strict=True))
    }


def lines_in_state(head: DataHead, *states: State, where: Where | None = None) -> list[LedgerLine]:
    """Give the standing lines that are in one of these states."""
    if not any(head.state.tally.get(state) for state in states):
        return []
    files = head.read("ledger", pa.schema({"file": pa.string()}), {**(where or {}), "state": states})["file"].unique()
    return [line for line in read_lines(head, {"file": files.to_pylist()}).values() if line.state in states]


def append_lines(head: DataHead, lines: list[LedgerLine], replaced: list[LedgerLine]) -> None:
    """Add lines in the place of others, and keep the head's tallies of states, readings and layouts."""
    tally = Counter[str](head.state.tally)
    layouts, refused = Counter[str](head.state.layouts), Counter[str](head.state.refused_layouts)
    for sign, group in ((1, lines), (-1, replaced)):
        for line in group:
            tally[line.state] += sign
            tally["rows"] += sign * line.readings
            if line.layout:
                (refused if line.rows_id == NO_ROWS else layouts)[line.layout] += sign
    head.state.tally, head.state.layouts, head.state.refused_layouts = dict(tally), dict(+layouts), dict(+refused)
    head.append("ledger", pa.table(list(zip(*lines, strict=True)), schema=SCHEMA))


def count_readings(head: DataHead) -> int:
    """Count the stored readings, each once however many files gave it. Withdrawn ones count too."""
    if not head.state.repeats:
        return head.state.rows
    return len(head.read("readings", pa.schema({"reading": pa.int64()}))["reading"].unique())


def count_files(head: DataHead) -> dict[str, int]:
    """Count the accepted files, and the quarantined ones with the sheets that cannot be read."""
    tally = head.state.tally
    quarantined = tally.get("quarantined", 0) + len(head.state.bad_records)
    return {"accepted": tally.get("accepted", 0), "quarantined": quarantined}


def file_states(head: DataHead) -> list[dict[str, object]]:
    """List every file with its `state` and `reason`, by name, and then the sheets that cannot be read."""
    shown = ("file", "state", "reason", "readings", "sha256", "ingested_at")
    lines = [line for _, line in sorted(read_lines(head).items()) if line.state != "removed" or line.readings]
    files = [{name: getattr(line, name) for name in shown} for line in lines]
    for key, reason in head.state.bad_records.items():
        files.append(dict.fromkeys(shown) | {"file": key, "state": "quarantined", "reason": reason, "readings": 0})
    return files
