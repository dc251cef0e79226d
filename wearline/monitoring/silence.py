"""How long a series may stay silent."""

import math
from statistics import median

from wearline.data.dataset import SECONDS_A_DAY
from wearline.data.workspace import Fleet
from wearline.monitoring.fleet_state import AssetState, FleetState
from wearline.monitoring.series_state import SeriesState

_HOUR = 3600.0
_MISSED_DELIVERIES, _ENOUGH_INTERVALS = 3, 3


class SilenceLimits:
    """How long each series may stay silent: by its own usual interval, or by the fleet's until it has one."""

    def __init__(self, fleet: Fleet, fleet_state: FleetState) -> None:
        self._hours = fleet.settings.cases.silent_after_hours
        dated_assets = [asset for asset in fleet_state.assets.values() if fleet_state.dated and asset.timed]
        self._intervals = {series.key: series.intervals for asset in dated_assets for series in asset.series}
        usual_intervals = [_usual_interval(intervals) for intervals in self._intervals.values() if intervals]
        self._fleet_interval = median(usual_intervals or [SECONDS_A_DAY])

    def allowed(self, series: SeriesState) -> float:
        if self._hours:
            return self._hours * _HOUR
        intervals = self._intervals.get(series.key, [])
        interval = _usual_interval(intervals) if len(intervals) >= _ENOUGH_INTERVALS else self._fleet_interval
        return max(_MISSED_DELIVERIES * interval, _HOUR)

    def get_last_seen(self, series: SeriesState) -> float:
        """Return the time of the newest reading. A clock that runs ahead must not make a logger look alive."""
        has_date = series.key in self._intervals and not series.clock_fault
        return min(series.position, series.received) if has_date else series.received

    def is_silent(self, series: SeriesState, now: float) -> bool:
        return now - self.get_last_seen(series) > self.allowed(series)


def is_lagging(asset: AssetState, series: SeriesState) -> bool:
    """Return whether `series` has missed three deliveries while others of its asset went on."""
    other_intervals = [interval for other in asset.series for interval in other.intervals[-1:]]
    interval = max(series.intervals or other_intervals, default=math.inf)
    return asset.newest.position - series.position > _MISSED_DELIVERIES * interval


def _usual_interval(intervals: list[float]) -> float:
    """Give the upper quartile, so that readings that come in bursts are judged by the pauses."""
    return sorted(intervals)[3 * (len(intervals) - 1) // 4]
