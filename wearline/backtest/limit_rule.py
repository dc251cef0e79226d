"""What a plant does without models: fixed limits on each machine, set when it was new to the monitoring."""

import numpy as np
import pandas as pd

from wearline.alarms.episodes import AssetAlarms
from wearline.alarms.indicators import classify_ratios
from wearline.alarms.persistence import DEFAULT, LIMIT, compute_running_steps, get_persistence
from wearline.alarms.state_machine import Samples
from wearline.arrays import Codes, Floats
from wearline.backtest.history import History
from wearline.backtest.shown_cases import CaseLog
from wearline.data.indicators import Status
from wearline.data.readings import load_readings

_TIMES_BASELINE = 2
_DEVIATIONS = 3
_BASELINE_SHARE, _FEWEST_BASELINE = 0.1, {"waveform": 5, "table": 20}


def describe_limit_rule(history: History) -> str:
    """State the rule for this fleet."""
    settings = history.fleet.settings
    lasting = "for as long as a case needs"
    first = f"the first tenth of its asset's readings, or {_FEWEST_BASELINE[settings.kind]} if that is more"
    if settings.kind == "table":
        return f"An alarm when a sensor is, {lasting}, over {_DEVIATIONS} standard deviations from its mean in {first}."
    return (
        "An alarm when velocity passes the limit in the assets sheet, or when a channel's RMS is, "
        f"{lasting}, over {_TIMES_BASELINE} times its median in {first}."
    )


def follow_limit_rule(history: History) -> tuple[Codes, CaseLog]:
    """Give the rule's grade of each reading, and its cases. These open and clear by the fleet's own settings."""
    fleet, readings = history.fleet, history.readings
    data = load_readings(fleet, history.head)
    values = data.features.select_dtypes("number").set_axis(data.readings["reading"]).loc[readings["reading"]]
    for signal, offsets in history.compute_injected_offsets().items():
        values[signal] += offsets
    if fleet.settings.kind == "waveform":
        values = 10 ** (values.filter(regex=r"\.rms_db$") / 20)

    statuses = np.full(len(readings), Status.UNKNOWN)
    log = CaseLog()
    columns = ("condition", "velocity_mm_s", "point", "time")
    conditions, velocities, points, times = (readings[name].to_numpy() for name in columns)
    for asset, asset_rows in history.by_asset.items():
        limit_mm_s = history.records.limits(asset).alarm_mm_s or np.nan
        inputs = {}
        for point in set(points[asset_rows]):
            rows = asset_rows[points[asset_rows] == point]
            is_running = conditions[rows] != "stopped"
            usable = rows[conditions[rows] == "ok"]
            statuses[usable] = classify_ratios(
                _against_baseline(values.iloc[usable], fleet.settings.kind), Status.ALARM
            )
            clock_ms = np.append(0, compute_running_steps(times[rows], is_running).cumsum())
            by_velocity = classify_ratios(
                np.where(is_running, velocities[rows] / limit_mm_s, np.nan), Status.OVER_LIMIT
            )
            for name, default, series_statuses in (
                ("level", DEFAULT, statuses[rows]),
                ("velocity", LIMIT, by_velocity),
            ):
                persistence = get_persistence(fleet.settings.cases, default, dated=history.dated)
                inputs[point, name] = Samples(history.moments[rows], clock_ms, series_statuses), persistence
            statuses[rows] = np.maximum(statuses[rows], by_velocity)
        alarms = AssetAlarms[tuple[str, str]]()
        alarms.update(inputs, history.stops(asset))
        log.record_episodes(asset, alarms.episodes, -np.inf, lambda moment: (moment, ""))
    return statuses, log


def _against_baseline(values: pd.DataFrame, kind: str) -> Floats:
    """Give each reading's worst sensor as a multiple of its limit. Those that set the limits are not judged."""
    count = max(int(_BASELINE_SHARE * len(values)), _FEWEST_BASELINE[kind])
    baseline = values[:count]
    if kind == "waveform":
        ratios = values / (_TIMES_BASELINE * baseline.median())
    else:  # Nobody sets a limit on a sensor that has never moved.
        spread = baseline.std().where(baseline.max() > baseline.min())
        ratios = (values - baseline.mean()).abs() / (_DEVIATIONS * spread)
    return np.where(np.arange(len(values)) < count, np.nan, ratios.max(axis=1).to_numpy(float))
