"""From windows of many channels to a table of named features."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wearline.arrays import Floats
from wearline.features._bearings import DEFECTS
from wearline.features._extract import extract

# Windows are taken this many samples at a time, which bounds the memory and keeps much of it in the cache.
_BLOCK_SAMPLES = 2**19


def named_features(
    X: ArrayLike,
    *,
    sample_rate_hz: float,
    wavelet: str = "db5",
    level: int = 4,
    denoise: bool = False,
    unit: str | None = None,
    channels: Sequence[str] | None = None,
    speed_rpm: ArrayLike | None = None,
    defect_orders: ArrayLike | None = None,
) -> tuple[Floats, list[str]]:
    """Give the features of windows and their names, without importing scikit-learn.

    Parameters
    ----------
    X : array of shape (n, samples) or (n, channels, samples)
        The windows.
    sample_rate_hz, wavelet, level, denoise, unit, channels
        As in `WaveformFeatures`.
    speed_rpm, defect_orders
        As in `WaveformFeatures.named`.

    Returns
    -------
    values : ndarray of shape (n, features)
        The features.
    names : list of str
        Their names.

    Examples
    --------
    >>> from wearline.features import named_features
    >>> values, names = named_features([[10, -10] * 512], sample_rate_hz=12000)
    >>> round(values[0, names.index("ch0.rms_db")])
    20
    """
    X = as_windows(X)
    count, width, samples = X.shape
    if channels is None:
        channels = [f"ch{i}" for i in range(width)]
    if isinstance(channels, str) or not len(set(channels)) == len(channels) == width:
        raise ValueError(f"X has {width} channels, which need a name each; got {channels!r}")
    if not 0 < sample_rate_hz < np.inf:
        raise ValueError(f"sample_rate_hz must be positive; got {sample_rate_hz}")
    if defect_orders is not None and speed_rpm is None:
        speed_rpm = np.nan
    speeds = _per_row("speed_rpm", speed_rpm, (count,), width)
    orders = _per_row("defect_orders", defect_orders, (count, len(DEFECTS)), width)

    step = max(_BLOCK_SAMPLES // (width * samples), 1)
    for start in range(0, max(count, 1), step):
        rows = slice(start * width, (start + step) * width)
        block, names = extract(
            np.require(X[start : start + step], float, ["C", "A", "W"]).reshape(-1, samples),
            None if speeds is None else speeds[rows],
            None if orders is None else orders[rows],
            sample_rate_hz=float(sample_rate_hz),
            wavelet=wavelet,
            level=level,
            denoise=denoise,
            unit=unit,
        )
        if start == 0:
            values = np.empty((count * width, len(names)))
        values[rows] = block
    names = [f"{channel}.{name}" for channel in channels for name in names]
    return values.reshape(count, len(names)), names


def as_windows(X: ArrayLike) -> NDArray[Any]:
    """Give X with the shape (n, channels, samples)."""
    X = np.asarray(X)
    if X.ndim not in (2, 3) or 0 in X.shape[1:] or X.dtype.kind == "c":
        raise ValueError(f"X must be real, of shape (n, samples) or (n, channels, samples); got {X.dtype} of {X.shape}")
    return X[:, None] if X.ndim == 2 else X


def _per_row(name: str, given: ArrayLike | None, shape: tuple[int, ...], channels: int) -> Floats | None:
    """Repeat a fact of each window for its channels. The direction of turning does not matter."""
    if given is None:
        return None
    fact = np.abs(np.asarray(given, float))
    if fact.shape not in ((), shape[1:], shape):
        raise ValueError(f"{name} must have shape {shape[1:]} or {shape}; got {fact.shape}")
    return np.repeat(np.broadcast_to(fact, shape), channels, axis=0)
