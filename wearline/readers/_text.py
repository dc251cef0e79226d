"""Delimited text to a grid of cells. Arrow parses it, and only rows that do not fit pass through Python."""

import csv
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wearline.readers._cells import Column, Grid, matches
from wearline.readers._guards import EXPORT_AGAIN, UnreadableError, limit_columns
from wearline.readers._layout import TextLayout, find_delimiter, find_layout, last_lines
from wearline.readers._names import canonical
from wearline.settings.reading import Reading

_BLOCK_BYTES = 2**22
_REPEATING = pa.dictionary(pa.int32(), pa.string())


class ExpectedColumns(NamedTuple):
    """What the caller knows of a file's columns, by their canonical names."""

    words: Collection[str] = ()
    """Identifiers and labels, which stay text."""
    time: Collection[str] = ()
    names: Sequence[str] | None = None
    """The names of the columns if there is no header."""
    optional: Collection[str] = ()
    """Those of `names` that a file may lack."""
    signals: bool = False
    """The file is a recording, whose header may have a row of units under it."""
    typed_by_hand: bool = False
    """Every cell is text, rows may end early, and blanks never separate cells."""


def as_utf8(data: bytes, settings: Reading) -> bytes:
    if settings.encoding != "utf-8" or not data.isascii():
        try:
            data = data.decode(settings.encoding).removeprefix("\ufeff").encode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise UnreadableError(
                f"it is not {settings.encoding} text (line {line}), nor another format that wearline reads; "
                'set `encoding`, such as "cp1252" or "utf-16", or list the file in `exclude`'
            ) from None
    return data


def read_text(text: bytes, settings: Reading, expected: ExpectedColumns, delimiter: str | None = None) -> Grid:
    """Read UTF-8 text. A delimiter is given only for text made from a workbook."""
    text = text.removesuffix(b"\x1a")
    if b"\0" in text[:4096]:
        raise UnreadableError(
            f"it is not text, nor another format that wearline reads; {EXPORT_AGAIN}, set `encoding` if it "
            "is UTF-16, or list it in `exclude`"
        )
    decimal = "." if delimiter else None
    if not (probe := last_lines(text)):
        raise UnreadableError(f"it is empty; {EXPORT_AGAIN}")
    delimiter = delimiter or find_delimiter(text, probe, expected.names)
    if delimiter is None and not expected.typed_by_hand and any(len(line.split()) > 1 for line in probe[-2:]):
        text, delimiter = _single_spaced(text), " "
        probe = last_lines(text)
    delimiter = delimiter or "\t"
    names = [canonical(name) for name in expected.names or ()]
    # One name could be a label in a row of a file with no header, so most of `names` must be there.
    header_names = () if expected.signals else {*expected.words, *expected.time, *names}
    layout = find_layout(text, probe, delimiter, header_names, least=len(names) // 2 + 1)
    unsure = delimiter == " " or len(layout.numeric) == 1
    if layout.headers and names and unsure and not set(map(canonical, layout.headers)) & set(names):
        layout.headers = None  # It was a title.
    if layout.headers is None and _is_transposed(text, layout, expected):
        rows = [line.split(delimiter.encode()) for line in text[layout.start :].splitlines() if line.strip()]
        text = b"".join(b"\t".join(cells) + b"\n" for cells in zip(*rows, strict=True))
        delimiter, layout = "\t", TextLayout(None, [True] * len(rows), layout.decimal, 0, 1, layout.titles)
    limit_columns(len(layout.numeric))

    headers = layout.headers or headers_from_settings(len(layout.numeric), expected, spare=1)
    if expected.signals and layout.headers:
        headers = [
            f"{name} [{unit}]" if unit and not name.endswith((f"[{unit}]", f"({unit})")) else name
            for name, unit in zip(headers, [*layout.units, *[""] * len(headers)], strict=False)
        ]
    grid = Grid(headers, [], np.empty(0, np.int64), decimal or layout.decimal, notes=layout.titles)
    grid.set_decimal, grid.usual_decimal = settings.decimal, "," if delimiter == ";" else "."
    body = pa.py_buffer(text)[layout.start :]
    quoted = text.find(b'"', layout.start) >= 0
    if delimiter == "," and not quoted:
        grid.decimal = "."
    if not body.size:
        grid.columns = [pa.chunked_array([], pa.string()) for _ in headers]
        return grid
    types = [_type(canonical(h), number, expected) for h, number in zip(headers, layout.numeric, strict=True)]
    try:
        grid.columns = _parse(body, delimiter, quoted, types, grid.decimal or grid.set_decimal or grid.usual_decimal)
        grid.lines = np.arange(layout.first_line, layout.first_line + len(grid.columns[0]))
        # A repeated header or other stray text fails to parse only in a column of numbers.
        clean = pa.float64() in types
    except pa.ArrowInvalid:
        clean = False
    if not clean:
        _parse_as_text(grid, body, delimiter, quoted, layout, expected)
    if quoted and text.count(b'"', layout.start) % 2 and "\n" in str(grid.columns[-1][-1:].to_pylist()[0]):
        raise UnreadableError(f"line {grid.lines[-1]} opens a quotation mark that never closes; remove it")
    return grid


def headers_from_settings(width: int, expected: ExpectedColumns, spare: int = 0) -> list[str]:
    """The names for a file with no header. A delimiter at the end of each line adds a spare column."""
    if not expected.names:
        return [""] * width
    for names in (list(expected.names), [n for n in expected.names if canonical(n) not in expected.optional]):
        if 0 <= width - len(names) <= spare:
            return names + [""] * (width - len(names))
    raise wrong_width(width, expected)


def wrong_width(width: int, expected: ExpectedColumns) -> UnreadableError:
    return UnreadableError(
        f"it has {width} columns and no header, but `columns` names {len(expected.names or ())}; correct "
        "`columns`, or list the file in `exclude`"
    )


def _single_spaced(text: bytes) -> bytes:
    """Leave one space between cells, and none at either end of a line."""
    codes = np.frombuffer(text.replace(b"\t", b" "), np.uint8)
    keep = codes != 32
    keep[:-1] |= codes[1:] > 32
    codes = codes[keep]
    keep = codes != 32
    keep[1:] |= codes[:-1] > 32
    return bytes(codes[keep].data)


def _is_transposed(text: bytes, layout: TextLayout, expected: ExpectedColumns) -> bool:
    """Whether each line is a column: there are as many lines as names, or a few very long ones."""
    width = len(layout.numeric)
    if width <= (len(expected.names) + 1 if expected.names else 256) or not all(layout.numeric[:-1]):
        return False
    lines = len(text[layout.start :].strip().split(b"\n", width))
    return lines == len(expected.names) if expected.names else lines < width


def _type(name: str, numeric: bool, expected: ExpectedColumns) -> Any:
    if expected.typed_by_hand or name in expected.time:
        return pa.string()
    return pa.float64() if numeric and name not in expected.words else _REPEATING


def _parse(
    body: Any, delimiter: str, quoted: bool, types: list[Any], decimal: str = ".", misfit: Any = None
) -> list[Column]:
    names = [str(n) for n in range(len(types))]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(body),
        pyarrow.csv.ReadOptions(
            column_names=names,
            block_size=_BLOCK_BYTES,
            # Files are read side by side, so only a large one gains. Misfits have numbers only in series.
            use_threads=body.size > 8 * _BLOCK_BYTES and misfit is None,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=quoted, ignore_empty_lines=False, invalid_row_handler=misfit
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict(zip(names, types, strict=True)),
            null_values=[""],
            strings_can_be_null=True,
            decimal_point=decimal,
        ),
    )
    return list(table.columns)


def _parse_as_text(
    grid: Grid, body: Any, delimiter: str, quoted: bool, layout: TextLayout, expected: ExpectedColumns
) -> None:
    """Read every cell as text. Mend rows that end early or late, and drop comments and repeated headers."""
    width = len(grid.headers)
    misfits: dict[int, str] = {}

    def note(row: Any) -> str:
        misfits[layout.first_line + row.number - 1] = row.text
        return "skip"

    columns = _parse(body, delimiter, quoted, [pa.string()] * width, misfit=note)
    lines = np.arange(layout.first_line, layout.first_line + len(columns[0]) + len(misfits))
    lines = np.delete(lines, np.fromiter(misfits, np.int64) - layout.first_line)
    mended = {}
    for line, row in misfits.items():
        cells = next(csv.reader([row[: 2**16]], delimiter=delimiter, skipinitialspace=True), [])
        if row.lstrip().startswith("#") or not any(map(str.strip, cells)):
            continue
        # A row that lacks a number may have lost any of its cells, which would shift the others.
        ends_early = len(cells) > 1 and delimiter != " " and not any(layout.numeric[len(cells) :])
        if "\n" not in row and not any(map(str.strip, cells[width:])) and (expected.typed_by_hand or ends_early):
            mended[line] = [cell or None for cell in (cells + [""] * width)[:width]]
        else:
            grid.broken += range(line, line + row.count("\n") + 1)
    if mended:
        lines = np.append(lines, list(mended))
        order = np.argsort(lines)
        lines = lines[order]
        columns = [
            pa.chunked_array([*column.chunks, pa.array(cells, pa.string())]).take(order)
            for column, cells in zip(columns, zip(*mended.values(), strict=True), strict=True)
        ]
    not_data = np.ones(len(lines), bool)
    for column in columns:
        if not_data.any():
            not_data &= ~matches(column, r"[^\s\x{a0}]")
    if named := [(n, header) for n, header in enumerate(layout.headers or ()) if header][:2]:
        repeats = [pc.equal(pc.utf8_trim(columns[n], "\ufeff "), header).fill_null(False) for n, header in named]
        not_data |= np.all([repeat.to_numpy() for repeat in repeats], axis=0)
    if layout.headers and not layout.headers[0]:  # InfluxDB's annotations stand above each of its tables.
        not_data |= matches(columns[0], "^#")
    if not_data.any():
        columns, lines = [column.filter(~not_data) for column in columns], lines[~not_data]
    grid.columns, grid.lines = columns, lines
