"""Simulated machines for the tests of the `anomaly` model."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tests.models.plants import HOUR, dataset, fleet
from wearline.data.dataset import EVENT_COLUMNS
from wearline.models.anomaly.training import train
from wearline.models.training import TrainingJob

DAY = 24 * HOUR


def machines(count, length, *, width=8, offset=3.0, seed=0):
    """Unlabelled machines that each have their own level. A longer history extends a shorter one."""
    rngs = [np.random.default_rng([seed, asset]) for asset in range(count)]
    values = np.vstack([offset * rng.normal(size=width) + rng.normal(size=(length, width)) for rng in rngs])
    asset, age = np.divmod(np.arange(count * length), length)
    names = [f"p{number:02}" for number in asset]
    return dataset(values, dated=True, asset=names, time=age * HOUR, reading=asset * 10**6 + age)


def changed(data, where, column, by, label=None):
    """Shift a column of some readings, and perhaps label them."""
    features = data.features.assign(**{column: data.features[column] + by * where})
    labels = data.readings["label"].mask(where, label) if label else data.readings["label"]
    return replace(data, features=features, readings=data.readings.assign(label=labels))


def with_events(data, *events):
    sheet = pd.DataFrame(events, columns=["asset", "time", "event"]).reindex(columns=list(EVENT_COLUMNS))
    return replace(data, events=sheet.astype(EVENT_COLUMNS))


def age(data):
    return data.readings["time"].to_numpy() / HOUR


def trained(data, sides=None, **settings):
    return train(TrainingJob(data, fleet(**settings), {} if sides is None else sides))


def pumps(count, days, *, extra_load=None):
    """Hourly pumps whose flow and pressure follow the load, and whose bearings follow it with a lag and the weather."""
    hours = np.arange(days * 24)
    ambient = 15 + 4 * np.sin(hours * 2 * np.pi / 24) + 3 * np.sin(hours / 50)
    frames = []
    for asset in range(count):
        random = np.random.default_rng(asset)
        levels = np.random.default_rng([asset, 1]).uniform(40, 80, days * 4).repeat(6)
        load = np.maximum(levels + (extra_load(hours) if extra_load else 0), 0)
        heat = pd.Series(load).ewm(alpha=0.6).mean() * 0.5 + ambient + asset
        signals = {"load": load, "ambient_temp": ambient, "flow": 2 * load, "pressure": 20 + load / 4}
        frame = pd.DataFrame(signals | {"de_temp": heat + 10, "nde_temp": heat + 5})
        frames.append(frame + random.normal(0, 0.4, frame.shape))
    assets, ages = np.divmod(np.arange(count * len(hours)), len(hours))
    names = [f"p{number:02}" for number in assets]
    return dataset(pd.concat(frames), dated=True, asset=names, time=ages * HOUR, reading=assets * 10**6 + ages)
