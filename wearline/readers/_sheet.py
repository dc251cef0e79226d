"""The sheets that people keep: recordings, events, assets and fingerprints. A wrong row is an error."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline.arrays import Floats, Mask
from wearline.readers._cells import NO_VALUE, Column, Grid, matches, require, text
from wearline.readers._grid import read_grid
from wearline.readers._guards import FASTEST_HZ, UnreadableError, naming_file, unpack
from wearline.readers._names import canonical, normalized_name, sheet_kind
from wearline.readers._table import as_strings
from wearline.readers._text import ExpectedColumns
from wearline.readers._times import end_of_bare_dates, epoch_note, read_times
from wearline.readers._work_orders import as_events
from wearline.settings.reading import Reading

_COLUMNS = {
    "recordings": ("file", "asset", "time", "label", "sample_rate_hz", "speed_rpm", "point"),
    "events": ("asset", "time", "event", "end", "label", "recorded"),
    "assets": (
        "asset", "criticality", "speed_rpm", "rolling_elements", "element_diameter", "pitch_diameter",
        "contact_angle_deg", "velocity_limit_mm_s", "velocity_warning_mm_s", "machine_class", "point", "bearing",
        "speed_ratio", "vanes", "gear_teeth",
    ),
    "fingerprints": ("fault",),
}  # fmt: skip
_REQUIRED = {"recordings": 1, "events": 3, "assets": 1, "fingerprints": 1}
_SPELLING: dict[str, Callable[[str], str]] = {
    "file": lambda name: normalized_name(name).replace("\\", "/").removeprefix("./"),
    "asset": normalized_name,
    "label": canonical,
    "event": canonical,
    "fault": canonical,
    "point": canonical,
    **dict.fromkeys(("machine_class", "bearing", "gear_teeth"), str.strip),
}
_OF_THE_MACHINE = ("criticality", "speed_rpm", "velocity_limit_mm_s", "velocity_warning_mm_s", "machine_class")
_EVENTS = ("fault", "healthy", "failure", "replacement")
_UNITS = {
    "sample_rate_hz": "hz",
    "speed_rpm": "rpm",
    "contact_angle_deg": "°",
    "velocity_limit_mm_s": "mm/s",
    "velocity_warning_mm_s": "mm/s",
}
_QUALIFIERS = frozenset(
    {"hz", "khz", "rpm", "deg", "degrees", "mm", "in", "ips", "s", "time", "date", "at", "utc", "name", "id"}
)
_ALIKE = 0.8
_NOTES = frozenset({"record", "records", "recorder", "recordedby"})
"""Headers that look like `recorded`, but name a work order or a person."""
_CRITICALITY = {"low": "1", "medium": "2", "high": "3"}
_POSITIVE = (
    "sample_rate_hz",
    "rolling_elements",
    "element_diameter",
    "pitch_diameter",
    "velocity_limit_mm_s",
    "velocity_warning_mm_s",
    "speed_ratio",
    "vanes",
)


@dataclass(frozen=True)
class Sheet:
    """The rows of one sheet."""

    kind: str
    """`recordings`, `events`, `assets` or `fingerprints`."""
    rows: pd.DataFrame
    """Every known column of the kind, as str or float64, then the others: text, but for fingerprints."""
    dated: bool
    """Whether times are seconds since 1970 UTC, and not plain numbers."""

    @property
    def note(self) -> str | None:
        """What looks as if a setting were lacking."""
        return None if self.dated or "time" not in self.rows else epoch_note(self.rows["time"].to_numpy(float))


def read_sheet(data: bytes, name: str, settings: Reading, *, check_headers: bool = True) -> Sheet:
    r"""Read a sheet of recordings, events, assets or fingerprints. An export of work orders is one of events.

    Parameters
    ----------
    data : bytes
        The file's content.
    name : str
        The file's name, whose start tells the kind of sheet.
    settings : Reading
        How dates, numbers and text are written.
    check_headers : bool, default=True
        Refuse a header that is nearly that of a column which the sheet lacks.

    Returns
    -------
    Sheet
        Its rows.

    Raises
    ------
    BadFileError
        If the file cannot be read or any row is wrong, so that no label is lost unseen.

    Examples
    --------
    >>> from wearline.readers import read_sheet
    >>> from wearline.settings.reading import Reading
    >>> sheet = read_sheet(b"asset,time,event\nP1,120,failure\n", "events.csv", Reading())
    >>> sheet.kind, sheet.rows["time"].tolist()
    ('events', [120.0])
    """
    with naming_file(name):
        orders = settings.work_orders_for(name)
        if (kind := "events" if orders else sheet_kind(name)) is None:
            raise UnreadableError(f"a sheet's name starts with one of {', '.join(_COLUMNS)}; rename it")
        known = _COLUMNS[kind]
        headers = list(map(canonical, orders.columns.values())) if orders else known
        grid = read_grid(unpack(data, name), settings, ExpectedColumns(headers, typed_by_hand=True))
        if grid.broken:
            raise UnreadableError(
                f"line {grid.broken[0]} does not fit the header; quote any cell that holds the delimiter"
            )
        grid = as_events(grid, orders) if orders else grid
        named = _with_known_names(grid.by_name(), known)
        required = known[: _REQUIRED[kind]]
        for column in required:
            require(named, column, f"the header of a sheet of {kind} needs {', '.join(required)}")
        if check_headers and kind != "fingerprints":
            _refuse_misspelt(list(named), known)
        blank = pa.nulls(len(grid.lines), pa.string())
        named = dict.fromkeys(known, blank) | named

        times = [name for name in known if name in ("time", "end", "recorded")]
        rows, dated = _times(times, named, grid, settings) if times else ({}, False)
        for column, cells in named.items():
            if column in known and column in _SPELLING:
                rows[column] = as_strings(text(cells, _SPELLING[column]))
            elif column not in rows and (column in known or kind == "fingerprints"):
                rows[column] = _numbers(column, cells, grid, notes_allowed=column not in known)
            elif column not in rows:
                rows[column] = as_strings(text(cells))
        frame = pd.DataFrame({column: rows[column] for column in named})
        for column in required:
            _refuse(frame[column].isna().to_numpy(), grid, column, named[column], "fill it in")
        _check(kind, frame, named, grid)
        if kind == "events" and dated:
            frame["time"] = _repair_times(frame, named["time"], settings)
        return Sheet(kind, frame, dated)


def _with_known_names(named: dict[str, Column], known: tuple[str, ...]) -> dict[str, Column]:
    """Take `Sample rate (Hz)` for `sample_rate_hz`, and `labels` for `label`."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalnum, name)).removesuffix("s")

    spelled = {letters(name): name for name in known if name not in named}
    return {spelled.pop(letters(name), name): column for name, column in named.items()}


def _refuse_misspelt(headers: list[str], known: tuple[str, ...]) -> None:
    """Refuse `lable`, `end_time` and `velocity_limit`, whose facts would be lost, but not `notes` or `asset_type`."""

    def stem(name: str) -> str:
        words = re.findall(r"[^\W_]+", name)
        return "".join(word for word in words if word not in _QUALIFIERS) or "".join(words)

    absent = {stem(name): name for name in known if name not in headers}
    for header in headers:
        if header in known or stem(header) in _NOTES:
            continue
        if nearest := get_close_matches(stem(header), absent, n=1, cutoff=_ALIKE):
            raise UnreadableError(
                f"the column {header!r} is unknown, and the nearest known one is {absent[nearest[0]]!r}; "
                "rename it to that, or to something unlike it if it only holds notes"
            )


def _repair_times(events: pd.DataFrame, written: Column, settings: Reading) -> Floats:
    """Count a failure or repair with no clock from the end of its day, whose readings may all precede it.

    A failure still comes no later than a replacement that has a clock on the same day.
    """
    start = events["time"].to_numpy()
    repairs = events["event"].isin(["failure", "replacement"]) | ((events["event"] == "healthy") & events["end"].isna())
    times = np.where(repairs, end_of_bare_dates(text(written), start, settings), start)
    replaced = (events["event"] == "replacement").to_numpy() & (times == start)
    assets = events["asset"].to_numpy()
    for row in np.flatnonzero((events["event"] == "failure") & (times > start)):
        times[row] = times[replaced & (assets == assets[row]) & (times >= start[row])].min(initial=times[row])
    return times


def _refuse(wrong: Mask, grid: Grid, name: str, cells: Column, advice: str) -> None:
    if wrong.any():
        row = int(np.argmax(wrong))
        cell = text(cells[row : row + 1])[0].as_py()
        raise UnreadableError(f"line {grid.lines[row]}: `{name}` is {repr(cell) if cell else 'empty'}; {advice}")


def _filled(cells: Column) -> Mask:
    return matches(text(cells, lambda cell: "" if cell.strip().lower() in NO_VALUE else cell), ".")


def _times(names: list[str], named: dict[str, Column], grid: Grid, settings: Reading) -> tuple[dict[str, Any], bool]:
    """An event's times are read as one column, so that any of them can show the order of day and month."""
    joined = pa.concat_arrays([text(named[name]) for name in names])
    # The rows of a sheet are in no order.
    unordered = {"repeated_hour": None} if settings.repeated_hour == "in_order" else {}
    values, dated = read_times(joined, grid, settings.model_copy(update=unordered))
    times = dict(zip(names, np.split(values, len(names)), strict=True))
    for name in names:
        form = "a date such as 2024-01-31 14:30" + (", as in the other rows" if dated else ", or a number")
        _refuse(np.isnan(times[name]) & _filled(named[name]), grid, name, named[name], f"write {form}")
    for name in names[1:] if dated else ():
        times[name] = end_of_bare_dates(text(named[name]), times[name], settings)
    return times, dated and not np.isnan(values).all()


def _numbers(name: str, cells: Column, grid: Grid, *, notes_allowed: bool) -> Floats | object:
    if notes_allowed and grid.numbers_or_none(cells) is None:
        return as_strings(text(cells))
    advice = "write a number"
    if name == "criticality":
        cells = text(cells, lambda cell: _CRITICALITY.get(canonical(cell), cell))
        advice += ", or low, medium or high"
    elif name in _UNITS:
        cells = text(cells, lambda cell: cell.strip().lower().removesuffix(_UNITS[name]).strip())
    values = np.array(grid.numbers(cells))
    _refuse(~np.isfinite(values) & _filled(cells), grid, name, cells, advice)
    if name in _POSITIVE:
        _refuse(values <= 0, grid, name, cells, "write a number above 0")
    if name == "sample_rate_hz":
        _refuse(values > FASTEST_HZ, grid, name, cells, "no logger is that fast, so write its true rate")
    if name == "speed_rpm" and not notes_allowed:
        _refuse(values < 0, grid, name, cells, "write a number that is not negative")
    return np.where(np.isfinite(values), values, np.nan)


def _check(kind: str, frame: pd.DataFrame, named: dict[str, Column], grid: Grid) -> None:
    def refuse(wrong: pd.Series, name: str, advice: str) -> None:
        _refuse(wrong.to_numpy(), grid, name, named[name], advice)

    if kind == "events":
        refuse(~frame["event"].isin(_EVENTS), "event", f"write one of {', '.join(_EVENTS)}")
        refuse(frame["end"] < frame["time"], "end", "it must not be before `time`")
    elif kind == "fingerprints":
        if frame.select_dtypes("number").columns.empty:
            raise UnreadableError("it has no column of numbers beside `fault`; add one for each feature")
    else:
        key = _COLUMNS[kind][0]
        clash = frame.duplicated([key, "point"] if kind == "assets" else key) & ~frame.duplicated(list(_COLUMNS[kind]))
        refuse(clash, key, "an earlier line says something else of it, so remove one")
    if kind == "assets":
        too_large = frame["element_diameter"] >= frame["pitch_diameter"]
        refuse(too_large, "element_diameter", "it must be under `pitch_diameter`, in the same unit")
        refuse(frame["vanes"] % 1 > 0, "vanes", "write a whole number")
        too_high = frame["velocity_warning_mm_s"] > frame["velocity_limit_mm_s"]
        refuse(too_high, "velocity_warning_mm_s", "it must not be over `velocity_limit_mm_s`")
        for name in _OF_THE_MACHINE:
            refuse(frame["point"].notna() & frame[name].notna(), name, "give it on the asset's row that has no point")
