"""Tables of each sensor's level along an operating condition."""

import numpy as np

from wearline.arrays import Floats


def interpolate_levels(table: Floats, position: Floats) -> Floats:
    """Read a table of shape (knots, sensors) at fractional positions among its knots. NaN gives a row of NaN."""
    below = np.minimum(np.nan_to_num(position).astype(np.intp), len(table) - 2)
    return np.asarray(table[below] + (position - below)[:, None] * np.diff(table, axis=0)[below])
