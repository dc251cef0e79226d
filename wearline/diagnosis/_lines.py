"""How far the lines of a spectrum stand out from the noise around them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]

_FEWEST_FOR_FLOOR = 24


def noise_floor(power: Values, block: float) -> Values:
    """Give the mean power of the noise at each line, from the medians of blocks of about this many lines."""
    lines = power.shape[-1]
    size = min(max(int(block), _FEWEST_FOR_FLOOR), lines)
    count = lines // size
    blocks = power[..., : count * size].reshape(*power.shape[:-1], count, size)[..., :: size // 100 + 1]
    middle = blocks.shape[-1] // 2
    # The power of noise is exponential, whose median is ln 2 of its mean.
    means = np.partition(blocks, middle)[..., middle] / power.dtype.type(np.log(2))
    places = np.clip((np.arange(lines, dtype=power.dtype) + 0.5) / size - 0.5, 0, count - 1)
    before = places.astype(np.intp)
    slopes = np.diff(means, append=means[..., -1:])
    floor = means[..., before] + slopes[..., before] * (places - np.floor(places))
    # A signal with no noise has only rounding between its lines.
    return np.asarray(np.maximum(floor, 1e-12 * power.max(axis=-1, keepdims=True) + 1e-30))


def prominence(ratios: Values) -> Values:
    """Turn power over the floor into a score that can be summed: 0.25 for noise, 1 at 7 dB and 3.5 at 20 dB.

    It is logarithmic, so that a family of lines counts for more than one strong line.
    """
    return np.asarray(np.log1p(ratios / 3))


class Spectra(NamedTuple):
    """A value for each line of several spectra, whose lines are `step` apart, in Hz or in orders."""

    values: Values
    step: float

    def at(self, places: Values | float) -> Values:
        """Give each spectrum's value at the nearest lines, and 0 beyond its ends."""
        lines = np.rint(np.asarray(places) / self.step).astype(np.intp)
        inside = (lines > 0) & (lines < self.values.shape[-1])
        return np.asarray(self.values[:, lines * inside] * inside)

    @property
    def places(self) -> Values:
        return np.arange(self.values.shape[-1]) * self.step

    def in_orders(self, shaft_hz: float) -> Spectra:
        return Spectra(self.values, self.step / shaft_hz)
