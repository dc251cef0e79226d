"""All features of single-channel windows, from the transforms that they share."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from wearline.arrays import Floats
from wearline.features._bands import (
    band_features,
    envelope_features,
    envelope_lines,
    grid_for,
    hann_power,
)
from wearline.features._columns import Columns, band_names, decibels
from wearline.features._orders import order_features
from wearline.features._packets import denoised, packet_shares
from wearline.features._spectra import velocity_weights
from wearline.features._statistics import standardised, time_statistics

_FEWEST_FOR_SPECTRUM = 32


def extract(
    rows: Floats,
    speed_rpm: Floats | None,
    orders: Floats | None,
    *,
    sample_rate_hz: float,
    wavelet: str,
    level: int,
    denoise: bool,
    unit: str | None,
) -> tuple[Floats, list[str]]:
    """Give the features of contiguous rows of shape (n, samples), and their names."""
    shapes, rms = standardised(rows)
    if denoise:
        shapes, kept = standardised(denoised(shapes, wavelet, level).astype(float))
        rms *= kept
    level_db = 20 * np.log10(rms + 1e-15)
    shares_db = decibels(packet_shares(shapes, wavelet, level))
    columns: Columns = time_statistics(shapes, level_db) | {
        _packet_names("packet_{}_share_db", sample_rate_hz, level): shares_db,
        _packet_names("packet_{}_db", sample_rate_hz, level): shares_db + level_db[:, None],
    }

    if shapes.shape[1] < _FEWEST_FOR_SPECTRUM:
        shapes = np.tile(shapes, math.ceil(_FEWEST_FOR_SPECTRUM / shapes.shape[1]))
    grid = grid_for(shapes.shape[1], sample_rate_hz)
    shapes *= grid.taper
    lines = fft.rfft(shapes)
    del shapes
    tones = hann_power(lines, grid)
    envelope = envelope_lines(lines, grid)
    if unit is not None:
        weights = velocity_weights(len(grid.taper), sample_rate_hz, unit)
        columns["velocity_rms_mm_s"] = rms * np.sqrt((tones[:, : len(weights)] * weights).sum(axis=1))
    columns |= band_features(lines, tones, grid, level_db) | envelope_features(envelope, grid)
    if speed_rpm is not None:
        columns |= order_features(tones, envelope, speed_rpm / (60 * grid.step_hz), orders, level_db)

    values = np.column_stack(list(columns.values()))
    values[np.isnan(rms)] = np.nan
    return values, [name for key in columns for name in ((key,) if isinstance(key, str) else key)]


@lru_cache
def _packet_names(pattern: str, sample_rate_hz: float, level: int) -> tuple[str, ...]:
    return band_names(pattern, np.linspace(0, sample_rate_hz / 2, 2**level + 1))
