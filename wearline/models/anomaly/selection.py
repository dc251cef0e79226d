"""Which readings a baseline learns from, and which are held out to evaluate it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wearline.arrays import Mask
from wearline.data.dataset import Dataset
from wearline.data.lives import find_boundaries, measure_history
from wearline.estimators.anomaly import HOLDOUT_FRACTION, Rows, find_runs


class Selection(NamedTuple):
    """Masks of a dataset's rows. The held-out rows are healthy as far as anyone knows."""

    is_learned: Mask
    is_held_out: Mask
    is_confirmed: Mask


def select_rows(data: Dataset, rows: Rows, normal: str | None, horizon: float) -> Selection:
    """Hold out the end of each series, and leave out faults, suspect readings and the approach to each failure.

    An open case makes readings suspect only for one `horizon`. Otherwise a false case would freeze the model that
    caused it, while the chart's drift detection keeps a true one from being learned. Rows with no time are all learned.
    """
    labels = data.readings["label"]
    is_normal = (labels == normal).to_numpy(bool)
    is_suspect = data.readings["suspect"].to_numpy(bool, copy=True)
    is_recent = np.zeros(len(data), bool)
    is_excluded = np.zeros(len(data), bool)
    failures = find_boundaries(data.events, ["failure"])
    is_timed = ~np.isnan(rows.times)
    for run in find_runs(pd.factorize(data.readings["asset"])[0], is_timed):
        if not is_timed[run.start]:
            continue
        times = rows.times[run]
        failure_times = [each.time for each in failures.get(rows.groups[run.start], ())]
        newest, span = measure_history(times) if data.dated else (times[-1], times[-1] - times[0])
        holdout_duration = min(HOLDOUT_FRACTION * span, horizon)
        is_recent[run] = times > newest - holdout_duration
        for life in find_runs(rows.lives[run]):
            own = times[life]
            next_time = times[life.stop] if life.stop < len(times) else np.inf
            if any(own[-1] <= time <= next_time for time in failure_times):
                is_excluded[run][life] = own > own[-1] - min(HOLDOUT_FRACTION * (own[-1] - own[0]), horizon)
            elif life.stop == len(times):
                is_open = np.logical_and.accumulate(is_suspect[run][::-1])[::-1]
                is_suspect[run] &= ~(is_open & (times < newest - horizon))
        # A young life is better served by the chart that it learns as it goes, which has seen more of it.
        is_recent[run][life] |= life.start > 0 and own[-1] - own[0] < 2 * holdout_duration
    is_healthy = rows.is_active & (labels.isna().to_numpy() | is_normal)
    is_confirmed = is_normal & ~data.readings["presumed"].to_numpy(bool)
    is_healthy &= is_confirmed | ~(is_suspect | is_excluded)
    return Selection(is_healthy & ~is_recent, is_healthy & is_recent, is_confirmed)
