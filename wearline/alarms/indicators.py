"""The interface of limits, baselines, physics, data quality and models: readings in, indicator rows out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats
from wearline.data.indicators import IndicatorRow, Status
from wearline.data.workspace import Fleet

CLEAR_RATIO = 0.9
"""A value between this fraction of its threshold and the threshold is `MARGINAL`."""

UNUSUAL = "unusual"
"""The label of a reading that is unlike healthy data and unlike every known fault."""

Reading = Mapping[str, Any]


class IndicatorResult(NamedTuple):
    """An indicator's rows: the `Status` of every reading, and a function that builds the row of an abnormal one."""

    statuses: Codes
    build_row: Callable[[Reading], IndicatorRow]


@dataclass(frozen=True)
class IndicatorContext:
    """An indicator's inputs other than the readings. `get_evidence` loads the gate's evidence for a model version."""

    fleet: Fleet
    dated: bool
    get_evidence: Callable[[int], dict[str, Any]]


type Indicator = Callable[[pd.DataFrame, IndicatorContext], IndicatorResult]


def classify_ratios(ratios: Floats, violation_status: Status, clear_ratio: Floats | float = CLEAR_RATIO) -> Codes:
    """Return the status of each value / threshold ratio. A ratio above 1 gets `violation_status`."""
    return np.select(
        [np.isnan(ratios), ratios > 1, ratios > clear_ratio],
        [Status.UNKNOWN, violation_status, Status.MARGINAL],
        Status.NORMAL,
    )
