"""A column of times, however it is spelled, to seconds since 1970 UTC or to plain numbers."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearline.arrays import Codes, Floats, Mask
from wearline.readers._cells import Column, Grid, distinct, is_text, matches
from wearline.readers._guards import UnreadableError
from wearline.settings.reading import Reading

_MONTHS = (
    "jan|jän|ene", "feb|fév|fev", "mar|mär|mrz", "apr|avr|abr", "may|mai", "jun|juin", "jul|juil",
    "aug|aoû|ago", "sep|set", "oct|okt|out", "nov", "dec|dez|déc|dic",
)  # fmt: skip
_PART = r"\d{1,4}|\pL{3,}"
_BETWEEN = r"(?:st|nd|rd|th)?[-/.,_ 年月년월]+"
_DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?(?P<a>{_PART})(?P<mark>{_BETWEEN})(?P<b>{_PART})"
    rf"{_BETWEEN}(?P<c>\d{{1,4}})[日일.]?"
    r"(?:(?:[-t_,. ]+|,? at )(?P<hour>\d\d?)(?:[-:.h](?P<minute>\d\d)(?:[-:.](?P<second>\d\d(?:[.,]\d+)?))?)?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?$"
)
_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y", "ymd": "%Y %m %d"}
_COMPACT = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)"
CLOCK = r"^\s*(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?i:[ap]m)?\s*$"
LATEST = 7e9  # the year 2191
EPOCHS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_EXCEL_DAYS_TO_1970 = 25569


class Times(NamedTuple):
    values: Floats
    """NaN for a cell that is empty or no time."""
    dated: bool


def read_times(column: Column, grid: Grid, settings: Reading, series: tuple[Column, ...] = ()) -> Times:
    """Read a time column. Rows that agree in the `series` columns follow one clock."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_integer(column.type) and matches(column[:9].cast(pa.string()), _COMPACT).any():
        column = column.cast(pa.string())
    if is_text(column):
        column = _cast(column)
    local: Any
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        zone = getattr(column.type, "tz", None)
        values, local = _seconds(column.cast(pa.timestamp("us", zone), safe=False)), zone is None
    elif pa.types.is_duration(column.type):
        return Times(_seconds(column.cast(pa.duration("us"), safe=False)), dated=False)
    elif is_text(column) and (dates := _spelled_dates(column, grid, settings)):
        values, local = dates
    else:
        values = grid.numbers(column)
        values = np.where(np.isfinite(values), values, np.nan)
        if settings.epoch is None:
            return Times(values, dated=False)
        local = settings.epoch == "excel"
        if local:
            values = np.round((values - _EXCEL_DAYS_TO_1970) * 86400, 3)
        values = values / EPOCHS.get(settings.epoch, 1)
    # Exports write year 1, 1899 or 9999 for "no date".
    values[(values < -2e9) | (values > LATEST)] = np.nan
    if settings.timezone != "UTC":
        rows = np.flatnonzero(local & ~np.isnan(values))
        values[rows] -= _offsets(values[rows], rows, grid, settings, series)
    return Times(values, dated=True)


def likely_epoch(numbers: Floats) -> str | None:
    """Give the `epoch` with which plain numbers would all be dates from 2001 to 2065."""
    low, high = np.fmin.reduce(numbers, initial=np.inf), np.fmax.reduce(numbers, initial=-np.inf)
    seconds = {name: (low / count, high / count) for name, count in EPOCHS.items()}
    seconds["excel"] = (low - _EXCEL_DAYS_TO_1970) * 86400, (high - _EXCEL_DAYS_TO_1970) * 86400
    return next((name for name, (first, last) in seconds.items() if 1e9 <= first <= last <= 3e9), None)


def epoch_note(numbers: Floats) -> str | None:
    """Say so if times that were read as plain numbers look like dates."""
    epoch = likely_epoch(numbers)
    return epoch and f'its times are read as plain numbers; if they are dates, set epoch = "{epoch}"'


def _cast(column: Column) -> Column:
    """Let Arrow read a column that is all ISO 8601 or all whole numbers. Failing is slow, so try a few."""
    head = column[:16]
    compact = matches(head, _COMPACT).any()
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.int64()):
        with suppress(pa.ArrowInvalid):
            if not compact and head.cast(kind).null_count < len(head):
                return column.cast(kind)
    return column


def _seconds(microseconds: Column) -> Floats:
    counts = microseconds.cast(pa.int64()).to_numpy(zero_copy_only=False)
    return np.asarray(counts / 1e6)


def end_of_bare_dates(column: Column, values: Floats, settings: Reading) -> Floats:
    """Move each of a text column's dates that was written with no clock to the last microsecond of its day."""
    cells = _tidy(column)
    bare = matches(pc.struct_field(pc.extract_regex(cells, _DATE), "hour"), "^$")
    if settings.epoch == "excel":
        bare |= matches(cells, r"^\d+$")
    zone, moved = ZoneInfo(settings.timezone), values.copy()
    for row in np.flatnonzero(bare & ~np.isnan(values)):
        moved[row] = (datetime.fromtimestamp(values[row], zone) + timedelta(days=1, microseconds=-1)).timestamp()
    return moved


def _tidy(written: Column) -> Column:
    """Put cells in lower case with single blanks, and spell out compact dates such as 20240131."""
    cells = pc.utf8_lower(pc.utf8_trim(pc.utf8_normalize(written, "NFKC"), ' \t"'))
    for pattern, replacement in (
        (r"\s+", " "),
        (_COMPACT + r"[t_ -]?(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"),
        (_COMPACT + r"[t_ -]?(\d\d)(\d\d)(z?)$", r"\1-\2-\3 \4:\5\6"),
        (_COMPACT + r"($|[t ])", r"\1-\2-\3\4"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _spelled_dates(column: Column, grid: Grid, settings: Reading) -> tuple[Floats, Mask] | None:
    """Each cell's time and whether it is local, or None if the cells are numbers."""
    written, codes = distinct(column)
    cells = _tidy(written)
    found = pc.extract_regex(cells, _DATE)
    if len(found) - found.null_count <= matches(cells, r"^[-+]?[\d., ]+(e[-+]?\d+)?$").sum() / 2:
        return None
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}

    def quote(cell: Mask) -> str:
        at = int(np.argmax(cell))
        return f"line {grid.lines[np.argmax(codes == at) % len(grid.lines)]}: {written[at].as_py().strip()!r}"

    hour, minute, second = (np.nan_to_num(_number(parts[name])) for name in ("hour", "minute", "second"))
    halved = matches(parts["half"], ".")
    valid = (hour < np.where(halved, 13, 24)) & (minute < 60) & (second < 61)
    valid |= (hour == 24) & (minute + second == 0)
    hour = np.where(halved, hour % 12 + 12 * matches(parts["half"], "p"), hour)
    offset = 3600 * np.nan_to_num(_number(parts["hours"])) + 60 * np.nan_to_num(_number(parts["minutes"]))
    offset[matches(parts["sign"], "-")] *= -1
    days, grid.date_order = _days(parts, settings, quote)
    whole = days * 86400 + hour * 3600 + minute * 60 - offset
    values = np.where(valid, (whole * 1e6 + np.round(second * 1e6)) / 1e6, np.nan)
    local = ~(matches(parts["utc"], ".") | matches(parts["sign"], "."))
    return np.append(values, np.nan)[codes], np.append(local, False)[codes]


def _number(part: Column) -> Floats:
    digits = pc.if_else(matches(part, r"^\d"), pc.replace_substring(part, ",", "."), None)
    return np.array(digits.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _days(parts: dict[str, Column], settings: Reading, quote: Any) -> tuple[Floats, str | None]:
    """Days since 1970, in the one order of day, month and year that fits the whole file; and that order."""
    a_named, b_named = (matches(parts[name], r"^\pL") for name in "ab")
    long_first = matches(parts["a"], r"^\d{4}")
    dates, codes = distinct(
        pc.binary_join_element_wise(*(parts[name] for name in "abc"), pa.scalar(" ", parts["a"].type))
    )
    for month, names in enumerate(_MONTHS, 1):
        dates = pc.replace_substring_regex(dates, rf"(^| )(?:{names})\pL*", rf"\1 {month}")
    read = {order: _parse_days(pc.utf8_ltrim(dates, " "), form)[codes] for order, form in _ORDERS.items()}
    # These forms mean one thing everywhere, whatever the other cells are like.
    dotted = matches(parts["mark"], r"^\.") & matches(parts["c"], r"^\d{3}") & (settings.date_order != "mdy")
    days = np.select([long_first, a_named, b_named | dotted], [read["ymd"], read["mdy"], read["dmy"]], np.nan)
    undecided = ~(long_first | a_named | b_named | (dotted & ~np.isnan(days)))
    if (undecided & dotted).any():
        undecided |= dotted
    fits = {order: undecided & ~np.isnan(values) for order, values in read.items()}
    possible = np.any(list(fits.values()), axis=0)
    orders = [settings.date_order] if settings.date_order else list(read)
    best = max(orders, key=lambda order: fits[order].sum())
    if (misfit := possible & ~fits[best]).any():
        raise UnreadableError(
            f"{quote(misfit)} is not a date in the order {best!r}, which "
            + ("`date_order` gives; correct one or the other" if settings.date_order else "others have; correct it")
        )
    for other in orders:
        if (fits[other] == possible).all() and (differs := possible & (read[other] != read[best])).any():
            raise UnreadableError(
                f"{quote(differs)} can be read in more than one order of day, month and year; "
                f'set `date_order` to "{best}" or "{other}"'
            )
    return np.where(undecided, read[best], days), best if possible.any() else None


def _parse_days(dates: Column, form: str) -> Floats:
    """Days since 1970 for dates in this form, whose years may have two digits; NaN for any other."""
    full, short = (pd.to_datetime(dates.to_pandas(), format=each, errors="coerce") for each in (form, form.lower()))
    return np.asarray((full.fillna(short) - pd.Timestamp(0, unit="s")) / pd.Timedelta(days=1), dtype=np.float64)


def _offsets(local: Floats, rows: Codes, grid: Grid, settings: Reading, series: tuple[Column, ...]) -> Floats:
    """Seconds ahead of UTC. Every zone changes its offset on a quarter hour."""
    zone, epoch = ZoneInfo(settings.timezone), datetime(1970, 1, 1)
    quarters, codes = distinct(pa.array(local // 900))
    moments = [epoch + timedelta(seconds=900 * quarter) for quarter in quarters.to_pylist()]
    first, second = (
        np.array([(zone.utcoffset(m.replace(fold=fold)) or timedelta()).total_seconds() for m in moments])[codes]
        for fold in (0, 1)
    )

    def quote(at: np.intp) -> str:
        return f"line {grid.lines[rows[at] % len(grid.lines)]}: {epoch + timedelta(seconds=local[at])}"

    if (first < second).any():
        raise UnreadableError(
            f"{quote(np.argmax(first < second))} does not exist in {settings.timezone}, as the clocks went "
            'forward; if the logger ignores summer time, set `timezone` to a fixed one such as "Etc/GMT-1"'
        )
    repeated = np.flatnonzero(first > second)
    if len(repeated) and settings.repeated_hour is None:
        raise UnreadableError(
            f"{quote(repeated[0])} came twice in {settings.timezone}, as the clocks went back; set "
            '`repeated_hour` to "in_order", "first" or "second", or export times with their offset'
        )
    if settings.repeated_hour == "in_order":
        latest: dict[object, float] = {}
        owners = [column.take(rows[repeated]).to_pylist() for column in series]
        for at, *owner in zip(repeated, *owners, strict=True):
            night = (*owner, local[at] // 86400)
            if local[at] <= latest.get(night, -np.inf):
                first[at], latest[night] = second[at], np.inf
            else:
                latest[night] = local[at]
    return np.asarray(second if settings.repeated_hour == "second" else first)
