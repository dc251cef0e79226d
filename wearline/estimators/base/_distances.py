"""Distances between rows, in blocks that fit the processor's cache."""

import numpy as np

from wearline.arrays import Floats

_BLOCK_CELLS = 2**18  # a block of the kernel that stays in the processor's cache


def squared_distances(X: Floats, centers: Floats) -> Floats:
    """Give |x - c|² for every row and center."""
    distances = X @ (-2 * centers.T)
    distances += np.einsum("ij,ij->i", X, X)[:, None]
    distances += np.einsum("ij,ij->i", centers, centers)
    return np.maximum(distances, 0, out=distances)


def blocks(X: Floats, width: int) -> list[Floats]:
    """Cut the rows so that a block's kernel against `width` centers is small."""
    step = max(_BLOCK_CELLS // max(width, 1), 16)
    return [X[start : start + step] for start in range(0, len(X), step)]
