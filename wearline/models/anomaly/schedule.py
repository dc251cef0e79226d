"""When the baselines are due to be refreshed."""

import math

from wearline.data.dataset import SECONDS_A_DAY
from wearline.estimators.anomaly import BASELINE_GROWTH

_MAX_INTERVAL_SECONDS = 7 * SECONDS_A_DAY
_SMALL_FLEET_READINGS = 128


def get_refresh_key(reading_count: int, span_seconds: float) -> tuple[int, int]:
    """Return a value that changes each week of data, and whenever the readings have grown by a quarter.

    In a very small fleet every reading counts.
    """
    size = max(reading_count, _SMALL_FLEET_READINGS)
    growth = _SMALL_FLEET_READINGS + int(math.log(size, BASELINE_GROWTH))
    return growth if reading_count >= size else reading_count, int(span_seconds // _MAX_INTERVAL_SECONDS)
