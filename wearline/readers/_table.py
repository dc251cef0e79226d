"""Tables of process values, wide or in a historian's long form."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wearline.arrays import Codes, Floats, Mask
from wearline.readers._arrays import table_of_arrays
from wearline.readers._cells import Column, Grid, coded, distinct, is_text, matches, require, text
from wearline.readers._grid import read_grid
from wearline.readers._guards import UnreadableError, limit_blanks, limit_columns, naming_file, unpack
from wearline.readers._missing import doubtful_codes, missing_codes
from wearline.readers._names import canonical, natural_order, normalized_name
from wearline.readers._text import ExpectedColumns
from wearline.readers._times import CLOCK, epoch_note, read_times
from wearline.settings.reading import TableReading

_MOST_DROPPED = 0.1


@dataclass(frozen=True)
class Table:
    """The readings of one file."""

    keys: pd.DataFrame
    """`asset` ("" if there is none), `time` (NaN if none), `label` (may be missing) and `row`, the line.

    Assets and labels are categories of text, since a file may repeat each a million times.
    """
    features: pd.DataFrame
    """Columns of float64 or str, under canonical names and sorted by them."""
    dated: bool
    """Whether times are seconds since 1970 UTC, and not plain numbers."""
    bad_cells: int
    """Cells of numeric features that are empty or no number, and are now NaN."""
    dropped_rows: int
    """Rows that do not fit the header, or lack their asset, time or tag."""
    unfinished: bool = False
    """Whether the text stops with no line end, so that its last row may have been cut short."""
    notes: tuple[str, ...] = ()
    """What was taken for granted, or looks as if a setting were lacking."""
    date_order: str | None = None
    """The order of day, month and year that its dates were read in, if their form left that open."""


def read_table(data: bytes, name: str, settings: TableReading) -> Table:
    r"""Read a table from delimited text, a workbook, JSON Lines, Parquet, NumPy or MAT.

    Parameters
    ----------
    data : bytes
        The file's content, which may be compressed.
    name : str
        The file's name, for messages.
    settings : TableReading
        A file must have the `asset`, `time` and `tag` columns that these name. It may lack the label.

    Returns
    -------
    Table
        Its rows.

    Raises
    ------
    BadFileError
        If the file is damaged, ambiguous or over a limit.

    Examples
    --------
    >>> from wearline.readers import read_table
    >>> from wearline.settings.reading import TableReading
    >>> table = read_table(b"Pump;Oil Temp\n007;61,5\n", "line2.csv", TableReading(asset="pump"))
    >>> table.features["oil_temp"].tolist()
    [61.5]
    """
    with naming_file(name):
        data = unpack(data, name)
        labels = _label_columns(settings)
        words = [canonical(word) for word in (settings.asset, settings.tag) if word] + labels
        time = [canonical(settings.time)] if settings.time else []
        expected = ExpectedColumns(words, time, settings.columns, optional=labels)
        return _table(table_of_arrays(data, expected) or read_grid(data, settings, expected), settings)


def _label_columns(settings: TableReading) -> list[str]:
    return [canonical(n) for n in ([settings.label] if isinstance(settings.label, str) else settings.label or ())]


def _table(grid: Grid, settings: TableReading) -> Table:
    if not any(grid.headers):
        raise UnreadableError(f"it has no header; name its {len(grid.headers)} columns in `columns`")
    for n in (len(grid.headers) - 1, 0):
        # The index that pandas and R write with no name.
        if not grid.headers[n] and (grid.numbers(grid.columns[n]) % 1 == 0).all():
            del grid.headers[n], grid.columns[n]
    named = grid.by_name()
    if settings.time == "row":
        named.setdefault("row", pa.array(np.arange(1, len(grid.lines) + 1)))
    given = {
        setting: require(named, canonical(column), f"add it, or correct `{setting}`")
        for setting in ("asset", "time", "tag")
        if (column := getattr(settings, setting))
    }
    size = len(grid.lines)
    no_asset = pa.DictionaryArray.from_arrays(np.zeros(size, np.int32), [""])
    keys = {"asset": coded(given["asset"], normalized_name) if "asset" in given else no_asset}
    if "tag" in given:
        keys["tag"] = coded(given["tag"], canonical)
    times, dated = np.full(size, np.nan), False
    if settings.time:
        times, dated = read_times(_time_column(named, settings.time), grid, settings, tuple(keys.values()))
    for column_name in filter(None, (settings.asset, settings.time, settings.tag)):
        named.pop(canonical(column_name), None)

    lacking = {
        key: column.is_null().to_numpy(zero_copy_only=False) for key, column in keys.items() if column.null_count
    }
    if settings.time and np.isnan(times).any():
        lacking["time"] = np.isnan(times)
    usable = _usable_rows(grid, lacking, given)
    dropped = len(grid.broken) + size - int(usable.sum())
    if not usable.all():
        named, keys = ({n: column.filter(usable) for n, column in group.items()} for group in (named, keys))
        times, grid = times[usable], replace(grid, lines=grid.lines[usable])

    absent: dict[str, int] = {}
    if settings.tag:
        named, absent, first = _widen(named, keys["asset"], times, keys["tag"], settings)
        keys, times = {"asset": keys["asset"].take(first)}, times[first]
        grid = replace(grid, lines=grid.lines[first])
    label = _labels(named, grid, settings)
    features, bad_cells, notes = {}, 0, []
    if not dated and (note := epoch_note(times)):
        notes.append(note)
    unwanted = {*map(canonical, settings.ignore), *_label_columns(settings)}
    for column_name in sorted(named.keys() - unwanted, key=natural_order):
        values = grid.numbers_or_none(named[column_name])
        if values is None:
            features[column_name] = as_strings(text(named[column_name], canonical))
        else:
            features[column_name], bad = _finite(_without_codes(column_name, values, settings, notes))
            bad_cells += bad - absent.get(column_name, 0)
    index = pd.RangeIndex(len(times))
    frame = {"asset": _categories(keys["asset"]), "time": times, "label": _categories(label), "row": grid.lines}
    return Table(
        keys=pd.DataFrame(frame, index, copy=False),
        features=pd.DataFrame(features, index, copy=False),
        dated=dated,
        bad_cells=bad_cells,
        dropped_rows=dropped,
        unfinished=grid.unfinished,
        notes=tuple(notes),
        date_order=grid.date_order,
    )


def as_strings(column: Column) -> object:
    return pd.array(column, dtype="str")


def _categories(column: Column) -> pd.Categorical:
    cells, codes = distinct(column)
    return pd.Categorical.from_codes(codes, pd.Index(as_strings(cells)), validate=False)


def _without_codes(name: str, values: Floats, settings: TableReading, notes: list[str]) -> Floats:
    """Blank the codes for a missing value, and note those that the settings do not list."""
    codes = missing_codes(values, settings.missing_values)
    if settings.missing_values is None and codes is not None:
        notes.append(f"{values[codes][0]:.10g} in {name} was read as no value")
    for code in doubtful_codes(values) if settings.missing_values is None else ():
        notes.append(f"{code:.10g} in {name} was read as a measurement; if it is none, list it in `missing_values`")
    return values if codes is None else np.where(codes, np.nan, values)


def _finite(values: Floats) -> tuple[Floats, int]:
    finite = np.isfinite(values)
    bad = len(values) - int(np.count_nonzero(finite))
    return np.where(finite, values, np.nan) if bad else values, bad


def _time_column(named: dict[str, Column], setting: str) -> Column:
    """The time column, joined to its other half where a file has the day and the clock apart."""
    name = canonical(setting)
    for day, clock in (("date", name), (name, "time"), ("datum", name), (name, "uhrzeit"), (name, "zeit")):
        if day != clock and day in named and clock in named and matches(text(named[clock][:9]), CLOCK).any():
            days = pc.replace_substring_regex(text(named.pop(day)), " 00:00:00$", "")
            return pc.binary_join_element_wise(days, text(named.pop(clock)), pa.scalar(" ", "large_utf8"))
    return named[name]


def _usable_rows(grid: Grid, lacking: dict[str, Mask], given: dict[str, Column]) -> Mask:
    """A few bad rows are dropped. Many mean that the file is misread."""
    usable = np.ones(len(grid.lines), bool)
    for missing in lacking.values():
        usable &= ~missing
    total = len(usable) + len(grid.broken)
    dropped = total - int(usable.sum())
    if dropped > max(2, _MOST_DROPPED * total) or 0 < dropped == total:
        if 2 * len(grid.broken) >= dropped:
            example = f"line {grid.broken[0]} does not have the {len(grid.headers)} cells of the header"
        else:
            key = max(lacking, key=lambda key: lacking[key].sum())
            row = int(np.argmax(lacking[key]))
            cell = given[key][row].as_py()
            example = f"line {grid.lines[row]} has " + (f"{cell!r} for its {key}" if cell else f"no {key}")
            example += ", not a number or a date such as 2024-01-31 14:30" if cell and key == "time" else ""
        raise UnreadableError(f"{dropped:,} of its {total:,} rows cannot be read: {example}; correct them")
    return usable


def _widen(
    named: dict[str, Column], assets: Column, times: Floats, tags: Column, settings: TableReading
) -> tuple[dict[str, Column], dict[str, int], Codes]:
    """One column for each tag, how many readings lack each, and the first row of each reading."""
    values = require(named, canonical(settings.value), "add it, or correct `value`")
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    moments, time_codes = distinct(pa.array(times))
    readings, reading = distinct(pa.array(distinct(assets)[1].astype(np.int64) * len(moments) + time_codes))
    names, tag = distinct(tags)
    limit_columns(len(names))
    limit_blanks(len(names) * len(readings), len(times))
    rows = np.arange(len(times))
    source = np.full((len(names), len(readings)), -1)
    source[tag, reading] = rows
    absent = dict(zip(names.to_pylist(), (source < 0).sum(axis=1).tolist(), strict=True))
    # Two values for one cell: neither can be trusted, and the order of rows must not choose.
    again = np.flatnonzero(source[tag, reading] != rows)
    same = pc.equal(values.take(again), values.take(source[tag[again], reading[again]])).fill_null(False)
    untrusted = again[~same.to_numpy(zero_copy_only=False)]
    if len(untrusted) > max(2, _MOST_DROPPED * len(rows)):
        raise UnreadableError(
            f"{len(untrusted):,} of its rows have the asset, time and tag of another, with another value, as for "
            f"{tags[untrusted[0]].as_py()!r}; check that `asset` and `tag` name the columns that tell them apart"
        )
    if "quality" in named and is_text(named["quality"]):
        untrusted = np.append(untrusted, rows[matches(text(named["quality"]), "(?i)^bad")])
    source[tag[untrusted], reading[untrusted]] = -1
    wide = {name: values.take(pa.array(at, mask=at < 0)) for name, at in zip(absent, source, strict=True)}
    for name in named.keys() & set(_label_columns(settings)):
        wide[name] = _shared_label(text(named[name], canonical), reading, len(readings))
    first = np.empty(len(readings), np.intp)
    first[reading[::-1]] = rows[::-1]
    return wide, absent, first


def _shared_label(labels: Column, reading: NDArray[np.int32], size: int) -> Column:
    cells, codes = distinct(labels)
    given = codes >= 0
    chosen = np.full(size, -1)
    chosen[reading[given]] = codes[given]
    if (clash := given & (chosen[reading] != codes)).any():
        row = np.argmax(clash)
        raise UnreadableError(
            f"rows of one asset and time are labelled both {cells[codes[row]].as_py()!r} and "
            f"{cells[chosen[reading[row]]].as_py()!r}; give them one label"
        )
    return cells.take(pa.array(chosen, mask=chosen < 0))


def _labels(named: dict[str, Column], grid: Grid, settings: TableReading) -> Column:
    names = _label_columns(settings)
    if not named.keys() & set(names):
        return coded(pa.nulls(len(grid.lines)))
    if isinstance(settings.label, str):
        return coded(named[names[0]], canonical)
    labels = np.full(len(grid.lines), "", object)
    marked = np.zeros(len(grid.lines), bool)
    for name in sorted(names):
        flags = text(require(named, name, "add it, or correct `label`"), canonical)
        on, off = matches(flags, "^(1|true|yes|y|x)$"), matches(flags, "^(0|false|no|n)$")
        if (odd := matches(flags, ".") & ~on & ~off).any():
            row = int(np.argmax(odd))
            raise UnreadableError(
                f"line {grid.lines[row]}: the one-hot label {name!r} is {flags[row].as_py()!r}; write 0 or 1"
            )
        labels[on] += f"+{name}"
        marked |= off
    labels[marked & (labels == "")] = canonical(settings.label_if_none or "")
    return coded(pa.array(labels, pa.string()), lambda label: label.removeprefix("+"))
