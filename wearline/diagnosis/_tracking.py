"""A speed that varies: followed by a tachometer or by the shaft's harmonics, and taken out by resampling."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from wearline.arrays import Floats
from wearline.diagnosis._lines import Spectra, Values, noise_floor, prominence

_HARMONICS = np.arange(1, 7)
_FRAME_TURNS, _HOP_TURNS, _SAMPLES_A_TURN = 8, 2, 32
_FEWEST_TURNS = 24
_REACH, _SPEED_STEP, _MOST_STEPS = 0.3, 0.003, 6
"""How far from the stated speed the shaft is followed, in what steps, and by how many it may move in a hop."""
_STEADY_AMPLITUDE = 0.9
"""The squared mean over the mean square of a harmonic's amplitude, from which it is a tone. Noise has 0.79."""
_MATTERS_TURNS = 0.02


@dataclass(frozen=True)
class Turning:
    """The turns that a shaft has made at some `times`, which run from the start of a recording to its end."""

    times: Floats
    turns: Floats

    @classmethod
    def between(cls, times: Floats, turns: Floats, seconds: float) -> Self:
        """Go on at the first and last speeds, to the ends of a recording."""
        speeds = np.diff(turns) / np.diff(times)
        ends = turns[0] - speeds[0] * (times[0] + 1e-9), turns[-1] + speeds[-1] * (seconds + 1e-9 - times[-1])
        return cls(np.r_[-1e-9, times, seconds + 1e-9], np.r_[ends[0], turns, ends[1]] - ends[0])

    @property
    def mean_hz(self) -> float:
        return float(self.turns[-1] / self.times[-1])

    @property
    def range_hz(self) -> tuple[float, float]:
        """The lowest and highest mean speed over a few turns."""
        marks = np.linspace(0, self.turns[-1], max(int(self.turns[-1] / 4), 2) + 1)
        speeds = np.diff(marks) / np.diff(np.interp(marks, self.turns, self.times))
        return float(speeds.min()), float(speeds.max())

    @property
    def varies(self) -> bool:
        """Whether the shaft strays far enough from a steady one to smear the lines of a spectrum."""
        return bool(np.ptp(self.turns - self.mean_hz * self.times) > _MATTERS_TURNS)

    def steadied(self, values: Values) -> Values:
        """Resample along the last axis, which spans the recording, as if the shaft had turned at its mean speed."""
        count = values.shape[-1]
        times = np.interp(np.arange(count) / count * self.turns[-1], self.turns, self.times)
        places = np.clip(times / self.times[-1] * count, 0, count - 1.001)
        before, past = places.astype(np.intp), (places % 1).astype(values.dtype)
        return np.asarray(values[..., before] * (1 - past) + values[..., before + 1] * past)


def from_tachometer(pulses: Values, sample_rate_hz: float, stated_hz: float | None, per_turn: int | None) -> Turning:
    """Count turns by a tachometer's pulses. Unless `per_turn` says, the stated speed tells how many make a turn.

    Raises `ValueError`, with the end of a sentence about the tachometer, if they cannot be trusted.
    """
    low, high = np.quantile(pulses, [0.0005, 0.9995])
    level = (pulses - low) / ((high - low) or 1)
    # Between a third and two thirds of its swing, noise must not count as another pulse.
    settled = np.flatnonzero(abs(level - 0.5) > 1 / 6)
    rising = np.flatnonzero(np.diff((level[settled] > 0.5).astype(int)) > 0)
    before, after = settled[rising], settled[rising + 1]
    times = (before + (after - before) * (0.5 - level[before]) / (level[after] - level[before])) / sample_rate_hz
    if len(times) < 3:
        raise ValueError("has fewer than three pulses")
    gaps = np.diff(times)
    usual = np.median(sliding_window_view(np.pad(gaps, 3, mode="reflect"), 7), axis=1)
    counts = np.rint(gaps / usual)  # A pulse that was missed leaves a gap of two.
    if (abs(gaps / usual - counts) > 0.2).mean() > 0.05 or (counts == 0).any():
        raise ValueError("has uneven pulses")
    if per_turn is None:
        per_turn = max(round(1 / np.median(gaps) / stated_hz), 1) if stated_hz else 1
    turns = np.r_[0, counts.cumsum()] / per_turn
    # Marks are seldom evenly spaced around a shaft, so only one of them is used where that leaves enough.
    once = turns % 1 == 0 if turns[-1] >= 3 else slice(None)
    return Turning.between(times[once], turns[once], len(pulses) / sample_rate_hz)


def tachometer_rpm(pulses: Values, sample_rate_hz: float, stated_rpm: float | None = None) -> float | None:
    """Give the mean speed that a tachometer's pulses show.

    Parameters
    ----------
    pulses : ndarray of shape (samples,)
        The tachometer's channel.
    sample_rate_hz : float
        The samples a second.
    stated_rpm : float, optional
        The rough speed, which tells how many pulses make a turn. Without it, one does.

    Returns
    -------
    float or None
        Turns a minute; None if the pulses cannot be trusted.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.diagnosis import tachometer_rpm
    >>> round(tachometer_rpm((np.arange(10000) % 400 < 20) * 5.0, 10000))
    1500
    """
    try:
        return 60 * from_tachometer(pulses, sample_rate_hz, stated_rpm and stated_rpm / 60, None).mean_hz
    except ValueError:
        return None


def is_sharp(tones: Spectra, shaft_hz: float) -> bool:
    """Say whether the strongest of the shaft's first harmonics is one narrow line, as at a steady speed."""
    places = shaft_hz * _HARMONICS
    place = places[tones.at(places).max(axis=0).argmax()]
    reach = max(int(0.03 * place / tones.step), 6)
    around = tones.at(place + tones.step * np.arange(-reach, reach + 1)).sum(axis=0)
    return bool(around[reach - 2 : reach + 3].sum() > 0.8 * around.sum())


def from_harmonics(signals: Values, sample_rate_hz: float, stated_hz: float) -> Turning | None:
    """Follow the shaft's harmonics through the recording, and then the phase of the steadiest, if one is steady."""
    seconds = signals.shape[1] / sample_rate_hz
    samples = min(int(seconds * stated_hz * _SAMPLES_A_TURN), signals.shape[1])
    if seconds * stated_hz < _FEWEST_TURNS:
        return None
    slow, rate = fft.irfft(fft.rfft(signals)[:, : samples // 2], samples), samples / seconds
    times = np.arange(samples) / rate
    turns = np.interp(times, *_ridge(slow, rate, stated_hz)).cumsum() / rate

    frame, hop = (max(int(count * rate / stated_hz), 1) for count in (_FRAME_TURNS, 1))
    mixed = slow[:, None] * np.exp(-2j * np.pi * _HARMONICS[:, None] * turns)
    phasors = sliding_window_view(mixed, frame, axis=-1)[..., ::hop, :] @ np.hanning(frame)
    steadiness = abs(phasors).mean(axis=-1) ** 2 / ((abs(phasors) ** 2).mean(axis=-1) + 1e-30)
    channel, harmonic = np.unravel_index(steadiness.argmax(), steadiness.shape)
    if steadiness.max() < _STEADY_AMPLITUDE:
        return None
    middles = frame // 2 + hop * np.arange(phasors.shape[-1])
    ahead = np.unwrap(np.angle(phasors[channel, harmonic])) / (2 * np.pi * _HARMONICS[harmonic])
    # No frame is centred near the ends, so there the correction goes on as it was.
    marks = np.r_[0:samples:hop]
    return Turning.between(times[marks], turns[marks] + np.interp(marks, middles, ahead), seconds)


def _ridge(slow: Values, rate: float, stated_hz: float) -> tuple[Floats, Floats]:
    """Give the times of short frames, and the smooth path of speeds through them that has the clearest harmonics."""
    frame, hop = (max(int(turns * rate / stated_hz), 1) for turns in (_FRAME_TURNS, _HOP_TURNS))
    frames = sliding_window_view(slow, frame, axis=1)[:, ::hop] * np.hanning(frame)
    power = abs(fft.rfft(frames, 16 * frame)) ** 2
    lines = Spectra(prominence(power / noise_floor(power, 16 * 3 * _FRAME_TURNS)).max(axis=0), rate / 16 / frame)
    speeds = stated_hz * np.exp(np.arange(-_REACH, _REACH, _SPEED_STEP))
    scores = lines.at(_HARMONICS[:, None] * speeds).sum(axis=1)

    moves = np.arange(-_MOST_STEPS, _MOST_STEPS + 1)
    sources, best, came_from = np.clip(np.arange(len(speeds))[:, None] + moves, 0, len(speeds) - 1), scores[0], []
    for score in scores[1:]:  # Viterbi's algorithm
        options = best[sources] - 0.02 * moves**2
        came_from.append(sources[np.arange(len(speeds)), options.argmax(axis=1)])
        best = options.max(axis=1) + score
    path = [best.argmax()]
    for earlier in reversed(came_from):
        path.append(earlier[path[-1]])
    smooth = np.convolve(np.pad(speeds[path[::-1]], 2, mode="reflect", reflect_type="odd"), np.ones(5) / 5, "valid")
    times, slopes = (frame / 2 + hop * np.arange(len(smooth))) / rate, np.diff(smooth) / hop * frame / 2
    ends = smooth[0] - slopes[0], smooth[-1] + slopes[-1]
    return np.r_[0, times, times[-1] + times[0]], np.r_[ends[0], smooth, ends[1]]
