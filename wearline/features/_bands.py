"""Features of a window's spectrum and of its envelope's."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from wearline.arrays import Codes, Floats, Singles
from wearline.features._columns import Columns, band_names, decibels, ratio
from wearline.kernels import kernel

Lines = NDArray[np.complex64]

BANDS = 64
CARRIERS = 4
"""The spectrum is demodulated in this many equal parts, since a defect may ring in any of them."""


@dataclass(frozen=True)
class Grid:
    """Tapers and bands for one window length and sample rate. A band holds the lines in (low, high]."""

    step_hz: float
    taper: Singles
    hann_gain: np.float32
    band_edges: Codes
    band_names: tuple[str, ...]
    carrier_names: tuple[str, ...]
    envelope_taper: Singles
    envelope_edges: Codes
    envelope_names: tuple[str, ...]


@lru_cache
def grid_for(samples: int, sample_rate_hz: float) -> Grid:
    lines, step_hz = samples // 2, sample_rate_hz / samples
    even = np.linspace(0, lines, min(BANDS, lines // 4) + 1).round().astype(np.intp)
    # The shaft's first harmonics would share the lowest two bands, so those are cut finer.
    band_edges = np.r_[_half_octaves(even[2]), even[3:]]
    width = lines // CARRIERS
    envelope_edges = _half_octaves(width)
    taper = _taper(samples)
    return Grid(
        step_hz=step_hz,
        taper=taper,
        hann_gain=np.float32((taper**2).sum() / ((4 * np.hanning(samples + 1)[:-1] * taper) ** 2).sum()),
        band_edges=band_edges,
        band_names=band_names("band_{}_db", band_edges * step_hz),
        carrier_names=band_names("modulation_{}_db", np.arange(CARRIERS + 1) * width * step_hz),
        envelope_taper=_taper(2 * width),
        envelope_edges=envelope_edges,
        envelope_names=band_names("envelope_{}_db", envelope_edges * step_hz),
    )


def _half_octaves(top: int) -> Codes:
    """Give edges from 0 to `top`, half an octave apart for as long as a band has two lines."""
    edges = np.round(top * 2 ** (-np.arange(64) / 2)).astype(np.intp)
    return np.append(0, edges[: np.argmax(edges[:-1] - edges[1:] < 2) + 1][::-1])


def _taper(samples: int) -> Singles:
    """Give a Tukey taper, scaled so that the power of the lines up to half the rate sums to 1.

    It slopes over a tenth at each end. A Hann taper would waste half of the window, and of its impacts.
    """
    phase = np.arange(samples) / samples
    taper = np.sin(np.pi / 2 * np.minimum(np.minimum(phase, 1 - phase) / 0.1, 1)) ** 2
    scaled: Singles = (taper * np.sqrt(2 / (samples * (taper @ taper)))).astype(np.float32)
    return scaled


def hann_power(lines: Lines, grid: Grid) -> Singles:
    """Give the power spectrum under a Hann taper as well, which keeps tones apart at the cost of the ends."""
    tones = np.empty(lines.shape, np.float32)
    _hann_power(lines.view(np.float32), grid.hann_gain, tones)
    return tones


def band_features(lines: Lines, tones: Singles, grid: Grid, level_db: Floats) -> Columns:
    """Give the level of each band, and the statistics of the spectrum's shape."""
    shares, moments = _band_power(lines, grid.band_edges), np.empty((2, len(lines)))
    places = np.arange(1, lines.shape[1], dtype=np.float32).repeat(2)
    _centroid_and_spread(lines.view(np.float32), places, moments)
    shares_db, widths = decibels(shares), np.diff(grid.band_edges).astype(np.float32)
    mean_density_db = ((shares_db - decibels(widths)) * widths).sum(axis=1) / widths.sum()
    return {
        "peak_hz": _strongest_line(tones) * grid.step_hz,
        ("centroid_hz", "spread_hz"): moments.T * grid.step_hz,
        "flatness_db": np.minimum(mean_density_db - decibels(shares.sum(axis=1) / widths.sum()), 0),
        grid.band_names: shares_db + level_db[:, None],
    }


def _strongest_line(tones: Singles) -> NDArray[Any]:
    """With amplitudes a, b, c around its peak, a lone tone lies 2 (c - a) / (a + 2 b + c) lines above b."""
    peak = tones.argmax(axis=1)
    a, b, c = np.sqrt(tones[np.arange(len(tones)), peak + np.array([[-1], [0], [1]])])
    return np.asarray(peak + 2 * ratio(c - a, a + 2 * b + c))


def envelope_lines(lines: Lines, grid: Grid) -> Lines:
    """Give the spectrum of each carrier band's envelope over its mean, of shape (n, CARRIERS, lines).

    Relative to its own mean, a quiet band that a defect rings counts as much as a loud one.
    """
    width = len(grid.envelope_taper) // 2
    # A band moved down to 0 Hz has the same envelope, and needs a quarter of the samples.
    carriers = fft.ifft(lines[:, 1 : CARRIERS * width + 1].reshape(-1, CARRIERS, width), 2 * width, norm="forward")
    envelopes = np.empty((len(lines) * CARRIERS, 2 * width), np.float32)
    _relative_envelopes(carriers.view(np.float32).reshape(-1, 4 * width), grid.envelope_taper, envelopes)
    del carriers  # so that the next transform reuses its memory
    spectra: Lines = fft.rfft(envelopes).reshape(-1, CARRIERS, width + 1)
    return spectra


def envelope_features(spectra: Lines, grid: Grid) -> Columns:
    """Give how deeply each carrier band is modulated, and at which rates, as mean squares of the depth."""
    depths = _band_power(spectra.reshape(-1, spectra.shape[2]), grid.envelope_edges)
    depths = depths.reshape(-1, CARRIERS, depths.shape[1])
    return {grid.carrier_names: decibels(depths.sum(axis=2)), grid.envelope_names: decibels(depths.mean(axis=1))}


def _band_power(lines: Lines, edges: Codes) -> Singles:
    sums = np.empty((len(lines), len(edges) - 1), np.float32)
    _sum_squares(lines.view(np.float32), 2 * edges + 2, sums)
    return sums


# The kernels take complex lines as pairs of reals, which the compiler vectorises.


@kernel
def _sum_squares(pairs: Singles, edges: Codes, sums: Singles) -> None:
    for row in range(len(pairs)):
        for band in range(len(edges) - 1):
            total = np.float32(0)
            for i in range(np.uintp(edges[band]), np.uintp(edges[band + 1])):
                total += pairs[row, i] * pairs[row, i]
            sums[row, band] = total


@kernel
def _hann_power(pairs: Singles, gain: np.float32, tones: Singles) -> None:
    for row in range(len(pairs)):
        x, inner = pairs[row], tones[row, 1:]
        tones[row, 0] = tones[row, -1] = 0
        for i in range(len(inner) - 1):
            real = x[2 * i + 2] + x[2 * i + 2] - x[2 * i] - x[2 * i + 4]
            imaginary = x[2 * i + 3] + x[2 * i + 3] - x[2 * i + 1] - x[2 * i + 5]
            inner[i] = gain * (real * real + imaginary * imaginary)
        # Under this taper the mean is no longer zero. Its spread to line 1 would count greatly in the velocity.
        inner[0] = gain * ((x[2] - x[4]) ** 2 + (2 * x[3] - x[5]) ** 2)


@kernel
def _centroid_and_spread(pairs: Singles, places: Singles, moments: Floats) -> None:
    for row in range(len(pairs)):
        x = pairs[row, 2:]
        total = first = second = np.float32(0)
        for i in range(len(x)):
            total += x[i] * x[i]
            first += x[i] * x[i] * places[i]
        centroid = first / total if total else total
        for i in range(len(x)):
            offset = x[i] * (places[i] - centroid)
            second += offset * offset
        moments[0, row], moments[1, row] = centroid, np.sqrt(second / total) if total else total


@kernel
def _relative_envelopes(pairs: Singles, taper: Singles, envelopes: Singles) -> None:
    area = np.float32(0)
    for i in range(len(taper)):
        area += taper[i]
    for row in range(len(pairs)):
        x, envelope = pairs[row], envelopes[row]
        total = np.float32(0)
        for i in range(len(taper)):
            envelope[i] = np.sqrt(x[2 * i] * x[2 * i] + x[2 * i + 1] * x[2 * i + 1])
            total += envelope[i]
        # The signal's taper shapes its envelope too, and must not be taken for modulation. A band 60 dB
        # under the window's RMS is empty, and what leaks into it must not be either.
        mean, gain = total / area, area / (total + np.float32(1e-3 * len(taper)))
        for i in range(len(taper)):
            envelope[i] = (envelope[i] - mean * taper[i]) * gain
