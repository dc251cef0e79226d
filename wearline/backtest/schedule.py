"""The moments at which a backtest retrains every model type, and those at which it refreshes the baselines."""

import numpy as np

from wearline.arrays import Floats
from wearline.data.dataset import SECONDS_A_DAY
from wearline.data.lives import measure_history
from wearline.estimators.anomaly import BASELINE_GROWTH
from wearline.models import KINDS

_DEFAULT_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)
"""Of all readings. Retraining is nearly all of a backtest's time, and changes most when the readings have doubled."""
_FIRST_RUN_READINGS = 100
_NIGHTLY_RUN_SECONDS = 2 * 3600 + 120


def retraining_moments(moments: Floats, every: float | None) -> list[float]:
    """Give the moments, in order. There is none where no reading has come since the last, or none is still to come."""
    if every is None:
        due = np.quantile(moments, _DEFAULT_SHARES, method="inverted_cdf")
    else:
        due = moments.min() + every * np.maximum(np.ceil((moments - moments.min()) / every), 1)
    return [float(moment) for moment in np.unique(due) if moment < moments.max()]


def find_refresh_moments(moments: Floats, event_moments: Floats, *, dated: bool) -> list[float]:
    """Return the first run, and each nightly run after it at which a refresh is due or an event has become known.

    A fleet without dates has no nights, so it gets a run whenever its readings have grown enough for a refresh.
    """
    moments = np.sort(moments)
    if len(moments) <= _FIRST_RUN_READINGS:
        return []
    if dated:
        days = (np.append(moments, event_moments) - _NIGHTLY_RUN_SECONDS) // SECONDS_A_DAY
        runs = (np.unique(days) + 1) * SECONDS_A_DAY + _NIGHTLY_RUN_SECONDS
    else:
        exponents = np.arange(0, np.log(len(moments) / _FIRST_RUN_READINGS), np.log(BASELINE_GROWTH))
        runs = np.unique(moments[(_FIRST_RUN_READINGS * np.exp(exponents)).astype(np.intp) - 1])
    first_run = moments[_FIRST_RUN_READINGS - 1]
    first_by_key: dict[tuple[object, ...], float] = {}
    for run in [first_run, *runs[(runs > first_run) & (runs < moments[-1])]]:
        count = int(moments.searchsorted(run, "right"))
        span = measure_history(moments[:count])[1] * dated
        keys = [kind.get_refresh_key(count, span) for kind in KINDS.values() if kind.get_refresh_key]
        first_by_key.setdefault((*keys, np.count_nonzero(event_moments <= run)), float(run))
    return [run for run in first_by_key.values() if run < moments[-1]]
