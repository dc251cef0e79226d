"""What sample files suggest for each setting."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline.readers._axes import FASTEST_USUAL_HZ, SLOWEST_HZ
from wearline.readers._cells import Grid, cell_text
from wearline.readers._guards import UnreadableError, listing
from wearline.readers._missing import doubtful_codes
from wearline.readers._names import canonical, has_year_last, time_in_name
from wearline.readers._stops import suggest_running_level
from wearline.readers._times import EPOCHS, likely_epoch, read_times
from wearline.readers._waveform import Waveform
from wearline.settings.reading import Reading
from wearline.settings.units import MOTIONS, VOLTS

_LABEL = re.compile(
    r"(?:.*_)?(?:label|class|fault|faulty|failure|target|condition|diagnosis|anomaly|anomalous|outlier|attack)"
    r"(?:_?(?:type|code|name|mode|flag))?"
)
_ASSET = re.compile(r"(?:asset|machine|unit|equipment|engine|device|pump|motor|turbine)(?:_?(?:id|no|nr|number|name))?")
_TIME = re.compile(r"time_?stamp|date_?time|ts|(?:date|time|cycle|hour|day)s?(?:_.*)?|.*_(?:hours|cycles)|zeit|datum")
_TAG = re.compile(r"(?:field|tag|point|sensor|signal|variable|parameter|metric|measurement)(?:_?(?:name|id))?")
_VALUE = re.compile(r"value|val|reading|wert")
_OF_INFLUXDB = ("result", "table", "start", "stop", "measurement")
_HEALTHY = ("normal", "healthy", "ok", "good", "none", "no_failure", "no_fault", "baseline", "false", "no")
_MOST_CLASSES = 20


class Suggestion(NamedTuple):
    """A setting with its comment, or a comment alone."""

    key: str | None
    value: object
    note: str = ""
    to_fill: bool = False
    """The value is only an example, so the line is written as a comment."""


def waveform_settings(waveforms: dict[str, Waveform], sheet: dict[str, pd.Series]) -> Iterator[Suggestion]:
    possible = [_possible_rates(each) for each in waveforms.values() if each.sample_rate_hz]
    stated = [rate for rates in possible if len(rates) == 1 for rate in rates.values()]
    if rates := Counter([*sheet.get("sample_rate_hz", ()), *stated]):
        yield Suggestion(
            "sample_rate_hz", float(rates.most_common(1)[0][0]), "recordings at another rate are resampled"
        )
    elif any(possible):
        options = next(filter(None, possible))
        either = ", or ".join(f"{rate:g} if it is {unit}" for unit, rate in options.items())
        note = f"the unit of the time column is unknown, so the rate is {either}. It is required."
        yield Suggestion("sample_rate_hz", min(options.values()), note, True)
    else:
        yield Suggestion(
            "sample_rate_hz", 25600, "the logger's sample rate, which no file states. It is required.", True
        )
    if (shortest := min(each.signals.shape[1] for each in waveforms.values())) < 2048:
        yield Suggestion(
            "window", max(64, 2 ** int(np.log2(shortest))), f"the shortest recording has {shortest} samples"
        )

    layouts = Counter(each.channels for each in waveforms.values())
    patterns = [{re.sub(r"\d{3,}", "*", name) for name in layout} for layout in layouts]
    shared = sorted(set.intersection(*patterns))
    if len(layouts) > 1 and shared:
        channels = {re.sub(r"^[^_]*\*_|\W", "", pattern) or "signal": pattern for pattern in shared}
        yield Suggestion("channels", channels, "name = column or pattern; these are in every file")
    else:
        yield Suggestion(
            None, None, f"Channels: {listing(layouts.most_common(1)[0][0])}. `channels` chooses and names them."
        )
    units = {unit for each in waveforms.values() for unit in each.without_tachometer().stated_units}
    if units and units <= MOTIONS.keys():
        yield Suggestion("unit", "m/s2" if units == {"m/s2"} else "g", "the files' own units are converted to it")
    else:
        note = 'the unit of samples that state none, such as "g", "m/s2" or "mm/s"; vibration severity needs it.'
        yield Suggestion("unit", "g", note, True)
    if units & VOLTS.keys():
        yield Suggestion("sensitivity", "100 mV/g", "the files are in volts, so give this beside `unit`.", True)
    if year_last := [name for name in waveforms if has_year_last(name)]:
        note = f'the order of day and month in names such as {year_last[0]}: "dmy" or "mdy".'
        fits = [o for o in ("dmy", "mdy") if all(time_in_name(name, Reading(date_order=o)) for name in year_last)]
        yield Suggestion("date_order", fits[0] if fits else "dmy", note, to_fill=len(fits) != 1)
    if year_last or any(each.time is not None or time_in_name(name, Reading()) for name, each in waveforms.items()):
        yield Suggestion("timezone", "Europe/Berlin", "the zone of the logger's clock, unless it is UTC.", True)
    elif "time" not in sheet:
        yield Suggestion(None, None, "No file or name has a time. For trends and lives, give times in recordings.csv.")


def _possible_rates(waveform: Waveform) -> dict[str, float]:
    """Give a recording's rate by the unit of its times, which were read as seconds if they state none."""
    rates = {unit: (waveform.sample_rate_hz or 0) * count for unit, count in EPOCHS.items()}
    if not waveform.time_unit_is_inferred or waveform.time is not None:
        return {"s": rates["s"]}
    return {unit: float(f"{rate:.9g}") for unit, rate in rates.items() if SLOWEST_HZ <= rate <= FASTEST_USUAL_HZ}


def normal_label(labels: pd.Series | None) -> Suggestion:
    if labels is None:
        return Suggestion("normal", "normal", "the healthy label. Labels come from recordings.csv or events.csv")
    counts = Counter(filter(None, (canonical(cell_text(label)) for label in labels)))
    if known := [label for label in (*_HEALTHY, *(["0"] if len(counts) == 2 else ())) if label in counts]:
        return Suggestion("normal", known[0], "the healthy label")
    common = [label for label, _ in counts.most_common()] or ["normal"]
    return Suggestion("normal", common[0], f"the healthy label, if one of {listing(common)} is.", True)


def table_settings(
    tables: list[pd.DataFrame], names: list[str] | None, labels: pd.Series | None
) -> Iterator[Suggestion]:
    table = max(tables, key=lambda each: (each.shape[1], len(each)))
    if table.attrs["headed"]:
        roles = _roles_by_name(table)
    else:
        roles = _roles_by_values(table)
        if names is None:
            table = table.rename(columns={name: role for role, name in roles.items()})
            roles = {role: role for role in roles}
        else:
            roles = {role: names[table.columns.get_loc(name)] for role, name in roles.items()}
            table = table.set_axis(names, axis=1)
        yield Suggestion("columns", list(table), "the files have no header" + ("" if names else "; rename these"))
    note = "" if table.attrs["headed"] else "guessed from the values"
    yield from (Suggestion(role, name, note) for role, name in roles.items())
    if "time" in roles and "asset" not in roles:
        note = "No column names the machine. If the files are of several, add each one's with `--asset`."
        yield Suggestion(None, None, note)
    if "time" in roles:
        yield from _time_settings(table[roles["time"]])
        if stop := suggest_running_level(table):
            yield Suggestion(
                "running_above", dict([stop[:2]]), f"{stop[2]:.1%} of the sampled rows are of a stopped machine"
            )

    flags = [name for name in table if table[name].isin([0, 1]).all()]
    label = roles.get("label")
    if label is None and (one_hot := _one_hot(table, flags)):
        yield Suggestion("label", one_hot, "one-hot: exactly one of these is set in each row")
        labels = table[one_hot].idxmax(axis=1)
    elif label is None and labels is None:
        yield Suggestion(None, None, "No column looks like labels. Name one in `label`, or list faults in events.csv.")
    yield normal_label(table[label] if label else labels)

    later = list(table)[table.columns.get_loc(label) + 1 :] if label in flags else []
    ignore = [
        n for n in table if n not in roles.values() and (_is_identifier(table[n]) or n in set(later) & set(flags))
    ]
    if {"result", "table"} <= set(table):
        ignore += [name for name in _OF_INFLUXDB if name in table and name not in (*ignore, *roles.values())]
    if ignore and "tag" not in roles:
        yield Suggestion("ignore", ignore, "identifiers, or flags that may give the label away")
    sensors = table.drop(columns=list({*ignore, *roles.values()} - {roles.get("value")})).select_dtypes("number")
    if codes := sorted({code for _, column in sensors.items() for code in doubtful_codes(column.to_numpy())}):
        yield Suggestion("missing_values", codes, "if these stand for no value; add any such as -9999 too.", True)


def _roles_by_name(table: pd.DataFrame) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role, form in (("asset", _ASSET), ("time", _TIME), ("label", _LABEL), ("tag", _TAG), ("value", _VALUE)):
        found = [name for name in table if form.fullmatch(name) and name not in roles.values()]
        if role == "time":
            found += [name for name in table if table[name].dtype.kind != "f" and _is_dated(table[name][:20])]
        if role == "label":
            found = [name for name in found if table[name].nunique() <= 5 * _MOST_CLASSES]
        if role == "tag":
            found.sort(key=lambda name: (name != "field", -table[name].nunique()))
        if found:
            roles[role] = found[0]
    if not {"tag", "value", "time"} <= roles.keys():
        return {role: name for role, name in roles.items() if role not in ("tag", "value")}
    if roles.get("asset") == "unit":  # Beside a tag, it is the unit of measurement.
        del roles["asset"]
    others = [name for name in table if name not in (*roles.values(), *_OF_INFLUXDB) and table[name].dtype.kind != "f"]
    key = [roles["time"], roles["tag"]]
    # An asset is whatever tells apart the rows of one time and tag.
    if "asset" not in roles and others and (table.duplicated(key).any() or roles["tag"] == "field"):
        roles["asset"] = min(others, key=lambda name: table.duplicated([*key, name]).sum())
    return roles


def _roles_by_values(table: pd.DataFrame) -> dict[str, str]:
    """A machine's number beside a count that starts again with it; or classes, at either end."""
    if table.shape[1] > 2 and table.iloc[:, 1].dtype.kind == "f":
        asset, time = table.columns[:2]
        if 1 < table[asset].nunique() < len(table) / 2 and (table.groupby(asset)[time].diff().dropna() == 1).all():
            return {"asset": asset, "time": time}
    for name in (table.columns[-1], table.columns[0]):
        whole = table[name].dtype.kind != "f" or not (table[name] % 1).any()
        if whole and 1 < table[name].nunique() <= _MOST_CLASSES:
            flags = [name for name in table if table[name].isin([0, 1]).all()]
            return {} if _one_hot(table, flags) else {"label": name}
    return {}


def _one_hot(table: pd.DataFrame, flags: list[str]) -> list[str]:
    for size in range(3, len(flags) + 1):
        if (last := list(table)[-size:]) == flags[-size:] and (table[last].sum(axis=1) == 1).all():
            return last
    return []


def _is_identifier(column: pd.Series) -> bool:
    if len(column) < 20:
        return False
    return bool((column.diff()[1:] == 1).all() if column.dtype.kind == "f" else column.nunique() > 0.9 * len(column))


def _read(column: pd.Series) -> bool:
    cells = pa.array(column)
    return read_times(cells, Grid([""], [cells], np.arange(len(cells)) + 2), Reading()).dated


def _is_dated(column: pd.Series) -> bool:
    try:
        return _read(column)
    except UnreadableError as error:
        return "date" in str(error)


def _time_settings(column: pd.Series) -> Iterator[Suggestion]:
    if column.dtype.kind == "f":
        if (epoch := likely_epoch(column.to_numpy())) == "excel":
            yield Suggestion("epoch", epoch, "if the times are Excel's numbers for dates, and not running hours.", True)
        elif epoch:
            yield Suggestion("epoch", epoch, "the times count from 1970")
        return
    try:
        _read(column)
    except UnreadableError as error:
        yield Suggestion("date_order", "dmy", f"{error}.", True)
    yield Suggestion("timezone", "Europe/Berlin", "the zone of times that carry none, unless it is UTC.", True)
