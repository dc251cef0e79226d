"""What scoring asks of a model of any kind."""

from typing import Any, Protocol

import pandas as pd

from wearline.data.dataset import Dataset

Memory = dict[str, Any]
"""By asset, the plain data that a model keeps of earlier readings, so that it need not see them again."""
SHARED_MEMORY = "\0fleet"
"""The key in a `Memory` of what belongs to no one asset."""


class Model(Protocol):
    """A fitted model whose attributes are all plain data (see `wearline.registry.codec`)."""

    columns: list[str]
    """The features that it reads."""
    estimator: Any
    """The scikit-learn estimator inside, which `wearline models export` writes."""

    def verdicts(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """Give one row for each of `data.usable()`, in its order, and bring `memory` up to date in place.

        An asset that is in `memory` comes with only the readings after those that it has seen; any other
        comes with its whole history. Either way the verdicts are the same.
        """
        ...
