"""Waveform files to readings and windows."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.linalg  # noqa: F401  Or Numba would import it later, on any thread; see wearline.importing.
from numpy.typing import NDArray

from wearline import diagnosis, features, readers
from wearline.arrays import Floats
from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import FileSchema
from wearline.data.conditions import encode_condition
from wearline.data.hashing import hash_value
from wearline.data.levels import RMS
from wearline.data.machines import Parts
from wearline.data.own_code import own_features
from wearline.data.points import without_point
from wearline.data.readings import NUMBER, SCHEMA
from wearline.data.recipe import recipe_id
from wearline.data.sheets import Facts
from wearline.errors import BadFileError
from wearline.ingest.batch import Batch, FileSummary, SourceFile, time_kind
from wearline.ingest.diagnosing import FAMILY_FEATURES, examine
from wearline.settings.fleet import WaveformSettings
from wearline.store.migrations.readings import restore_channel_names

_SAMPLES_AT_ONCE = 2**20
_MOST_UPSAMPLING = 10
_STOPPED_RMS = {"g": 0.005, "m/s2": 0.049}
_TRACE = 1 / 20  # of a level, under which a channel carries only the noise of its electronics


class Recording(NamedTuple):
    """A waveform with all its facts settled, at the rate at which it was recorded.

    `time_doubt` says why the time in its name could not be used, if it has no other.
    """

    waveform: readers.Waveform
    sample_rate_hz: float
    time: float | None
    dated: bool
    speed_rpm: float | None
    time_doubt: str = ""


class _Cut(NamedTuple):
    row: dict[str, Any]
    windows: NDArray[Any]
    parts: list[Parts]
    """Those of each channel."""
    rms: Floats
    scores: list[float]

    @property
    def has_orders(self) -> bool:
        return any(each.orders for each in self.parts)


def read_recording(settings: WaveformSettings, source: SourceFile, expected: tuple[str, ...] = ()) -> Recording:
    """Read a file, and take each fact from the sheets, or else the file, its name or the settings.

    `expected` are the channels that the fleet's files have had so far.
    """
    facts = source.facts
    waveform = readers.read_waveform(source.data, source.file, settings, facts.sample_rate_hz)
    waveform = _with_fleets_channels(waveform, facts.point, expected)
    time = facts.time if facts.time is not None else waveform.time
    time, doubt = readers.read_name_time(source.file, settings) if time is None else (time, "")
    speeds = (facts.speed_rpm, waveform.speed_rpm, facts.nominal_speed_rpm)
    speed = next((speed for speed in speeds if speed is not None), None)
    rate = facts.sample_rate_hz or waveform.sample_rate_hz or settings.sample_rate_hz
    if waveform.tachometer is not None:
        speed = diagnosis.tachometer_rpm(waveform.tachometer, rate, speed) or speed
    return Recording(waveform, rate, time, facts.dated, speed, doubt)


def _with_fleets_channels(waveform: readers.Waveform, point: str, expected: tuple[str, ...]) -> readers.Waveform:
    """Leave out a tachometer, and the point in channels' names, unless the fleet has its channels with them."""
    waveform = replace(waveform, channels=restore_channel_names(waveform.channels, expected))
    if set(expected) >= set(map(readers.canonical, waveform.channels)):
        return waveform
    waveform = waveform.without_tachometer()
    names = tuple(without_point(name, point) or "ch1" for name in waveform.channels)
    return replace(waveform, channels=names) if len(set(names)) == len(names) else waveform


def describe_recordings(
    settings: WaveformSettings, sources: Iterable[SourceFile], expected: FileSchema | None
) -> Batch:
    """Make one reading of each file. Short recordings are stacked, so that each costs little more than its samples."""
    recipe = recipe_id(settings)
    summaries, tables = [], []
    stacks: dict[tuple[tuple[str, ...], bool, bool, bool], list[_Cut]] = defaultdict(list)
    waiting = 0
    for source in sources:
        summary, channels = source.summary(assets=[source.facts.asset]), _expected_channels(settings, source, expected)
        summaries.append(summary)
        try:
            recording = read_recording(settings, source, channels)
            cut = _cut(settings, source, recording, summary, recipe, channels)
        except BadFileError as error:
            summary.error = error.cause
            continue
        if summary.readings:
            stacks[recording.waveform.channels, recording.speed_rpm is None, cut.has_orders, not cut.scores].append(cut)
            waiting += cut.windows.size
        if waiting > _SAMPLES_AT_ONCE:
            tables += [_measure(settings, names, stack) for (names, *_), stack in stacks.items()]
            stacks.clear()
            waiting = 0
    tables += [_measure(settings, names, stack) for (names, *_), stack in stacks.items()]
    empty = SCHEMA.empty_table()
    return Batch(
        summaries,
        concat([empty, *(readings for readings, _ in tables)]),
        concat([empty.select(["reading", "file_id"]), *(windows for _, windows in tables)]),
    )


def _expected_channels(settings: WaveformSettings, source: SourceFile, usual: FileSchema | None) -> tuple[str, ...]:
    """Name the channels that a file should have. An accepted one need not have those that the fleet gained later."""
    named = tuple(map(readers.canonical, settings.channels))
    if source.accepted_with:
        return tuple(name for name in source.accepted_with.columns if name in named or not named)
    return named or (usual.columns if usual else ())


def _cut(
    settings: WaveformSettings,
    source: SourceFile,
    recording: Recording,
    summary: FileSummary,
    recipe: int,
    expected: tuple[str, ...],
) -> _Cut:
    waveform, rate, facts = recording.waveform, recording.sample_rate_hz, source.facts
    signals, has = waveform.signals, set(map(readers.canonical, waveform.channels))
    if rate * _MOST_UPSAMPLING < settings.sample_rate_hz:
        raise BadFileError(
            source.file,
            f"was sampled at {rate:g} Hz, under a tenth of the fleet's {settings.sample_rate_hz:g} Hz. "
            "Give its true sample_rate_hz in the recordings sheet, or put it in a fleet of its own",
        )
    if rate > settings.sample_rate_hz * max(signals.shape[1], 1):
        raise BadFileError(
            source.file,
            f"would last less than one sample of the fleet's rate, at its own of {rate:g} Hz. "
            "Give its true sample_rate_hz in the recordings sheet",
        )
    peak = float(max(signals.max(initial=0), -signals.min(initial=0)))
    resampled = features.resample(signals, rate, settings.sample_rate_hz) if signals.size else signals
    windows = features.cut_windows(resampled, settings.window)
    # A logger's dropout would count as a level of -300 dB in the recording's mean.
    dropout = (windows[:, :, 1::7] == windows[:, :, :1]).all(axis=2).any(axis=1)
    windows = windows[~dropout] if 0 < dropout.sum() < len(windows) else windows
    missing = [name for name in expected if name not in has] if has <= set(expected) else []
    summary.blank = missing
    summary.schema = FileSchema(
        recipe, time_kind(recording.time is not None, recording.dated), tuple(sorted({*has, *missing}))
    )
    summary.notes += [f"{waveform.bad_cells} bad samples were mended or left out"] if waveform.bad_cells else []
    summary.notes += [f"it has no time, since {recording.time_doubt}"] if recording.time_doubt else []
    summary.checks = {"samples": resampled.shape[1], "peak": peak, "speed_rpm": recording.speed_rpm or 0.0}
    if not len(windows):
        return _Cut({}, windows, [], np.empty(0), [])

    summary.readings = 1
    rms = signals.std(axis=1)
    condition = _condition(settings, recording, facts, missing, rms)
    found = examine(waveform, rate, recording.speed_rpm, settings.acceleration_unit, facts, sound=condition == "ok")
    row = {
        "reading": hash_value(source.sha256, facts.asset, recording.time),
        "digest": hash_value(rate, recording.speed_rpm, facts.bearing, *facts.newer),
        "file_id": source.file_id,
        "arrival": source.arrival,
        "recipe": recipe,
        "asset": facts.asset,
        "time": np.nan if recording.time is None else recording.time,
        "file": source.file,
        "row": 0,
        "condition": condition,
        "speed_rpm": np.nan if recording.speed_rpm is None else recording.speed_rpm,
        "velocity_mm_s": found.velocity_mm_s,
        "velocity_point": found.velocity_point or None,
        "point": facts.point or None,
        "findings": found.findings,
    }
    return _Cut(row, windows, [facts.parts_at(name) for name in waveform.channels], rms, found.scores)


def _condition(settings: WaveformSettings, recording: Recording, facts: Facts, missing: list[str], rms: Floats) -> str:
    """Give `ok`, `stopped`, or each sensor's fault. Exact silence is a dead sensor: a stopped machine has noise."""
    if recording.speed_rpm == 0:
        return "stopped"
    signals, channels = recording.waveform.signals, recording.waveform.channels
    faults = dict(zip(channels, features.sensor_faults(signals), strict=True)) | dict.fromkeys(missing, "missing")
    level = _STOPPED_RMS.get(settings.unit or "", 0.0) if settings.stopped_below is None else settings.stopped_below
    if rms.max() >= level:
        dead = rms < min(level, _TRACE * rms.max())
    elif facts.speed_rpm or recording.waveform.speed_rpm:
        dead = rms < level
    else:
        # A nominal speed does not prove that a machine runs, so it counts only against a sensor that is all but silent.
        dead = rms < (_TRACE * _STOPPED_RMS.get(settings.unit or "", 0.0) if facts.nominal_speed_rpm else 0)
        if not dead.any() and "flat" not in faults.values():
            return "stopped"
    faults |= {channel: "flat" for channel, is_dead in zip(channels, dead, strict=True) if is_dead}
    return encode_condition(faults)


def _measure(settings: WaveformSettings, channels: tuple[str, ...], stack: list[_Cut]) -> tuple[pa.Table, pa.Table]:
    """Give the rows of the `readings` and `windows` tables, for recordings with the same channels and facts."""
    readings = pa.Table.from_pylist([cut.row for cut in stack], SCHEMA)
    for channel, levels in zip(channels, np.array([cut.rms for cut in stack], np.float32).T, strict=True):
        readings = readings.append_column(RMS + readers.canonical(channel), pa.array(levels))
    counts = np.array([len(cut.windows) for cut in stack])
    values, names = _window_features(settings, channels, stack, readings["speed_rpm"].to_numpy())
    if stack[0].scores:
        values, names = (
            np.hstack([values, np.repeat([cut.scores for cut in stack], counts, 0)]),
            names + FAMILY_FEATURES,
        )
    if path := settings.feature_function:
        windows, rate_hz = [window for cut in stack for window in cut.windows], settings.sample_rate_hz
        own = own_features(path, lambda function: [function(each, rate_hz) for each in windows], len(values), names)
        values, names = np.hstack([values, own]), [*names, *own]
    means = np.add.reduceat(values, counts.cumsum() - counts) / counts[:, None]
    ids = readings.select(["reading", "file_id"]).take(np.arange(len(stack)).repeat(counts))
    return _beside(readings, means, names), _beside(ids, values, names)


def _window_features(
    settings: WaveformSettings, channels: tuple[str, ...], stack: list[_Cut], speeds_rpm: Floats
) -> tuple[Floats, list[str]]:
    """Take the features of all channels at once or, where they are on different shafts or bearings, of each in turn."""
    windows, counts = np.concatenate([cut.windows for cut in stack]), [len(cut.windows) for cut in stack]
    is_alike = all(len({(each.orders, each.speed_ratio) for each in cut.parts}) == 1 for cut in stack)
    found = []
    for own in [slice(0, None)] if is_alike else [slice(at, at + 1) for at in range(len(channels))]:
        parts = [cut.parts[own.start] for cut in stack]
        speeds = speeds_rpm * [each.speed_ratio for each in parts]
        orders = [each.orders or [np.nan] * len(features.DEFECTS) for each in parts]
        found.append(
            features.named_features(
                windows[:, own],
                sample_rate_hz=settings.sample_rate_hz,
                wavelet=settings.wavelet,
                level=settings.level,
                denoise=settings.denoise,
                unit=settings.acceleration_unit,
                channels=channels[own],
                speed_rpm=None if np.isnan(speeds[0]) else speeds.repeat(counts),
                defect_orders=np.repeat(orders, counts, axis=0) if stack[0].has_orders else None,
            )
        )
    if len(found) == 1:
        return found[0]
    return np.hstack([values for values, _ in found]), [name for _, names in found for name in names]


def _beside(table: pa.Table, values: Floats, names: list[str]) -> pa.Table:
    flat = pa.array(values.T.astype(np.float32, order="C").ravel())
    columns = [flat.slice(start, len(values)) for start in range(0, values.size, len(values))]
    return pa.table([*table.columns, *columns], [*table.column_names, *(NUMBER + name for name in names)])
