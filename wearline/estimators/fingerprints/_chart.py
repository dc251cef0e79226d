"""Ways to describe a fault's deltas that do not depend on its severity."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearline.arrays import Floats, Mask

ENCODINGS = ("ratio", "correlation", "unit", "unit_ratio")
_MAX_SIZE_RATIO = 10
_LEAST_COSINE = 0.9
"""A real fault is never quite its chart row. This allows 26 degrees, in the chart's units."""
_LEAST_SCALED_COSINE = 0.5
"""With all columns scaled alike, so that the largest cannot hide a contradiction in the others."""


@dataclass(eq=False, repr=False)
class Chart:
    """The rows of a fingerprint chart, and what its encodings need."""

    rows: Floats
    sizes: Floats  # each column's root mean square
    reference: int  # the column that ratios divide by
    lead: int  # the column whose ratio joins the unit vector: the largest but the reference

    @classmethod
    def of(cls, rows: Floats, reference: int | None = None) -> Self:
        """By default the reference is the column that stays furthest from zero."""
        sizes = np.sqrt((rows**2).mean(axis=0))
        scaled = np.abs(rows) / np.where(sizes > 0, sizes, 1)
        if reference is None:
            reference = int(np.log(scaled + 1e-3).sum(axis=0).argmax())
        lead = int(np.where(np.arange(len(sizes)) == reference, -1, sizes).argmax())
        return cls(rows, np.where(sizes > 0, sizes, 1), reference, lead)

    def encode(self, X: Floats, encoding: str) -> Floats:
        """Encode rows of deltas."""
        if encoding == "ratio":
            return self.ratios(X)
        if encoding == "correlation":
            return self.correlations(X)
        if encoding == "unit":
            return unit(self._comparable(X))
        return np.column_stack([unit(self._comparable(X)), self.ratios(X)[:, self.lead]])

    def ratios(self, X: Floats) -> Floats:
        """Give each column's ratio to the reference as an angle, which stays finite when that is zero."""
        scaled = X / self.sizes
        below = scaled[:, [self.reference]]
        return np.asarray(np.arctan2(np.where(below < 0, -scaled, scaled), np.abs(below)))

    def correlations(self, X: Floats) -> Floats:
        """Give Pearson's correlation with every row of the chart; 0 where a row is constant."""
        ours, theirs = (unit(rows - rows.mean(axis=1, keepdims=True)) for rows in map(self._comparable, (X, self.rows)))
        return ours @ theirs.T

    def cosines(self, X: Floats) -> Floats:
        """Give the cosine with every row of the chart."""
        return unit(self._comparable(X)) @ unit(self._comparable(self.rows)).T

    def fits(self, X: Floats, noise_radius: float) -> Mask:
        """Say for every row of the chart whether the deltas point its way, or are a multiple of it but for noise."""
        scaled = X / self.sizes
        cosines = (unit(scaled) @ unit(self.rows / self.sizes).T).clip(0, 1)
        unexplained = np.linalg.norm(scaled, axis=1, keepdims=True) * np.sqrt(1 - cosines**2)
        alike = (self.cosines(X) >= _LEAST_COSINE) & (cosines >= _LEAST_SCALED_COSINE)
        return np.asarray(alike | (unexplained <= noise_radius))

    def _comparable(self, X: Floats) -> Floats:
        """Keep the chart's units, as the paper does, except where a column would drown the rest or drown."""
        typical = np.median(self.sizes)
        return X * np.clip(self.sizes, typical / _MAX_SIZE_RATIO, typical * _MAX_SIZE_RATIO) / self.sizes


def unit(X: Floats) -> Floats:
    """Scale each row to a length of 1. A row of zeros stays so."""
    lengths = np.linalg.norm(X, axis=1, keepdims=True)
    return np.asarray(X / np.where(lengths > 0, lengths, 1))
