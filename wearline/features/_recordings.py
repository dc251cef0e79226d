"""From a recording to windows at the fleet's rate."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wearline.arrays import Floats
from wearline.importing import import_lock

SLOW_RPM = 600
"""Under this speed, velocity is measured from 2 Hz and not from 10."""


def resample(signals: ArrayLike, from_hz: float, to_hz: float) -> NDArray[Any]:
    """Bring signals to another sample rate, with a polyphase anti-alias filter.

    The ratio of the rates is met to within 0.1%, and exactly for all usual pairs. A constant offset passes
    unchanged. Signals already at the rate are returned as they are.

    Parameters
    ----------
    signals : array-like of shape (channels, samples)
        One recording.
    from_hz, to_hz : float
        The rate that it has, and the one that it should get.

    Returns
    -------
    ndarray of shape (channels, new samples)
        The recording at the new rate.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.features import resample
    >>> resample(np.ones((2, 4800)), 48000, 12000).shape
    (2, 1200)
    """
    if not (0 < from_hz < np.inf and 0 < to_hz < np.inf):
        raise ValueError(f"sample rates must be positive; got {from_hz} and {to_hz}")
    signals = np.asarray(signals)
    ratio = Fraction(min(from_hz, to_hz) / max(from_hz, to_hz))
    ratio = ratio.limit_denominator(max(1000, 1000 * round(1 / ratio)))
    if ratio == 1:
        return signals
    with import_lock:
        from scipy.signal import resample_poly

    up, down = (ratio if to_hz < from_hz else 1 / ratio).as_integer_ratio()
    resampled: Floats = resample_poly(signals.astype(float, copy=False), up, down, axis=-1, padtype="mean")
    return resampled


def cut_windows(signals: ArrayLike, window: int) -> NDArray[Any]:
    """Cut a recording into windows, from sample 0 with no overlap.

    Samples after the last whole window are left out.

    Parameters
    ----------
    signals : array-like of shape (channels, samples)
        One recording.
    window : int
        The samples in a window.

    Returns
    -------
    ndarray of shape (windows, channels, window)
        A view of the same samples.

    Examples
    --------
    >>> from wearline.features import cut_windows
    >>> cut_windows([[1, 2, 3, 4, 5]], 2).tolist()
    [[[1, 2]], [[3, 4]]]
    """
    signals = np.atleast_2d(signals)
    if signals.ndim != 2 or window < 1:
        raise ValueError(f"cannot cut signals of shape {signals.shape} into windows of {window} samples")
    count = signals.shape[1] // window
    return signals[:, : count * window].reshape(len(signals), count, window).swapaxes(0, 1)
