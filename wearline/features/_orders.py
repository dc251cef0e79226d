"""Features at multiples of the shaft's speed: its harmonics, and a bearing's defect frequencies."""

import numpy as np

from wearline.arrays import Floats, Singles
from wearline.features._bands import Lines
from wearline.features._bearings import DEFECTS, EVIDENCE
from wearline.features._columns import Columns, decibels
from wearline.kernels import kernel

_SHAFT_ORDERS = np.array([0.5, 1, 2, 3, 4, 5, 6, 7, 8])
_SHAFT_NAMES = tuple(f"shaft_{order:g}x_db" for order in _SHAFT_ORDERS)
_FUNDAMENTALS = tuple(f"{defect}_db" for defect in DEFECTS)
_HARMONICS = tuple(f"{defect}_2x_db" for defect in DEFECTS[:3])

# Rolling elements slip, and a stated speed is seldom exact.
_TOLERANCE = 0.015
# A peak this far over the floor makes a defect as likely as none. Noise passes it in about 2% of windows.
_NOISE_PEAK = 2.5
_DECISIVENESS = 6


def order_features(
    tones: Singles, envelope: Lines, shaft_line: Floats, orders: Floats | None, level_db: Floats
) -> Columns:
    """Read a Hann power spectrum and the envelope's spectra at the places that the speed gives.

    `shaft_line` is the shaft's frequency in lines of the spectra, and `orders` has a column for each defect.
    """
    shaft_line = shaft_line[:, None]
    shares = np.empty((len(tones), len(_SHAFT_ORDERS)))
    _tone_powers(tones, shaft_line * _SHAFT_ORDERS, shares)
    wanted = np.broadcast_to([1.0, 2.0], (len(tones), 2))
    if orders is not None:
        wanted = np.hstack([wanted, orders, 2 * orders[:, :3], orders[:, 1:2] + np.array([-1, 1])])
    peaks = np.empty(wanted.shape)
    _prominences(envelope, shaft_line * wanted, peaks)
    # The highest of m lines of noise is about 1 + 0.4 ln m times their mean, and long windows search many.
    peaks /= 1 + 0.4 * np.log1p(3 * _TOLERANCE * shaft_line * wanted.clip(0))
    # A line far under the floor says no more than one on it.
    peaks_db = decibels(peaks + 0.1)
    columns: Columns = {
        _SHAFT_NAMES: decibels(shares) + level_db[:, None],
        ("envelope_1x_db", "envelope_2x_db"): peaks_db[:, :2],
    }
    if orders is not None:
        # A level tells how bad a defect is; this share tells only which it is, and so holds for any size.
        odds = np.column_stack([peaks[:, 2:5] / _NOISE_PEAK, np.ones(len(peaks))]) ** _DECISIVENESS
        columns |= {
            _FUNDAMENTALS: peaks_db[:, 2:6],
            _HARMONICS: peaks_db[:, 6:9],
            "inner_race_sidebands_db": peaks_db[:, 9:].mean(axis=1),
            EVIDENCE: odds / odds.sum(axis=1, keepdims=True),
        }
    return columns


@kernel
def _tone_powers(tones: Singles, places: Floats, powers: Floats) -> None:
    """Sum the lines around each place: at least three, which hold 98% of a tone under the Hann taper."""
    for row in range(len(places)):
        for k in range(places.shape[1]):
            place = min(places[row, k], 2.0 * tones.shape[1])
            powers[row, k] = 0.0 if places[row, k] >= 0 else np.nan
            if places[row, k] >= 0:
                reach = 1.5 + _TOLERANCE * place
                for line in range(int(max(place - reach, 0.0)) + 1, min(int(place + reach) + 1, tones.shape[1])):
                    powers[row, k] += tones[row, line]


@kernel
def _prominences(spectra: Lines, places: Floats, peaks: Floats) -> None:
    """Give the highest power near each place, over the floor of the first 16 orders of `places[:, 0]`."""
    last = spectra.shape[2] - 1
    for row in range(len(places)):
        floor, top = 1e-6, min(int(min(16 * places[row, 0], last)) if places[row, 0] > 1 else 16, last)
        for line in range(2, top + 1):
            floor += np.sqrt(_power_at(spectra, row, 2 * line)) / (top - 1)
        for k in range(places.shape[1]):
            peaks[row, k] = 0.0 if places[row, k] >= 0 else np.nan
            if 0 <= places[row, k] <= last:
                low = int(2 * places[row, k] * (1 - _TOLERANCE) + 0.5)
                high = int(2 * places[row, k] * (1 + _TOLERANCE) + 0.5)
                for half_line in range(low, min(high, 2 * last) + 1):
                    peaks[row, k] = max(peaks[row, k], _power_at(spectra, row, half_line) / (floor * floor))


@kernel
def _power_at(spectra: Lines, row: int, half_line: int) -> float:
    """Sum the carriers' power. A tone midway between two lines shows in their difference."""
    total, line = 0.0, half_line // 2
    for carrier in range(spectra.shape[1]):
        value = spectra[row, carrier, line]
        if half_line % 2:
            value -= spectra[row, carrier, line + 1]
        total += value.real * value.real + value.imag * value.imag
    return total / 2 if half_line % 2 else total
