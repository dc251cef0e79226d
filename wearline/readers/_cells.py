"""Columns of cells, as any tabular format gives them, and their reading as numbers or text."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wearline.arrays import Floats, Mask
from wearline.readers._guards import UnreadableError, listing
from wearline.readers._names import canonical

type Column = Any  # an Arrow array, chunked or not

# What spreadsheets, loggers and historians write in place of a number.
NO_VALUE = frozenset({
    "", "-", "--", "---", "?", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "inf", "-inf", "#n/a",
    "#value!", "#div/0!", "#num!", "#ref!", "err", "error", "bad", "bad input", "no data", "i/o timeout",
    "comm fail", "calc failed", "shutdown", "pt created", "scan off",
})  # fmt: skip

_EXPONENT = r"(?:[eE][-+]?\d+)?"
PLAIN = rf"^[-+]?(?:\d+\.?\d*|\.\d+){_EXPONENT}$"
EITHER_MARK = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
WITH_MARK = {
    ".": rf"^[-+]?(?:(?:\d*|\d{{1,3}}(?:,\d{{2,3}})*,\d{{3}})\.\d+{_EXPONENT}|\d{{1,3}}(?:,\d{{3}}){{2,}})$",
    ",": rf"^[-+]?(?:(?:\d*|\d{{1,3}}(?:\.\d{{3}})+),\d+{_EXPONENT}|\d{{1,3}}(?:\.\d{{3}}){{2,}})$",
}


@dataclass
class Grid:
    """The cells of a file, under their headers."""

    headers: list[str]
    """As written; empty for a column that has none."""
    columns: list[Column]
    lines: NDArray[np.int64]
    """The line or row number of each row."""
    decimal: str | None = "."
    """The decimal mark, where the format or the first rows show it."""
    set_decimal: str | None = None
    """The settings' mark, which counts only if no cell shows one."""
    usual_decimal: str | None = None
    """The mark that this kind of file has unless its cells show another."""
    notes: list[str] = field(default_factory=list)
    """Text above the header, or a format's metadata."""
    broken: list[int] = field(default_factory=list)
    """Lines that were dropped because their cells do not fit the header."""
    unfinished: bool = False
    """Whether the text stops with no line end."""
    date_order: str | None = None
    """The order of day, month and year that its dates were read in, if their form left that open."""

    def by_name(self) -> dict[str, Column]:
        """The columns under their canonical names."""
        names = [canonical(header) or f"column_{n}" for n, header in enumerate(self.headers, 1)]
        named: dict[str, Column] = {}
        for name, column in zip(names, self.columns, strict=True):
            first: Column = named.setdefault(name, column)
            if first is not column and not first.equals(column):
                raise UnreadableError(f"two columns are named {name!r}; rename or remove one")
        return named

    def numbers(self, column: Column) -> Floats:
        """A column as numbers, with NaN for a cell that is none."""
        if pa.types.is_dictionary(column.type):
            column = column.cast(column.type.value_type)
        if is_text(column):
            return self._spelled_numbers(column)
        if pa.types.is_temporal(column.type) or pa.types.is_nested(column.type):
            return np.full(len(column), np.nan)
        if column.type != pa.float64():
            column = column.cast(pa.float64(), safe=False)
        return np.asarray(column.to_numpy(zero_copy_only=False))

    def _spelled_numbers(self, column: Column) -> Floats:
        """Each cell is read by its own form. Only one such as 1,234 needs the rest of the file."""
        plain = matches(column, PLAIN)
        if self._mark != ".":
            plain &= ~matches(column, EITHER_MARK)
        values = np.full(len(column), np.nan)
        values[plain] = column.filter(plain).cast(pa.float64()).to_numpy(zero_copy_only=False)
        if plain.all():
            return values
        cells, codes = distinct(column.filter(~plain))
        cells = _tidy(cells)
        commas, unsure = matches(cells, WITH_MARK[","]), matches(cells, EITHER_MARK)
        if unsure.any():
            mark = self.decimal or _shown_mark([column]) or self._mark or self.set_decimal
            if mark is None:
                (example, *_) = cells.filter(unsure).to_pylist()
                if self.usual_decimal is None or not matches(cells, rf"\{self.usual_decimal}")[unsure].all():
                    row = np.flatnonzero(~plain)[np.argmax(np.append(unsure, False)[codes])]
                    raise UnreadableError(
                        f"line {self.lines[row % len(self.lines)]}: {example!r} may have a decimal mark or "
                        'a thousands separator; set `decimal` to "." or ","'
                    )
                mark = self.usual_decimal
            commas[unsure] = mark == ","
        readable = commas | unsure | matches(cells, WITH_MARK["."]) | matches(cells, PLAIN)
        as_comma = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
        cells = pc.if_else(commas, as_comma, pc.replace_substring(cells, ",", ""))
        read = np.full(len(cells) + 1, np.nan)
        read[:-1][readable] = cells.filter(readable).cast(pa.float64()).to_numpy()
        values[~plain] = read[codes]
        return values

    @cached_property
    def _mark(self) -> str | None:
        return self.decimal or _shown_mark(filter(is_text, self.columns))

    def numbers_or_none(self, column: Column) -> Floats | None:
        """A column as numbers, unless it holds more words than numbers."""
        if pa.types.is_temporal(column.type) or pa.types.is_nested(column.type):
            return None
        if not is_text(column):
            return self.numbers(column)
        if pa.types.is_dictionary(column.type):
            cells, codes = distinct(column)
            if not matches(cells, r"(?i)^\W*(\d|true|false)").any():
                return None if _words(cells).any() else np.full(len(codes), np.nan)
        values = self.numbers(column)
        unread = np.isnan(values)
        cells, codes = distinct(column.filter(unread))
        words = np.append(_words(cells), False)[codes].sum()
        return values if words <= len(values) - unread.sum() else None


def require(named: dict[str, Column], name: str, advice: str) -> Column:
    if name not in named:
        raise UnreadableError(f"it has no column {name!r}, only {listing(named)}; {advice}")
    return named[name]


def is_text(column: Column) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def matches(cells: Column, pattern: str) -> Mask:
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    return np.array(found.to_numpy(zero_copy_only=False), dtype=bool)


def distinct(column: Column) -> tuple[Column, NDArray[np.int32]]:
    """The different cells of a column, and each row's index among them; -1 for an empty cell."""
    encoded = pc.dictionary_encode(column)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()


def coded(column: Column, spell: Callable[[str], str] = str.strip) -> Column:
    """A column as dictionary-coded text, in which a blank is null and a whole number has no decimals."""
    if column.null_count == len(column):
        return pa.nulls(len(column), pa.dictionary(pa.int32(), pa.large_string()))
    cells, codes = distinct(column)
    spelled = pa.array([spell(cell_text(cell)) or None for cell in cells.to_pylist()], pa.large_string())
    return spelled.dictionary_encode().take(pa.array(codes, mask=codes < 0 if column.null_count else None))


def text(column: Column, spell: Callable[[str], str] = str.strip) -> Column:
    """The same as plain text."""
    return coded(column, spell).dictionary_decode()


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        # The quotes of `a, "b"` are left in the cell, because of the space before them.
        return cell.strip()[1:-1] if cell.startswith(' "') and cell.rstrip().endswith('"') else cell
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(cell)


def _words(cells: Column) -> Mask:
    folded = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    known = pc.is_in(folded, pa.array(sorted(NO_VALUE), cells.type))
    return ~np.asarray(known.to_numpy(zero_copy_only=False), dtype=bool)


def _tidy(cells: Column) -> Column:
    cells = pc.utf8_lower(pc.utf8_trim(pc.utf8_normalize(cells, "NFKC"), " \t\"'"))
    for pattern, replacement in (
        ("^[\u2212\u2013]", "-"),
        (r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2"),
        ("^true$", "1"),
        ("^false$", "0"),
        (r"(\d)d([-+]\d+)$", r"\1e\2"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    grouped = matches(cells, "^[-+]?\\d{1,3}([ '\u2019]\\d{3})+([.,]\\d+)?$")
    return pc.if_else(grouped, pc.replace_substring_regex(cells, "[ '\u2019]", ""), cells)


def _shown_mark(columns: Iterable[Column]) -> str | None:
    """The decimal mark, if the cells that leave no doubt all have the same one."""
    marks = set()
    for column in columns:
        cells = pc.utf8_trim_whitespace(distinct(column)[0])
        sure = ~matches(cells, EITHER_MARK)
        marks |= {mark for mark, form in WITH_MARK.items() if (matches(cells, form) & sure).any()}
    return marks.pop() if len(marks) == 1 else None
