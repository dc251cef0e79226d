"""The running sums that estimators keep of each life."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from wearline.arrays import Floats


@contextmanager
def contiguous(state: Floats) -> Iterator[Floats]:
    """Lend some columns of a state as one block, so that Numba compiles each kernel for one layout only."""
    block = np.array(state, order="C")
    yield block
    state[:] = block
