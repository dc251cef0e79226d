"""The waveform features as a competent engineer would write them with NumPy, SciPy and PyWavelets.

Everything is vectorised, in blocks that fit the cache, and transforms are shared between features. The result
has the columns of `WaveformFeatures(sample_rate_hz, unit=unit)`, so the tests use it as an outside answer.
"""

from functools import cache

import numpy as np
import pywt
from scipy import fft
from scipy.signal import get_window


def peer_packet_shares(windows, wavelet="db5", level=4):
    nodes = pywt.WaveletPacket(windows, wavelet, "symmetric", maxlevel=level).get_level(level, "freq")
    energy = np.stack([np.einsum("...i,...i", node.data, node.data) for node in nodes], axis=-1)
    return energy / energy.sum(axis=-1, keepdims=True)


def peer_features(windows, sample_rate_hz, unit=None, *, block_samples=2**18):
    """Give (n, channels x features) for windows of shape (n, channels, samples), none of them constant."""
    rows = windows.reshape(-1, windows.shape[-1])
    step = max(block_samples // rows.shape[1], 1)
    blocks = [_block(rows[start : start + step], sample_rate_hz, unit) for start in range(0, len(rows), step)]
    return np.vstack(blocks).reshape(len(windows), -1)


def _block(rows, rate, unit):
    samples = rows.shape[1]
    count, step_hz = samples // 2, rate / samples
    x = rows - rows.mean(axis=1, keepdims=True, dtype=float)
    rms = np.sqrt(np.einsum("ij,ij->i", x, x) / samples)[:, None]
    x /= rms
    level = 20 * np.log10(rms)

    size, square, slope = np.abs(x), x * x, np.diff(x) ** 2
    crest = _db(square.max(axis=1))
    columns = [level, level[:, 0] + crest, crest, -_db(size.mean(axis=1) ** 2), _mean_product(square, x)]
    columns += [_db(_mean_product(square, square)), _db(_mean_product(slope, slope) / slope.mean(axis=1) ** 2)]
    shares = _db(peer_packet_shares(x))
    columns += [shares, shares + level]

    taper = _taper(samples)
    lines = fft.rfft(x * taper)
    # A Hann taper on top is a filter of three taps on the lines, which is cheaper than another transform.
    tones = np.zeros(lines.shape)
    tones[:, 1:-1] = _power(2 * lines[:, 1:-1] - lines[:, :-2] - lines[:, 2:])
    tones[:, 1] = _power(2 * lines[:, 1] - lines[:, 1].real - lines[:, 2])  # less the tapered mean
    tones *= (taper**2).sum() / ((4 * get_window("hann", samples) * taper) ** 2).sum()
    if unit:
        line = np.arange(count + 1)
        hz = line * step_hz
        inside = (line > 0) & (hz >= 10 - step_hz) & (hz <= 1000 + step_hz)
        mm_s2 = {"g": 9806.65, "m/s2": 1000}[unit]
        columns.append(rms[:, 0] * mm_s2 / (2 * np.pi * step_hz) * np.sqrt(tones @ (inside / (line**2 + 1))))
    peak = tones.argmax(axis=1).clip(1, count - 1)
    a, b, c = np.sqrt(np.take_along_axis(tones, peak[:, None] + [-1, 0, 1], axis=1)).T
    columns.append((peak + 2 * (c - a) / (a + 2 * b + c)) * step_hz)

    lines = lines[:, 1:]
    power, hz = _power(lines), np.arange(1, count + 1) * step_hz
    even = np.linspace(0, count, min(64, count // 4) + 1).round().astype(int)
    edges = np.r_[_half_octaves(even[2]), even[3:]]
    bands, total = _db(np.add.reduceat(power, edges[:-1], axis=1)), power.sum(axis=1)
    centroid = power @ hz / total
    flatness = (bands - _db(np.diff(edges))) @ np.diff(edges) / count - _db(total / count)
    columns += [centroid, np.sqrt(power @ hz**2 / total - centroid**2), flatness, bands + level]

    width = count // 4
    envelope = np.abs(fft.ifft(lines[:, : 4 * width].reshape(-1, 4, width), 2 * width, norm="forward"))
    taper = _taper(2 * width)
    mean = envelope.mean(axis=2, keepdims=True)
    depth = _power(fft.rfft((envelope * taper.mean() - mean * taper) / (mean + 1e-3)))[..., 1:]
    rates = np.add.reduceat(depth.mean(axis=1), _half_octaves(width)[:-1], axis=1)
    return np.column_stack([*columns, _db(depth.sum(axis=2)), _db(rates)])


def _half_octaves(top):
    edges = [top]
    while edges[-1] - (lower := round(top * 2 ** (-len(edges) / 2))) >= 2:
        edges.append(lower)
    return np.array([0, *edges[::-1]])


@cache
def _taper(samples):
    taper = get_window(("tukey", 0.2), samples)
    return taper * np.sqrt(2 / samples / (taper**2).sum())


def _mean_product(a, b):
    return np.einsum("ij,ij->i", a, b) / a.shape[1]


def _power(lines):
    return lines.real**2 + lines.imag**2


def _db(power):
    return 10 * np.log10(power + 1e-12)
