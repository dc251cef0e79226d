"""Tell the time, index, clock and frequency columns of a recording from its channels."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wearline.readers._guards import UnreadableError
from wearline.readers._names import canonical
from wearline.readers._traces import SPECTRUM, RawRecording, Step, Trace
from wearline.settings.reading import WaveformReading

LOST = "of its samples were lost"
_SECONDS = {
    "s": 1.0,
    "sec": 1.0,
    "second": 1.0,
    "seconds": 1.0,
    "ms": 1e-3,
    "msec": 1e-3,
    "us": 1e-6,
    "μs": 1e-6,
    "ns": 1e-9,
}
_TIME = re.compile(
    r"(?:.*[./])?(?:(?:elapsed|relative|rel|sample|unix)_?)?"
    r"(?P<word>time_?stamps?|date_?time|times?|elapsed|zeit|temps|tiempo|tempo|时间|x_value|ts?|seconds|secs"
    r"|x(?:[-_]axis)?(?=_?[\[(])|(?:milli|micro)s)"
    rf"(?:_?(?:in_)?[\[(]?(?P<unit>{'|'.join(_SECONDS)})[\])]?)?"
)
_IN_TIME_UNIT = re.compile(rf".*[\[(](?P<unit>{'|'.join(_SECONDS)})[\])]")
_FREQUENCY = re.compile(r"(?:.*[./])?(?:f|freq|frequency|frequencies|frequenz|hz|cpm|orders?)(?:_?\W?(?:k?hz|cpm)\W?)?")
_NEVER_A_CHANNEL = re.compile(
    r"year|month|day|date|hours?|minutes?|second|(?:milli|micro|nano|u|μ)_?seconds?|index|idx|row|label|asset"
)
_COUNT = re.compile(r"|#|n|no\.?|nr\.?|id|samples?(?:_?(?:no\.?|nr\.?|number|index|id|#))?")
_FACT = re.compile(r"rpm|fs|rate|freq|dt")
_MOST_MISSING = 0.05
SLOWEST_HZ, FASTEST_USUAL_HZ = 50, 200_000
"""The rates at which vibration is usually sampled."""


def split_axes(recording: RawRecording, settings: WaveformReading) -> None:
    """Leave only channels in a recording, in the order of time, and note the rate that its times give."""
    asked = {canonical(pattern) for pattern in settings.channels.values()}
    channels, axes = [], []
    for trace in _without_clock(recording.traces):
        name = canonical(trace.name)
        time = _TIME.fullmatch(name)
        if name in asked or trace.values.dtype.kind == "c":
            channels.append(trace)
        elif _FREQUENCY.fullmatch(name) and _rises(trace.values):
            raise UnreadableError(SPECTRUM)
        # A column "t" may be a temperature, or the tangential axis.
        elif time and (time["unit"] or len(time["word"]) > 2 or _rises(trace.values) or _is_even(trace.values)):
            axes.append((trace, _SECONDS.get(time["unit"] or {"millis": "ms", "micros": "us"}.get(time["word"], ""))))
        elif (stated := _IN_TIME_UNIT.fullmatch(name)) and _rises(trace.values):
            axes.append((trace, _SECONDS[stated["unit"]]))
        elif len(trace.values) >= 8 and _rises(trace.values) and (not name or _is_even(trace.values)):
            if not name and not channels and not _is_whole(trace.values):
                axes.append((trace, None))
        elif _COUNT.fullmatch(name) and name and _is_whole(trace.values) and _is_even(trace.values):
            axes.append((trace, None))
        elif not _NEVER_A_CHANNEL.fullmatch(name) and not _is_fact(recording, name, trace.values):
            channels.append(trace)
    recording.traces = channels
    longest = max((len(trace.values) for trace in channels), default=0)
    axes = [(axis, unit) for axis, unit in axes if len(axis.values) == longest > 1]
    if axes:
        _follow(
            recording,
            *max(axes, key=lambda axis: (axis[1] is not None, not _is_whole(axis[0].values))),
            settings,
        )


def _is_fact(recording: RawRecording, name: str, values: NDArray[Any]) -> bool:
    """A column of speeds or rates is noted by its median."""
    if not _FACT.search(name) or not len(known := values[np.isfinite(values)]):
        return False
    return recording.note(name, float(np.median(known)))


def _rises(values: NDArray[Any]) -> bool:
    """Whether nearly every step is upward, as in no vibration. A few samples settle most cases."""
    few = [value for value in values[:: max(len(values) // 8, 1)].tolist() if value == value]
    if len(few) < 2 or few[0] == few[-1] or few != sorted(few):
        return False
    return len(set(few)) > len(few) // 2 and bool(np.mean(values[1:] < values[:-1]) <= 0.01)


def _is_even(values: NDArray[Any]) -> bool:
    steps = np.diff(np.sort(values[np.isfinite(values)]).astype(float))
    return len(steps) > 1 and bool(np.mean(np.abs(steps - steps.mean()) < 0.5 * steps.mean()) > 0.9)


def _is_whole(values: NDArray[Any]) -> bool:
    return not (values[1:2] % 1 > 0).any() and not (values > np.floor(values)).any()


def _without_clock(traces: list[Trace]) -> list[Trace]:
    """Drop unnamed first columns of hours, minutes and seconds, and the fraction that may follow them."""
    if len(traces) < 4 or any(trace.name for trace in traces) or len(traces[0].values) < 8:
        return traces
    for trace, limit in zip(traces, (24, 60, 61), strict=False):
        first, last = float(trace.values[0]), float(trace.values[-1])
        if not (0 <= first < limit and first.is_integer() and last.is_integer() and _ticks(trace.values)):
            return traces
    if not any(trace.values.any() for trace in traces[:3]) and not _rises(traces[3].values):
        return traces  # Three dead sensors.
    return traces[4:] if len(traces) > 4 and _ticks(traces[3].values) else traces[3:]


def _ticks(values: NDArray[Any]) -> bool:
    return not (values < 0).any() and int(np.count_nonzero(values[1:] < values[:-1])) <= 1 + len(values) // 100


def _follow(recording: RawRecording, axis: Trace, unit_s: float | None, settings: WaveformReading) -> None:
    """Put the samples in the order of their times, with NaN for any that the times skip."""
    times = axis.values.astype(np.float64)
    known = np.isfinite(times)
    if known.sum() < 2 or np.nanmin(times) == np.nanmax(times):
        return
    if not known.all():
        times = np.interp(np.arange(len(times)), np.flatnonzero(known), times[known])
    along = [trace for trace in recording.traces if len(trace.values) == len(times)]
    if (times[1:] < times[:-1]).any():
        order = np.argsort(times, kind="stable")
        times = times[order]
        if (times[1:] == times[:-1]).mean() > _MOST_MISSING:
            raise UnreadableError("its times start again or repeat; export one recording to a file")
        for trace in along:
            trace.values = trace.values[order]
    start, times = float(times[0]), times - times[0]
    places, steps = np.arange(len(times)), np.diff(times)
    # Times that are rounded more coarsely than their step repeat, and cannot show a gap.
    if steps.max() > 1.75 * steps.min() and np.mean(steps == 0) < _MOST_MISSING:
        usual = float(np.median(steps))
        if steps.max() > 1.75 * usual and np.mean(steps > 1.75 * usual) < 0.5:
            usual = steps[steps <= 1.75 * usual].mean()
            places = np.append(0, np.cumsum(np.maximum(np.round(steps / usual), 1))).astype(np.int64)
    step = times[-1] / places[-1]
    error = float(np.abs(times - places * step).max())
    allowed = 1.5 * (step if steps.min() > 0 else steps[steps > 0].min())
    unit_s = unit_s or _SECONDS.get(recording.time_unit)
    has_lost_many = places[-1] >= (1 + _MOST_MISSING) * len(times) + 2
    if has_lost_many and np.mean(np.diff(places) > 1) > 0.01 and _is_fast(step, unit_s, settings):
        raise UnreadableError(
            f"{1 - len(times) / (places[-1] + 1):.0%} {LOST}, as its times show, and at most {_MOST_MISSING:.0%} "
            "can be filled in; record at a rate that the logger can keep up"
        )
    if error > allowed or has_lost_many:
        raise UnreadableError(
            f"its times are not evenly spaced (steps from {steps.min():g} to {steps.max():g}); export one "
            "unbroken recording to a file, or use a `table` fleet for process values"
        )
    if places[-1] >= len(times):
        for trace in along:
            trace.values, present = np.full(places[-1] + 1, np.nan), trace.values
            trace.values[places] = present
    stated = {trace.rate_hz or recording.rate_hz for trace in along}
    if unit_s is None and None in stated:
        unit_s, recording.time_unit_is_inferred = _unit_of(axis, start, step, settings), True
    if unit_s is None or len(stated) > 1:
        return
    if 1e9 < start * unit_s < 4e9 and recording.time is None:
        recording.time = start * unit_s
    _note_step(recording, along, Step(step * unit_s, (2 * error / places[-1] + step * 1e-9) * unit_s), settings)


def _is_fast(step: float, unit_s: float | None, settings: WaveformReading) -> bool:
    """Whether a step is that of a recording, and not of a table of process values."""
    suiting = (each for each in _SECONDS.values() if abs(step * each * settings.sample_rate_hz - 1) < 0.03)
    return step * (unit_s or _SECONDS.get(settings.time_unit or "") or next(suiting, 1)) <= 1 / SLOWEST_HZ


def _note_step(recording: RawRecording, traces: list[Trace], step: Step, settings: WaveformReading) -> None:
    """Take the rate from the times, which over a whole recording are more exact than a header's rounded step."""
    stated_hz = traces[0].rate_hz or recording.rate_hz
    if stated_hz and (step.allows(stated_hz) or step.error > 0.02 * step.seconds):
        return
    if stated_hz and abs(stated_hz * step.seconds - 1) > 0.05:
        raise UnreadableError(f"it states a rate of {stated_hz:g} Hz, but its times give {step.rate_hz:g}; correct one")
    if step.error < 0.02 * step.seconds or step.allows(settings.sample_rate_hz):
        for trace in traces:
            trace.step = step


def _unit_of(axis: Trace, start: float, step: float, settings: WaveformReading) -> float | None:
    """The unit of times that state none, in seconds; None for a count of samples."""
    if step == 1 and start < 1e9 and settings.time_unit in (None, "s"):
        return None
    rates = {unit_s: 1 / (step * unit_s) for unit_s in (1.0, 1e-3, 1e-6, 1e-9)}
    usual = [unit_s for unit_s, rate in rates.items() if SLOWEST_HZ <= rate <= FASTEST_USUAL_HZ]
    near = [unit_s for unit_s, rate in rates.items() if 1 / 30 < rate / settings.sample_rate_hz < 30]
    choices = [
        *(unit_s for unit_s in usual if 1e9 < start * unit_s < 4e9),  # a date
        *([_SECONDS[settings.time_unit]] if settings.time_unit else []),
        *(unit_s for unit_s, rate in rates.items() if abs(rate / settings.sample_rate_hz - 1) < 0.03),
        *([1.0] if 30 * rates[1.0] > settings.sample_rate_hz else []),
        *(unit_s for unit_s in near if axis.name and usual == [unit_s]),
    ]
    if not choices:
        raise UnreadableError(
            f"its column {axis.name or 1!r} rises in steps of {step:g}, which as times do not suit "
            f"{settings.sample_rate_hz:g} Hz; if it is no spectrum, set `time_unit`, or name the column with its "
            "unit, as in `time_ms`"
        )
    return choices[0]
