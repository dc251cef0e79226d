"""What each part of the normal-behaviour model contributes: python -m benchmarks.anomaly_ablation

The wind farm is replayed with the `anomaly` model alone, refreshed every 14 days with no gate.
"""

from dataclasses import replace
from itertools import pairwise
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.report import publish
from benchmarks.wind_farm import format_row, load_faults, load_readings
from wearline.alarms.episodes import AssetAlarms, ResetEvent
from wearline.alarms.indicators import classify_ratios
from wearline.alarms.persistence import DEFAULT, compute_running_steps
from wearline.alarms.state_machine import Samples
from wearline.data.dataset import EVENT_COLUMNS, SECONDS_A_DAY, Dataset
from wearline.data.indicators import Status
from wearline.estimators.anomaly import AnomalyDetector, NormalBehaviorModel, ResidualChart
from wearline.estimators.score_levels import CLEAR_SCORE
from wearline.models.anomaly import training
from wearline.models.training import TrainingJob
from wearline.settings.fleet import TableSettings

VARIANTS = {
    "The defaults": {},
    "No context": {"context": []},
    "No thermal lag": {"behavior_model": NormalBehaviorModel(thermal_lag=0)},
    "No prediction from the other signals": {"use_other_signals": False},
    "No margin on that prediction": {"relation_margin": 1},
    "No allowance outside the training range": {"behavior_model": NormalBehaviorModel(extrapolation_error=0)},
    "No masking of corrupt values": {"behavior_model": NormalBehaviorModel(corrupt_threshold=1e9)},
    "One intercept for a whole life": {"behavior_model": NormalBehaviorModel(intercept_period=1e12)},
    "No average slower than 6 hours": {"time_constants": [21_600]},
    "Gaussian tails": {"chart": ResidualChart(degrees_of_freedom=np.inf)},
    "No allowance for little history": {"chart": ResidualChart(small_sample_inflation=0)},
    "No pooling of limits": {"max_pooling": 1},
    "No peer discount": {},
}


def to_seconds(times):
    return (times - pd.Timestamp(0)).dt.total_seconds()


def build_dataset(rows, faults):
    readings = rows[["asset"]].assign(time=to_seconds(rows["time"]), reading=rows.index, speed_rpm=np.nan)
    readings["condition"] = np.where(rows["power_kw"] > 20, "ok", "stopped")
    readings = readings.assign(label=pd.Series(dtype="str"), presumed=False, suspect=False)
    events = faults[["asset"]].assign(time=to_seconds(faults["failure"]) + 60, event="failure")
    events = events.reindex(columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS)
    return Dataset(readings, rows.drop(columns=["asset", "time"]), True, events)


def replay(data, name):
    """Return each reading's score from the model of its day."""
    times = data.readings["time"].to_numpy()
    scores = np.full(len(data), np.nan)
    settings = TableSettings(running_above={"power_kw": 20})
    for start, end in pairwise([*np.arange(times.min(), times.max(), 14 * SECONDS_A_DAY)[1:], np.inf]):
        past = replace(data.take(times <= start), events=data.events[data.events["time"] <= start])
        with mock.patch.object(training, "AnomalyDetector", lambda *rates: AnomalyDetector(*rates, **VARIANTS[name])):
            model = training.train(TrainingJob(past, settings, {})).model
        rows = (times >= min(model.warmup_starts.values())) & (times <= end)
        recent = replace(data.take(rows), dated=name != "No peer discount")  # Only dated readings have peers.
        scores[rows & (times > start)] = model.assess(recent)[0][times[rows] > start]
    return scores


def find_cases(data, scores):
    cases = []
    for asset, own in data.readings.groupby("asset"):
        times = own["time"].to_numpy()
        clock_ms = np.append(0, compute_running_steps(times, (own["condition"] == "ok").to_numpy()).cumsum())
        resets = [ResetEvent(time, "failed") for time in data.events.loc[data.events["asset"] == asset, "time"]]
        statuses = classify_ratios(scores[own.index], Status.WATCH, CLEAR_SCORE)
        alarms = AssetAlarms()
        alarms.update({"anomaly": (Samples(times, clock_ms, statuses), DEFAULT)}, resets)
        cases += [(asset, *pd.to_datetime([each.opened, each.end], unit="s")) for each in alarms.episodes]
    return pd.DataFrame(cases, columns=["asset", "opened", "end"])


if __name__ == "__main__":
    faults = load_faults()
    rows = load_readings(faults)
    data = build_dataset(rows, faults)
    results = Parallel(-1)(delayed(replay)(data, name) for name in VARIANTS)
    table = [
        format_row(name, find_cases(data, scores), rows, faults) for name, scores in zip(VARIANTS, results, strict=True)
    ]
    columns = ["Variant", "Caught", "False cases per asset-year", "Time in a false case"]
    publish("anomaly.md", "ablation", pd.DataFrame(table, columns=columns))
