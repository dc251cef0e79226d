"""Any tabular file to a grid of cells. The format is told by the content, since names often lie."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from wearline.readers import _libraries
from wearline.readers._cells import Column, Grid, cell_text, text
from wearline.readers._guards import UnreadableError, limit_blanks, limit_columns, listing
from wearline.readers._isolation import read_isolated
from wearline.readers._names import canonical
from wearline.readers._parquet import read_parquet
from wearline.readers._text import ExpectedColumns, as_utf8, read_text, wrong_width
from wearline.settings.reading import Reading

_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')
_TOTALS = ("total", "totals", "grand_total", "sum", "summe", "gesamt", "average", "mean")
_NO_NAME = re.compile(r"|unnamed:_\d+|index_level_\d+")


def read_grid(data: bytes, settings: Reading, expected: ExpectedColumns) -> Grid:
    """Read Parquet, a workbook, JSON Lines or delimited text, without its empty rows and margins."""
    if data.startswith(b"PAR1"):
        grid = read_parquet(data)
    elif data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        grid = _workbook(data, settings, expected)
    else:
        utf8 = as_utf8(data, settings)
        if utf8.startswith(b"```"):  # It was copied from a message or a Markdown page.
            utf8 = re.sub(rb"(?m)^```\w*", b"", utf8)
        grid = _json_lines(utf8) if _JSON.match(utf8) else read_text(utf8, settings, expected)
        grid.unfinished = not (utf8.endswith((b"\n", b"\r")) or _JSON.match(utf8))
    grid.headers = ["" if _NO_NAME.fullmatch(canonical(header)) else header for header in grid.headers]
    if not all(grid.headers):
        kept = [n for n, c in enumerate(grid.columns) if grid.headers[n] or c.null_count < len(c)]
        if kept and not any(grid.headers):  # Channels are known by their place, so a dead one keeps it.
            kept = list(range(kept[-1] + 1))
        grid.headers, grid.columns = [grid.headers[n] for n in kept], [grid.columns[n] for n in kept]
        if expected.names and grid.headers[:-1] == list(expected.names):
            raise wrong_width(len(grid.headers), expected)
    if grid.columns and all(column.null_count for column in grid.columns) and not data.startswith(b"PAR1"):
        filled = np.any([column.is_valid().to_numpy(zero_copy_only=False) for column in grid.columns], axis=0)
        grid.columns, grid.lines = [column.filter(filled) for column in grid.columns], grid.lines[filled]
    if len(grid.lines) > 1 and grid.columns and _ends_with_totals(grid, expected):
        grid.columns, grid.lines = [column[:-1] for column in grid.columns], grid.lines[:-1]
    return grid


def _ends_with_totals(grid: Grid, expected: ExpectedColumns) -> bool:
    """Tell a last row of totals from the reading of an asset that is named `total` or `mean`."""
    first, names = grid.columns[0], [canonical(header) for header in grid.headers]
    word = first[-1].as_py()
    if not (isinstance(word, str) and canonical(word).rstrip(":") in _TOTALS):
        return False
    holds_names = names[0] in expected.words or grid.numbers_or_none(first[:-1]) is None
    if expected.signals or names[0] in expected.time or not holds_names:
        return True
    if word.strip() in text(first[:-1]).unique().to_pylist():
        return False
    if any(
        text(column[-1:]).null_count for name, column in zip(names, grid.columns, strict=True) if name in expected.time
    ):
        return True
    return all(_sums_up(grid, column) for column in grid.columns[1:])


def _sums_up(grid: Grid, column: Column) -> bool:
    """Whether a column's last cell is empty, or else the rounded sum, mean or count of those above it."""
    if text(column[-1:]).null_count:
        return True
    values = grid.numbers(column)
    above = values[:-1][np.isfinite(values[:-1])]
    figures = np.array([len(values) - 1, *([above.sum(), above.mean()] if len(above) else [])])
    return any(np.isclose(figures.round(digits), values[-1], rtol=1e-9, atol=0).any() for digits in range(12))


def _workbook(data: bytes, settings: Reading, expected: ExpectedColumns) -> Grid:
    """Read the one worksheet that holds the data, passing over covers and notes."""
    sheets = read_isolated(_libraries.workbook, data)
    titles = list(sheets)
    if settings.worksheet and not expected.typed_by_hand:
        sheets = {t: cells for t, cells in sheets.items() if canonical(t) == canonical(settings.worksheet)}
    if not sheets:
        raise UnreadableError(
            f"it has no worksheet to read (those with cells: {listing(titles)}); check it and `worksheet`"
        )
    grids, errors = {}, []
    for title, cells in sheets.items():
        try:
            grids[title] = read_text(cells, settings, expected, delimiter="\t")
        except UnreadableError as error:
            errors.append(error)
    header_names = {*expected.words, *expected.time}
    fit = {
        title: (len(header_names & set(map(canonical, grid.headers))), len(grid.lines) > 0, len(grid.headers) > 1)
        for title, grid in grids.items()
    }
    best = [title for title in fit if fit[title] == max(fit.values())]
    if errors and not (best and fit[best[0]][0]):
        raise errors[0]
    if len(best) > 1:
        advice = "save each as a file" + ("" if expected.typed_by_hand else ", or name one in `worksheet`")
        raise UnreadableError(f"the worksheets {listing(best)} all hold data; {advice}")
    return grids[best[0]]


def _json_lines(data: bytes) -> Grid:
    """Read one object a line, or one list of objects. A field may change its type from row to row."""
    broken = []
    if data.lstrip().startswith(b"["):
        records = dict(enumerate(json.loads(data), 1))
    else:
        records = {}
        for line, row in enumerate(data.splitlines(), 1):
            try:
                if row.strip():
                    records[line] = dict(json.loads(row.rstrip(b", ")))
            except ValueError, TypeError:
                broken.append(line)
    cells, most_values = dict[str, list[str | None]](), data.count(b":")
    for at, record in enumerate(records.values()):
        for name, value in _flat(record):
            if name not in cells:
                limit_columns(len(cells) + 1)
                limit_blanks(len(records) * (len(cells) + 1), most_values)
                cells[name] = [None] * len(records)
            cells[name][at] = cell_text(value) or None
    columns = [pa.array(column, pa.string()) for column in cells.values()]
    return Grid(list(cells), columns, np.fromiter(records, np.int64), broken=broken)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield canonical(prefix + key), value
