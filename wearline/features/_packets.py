"""The wavelet packet transform, compiled, and wavelet denoising."""

from functools import lru_cache
from typing import Any

import numpy as np
import pywt
from numpy.typing import ArrayLike, NDArray

from wearline.arrays import Floats
from wearline.kernels import kernel

Taps = tuple[Any, ...]


def wavelet_packet_energy(windows: ArrayLike, wavelet: str = "db5", level: int = 4) -> Floats:
    """Give each wavelet packet's share of a window's energy, lowest frequency first.

    The packets are those of `pywt.WaveletPacket(window, wavelet, "symmetric").get_level(level, "freq")`.

    Parameters
    ----------
    windows : array of shape (..., samples)
        Taken as given: a window's mean counts towards its first band.
    wavelet : str
        Any discrete wavelet of PyWavelets.
    level : int
        The depth of the transform.

    Returns
    -------
    ndarray of shape (..., 2**level)
        Shares that sum to 1, or zeros for a window of zeros.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.features import wavelet_packet_energy
    >>> tone = np.sin(2 * np.pi * 1250 * np.arange(1024) / 8000)
    >>> int(wavelet_packet_energy(tone, "db4", 3).argmax())  # 1000 to 1500 Hz
    2
    """
    windows = np.asarray(windows)
    if windows.ndim == 0 or windows.shape[-1] == 0:
        raise ValueError(f"windows need at least one sample; got shape {windows.shape}")
    rows = np.ascontiguousarray(windows, dtype=float).reshape(-1, windows.shape[-1])
    return packet_shares(rows, wavelet, level).reshape(*windows.shape[:-1], 2**level)


def packet_shares(rows: NDArray[Any], wavelet: str, level: int) -> Floats:
    """Give the shares of contiguous rows, computed in the rows' own precision."""
    if level < 0:
        raise ValueError(f"level must not be negative; got {level}")
    low, high = _filters(wavelet, rows.dtype.char)
    length = rows.shape[1]
    room = length
    for depth in range(1, level + 1):
        length = (length + len(low) - 1) // 2
        room = max(room, length << depth)
    energy = np.empty((len(rows), 2**level))
    _packet_energy(rows, low, high, level, np.empty((4, room + len(low)), rows.dtype), energy)
    total = energy.sum(axis=1, keepdims=True)
    np.divide(energy, total, out=energy, where=total != 0)
    return energy


@lru_cache
def _filters(wavelet: str, precision: str) -> tuple[Taps, Taps]:
    # As tuples, their length is known to the compiler, which unrolls the taps and vectorises the samples.
    bank = pywt.Wavelet(wavelet)
    return tuple(np.array(bank.dec_lo[::-1], precision)), tuple(np.array(bank.dec_hi[::-1], precision))


@kernel
def _packet_energy(
    rows: NDArray[Any], low: Taps, high: Taps, level: int, scratch: NDArray[Any], energy: Floats
) -> None:
    half = len(low) // 2
    even, odd = scratch[2], scratch[3]
    for row in range(len(rows)):
        parents, length = rows[row], rows.shape[1]
        for depth in range(level):
            children, shorter = scratch[depth % 2], (length + len(low) - 1) // 2
            for node in range(1 << depth):
                parent = parents[node * length :]
                # Split the extended signal into even and odd samples, so that the filters read in unit steps.
                inner_even, inner_odd = even[half - 1 :], odd[half - 1 :]
                for i in range(length // 2):
                    inner_even[i] = parent[2 * i]
                    inner_odd[i] = parent[2 * i + 1]
                for edge in range(shorter + half - 1 - length // 2):
                    i = edge if edge < half - 1 else edge + length // 2
                    even[i] = parent[_mirror(2 * (i - half + 1), length)]
                    odd[i] = parent[_mirror(2 * (i - half + 1) + 1, length)]
                # Decimating a high band mirrors its spectrum, so an odd node's children change places.
                lows = children[(2 * node + node % 2) * shorter :]
                highs = children[(2 * node + 1 - node % 2) * shorter :]
                for i in range(shorter):
                    a = low[0] * even[i] + low[1] * odd[i]
                    d = high[0] * even[i] + high[1] * odd[i]
                    for k in range(1, len(low) // 2):
                        a += low[2 * k] * even[i + k] + low[2 * k + 1] * odd[i + k]
                        d += high[2 * k] * even[i + k] + high[2 * k + 1] * odd[i + k]
                    lows[i] = a
                    highs[i] = d
            parents, length = children, shorter
        for node in range(1 << level):
            packet = parents[node * length :]
            total = packet[0] - packet[0]
            for i in range(length):
                total += packet[i] * packet[i]
            energy[row, node] = total


@kernel
def _mirror(index: int, length: int) -> int:
    while index < 0 or index >= length:
        index = -1 - index if index < 0 else 2 * length - 1 - index
    return index


def denoised(rows: NDArray[Any], wavelet: str, level: int) -> NDArray[Any]:
    """Shrink each row's detail coefficients softly, by Donoho and Johnstone's universal threshold.

    The threshold is sigma sqrt(2 ln n), with sigma = median |finest details| / 0.6745.
    """
    samples = rows.shape[1]
    level = min(level, pywt.dwt_max_level(samples, wavelet))
    if level == 0:
        return rows
    smooth, *details = pywt.wavedec(rows, wavelet, level=level)
    limit = np.median(np.abs(details[-1]), axis=1, keepdims=True) / 0.6745 * np.sqrt(2 * np.log(samples))
    shrunk = [detail - np.clip(detail, -limit, limit) for detail in details]
    return np.ascontiguousarray(pywt.waverec([smooth, *shrunk], wavelet)[:, :samples])
