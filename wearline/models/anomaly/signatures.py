"""The directions in which known faults move the features, to tell a new fault from an old one."""

import numpy as np
from sklearn.covariance import ledoit_wolf

from wearline.arrays import Floats, Mask

_EXPLAINED = 0.5
_MOST_DIRECTIONS = 16
_READINGS_A_DIRECTION = 6
_STRAIGHT_TO = 5.0
"""Departures are compressed beyond this many standard deviations, so that no one feature sets a direction."""


class FaultSignatures:
    """A reading is familiar when one known direction explains half of its departure beyond healthy noise.

    Directions leave out size, so a known fault stays familiar at any severity. They are compared twice: as
    they are, which holds from machine to machine, and whitened, which shows a broken relation between features.

    Parameters
    ----------
    healthy, faults
        Departures from the healthy values: of healthy readings, and by class.
    """

    def __init__(self, healthy: Floats, faults: dict[str, Floats]) -> None:
        self.classes = sorted(faults)
        deviations = np.sqrt((np.nan_to_num(healthy) ** 2).mean(axis=0))
        self.scale = np.where(deviations > 0, deviations, 1.0)
        variances, axes = np.linalg.eigh(ledoit_wolf(np.nan_to_num(healthy) / self.scale, assume_centered=True)[0])
        self.whitening = axes / np.sqrt(np.maximum(variances, 1e-6))
        self.noise = [np.quantile((rows**2).sum(axis=1), [0.5, 0.9]) for rows in self._spaces(healthy)]
        by_class = [[_directions(rows) for rows in self._spaces(faults[label])] for label in self.classes]
        self.directions = [np.vstack(parts) for parts in zip(*by_class, strict=True)]

    def unfamiliar(self, departures: Floats) -> Mask:
        """Tell which readings are unlike every known fault."""
        unlike = np.ones(len(departures), dtype=bool)
        for rows, directions, (usual, high) in zip(self._spaces(departures), self.directions, self.noise, strict=False):
            along = np.maximum((rows @ directions.T).max(axis=1), 0) ** 2
            excess = np.maximum((rows**2).sum(axis=1) - usual, 2 * (high - usual))
            unlike &= along <= _EXPLAINED * excess
        return unlike

    def _spaces(self, departures: Floats) -> list[Floats]:
        scaled = np.nan_to_num(departures) / self.scale
        return [_STRAIGHT_TO * np.arcsinh(scaled / _STRAIGHT_TO), scaled @ self.whitening]


def _directions(rows: Floats) -> Floats:
    """Average alike readings, which takes out their noise and keeps a fault's separate ways of showing."""
    from scipy.cluster.hierarchy import fcluster, ward

    count = min(len(rows) // _READINGS_A_DIRECTION, _MOST_DIRECTIONS)
    kinds = fcluster(ward(_unit(rows)), count, "maxclust") if count > 1 else np.zeros(len(rows))
    return _unit(np.array([_unit(rows[kinds == kind]).mean(axis=0) for kind in np.unique(kinds)]))


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), np.finfo(float).tiny))
