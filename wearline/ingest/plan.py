"""Finding the files to read: new ones, replaced ones, and those whose facts or settings have changed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from wearline import readers
from wearline.data.catalog.ledger import (
    DataHead,
    FileSchema,
    FolderMarks,
    LedgerLine,
    data_head,
    lines_in_state,
    read_lines,
)
from wearline.data.catalog.segments import Between
from wearline.data.hashing import hash_value
from wearline.data.recipe import recipe_id
from wearline.data.sheets import Facts, facts_of, load_records
from wearline.data.workspace import Fleet
from wearline.ingest.copies import clear_copies
from wearline.ingest.layouts import Usual, usual_layout
from wearline.ingest.rereading import HarmfulChangeError, Rereading
from wearline.store import Conflict, Entry

SWEEP_KEYS = 5000
"""Keys that a quick pass compares with the ledger, going on from where the last one stopped."""

_INGEST_KEYS = {
    "kind", "encoding", "timezone", "date_order", "repeated_hour", "epoch", "missing_values", "decimal", "columns",
    "worksheet", "feature_function", "sample_rate_hz", "channels", "unit", "sensitivity", "time_unit", "window",
    "wavelet", "level", "denoise", "stopped_below", "label", "label_if_none", "asset", "time", "ignore", "tag", "value",
    "running_above", "corrections",
}  # fmt: skip
"""The settings that determine a file's readings. Changing one of them re-reads the inbox."""

_RECENT = 3
_FILES_TO_ESTABLISH = 3
_LAST_NAME = "\U0010ffff"
_MOST_PENDING = 20_000
_CHUNK_BYTES, _CHUNK_FILES, _CHUNKS_A_ROUND = 2**25, 500, 8


class PendingFile(NamedTuple):
    """A file to read, and the ledger's line about it if there is one.

    One that is not `listed` has left the inbox. While its facts are `doubtful`, only new bytes are read.
    """

    listed: Entry | None
    file: str
    facts: Facts
    stamp: int
    earlier: LedgerLine | None
    doubtful: bool = False

    @property
    def size(self) -> int:
        return self.listed.size if self.listed else 0

    @property
    def is_reread(self) -> bool:
        """Whether it was accepted with other settings or facts than it has now."""
        line = self.earlier
        return bool(line and line.state == "accepted" and line.stamp != self.stamp and not self.doubtful)


@dataclass(frozen=True)
class Chunk:
    """One task's files. They get the entries from `first_entry` on, which hold only if their round commits."""

    files: list[PendingFile]
    first_entry: int
    expected: FileSchema | None


class IngestPlan:
    """One pass over a fleet's inbox.

    A thorough pass lists everything. A quick one costs the same however large the inbox is: it lists what follows
    the newest files of each asset's folder, and sweeps the next `SWEEP_KEYS` keys for late and replaced files.
    Given the `files` that have arrived, it looks at those alone.

    A pass that reads accepted files again is thorough, and has a `rereading`. Its rounds change only `head`, in
    memory, and `finish` commits them all at once. So a change that proves harmful, or a kill, leaves nothing seen.
    """

    def __init__(self, fleet: Fleet, *, thorough: bool, retry: bool = False, files: list[str] | None = None) -> None:
        self.files = files
        self.fleet, self.head, self.records, self.retry = fleet, data_head(fleet), load_records(fleet), retry
        if broken := self.records.unreadable("suite", "correction"):
            raise broken[0]
        self.recipe, state = recipe_id(fleet.settings), self.head.state
        self._settings = hash_value(fleet.settings.dump_for_hash(_INGEST_KEYS), self.recipe, self.records.suites)
        # While a sheet of facts is unreadable, the facts that files were read with are the better ones.
        self._doubts = self.records.unreadable("recordings", "assets")
        self._machines = (
            state.machines if self._doubts else hash_value(self.records.assets, *self.records.parts.items())
        )
        if state.rows and state.kind not in (None, fleet.settings.kind):
            raise HarmfulChangeError(f'The fleet has readings of `kind` "{state.kind}". For another, make a new fleet')
        new_settings = state.settings not in (None, self._settings)
        changed = new_settings or state.machines not in (None, self._machines)
        if new_settings and self._doubts and state.rows:
            raise self._doubts[0]  # The settings cannot be tried on the accepted files without their facts.
        self.thorough = thorough or retry or changed
        self.rereading = Rereading(fleet, self.head) if changed and state.rows else None
        self.found = 0
        self._sweep = state.sweep
        self._stored_state = state

    def rounds(self, workers: int = 1) -> Iterator[list[Chunk]]:
        """Give the files in rounds of bounded size, earliest arrival first. Commit each before taking the next."""
        pending = (
            self._thorough() if self.thorough else self._quick() if self.files is None else self._named(self.files)
        )
        overtaken = False
        while files := list(islice(pending, _MOST_PENDING)):
            if not self.thorough and any(file.is_reread for file in files):
                self.thorough, pending = True, self._thorough()
                continue
            # Shorter runs commit during every long listing. To start again each time would be never to finish.
            if self.thorough and not self.rereading and (head := data_head(self.fleet)).token != self.head.token:
                self.head, self._stored_state, overtaken = head, head.state, True
            if overtaken:
                lines = read_lines(self.head, {"file": [file.file for file in files]})
                gone = [file for file in files if not file.listed and lines.get(file.file) == file.earlier]
                files = [*self._changed([file.listed for file in files if file.listed], lines), *gone]
            if not self.rereading and any(file.is_reread for file in files):
                self.rereading = Rereading(self.fleet, self.head)
            self.found += len(files)
            chunks = _chunks(sorted(files, key=_turn)) if files else iter(())
            while group := list(islice(chunks, max(_CHUNKS_A_ROUND, workers))):
                entry, expected, ready = self.head.state.next_entry, self.established(), []
                for chunk in group:
                    ready.append(Chunk(chunk, entry, expected))
                    entry += len(chunk)
                yield ready

    def advance(self, head: DataHead) -> None:
        """Go on from a head with one more round, and commit it unless that must wait. May raise `Conflict`."""
        if not self.rereading:
            head.commit()
            self._stored_state = head.state
        self.head = head

    def finish(self) -> bool:
        """Commit what waits, with where the sweep stopped and which records are unusable.

        Gives False if files that were read are lost, because another run committed first.
        """
        waiting = self.head.state != self._stored_state
        if self.rereading:
            self.rereading.check_fleet(self.head)
        seen = {"kind": self.fleet.settings.kind, "settings": self._settings, "machines": self._machines}
        changes = seen | {"bad_records": self.records.errors} | ({} if self.thorough else {"sweep": self._sweep})
        self.head.state = self.head.state.model_copy(update=changes)
        try:
            if self.head.state != self._stored_state:
                self.head.commit()
        except Conflict:
            return not waiting
        if self.thorough:
            clear_copies(self.fleet, self.head)
        return True

    def usual(self, head: DataHead | None = None) -> Usual:
        """Give the layout that most of the fleet's files have under today's recipe."""
        state = (head or self.head).state
        return usual_layout(state.layouts, state.refused_layouts, self.recipe)

    def established(self) -> FileSchema | None:
        """Give the usual schema once it has too many accepted files to be that of a stray first one."""
        schema = self.usual().schema
        return schema if schema and self.head.state.layouts.get(schema.dumps(), 0) >= _FILES_TO_ESTABLISH else None

    def _thorough(self) -> Iterator[PendingFile]:
        listing, after = self.fleet.store.entries(self.fleet.source.inbox), ""
        while after != _LAST_NAME:
            entries = list(islice(listing, _MOST_PENDING))
            until = self._name(entries[-1]) if len(entries) == _MOST_PENDING else _LAST_NAME
            yield from self._compare(entries, after, until)
            after = until

    def _quick(self) -> Iterator[PendingFile]:
        store, inbox, after = self.fleet.store, self.fleet.source.inbox, self.head.state.sweep
        swept = list(islice(store.entries(inbox, after and inbox + after), SWEEP_KEYS))
        self._sweep = self._name(swept[-1]) if len(swept) == SWEEP_KEYS else ""
        yield from self._compare(swept, after, self._sweep or _LAST_NAME)
        if not (after or self._sweep):
            return
        seen = {entry.key for entry in swept}
        folders, loose = store.children(inbox)
        yield from self._changed_in_range([entry for entry in loose if entry.key not in seen])
        new, unsure = list[Entry](), list[Entry]()
        for folder, tail in zip(folders, store.each(self._tail, folders), strict=True):
            last = self._marks(folder).last
            for entry in tail:
                if entry.key not in seen:
                    (new if self._name(entry) > last else unsure).append(entry)
        yield from self._changed(new, {})
        if unsure:
            yield from self._changed(unsure, read_lines(self.head, {"file": list(map(self._name, unsure))}))

    def _named(self, files: list[str]) -> Iterator[PendingFile]:
        store = self.fleet.store
        if entries := list(filter(None, store.each(store.entry, [self.fleet.source.inbox + file for file in files]))):
            yield from self._changed(entries, read_lines(self.head, {"file": pa.array(files)}))

    def _marks(self, folder: str) -> FolderMarks:
        return self.head.state.folders.get(folder.removeprefix(self.fleet.source.inbox)) or FolderMarks()

    def _tail(self, folder: str) -> list[Entry]:
        recent = self._marks(folder).recent
        # Listing from just before the recent files finds one that was still being written when it was read.
        listing = self.fleet.store.entries(folder, self.fleet.source.inbox + min(recent)[:-1] if recent else "")
        return [entry for entry in listing if recent.get(self._name(entry)) != entry.tag]

    def _compare(self, entries: list[Entry], after: str, until: str) -> Iterator[PendingFile]:
        """Compare the ledger with the whole listing of a range of names."""
        yield from self._changed_in_range(entries)
        listed = set(map(self._name, entries))
        for line in lines_in_state(self.head, "quarantined", "duplicate", where={"file": Between(after, until)}):
            if line.file != after and (line.state == "quarantined" or not line.stamp) and self._is_gone(line, listed):
                facts = facts_of(self.fleet, self.records, line.file)
                yield PendingFile(None, line.file, facts, hash_value(self._settings, facts.identity), line)

    def _is_gone(self, line: LedgerLine, listed: set[str]) -> bool:
        """Ask the store too, since a server may list a file outside the range that its name is in."""
        if readers.is_left_out(line.file, self.fleet.settings):
            return True
        return line.file not in listed and not self.fleet.store.entry(self.fleet.source.inbox + line.file)

    def _changed_in_range(self, entries: list[Entry]) -> Iterator[PendingFile]:
        if entries:
            names = list(map(self._name, entries))
            yield from self._changed(entries, read_lines(self.head, {"file": Between(min(names), max(names))}))

    def _changed(self, entries: Iterable[Entry], lines: dict[str, LedgerLine]) -> Iterator[PendingFile]:
        doubtful = bool(self._doubts)
        stamps: dict[Facts, int] = {}
        for entry in entries:
            file = self._name(entry)
            if readers.is_left_out(file, self.fleet.settings):
                continue
            facts = facts_of(self.fleet, self.records, file)
            if facts not in stamps:
                stamps[facts] = hash_value(self._settings, facts.identity)
            stamp, line = stamps[facts], lines.get(file)
            if line and self.retry and line.state == "quarantined":
                line = line._replace(stamp=0)
            if not line or line.tag != entry.tag or (line.stamp != stamp and not doubtful):
                yield PendingFile(entry, file, facts, stamp, line, doubtful)

    def _name(self, entry: Entry) -> str:
        return entry.key.removeprefix(self.fleet.source.inbox)


def remember_newest(head: DataHead, lines: list[LedgerLine]) -> None:
    """Keep each folder's last name and latest arrivals, from which a quick pass lists."""
    for line in lines:
        folder, nested, _ = line.file.partition("/")
        if nested and line.state != "removed":
            marks = head.state.folders.setdefault(f"{folder}/", FolderMarks())
            marks.last = max(marks.last, line.file)
            if line.arrival == line.entry:
                marks.recent = dict([*marks.recent.items(), (line.file, line.tag)][-_RECENT:])


def _turn(file: PendingFile) -> tuple[bool, float, float, str]:
    """Order files by arrival. Accepted ones go first, since any other must give way to them."""
    listed, line = file.listed, file.earlier
    arrival = line.arrival if line and (not listed or line.tag == listed.tag) else float("inf")
    return not file.is_reread, arrival, listed.modified if listed else 0, file.file


def _chunks(files: list[PendingFile]) -> Iterator[list[PendingFile]]:
    most = min(max(len(files) // 4 + 1, 100), _CHUNK_FILES)
    most_bytes = min(max(sum(file.size for file in files) // 4 + 1, _CHUNK_BYTES // 4), _CHUNK_BYTES)
    chunk: list[PendingFile] = []
    size = 0
    for file in files:
        if chunk and (len(chunk) == most or size >= most_bytes or size + file.size > _CHUNK_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(file)
        size += file.size
    yield chunk
