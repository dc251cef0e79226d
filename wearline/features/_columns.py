"""What the groups of features share: their form, scale and names."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

Columns = dict[str | tuple[str, ...], NDArray[Any]]
"""Features of n windows: a name with values of shape (n,), or k names with values of shape (n, k)."""


def decibels(share: NDArray[Any]) -> NDArray[Any]:
    """Give a ratio of powers in dB, no lower than -120, under which single precision holds only rounding."""
    return np.asarray(10 * np.log10(share + 1e-12))


def ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[Any]:
    """Divide quantities of a standardised window, giving 0 where both vanish."""
    return np.asarray(above / (below + 1e-30) * (below > 0))


def band_names(pattern: str, edges_hz: Iterable[float]) -> tuple[str, ...]:
    """Name the bands between edges, as in `band_94-188hz_db` for the pattern `band_{}_db`."""
    edges = [
        f"{hz:.0f}" if hz >= 1000 else np.format_float_positional(hz, 3, fractional=False, trim="-") for hz in edges_hz
    ]
    return tuple(pattern.format(f"{low}-{high}hz") for low, high in pairwise(edges))
