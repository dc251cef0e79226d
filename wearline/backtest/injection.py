"""Simulated faults in a real history, which show what size of fault would be caught, and how early."""

from collections import defaultdict
from dataclasses import replace
from itertools import cycle

import numpy as np
import pandas as pd

from wearline.backtest.history import History, InjectedFault
from wearline.data.dataset import EVENT_COLUMNS, SECONDS_A_DAY
from wearline.data.readings import load_readings
from wearline.errors import UsageError
from wearline.estimators.anomaly import find_named_context
from wearline.readers import Sheet, canonical

_SIZES = (1.0, 4.0, 0.25, 2.0, 8.0, 0.5)
"""The final sizes of the ramps, in standard deviations of the signal on that asset while it runs."""
_MAX_RAMP_SECONDS = 21 * SECONDS_A_DAY
_RAMPS_PER_SLOT, _MIN_SLOT_COUNT = 4, 3
_MIN_RAMP_READINGS = 8


def inject_faults(history: History) -> History:
    """Return the history with linear ramps on random signals, each of which ends in a failure.

    An asset's history is divided into slots of four ramps' length. Each slot but the first gets one ramp in its later
    half, unless it holds a real event or fault.
    """
    random = np.random.default_rng(history.fleet.settings.seed)
    deviations = _measure_deviations(history)
    sizes = cycle(_SIZES)
    faults = []
    for asset in deviations.index:
        moments = history.moments_of(asset)
        duration = (moments[-1] - moments[0]) / (_RAMPS_PER_SLOT * _MIN_SLOT_COUNT)
        duration = min(duration, _MAX_RAMP_SECONDS if history.dated else np.inf)
        signals = deviations.loc[asset].dropna()
        event_times = history.events.loc[history.events["asset"] == asset, "time"]
        slot = _RAMPS_PER_SLOT * duration
        for slot_start in np.arange(moments[0] + slot, moments[-1] - slot + duration, slot) if duration else ():
            start = slot_start + random.uniform(slot / 2, slot - duration)
            rows = history.rows_between(asset, start, start + duration)
            has_incident = history.readings["faulty"].iloc[history.rows_between(asset, slot_start, slot_start + slot)]
            is_free = not (has_incident.any() or event_times.between(slot_start, slot_start + slot).any())
            if is_free and (history.readings["condition"].iloc[rows] == "ok").sum() >= _MIN_RAMP_READINGS:
                signal, size = random.choice(signals.index), next(sizes)
                end = float(history.moments[rows[-1]])
                faults.append(InjectedFault(asset, str(signal), float(start), end, size, size * float(signals[signal])))
    if not faults:
        raise UsageError(
            f"--inject found no room for a fault in {history.fleet.name}. It needs an asset with a signal that varies, "
            f"and about {_MIN_RAMP_READINGS * _RAMPS_PER_SLOT * _MIN_SLOT_COUNT} readings without an event."
        )
    failures = pd.DataFrame({"asset": each.asset, "time": each.end, "event": "failure"} for each in faults)
    failures = failures.reindex(columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS)
    sheets = defaultdict(list, history.records.sheets)
    sheets["events"] = [*sheets["events"]] if len(history.events) else []
    sheets["events"].append(Sheet("events", failures.assign(recorded=np.nan), history.dated))
    events = pd.concat([history.events, failures]).sort_values("time", kind="stable", ignore_index=True)
    return replace(history, records=replace(history.records, sheets=sheets), events=events, injected=faults)


def _measure_deviations(history: History) -> pd.DataFrame:
    """Return by asset the robust standard deviation of each signal that can have a fault, or NaN if it has none."""
    settings = history.fleet.settings
    data = load_readings(history.fleet, history.head).usable()
    values = data.features.select_dtypes("number")
    if settings.kind == "waveform":
        values = values.filter(regex=r"\.rms_db$")
    elif settings.context is None:
        values = values.drop(columns=values.columns[find_named_context(values.columns)])
    else:
        values = values.drop(columns=[canonical(name) for name in settings.context], errors="ignore")
    by_asset = values.groupby(data.readings["asset"])
    deviations = (by_asset.quantile(0.84) - by_asset.quantile(0.16)) / 2
    return deviations[deviations > 0].reindex(list(history.by_asset)).dropna(how="all")
