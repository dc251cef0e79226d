"""Small simulated fleets for the tests of splits, gates and models."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd

from wearline.data.dataset import Dataset
from wearline.models.training import Champion
from wearline.registry import codec
from wearline.settings.fleet import TableSettings

HOUR = 3600.0
SHIFTS = {"wear": ("vibration", 7.0), "leak": ("pressure", -7.0), "rub": ("temperature", 7.0)}
FOREST = {"model": "BalancedForestClassifier", "model_options": {"n_estimators": 25}}


def dataset(features, labels=None, *, dated=False, fetch_windows=None, **facts):
    features = pd.DataFrame(features).reset_index(drop=True).rename(columns=str)
    rows = np.arange(len(features))
    readings = {"reading": rows, "asset": "", "time": np.nan, "file": "data.csv", "row": rows}
    readings |= {"condition": "ok", "speed_rpm": np.nan, "presumed": False, "suspect": False}
    readings["label"] = pd.array([None] * len(rows) if labels is None else list(labels), dtype="str")
    return Dataset(pd.DataFrame(readings | facts), features, dated=dated, fetch_windows=fetch_windows)


def sensors(labels, *, seed=0, strength=1.0):
    """Standard normal sensors; each fault shifts one of them."""
    names = ["vibration", "pressure", "temperature", "flow"]
    frame = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(labels), 4)), columns=names)
    for fault, (name, shift) in SHIFTS.items():
        frame[name] += shift * strength * (np.asarray(labels, dtype=object) == fault)
    return frame


def rows(*, seed=0, strength=1.0, **counts):
    """A table with no assets or times, in random order."""
    labels = np.random.default_rng(seed).permutation(np.repeat(list(counts), list(counts.values())))
    return dataset(sensors(labels, seed=seed, strength=strength), labels)


def plant(faults, *, readings=40, seed=0, strength=1.0):
    """One asset for each entry of `faults`, read hourly. A fault takes the last quarter of its history."""
    labels = [fault if fault and i >= readings * 0.75 else "ok" for fault in faults for i in range(readings)]
    return dataset(
        sensors(labels, seed=seed, strength=strength),
        labels,
        dated=True,
        asset=np.repeat([f"p{i:02}" for i in range(len(faults))], readings),
        time=np.tile(np.arange(readings) * HOUR, len(faults)),
    )


def fleet(**settings):
    return TableSettings(**{"normal": "ok", **FOREST, **settings})


def judged(challenger, champion=None):
    """Judge, and check that the decision is strict JSON."""
    decision = challenger.judge(champion)
    json.dumps(asdict(decision), allow_nan=False)
    return decision


def crowned(challenger):
    """Make a champion of a challenger that passes, by way of the registry's format."""
    decision = judged(challenger)
    assert decision.outcome in ("promoted", "provisional"), decision.reason
    return Champion(1, codec.loads(codec.dumps(challenger.model)), decision.outcome == "provisional", decision)


def wandering(stretches, *, seed, length=1200, width=8):
    """One healthy machine whose sensors drift, with stretches at random labelled as a fault."""
    rng = np.random.default_rng(seed)
    values = rng.normal(0, 0.2, (length, width)).cumsum(axis=0) + rng.normal(size=(length, width))
    labels = np.full(length, "ok", dtype=object)
    for start in rng.choice(length // 40, stretches, replace=False) * 40:
        labels[start : start + 30] = "wear"
    return dataset(values, labels, asset="m", time=np.arange(float(length)))
