"""Scaling of columns and of scores."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearline.arrays import Floats, Mask


@dataclass(eq=False, repr=False)
class Scaler:
    """A shift and a scale for each column. A constant column is only shifted."""

    center: Floats
    scale: Floats

    @classmethod
    def standard(cls, X: Floats, *, ddof: int = 0) -> Self:
        """Scale to a mean of 0 and a variance of 1."""
        return cls(X.mean(axis=0), np.where(varying(X), X.std(axis=0, ddof=ddof), 1.0))

    def __call__(self, X: Floats) -> Floats:
        return (X - self.center) / self.scale


def varying(X: Floats) -> Mask:
    """Tell which columns vary by more than rounding."""
    return np.asarray(np.ptp(X, axis=0) > 1e-14 * np.abs(X).max(axis=0))


def softmax(scores: Floats) -> Floats:
    """Turn each row of scores into probabilities in the same order."""
    raised = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))
