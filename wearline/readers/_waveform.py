"""A recording in any format to its channels: chosen, named, in one unit and free of gaps."""

import fnmatch
import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from wearline.arrays import Mask
from wearline.readers._axes import split_axes
from wearline.readers._guards import FASTEST_HZ, MAX_CHANNELS, UnreadableError, listing, naming_file, unpack
from wearline.readers._missing import missing_codes
from wearline.readers._names import base_name, canonical, natural_order
from wearline.readers._recordings import read_recording, start_time
from wearline.readers._traces import Trace
from wearline.readers._units import convert, with_units
from wearline.settings.reading import WaveformReading
from wearline.settings.units import MOTIONS

_TACHOMETER = re.compile(r"(?<![a-z])(tacho?|tachometer|key_?phasor|encoder)(?![a-z])")
_MOST_BAD = 0.05
# Instruments write 9.9e37 for an overload, and a sum of squares must stay finite in float32.
_LARGEST = 1e15


@dataclass(frozen=True)
class Waveform:
    """The channels of one recording, and what its file says of it."""

    signals: NDArray[np.floating]
    """Shape (channels, samples); float32 or float64, and finite."""
    channels: tuple[str, ...]
    """The settings' names in their order, or else the file's canonical names, sorted."""
    sample_rate_hz: float | None
    time: float | None
    """The start, in seconds since 1970 UTC."""
    speed_rpm: float | None
    bad_cells: int
    """Samples that were missing or no number."""
    stated_units: tuple[str, ...] = ()
    """For each channel, the unit in the file, before any conversion; empty if it states none."""
    tachometer: NDArray[np.floating] | None = None
    """The samples of a channel with a name such as `tach` or `keyphasor`, which the settings need not list."""
    time_unit_is_inferred: bool = False
    """Whether its rate is from a time column that states no unit."""

    @property
    def states_motion(self) -> bool:
        """Whether the file states a unit of acceleration, velocity or displacement for every channel."""
        return all(unit in MOTIONS for unit in self.without_tachometer().stated_units)

    def without_tachometer(self) -> Waveform:
        """Leave the tachometer out of the channels, unless it is the only one."""
        kept = [at for at, name in enumerate(self.channels) if not _TACHOMETER.search(name)]
        if len(kept) in (0, len(self.channels)):
            return self
        channels, units = (tuple(names[at] for at in kept) for names in (self.channels, self.stated_units))
        return replace(self, signals=self.signals[kept], channels=channels, stated_units=units)


def read_waveform(data: bytes, name: str, settings: WaveformReading, given_rate_hz: float | None = None) -> Waveform:
    r"""Read a recording, without resampling it.

    A few bad samples are interpolated. A channel that has more than 5%, or that the file lacks, is left out.

    Parameters
    ----------
    data : bytes
        The file's content, which may be compressed. It tells the format.
    name : str
        The file's name, for messages.
    settings : WaveformReading
        How to read it, such as its `channels` and `unit`.
    given_rate_hz : float, optional
        The true rate, if it is known apart from the file. A velocity or a displacement is differentiated at it.

    Returns
    -------
    Waveform
        Its channels, and what it states.

    Raises
    ------
    BadFileError
        If the file is damaged, ambiguous, over a limit, a spectrum, or has none of the channels.

    Examples
    --------
    >>> from wearline.readers import read_waveform
    >>> from wearline.settings.reading import WaveformReading
    >>> text = b"Time (ms),Motor (g)\n" + b"".join(b"%d,0.%d\n" % (ms, ms % 7) for ms in range(100))
    >>> waveform = read_waveform(text, "motor.csv", WaveformReading(sample_rate_hz=1000))
    >>> waveform.signals.shape, waveform.sample_rate_hz
    ((1, 100), 1000.0)
    """
    with naming_file(name), np.errstate(all="ignore"):
        recording = read_recording(unpack(data, name), settings)
        split_axes(recording, settings)
        traces = with_units(recording.traces)
        chosen = _named(traces, name, settings) if settings.channels else _all(traces)
        signals = _stack(chosen)
        bad_cells = recording.bad_cells
        for signal, trace in zip(signals, chosen.values(), strict=True):
            codes = missing_codes(signal, settings.missing_values)
            if codes is not None and (settings.missing_values or trace.values.dtype.kind == "f"):
                signal[codes] = np.nan
        if not (signals.min() > -_LARGEST and signals.max() < _LARGEST):
            usable, bad = _interpolate_gaps(signals)
            chosen = {channel: chosen[channel] for channel, keep in zip(chosen, usable, strict=True) if keep}
            signals, bad_cells = signals[usable], bad_cells + bad
        first = next(iter(chosen.values()))
        is_usual = first.step and first.step.allows(settings.sample_rate_hz)
        rate_hz = settings.sample_rate_hz if is_usual else first.rate_hz or recording.rate_hz
        if rate_hz and rate_hz > FASTEST_HZ:
            raise ValueError(f"a sample rate of {rate_hz:g} Hz")
        for signal, (channel, trace) in zip(signals, chosen.items(), strict=True):
            if not _TACHOMETER.search(trace.name):
                convert(signal, channel, trace, given_rate_hz or rate_hz or settings.sample_rate_hz, settings)
        if first.start_s and first.start_s > 86400:
            recording.time = first.start_s
        return Waveform(
            signals=signals,
            channels=tuple(chosen),
            sample_rate_hz=rate_hz,
            time=start_time(recording, settings),
            speed_rpm=recording.speed_rpm,
            bad_cells=bad_cells,
            stated_units=tuple(trace.unit for trace in chosen.values()),
            tachometer=_tachometer(traces, signals.shape[1]),
            time_unit_is_inferred=bool(rate_hz) and recording.time_unit_is_inferred,
        )


def _tachometer(traces: list[Trace], samples: int) -> NDArray[np.floating] | None:
    found = (each.values for each in traces if _TACHOMETER.search(each.name) and len(each.values) == samples)
    return next((np.nan_to_num(values.real.astype(np.float64)) for values in found), None)


def _all(traces: list[Trace]) -> dict[str, Trace]:
    """Every channel. Short vectors beside the signals, such as a list of settings, are none."""
    longest = max((len(trace.values) for trace in traces), default=0)
    if not longest:
        raise UnreadableError("it holds no signal, only a header, text or times; export it again")
    traces = [trace for trace in traces if trace.rate_hz or 2 * len(trace.values) > longest]
    if len(traces) > MAX_CHANNELS:
        raise UnreadableError(f"it has {len(traces):,} channels and the limit is {MAX_CHANNELS}; choose in `channels`")
    named: dict[str, Trace] = {}
    for trace in sorted(traces, key=lambda trace: natural_order(trace.name)):
        if named.setdefault(trace.name, trace) is not trace:
            raise UnreadableError(f"two channels are named {trace.name!r}; rename or remove one")
    return named


def _named(traces: list[Trace], file: str, settings: WaveformReading) -> dict[str, Trace]:
    chosen = {}
    for channel, pattern in settings.channels.items():
        wanted = with_units([Trace(pattern, np.empty(0))])[0].name
        found = [trace for trace in traces if trace.name == wanted] or [
            trace
            for trace in traces
            if trace.name.endswith((f".{wanted}", f"/{wanted}")) or fnmatch.fnmatchcase(trace.name, wanted)
        ]
        if len(found) > 1:
            # A workspace saved whole may hold earlier recordings too, each named after its file.
            stem = canonical(base_name(file).partition(".")[0])
            own = [t for t in found if re.search(rf"(?<!\d)0*{re.escape(stem)}(?!\d)", t.name)]
            if len(own) != 1 or not stem.isdigit() or len(stem) < 2:
                names = listing(trace.name for trace in found)
                raise UnreadableError(f"{pattern!r} matches {names}; narrow it in `channels`")
            found = own
        if found:
            chosen[channel] = found[0]
    if not chosen:
        raise UnreadableError(
            f"it has none of the channels {listing(settings.channels.values())}; its signals are "
            f"{listing(trace.name for trace in traces)}; correct `channels`, or list the file in `exclude`"
        )
    return chosen


def _stack(chosen: dict[str, Trace]) -> NDArray[np.floating]:
    traces = list(chosen.values())
    for trace in traces:
        if trace.problem:
            raise UnreadableError(f"channel {trace.name!r} {trace.problem}")
    if any(trace.values.dtype.kind == "c" for trace in traces):
        raise UnreadableError(
            "it holds complex numbers, as a spectrum does; export the time signal, or choose it in `channels`"
        )
    lengths = [len(trace.values) for trace in traces]
    if len({trace.rate_hz for trace in traces}) > 1 or min(lengths) < (1 - _MOST_BAD) * max(lengths):
        found = "; ".join(
            f"{trace.name!r}: {len(trace.values):,} samples" + (f" at {trace.rate_hz:g} Hz" if trace.rate_hz else "")
            for trace in traces[:8]
        )
        raise UnreadableError(f"its channels differ in rate or length ({found}); choose like ones in `channels`")
    starts = {trace.start_s: trace.name for trace in traces if trace.start_s is not None}
    if starts and max(starts) - min(starts) > (_MOST_BAD * max(lengths) + 1) / (traces[0].rate_hz or 1):
        raise UnreadableError(
            f"channel {starts[max(starts)]!r} starts {max(starts) - min(starts):,.6g} s after "
            f"{starts[min(starts)]!r}; export one recording to a file, or choose simultaneous ones in `channels`"
        )
    if min(lengths) < 2:
        raise UnreadableError("it holds no samples, or only one; export it again")
    single = all(np.can_cast(trace.values.dtype, np.float32) for trace in traces)
    signals = np.empty((len(traces), min(lengths)), np.float32 if single else np.float64)
    for signal, trace in zip(signals, traces, strict=True):
        signal[:] = trace.values[: len(signal)]
    return signals


def _interpolate_gaps(signals: NDArray[np.floating]) -> tuple[Mask, int]:
    """Interpolate in place, which keeps the timing. Return which channels are usable, and the bad count."""
    bad = ~(np.abs(signals) < _LARGEST)
    counts, size = bad.sum(axis=1), signals.shape[1]
    usable = counts <= max(_MOST_BAD * size, min(2, size // 4))
    if not usable.any():
        raise UnreadableError(
            f"{counts.min():,} of the {size:,} samples of its best channel are missing or no number; "
            "check the sensor and the export"
        )
    for signal, gaps in zip(signals, bad & usable[:, None], strict=True):
        if gaps.any():
            signal[gaps] = np.interp(np.flatnonzero(gaps), np.flatnonzero(~gaps), signal[~gaps])
    return usable, int(counts.sum())
