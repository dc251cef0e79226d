"""A long text table, cut into parts that can each be read as a file."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from wearline.readers._guards import UnreadableError, limit_packing, naming_file, open_decompressed
from wearline.readers._table import read_table
from wearline.settings.reading import TableReading

_SAMPLE_BYTES = 2**16


class TablePart(NamedTuple):
    """The file's header and some of its lines, and how many lines of rows came before those."""

    data: bytes
    lines_before: int


def table_parts(file: io.BufferedIOBase, name: str, settings: TableReading, part_bytes: int) -> Iterator[TablePart]:
    """Cut a table, which may be compressed, after whole lines.

    Raises
    ------
    BadFileError
        If it cannot be cut: it is no plain text, or its rows cannot be understood without the others.
    """
    with naming_file(name):
        if settings.tag or settings.repeated_hour == "in_order":
            raise UnreadableError("its rows depend on each other")
        size = file.seek(0, io.SEEK_END)
        text = open_decompressed(file)
        sample = text.read(_SAMPLE_BYTES) + text.readline(part_bytes)
        if b"\0" in sample or not len((first := read_table(sample, name, settings)).keys) or first.dropped_rows:
            raise UnreadableError("it does not begin with plain rows of text")
        header = b"".join(sample.splitlines(keepends=True)[: first.keys["row"].min() - 1])
        text.seek(len(header))
        lines = 0
        while block := text.read(part_bytes):
            data = b"".join([header, block, text.readline(part_bytes)])
            limit_packing(size, text.tell())
            is_cut_in_a_row = not data.endswith(b"\n") and text.read(1)
            if is_cut_in_a_row or (b'"' in block and data.count(b'"', len(header)) % 2):
                raise UnreadableError("a line or a quoted cell goes on past the end of a part")
            yield TablePart(data, lines)
            lines += int(np.count_nonzero(np.frombuffer(data, np.uint8, offset=len(header)) == ord("\n")))
