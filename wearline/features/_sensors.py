"""Telling a bad sensor from a bad machine."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wearline.arrays import Floats

# A few peaks beyond the range leave the features valid, and are what a failing machine sends.
_CLIPPED_SHARE = 0.01


def sensor_faults(signals: ArrayLike) -> list[str | None]:
    """Find the channels whose sensor is dead or overloaded.

    A channel is flat when it never changes, or when a lively one sticks for a tenth of the recording. It is
    clipped when at least 1% of its samples lie on its highest or its lowest value, and neither a smooth crest
    nor coarse quantisation explains so many. Pass the samples as recorded: resampling rounds cut edges off.

    Parameters
    ----------
    signals : array-like of shape (channels, samples)
        One recording.

    Returns
    -------
    list of str or None
        "flat", "clipped" or None for each channel.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.features import sensor_faults
    >>> noise = np.random.default_rng(0).normal(size=4096)
    >>> sensor_faults([noise, noise.clip(-1, 1), 0 * noise])
    [None, 'clipped', 'flat']
    """
    return [_fault(signal) for signal in np.atleast_2d(signals)]


def _fault(signal: NDArray[Any]) -> str | None:
    low, high = (signal.min(), signal.max()) if signal.size else (0, 0)
    if low == high:
        return "flat"
    for rail, sign in ((high, 1.0), (low, -1.0)):
        on_rail = np.count_nonzero(signal == rail)
        if on_rail >= max(_CLIPPED_SHARE * signal.size, 8) and _cut_at_top(sign * signal.astype(float)):
            return "clipped"
    return "flat" if _sticks(signal) else None


def _sticks(signal: NDArray[Any]) -> bool:
    least = max(len(signal) // 10, 256)
    probes = signal[:: least // 2]
    if not (probes[1:] == probes[:-1]).any():
        return False
    runs = np.diff(np.flatnonzero(np.r_[True, signal[1:] != signal[:-1], True]))
    # A pulse train or a coarsely quantised slow signal has long runs throughout.
    return bool(runs.max() >= least and len(runs) > 0.5 * (len(signal) - runs[runs >= least].sum()) > 16)


def _cut_at_top(signal: Floats) -> bool:
    # Depth below the top, rounded so that values apart by floating-point error are one level.
    depth = np.round((signal.max() - signal) / np.ptp(signal), 6)
    levels, counts = np.unique(depth, return_counts=True)
    steps = levels / np.diff(levels).min()
    if steps[-1] < 10.5 and np.allclose(steps, steps.round(), atol=0.02):
        return False  # so few steps, as of a tachometer's pulse, have no crest to judge
    # The top level of a quantised sine holds at most 2.5 times the samples of the next two together.
    if counts[0] > 3 * counts[1:3].sum():
        return True
    # A short whole period has few levels, each well filled; but its crest is never three samples wide.
    top = depth == 0
    return bool(top.mean() >= 0.22 and (top[2:] & top[1:-1] & top[:-2]).any())
