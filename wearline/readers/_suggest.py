"""Commented settings for a folder of sample files. These are guesses for a person to read over."""

import fnmatch
import json
import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wearline.errors import BadFileError, UsageError
from wearline.readers._arrays import table_of_arrays
from wearline.readers._axes import LOST, SLOWEST_HZ
from wearline.readers._grid import read_grid
from wearline.readers._guards import listing, naming_file, read_file, unpack
from wearline.readers._guesses import Suggestion, normal_label, table_settings, waveform_settings
from wearline.readers._names import canonical, is_left_out, sheet_kind
from wearline.readers._sheet import read_sheet
from wearline.readers._text import ExpectedColumns
from wearline.readers._traces import SPECTRUM
from wearline.readers._waveform import Waveform, read_waveform
from wearline.readers._work_order_guesses import guess_work_orders
from wearline.settings.reading import Reading, WaveformReading

_MOST_SHAPES, _FILES_A_SHAPE, _MOST_ROWS = 40, 6, 50_000
_ANY_RECORDING = WaveformReading(sample_rate_hz=10_000, time_unit="s")
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|xz|bz2|7z|rar|tar\.gz)$", re.IGNORECASE)


@dataclass
class _Sample:
    path: Path
    weight: float
    """The bytes of all the files that it stands for."""
    waveform: Waveform | None = None
    table: pd.DataFrame | None = None
    problem: str = ""
    lists_files: bool = False
    """It is a recordings sheet under another name."""

    @property
    def is_refused_recording(self) -> bool:
        return self.problem == SPECTRUM or LOST in self.problem

    @property
    def kind(self) -> str:
        is_recording = self.waveform and (self.table is None or _is_vibration(self.waveform))
        return "waveform" if is_recording or self.is_refused_recording else "table"


def suggest_settings(folder: Path) -> str:
    """Write the text of a `wearline.toml` with one fleet for the files in a folder.

    What the files cannot show is left as a comment that starts with `FILL IN`.

    Raises
    ------
    UsageError
        If the folder holds no data file.
    """
    folder = Path(folder).resolve()
    paths = [p for p in sorted(folder.rglob("*")) if not is_left_out(p.relative_to(folder).as_posix(), Reading())]
    files = [path for path in paths if path.is_file() and path.name != "wearline.toml"]
    sheets = [path for path in files if sheet_kind(path.name)]
    shapes: dict[str, list[Path]] = defaultdict(list)
    for path in files:
        if not (sheet_kind(path.name) or _ARCHIVE.search(path.name)):
            shapes[re.sub(r"\d+", "[0-9]*", re.sub(r"[\[*?]", "?", path.name))].append(path)
    if not shapes:
        raise UsageError(f"{folder} holds no data file. If the files are in archives, unpack them first.")
    largest = sorted(shapes, key=lambda shape: -len(shapes[shape]))[:_MOST_SHAPES]
    samples = {shape: _samples(shapes[shape]) for shape in largest}
    orders = {shape: found for shape, group in samples.items() if (found := _work_orders(group[0]))}
    samples = {shape: group for shape, group in samples.items() if shape not in orders}
    every = [sample for group in samples.values() for sample in group if not sample.lists_files]
    if not every:
        raise UsageError(f"{folder} holds only lists of files or work orders. Unpack any archives first.")

    kinds: Counter[str] = Counter()
    for sample in every:
        kinds[sample.kind] += round(sample.weight) if not sample.problem else 0
    kind = kinds.most_common(1)[0][0]
    fitting = _fitting(every, kind)
    misfits = {shape: group[0] for shape, group in samples.items() if not any(s.path in fitting for s in group)}
    facts = [sample for sample in misfits.values() if sample.lists_files]
    sheet = _facts([*sheets, *(sample.path for sample in facts)])

    lines = [Suggestion("kind", kind, "`waveform` for vibration recordings, `table` for rows of process values")]
    if not fitting:
        lines += [Suggestion(None, None, f"FILL IN: no file could be read. {every[0].path.name}: {every[0].problem}")]
    elif kind == "waveform":
        waveforms = {path.relative_to(folder).as_posix(): s.waveform for path, s in fitting.items() if s.waveform}
        lines += [*waveform_settings(waveforms, sheet), normal_label(sheet.get("label"))]
    else:
        tables = [sample.table for sample in fitting.values() if sample.table is not None]
        lines += table_settings(tables, _names_file(misfits, tables[0].shape[1]), sheet.get("label"))
    for sample in facts:
        lines += [Suggestion(None, None, f"{sample.path.name} lists files: add a copy of it named recordings.csv.")]
    if fitting:
        lines += _exclusions(misfits, shapes, [path for path in files if _ARCHIVE.search(path.name)], fitting)
    name = re.sub(r"[^a-z0-9]+", "_", folder.name.lower()).strip("_")[:40] or "machines"
    return (
        'store = "store"  # a folder, relative to this file, or "s3://bucket/prefix"\n\n'
        f"# Guessed from {len(every)} of the files. `wearline check FILE` shows how one is read.\n"
        f"[fleets.{name}]\n"
        + "".join(map(_toml, lines))
        + "".join(_orders_toml(name, shape, shapes[shape], found) for shape, found in orders.items())
    )


def _work_orders(sample: _Sample) -> dict[str, object] | None:
    return None if sample.table is None else guess_work_orders(sample.table, sample.path.name)


def _orders_toml(fleet: str, shape: str, paths: list[Path], found: dict[str, Any]) -> str:
    """Codes that could not be guessed are left out, so that the export is refused until a person has listed them."""
    unknown = [code for code, event in found["events"].items() if event == "FILL IN"]
    known = {code: event for code, event in found["events"].items() if code not in unknown}
    lines = [Suggestion(key, value) for key, value in ({"files": shape} | found | {"events": known}).items()]
    if unknown:
        note = f"FILL IN: add {listing(unknown, 40)} to `events`: fault, failure, replacement, healthy or ignore."
        lines.append(Suggestion(None, None, note))
    title = _toml(Suggestion(None, None, f"{paths[0].name} has no sensor values, so its rows are read as events."))
    return f"\n{title}[[fleets.{fleet}.work_orders]]\n" + "".join(map(_toml, lines))


def _samples(paths: list[Path]) -> list[_Sample]:
    chosen = [paths[n] for n in np.unique(np.linspace(0, len(paths) - 1, _FILES_A_SHAPE).astype(int))]
    return [_sample(path, path.stat().st_size * len(paths) / len(chosen)) for path in chosen]


def _sample(path: Path, weight: float) -> _Sample:
    """Read a file both ways."""
    sample = _Sample(path, weight)
    try:
        data = read_file(path)
    except BadFileError as error:
        return _Sample(path, weight, problem=error.cause)
    if b"file" in data[:200].lower():
        with suppress(BadFileError):
            names = read_sheet(data, "recordings", Reading(), check_headers=False).rows["file"]
            if names.is_unique:
                return _Sample(path, weight, lists_files=True)
    try:
        sample.waveform = read_waveform(data, path.name, _ANY_RECORDING)
    except BadFileError as error:
        sample.problem = error.cause
    with suppress(BadFileError), naming_file(path.name):
        data = unpack(data, path.name)
        if not (sample.waveform and _is_vibration(sample.waveform)) and not sample.is_refused_recording:
            grid = table_of_arrays(data, ExpectedColumns()) or read_grid(data, Reading(), ExpectedColumns())
            cells = {name: column[:_MOST_ROWS] for name, column in grid.by_name().items()}
            numbers = {name: grid.numbers_or_none(column) for name, column in cells.items()}
            sample.table = pd.DataFrame(
                {name: cells[name].to_pylist() if values is None else values for name, values in numbers.items()}
            )
            sample.table.attrs["headed"] = any(grid.headers)
    if sample.table is not None and (sample.table.columns.empty or (sample.problem and sample.table.empty)):
        sample.table, sample.problem = None, sample.problem or "it has no columns"
    if sample.waveform or sample.table is not None:
        sample.problem = ""
    return sample


def _is_vibration(waveform: Waveform) -> bool:
    """Vibration is sampled fast, or swings about zero; a table has levels, flags and classes."""
    rate_hz = waveform.sample_rate_hz
    if rate_hz and (rate_hz >= SLOWEST_HZ or waveform.time is not None or not waveform.time_unit_is_inferred):
        return rate_hz >= SLOWEST_HZ
    signals = waveform.signals[:, :_MOST_ROWS]
    codes = any(not (signal % 1).any() and 1 < len(np.unique(signal)) < 30 for signal in signals)
    swinging = np.abs(signals.mean(axis=1)) <= 3 * signals.std(axis=1)
    return signals.shape[1] >= 256 and not codes and float(swinging.mean()) > 0.5


def _fitting(samples: list[_Sample], kind: str) -> dict[Path, _Sample]:
    """The samples that have the columns or channels that most of the data has."""

    def layout(sample: _Sample) -> frozenset[str]:
        if kind == "table":
            return frozenset(() if sample.table is None else sample.table)
        names = sample.waveform.channels if sample.waveform and sample.kind == kind else ()
        return frozenset(re.sub(r"\d{3,}", "*", name) for name in names)

    layouts: Counter[frozenset[str]] = Counter()
    for sample in samples:
        layouts[layout(sample)] += round(sample.weight) if layout(sample) else 0
    usual = layouts.most_common(1)[0][0]
    # Columns with no names match only by their count. Named ones may lack a label or a sensor.
    numbered = all(re.fullmatch(r"(ch|column_)\d+", name) for name in usual)
    return {
        sample.path: sample
        for sample in samples
        if usual and (layout(sample) == usual if numbered else 3 * len(layout(sample) & usual) >= len(usual))
    }


def _facts(paths: list[Path]) -> dict[str, pd.Series]:
    """What the sheets say, by column, where they say anything."""
    sheets = []
    for path in paths:
        with suppress(BadFileError, OSError):
            kind = sheet_kind(path.name) or "recordings"
            sheets.append(read_sheet(path.read_bytes(), kind, Reading(), check_headers=False).rows)
    return {str(n): c.dropna() for n, c in pd.concat(sheets).items() if c.notna().any()} if sheets else {}


def _names_file(misfits: dict[str, _Sample], width: int) -> list[str] | None:
    """Column names that are published in a file of their own, one a line."""
    for sample in misfits.values():
        with suppress(UnicodeError, OSError):
            if sample.weight < 2**16:
                names = [canonical(line) for line in sample.path.read_text("utf-8").splitlines() if line.strip()]
                if len(set(names)) == len(names) == width and all(name[:1].isalpha() for name in names):
                    return names
    return None


def _exclusions(
    misfits: dict[str, _Sample], shapes: dict[str, list[Path]], archives: list[Path], fitting: dict[Path, _Sample]
) -> list[Suggestion]:
    """Leave out the files that belong to something else. One that only failed to read is left to be quarantined."""
    kept = [path for shape, paths in shapes.items() if shape not in misfits for path in paths]
    patterns, lines = sorted({f"*{path.suffix}" for path in archives}), []
    for shape, sample in misfits.items():
        if sample.problem and sample.path.suffix in {path.suffix for path in fitting}:
            lines.append(Suggestion(None, None, f"{sample.path.name} cannot be read as it is: {sample.problem}."))
            continue
        if sample.kind == "waveform" and all(each.kind == "waveform" for each in fitting.values()):
            lines.append(Suggestion(None, None, f"{sample.path.name} has other channels; it needs a fleet of its own."))
            continue
        short = re.sub(r"\[0-9\]\*", "*", shape) if len(shapes[shape]) > 1 else re.sub(r"[\[*?]", "?", sample.path.name)
        safe = [p for p in (short, shape) if not any(fnmatch.fnmatch(path.name.lower(), p.lower()) for path in kept)]
        patterns += safe[:1]
    if patterns:
        lines.insert(0, Suggestion("exclude", patterns, "these do not look like the other files"))
    return lines


def _toml(line: Suggestion) -> str:
    note = "".join(filter(str.isprintable, line.note))
    if line.key is None:
        return f"# {note}\n"
    setting = f"{line.key} = {_value(line.value)}"
    if len(setting) > 100 and isinstance(line.value, list) and not line.to_fill:
        rows = [", ".join(map(_value, line.value[at : at + 5])) for at in range(0, len(line.value), 5)]
        setting = f"{line.key} = [\n" + "".join(f"    {row},\n" for row in rows) + "]"
    return f"# FILL IN: {note}\n# {setting}\n" if line.to_fill else f"{setting}{note and '  # ' + note}\n"


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(key)} = {_value(each)}" for key, each in value.items()) + " }"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
