"""Random draws."""

from typing import Any

import numpy as np

from wearline.arrays import Codes


def generator(random_state: Any) -> np.random.Generator:
    """Give a NumPy generator for anything that scikit-learn takes as `random_state`."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31)
    return np.random.default_rng(random_state)


def at_most(members: Codes, limit: int, rng: np.random.Generator) -> Codes:
    """Give the row numbers, or `limit` of them at random if there are more."""
    return members if len(members) <= limit else rng.choice(members, limit, replace=False)
