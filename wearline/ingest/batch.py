"""What passes between the steps of ingest."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa

from wearline.data.catalog.ledger import FileSchema
from wearline.data.sheets import Facts

UNFINISHED = "unfinished"
"""A stored column that marks the last row of a text with no final line end, which may have been cut short."""


class SourceFile(NamedTuple):
    """A file to make readings of: its name, facts and bytes, and the numbers that its rows will carry.

    `accepted_with` is the schema that these same bytes were accepted with, if they are being read again.
    """

    file: str
    facts: Facts
    data: bytes
    sha256: str
    file_id: int = 0
    arrival: int = 0
    accepted_with: FileSchema | None = None

    def summary(self, **found: Any) -> FileSummary:
        """Start the file's summary."""
        return FileSummary(self.file_id, self.sha256, reread=self.accepted_with is not None, **found)


@dataclass
class FileSummary:
    """One file's row in the table that the shipped suites check.

    Attributes
    ----------
    error
        Why it could not be read at all.
    checks
        The values that the suites check or quote in a reason, by column name.
    assets
        The assets that it is from, or None if that is unknown.
    partial
        It may lack some of the fleet's columns, as a batch in long form does.
    blank
        The columns that have no value in any of its rows, or the channels that it misses.
    misfit
        It differs from the fleet's usual layout.
    reread
        These same bytes were accepted before.
    """

    file_id: int
    sha256: str = ""
    error: str = ""
    readings: int = 0
    schema: FileSchema | None = None
    assets: list[str] | None = None
    partial: bool = False
    blank: list[str] = field(default_factory=list)
    misfit: bool = False
    reread: bool = False
    notes: list[str] = field(default_factory=list)
    checks: dict[str, object] = field(default_factory=dict)


class Batch(NamedTuple):
    """Files as rows of the `readings` and `windows` tables, with a summary of each."""

    summaries: list[FileSummary]
    readings: pa.Table
    windows: pa.Table


def time_kind(has_time: bool, dated: bool) -> str:
    return ("dates" if dated else "numbers") if has_time else ""
