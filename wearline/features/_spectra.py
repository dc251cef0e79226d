"""Spectra and vibration severity of whole recordings."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from wearline.arrays import Floats
from wearline.features._recordings import SLOW_RPM

_MM_S2 = {"g": 9806.65, "m/s2": 1000.0}
_STRETCHES_AT_ONCE = 32
_FEWEST_PERIODS, _SHORTEST_SECONDS, _NEXT_TO_NOTHING = 2, 0.05, 0.1


def spectrum(signal: ArrayLike, sample_rate_hz: float) -> tuple[Floats, Floats]:
    """Give the frequencies in Hz and the peak amplitudes of a signal, less its mean, under a Hann taper.

    A sine of amplitude 1 reads 1 on a line of the spectrum, and 0.85 midway between two.

    Parameters
    ----------
    signal : array-like of shape (samples,)
        One channel.
    sample_rate_hz : float
        The samples a second.

    Returns
    -------
    frequencies_hz, amplitudes : ndarray of shape (lines,)
        The lines of the spectrum.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.features import spectrum
    >>> hz, amplitudes = spectrum(3 * np.sin(2 * np.pi * 50 * np.arange(1000) / 1000), 1000)
    >>> round(hz[amplitudes.argmax()]), round(amplitudes.max())
    (50, 3)
    """
    signal = np.asarray(signal, float)
    samples = signal.shape[-1]
    tapered = (signal - signal.mean(axis=-1, keepdims=True)) * _hann(samples)
    return fft.rfftfreq(samples, 1 / sample_rate_hz), np.abs(fft.rfft(tapered)) * (4 / samples)


def as_velocity(frequencies_hz: ArrayLike, amplitudes: ArrayLike, unit: str) -> Floats:
    """Turn the amplitudes of a `spectrum` of accelerations into velocities.

    Parameters
    ----------
    frequencies_hz, amplitudes : array-like of shape (lines,)
        As `spectrum` gives them.
    unit : {"g", "m/s2"}
        The unit of the accelerations.

    Returns
    -------
    ndarray of shape (lines,)
        Amplitudes in mm/s. They are 0 under 2 Hz.

    Examples
    --------
    >>> from wearline.features import as_velocity
    >>> as_velocity([100], [1], "g").round(1)
    array([15.6])
    """
    hz = np.asarray(frequencies_hz, float)
    return np.asarray(amplitudes * np.where(hz < 2, 0, _in_mm_s2(unit) / (2 * np.pi * np.maximum(hz, 2))))


def envelope_spectrum(
    signal: ArrayLike, sample_rate_hz: float, band_hz: tuple[float, float] | None = None
) -> tuple[Floats, Floats]:
    """Give the frequencies in Hz and the peak amplitudes of the modulation of a signal's high frequencies.

    A bearing defect rings the housing at each strike, so its rate shows here long before it shows in the
    spectrum. The envelope is the magnitude of the analytic signal in `band_hz`, by default above an eighth of the
    sample rate, and frequencies up to that eighth are returned.

    Parameters
    ----------
    signal : array-like of shape (samples,)
        One channel.
    sample_rate_hz : float
        The samples a second.
    band_hz : (float, float), optional
        The band to demodulate.

    Returns
    -------
    frequencies_hz, amplitudes : ndarray of shape (lines,)
        The lines of the spectrum.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.features import envelope_spectrum
    >>> turns = 2 * np.pi * np.arange(12000) / 12000
    >>> hz, amplitudes = envelope_spectrum((1 + np.sin(107 * turns)) * np.sin(3000 * turns), 12000)
    >>> round(hz[amplitudes.argmax()])
    107
    """
    signal = np.asarray(signal, float)
    samples = signal.shape[-1]
    lines = fft.rfft(signal)
    low_hz, high_hz = band_hz or (sample_rate_hz / 8, sample_rate_hz)
    hz = fft.rfftfreq(samples, 1 / sample_rate_hz)
    lines[..., (hz <= low_hz) | (hz > high_hz)] = 0
    frequencies, amplitudes = spectrum(2 * np.abs(fft.ifft(lines, samples)), sample_rate_hz)
    return frequencies[: samples // 8 + 1], amplitudes[..., : samples // 8 + 1]


def velocity_rms_mm_s(signals: ArrayLike, sample_rate_hz: float, unit: str, speed_rpm: float | None = None) -> Floats:
    """Give the RMS velocity from 10 to 1000 Hz, in mm/s.

    Under 600 rpm the band starts at 2 Hz. Spectra of half-overlapping stretches of ten
    periods of that frequency are averaged, so that every part of a long recording counts. Below a sample rate of
    2000 Hz the band ends at half the rate.

    A recording with under two turns of the shaft or, at an unknown speed, under 0.2 s cannot measure the lowest tones.
    Its velocity is NaN, unless it lasts 0.05 s, is of no slow machine, and shows next to nothing at those tones.

    Parameters
    ----------
    signals : array-like of shape (channels, samples)
        One recording.
    sample_rate_hz : float
        The samples a second.
    unit : {"g", "m/s2"}
        The unit of the accelerations.
    speed_rpm : float, optional
        The shaft's speed.

    Returns
    -------
    ndarray of shape (channels,)
        Each channel's velocity.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.features import velocity_rms_mm_s
    >>> one_g = np.sin(2 * np.pi * 100 * np.arange(12000) / 12000)
    >>> velocity_rms_mm_s([one_g], 12000, "g").round(2)
    array([11.04])
    """
    signals = np.asarray(signals)
    length = signals.shape[-1]
    if length == 0 or not 0 < sample_rate_hz < np.inf:
        raise ValueError(f"velocity needs samples at a positive rate; got {length} at {sample_rate_hz} Hz")
    low_hz = 2 if speed_rpm and speed_rpm < SLOW_RPM else 10
    samples = min(length, max(round(sample_rate_hz * 10 / low_hz), 16))
    weights, taper = velocity_weights(samples, sample_rate_hz, unit, low_hz), _hann(samples)
    hops = math.ceil(2 * (length - samples) / samples)
    starts = [(length - samples) * hop // max(hops, 1) for hop in range(hops + 1)]
    by_line = np.zeros((*signals.shape[:-1], len(weights)))
    for first in range(0, len(starts), _STRETCHES_AT_ONCE):
        batch = starts[first : first + _STRETCHES_AT_ONCE]
        stretches = np.empty((len(batch), *signals.shape[:-1], samples), np.float32)
        for stretch, start in zip(stretches, batch, strict=True):
            # An offset goes first, or single precision would be spent on it.
            np.subtract(signals[..., start : start + samples], signals[..., start, None], stretch, dtype=float)
        stretches *= taper
        lines = fft.rfft(stretches)[..., : len(weights)]
        lines[..., 1:2] += lines[..., :1] / 2  # what the taper spread from the remaining mean
        by_line += (np.abs(lines) ** 2 * weights).sum(axis=0)
    total, seconds = by_line.sum(axis=-1), length / sample_rate_hz
    if seconds * max((speed_rpm or 0) / 60, low_hz) < _FEWEST_PERIODS:
        is_resolved = by_line[..., : _FEWEST_PERIODS + 1].sum(axis=-1) <= _NEXT_TO_NOTHING * total
        total = np.where(is_resolved & (seconds >= _SHORTEST_SECONDS) & (low_hz == 10), total, np.nan)
    # The power of the lines on one side is half of the whole, and the taper keeps 3/8 of that.
    return np.asarray(np.sqrt(total * (16 / 3 / samples**2 / len(starts))))


@lru_cache(maxsize=16)
def velocity_weights(samples: int, sample_rate_hz: float, unit: str, low_hz: float = 10) -> Floats:
    """Give what turns the mean square acceleration on the first lines of a Hann spectrum into (mm/s)^2."""
    step_hz = sample_rate_hz / samples
    # The taper spreads a tone to the next lines, which are kept so that a tone on the band's edge counts.
    line = np.arange(int(min(samples // 2, 1000 / step_hz + 1)) + 1)
    inside = (line >= max(low_hz / step_hz - 1, 1)) & (sample_rate_hz > 2 * low_hz)
    # That spread, of variance 1/3, raises the mean of 1 / line^2 by 1 / line^4. The added 1 takes it back.
    return np.where(inside, (_in_mm_s2(unit) / (2 * np.pi * step_hz)) ** 2 / (line**2 + 1), 0.0)


def _in_mm_s2(unit: str) -> float:
    if unit not in _MM_S2:
        raise ValueError(f"unit must be 'g' or 'm/s2'; got {unit!r}")
    return _MM_S2[unit]


@lru_cache(maxsize=4)
def _hann(samples: int) -> NDArray[np.float32]:
    return np.hanning(samples + 1)[:-1].astype(np.float32)
