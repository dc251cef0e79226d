"""The head of a set of tables: which segments they have at one moment."""

from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from wearline.data.catalog.segments import Segment, Where, may_hold, read_segment, write_segment
from wearline.data.documents import Document
from wearline.store import Store, damaged, read_json, write_json

_SEGMENTS_AT_ONCE = 8


@dataclass
class Head[S: Document]:
    """A snapshot that can be read, changed in memory and committed.

    Attributes
    ----------
    dropped
        Ids of files whose rows are still in segments but no longer count. The ledger keeps its rows.
    retired
        When each segment left the tables. It stays in the store for a while, for readers of older snapshots.
    state
        What the tables' owner keeps about them, which is committed with them.
    """

    store: Store
    prefix: str
    state: S
    token: str | None = None
    tables: dict[str, list[Segment]] = field(default_factory=dict)
    dropped: set[int] = field(default_factory=set)
    retired: dict[str, float] = field(default_factory=dict)

    @classmethod
    def load(cls, store: Store, prefix: str, state_type: type[S]) -> Self:
        """Read the head under a prefix. One that was never committed is empty and has no token."""
        key = f"{prefix}head.json"
        saved, token = read_json(store, key)
        if token is None:
            return cls(store, prefix, state_type())
        try:
            tables = {name: [Segment(*item) for item in items] for name, items in saved["tables"].items()}
            state = state_type.parse(saved["state"], key)
            return cls(store, prefix, state, token, tables, set(saved["dropped"]), saved["retired"])
        except (KeyError, TypeError, AttributeError) as error:
            raise damaged(store, key, repr(error)) from None

    def copy(self) -> Self:
        """Give a head whose changes leave this one as it is, should its commit fail."""
        return deepcopy(self, {id(self.store): self.store})

    def commit(self) -> None:
        """Make every change visible at once, or raise `Conflict` if another run committed first."""
        saved = {
            "tables": self.tables,
            "dropped": sorted(self.dropped),
            "retired": self.retired,
            "state": self.state.as_json(),
        }
        self.token = write_json(self.store, f"{self.prefix}head.json", saved, self.token)

    def append(self, table: str, rows: pa.Table) -> None:
        """Write rows as a segment of a table, to be seen after the commit."""
        if len(rows):
            self.tables.setdefault(table, []).append(write_segment(self.store, f"{self.prefix}{table}/", rows))

    def scan(
        self, table: str, columns: Collection[str] | None = None, where: Where | None = None
    ) -> Iterator[pa.Table]:
        """Give a table's rows segment by segment, in no set order."""
        segments = [segment for segment in self.tables.get(table, []) if may_hold(segment, where or {})]
        for start in range(0, len(segments), _SEGMENTS_AT_ONCE):
            yield from self.store.each(
                lambda segment: self.rows(segment, columns, where),
                segments[start : start + _SEGMENTS_AT_ONCE],
            )

    def read(self, table: str, schema: pa.Schema, where: Where | None = None) -> pa.Table:
        """Give the schema's columns of a table, in no set order of rows."""
        return concat([schema.empty_table(), *self.scan(table, schema.names, where)])

    def rows(self, segment: Segment, columns: Collection[str] | None = None, where: Where | None = None) -> pa.Table:
        """Read one segment, less the rows of dropped files."""
        if not self.holds_dropped(segment):
            return read_segment(self.store, segment, columns, where or {})
        rows = read_segment(self.store, segment, columns and [*dict.fromkeys([*columns, "file_id"])], where or {})
        rows = rows.filter(pc.invert(pc.is_in(rows["file_id"], pa.array(self.dropped, pa.int64()))))
        return rows if columns is None or "file_id" in columns else rows.drop_columns("file_id")

    def holds_dropped(self, segment: Segment) -> bool:
        return "file_id" in segment.bounds and may_hold(segment, {"file_id": self.dropped})


def concat(tables: Iterable[pa.Table]) -> pa.Table:
    """Stack tables by column name, in the widest one's order. A column that one of them lacks is null there."""
    tables = list(tables)
    widest = max(tables, key=lambda table: table.num_columns)
    return pa.concat_tables([widest.slice(0, 0), *tables], promote_options="permissive")
