"""A simulated fleet that wears out, for the tests of remaining life."""

import numpy as np
import pandas as pd

from wearline.data.dataset import EVENT_COLUMNS, SECONDS_A_DAY, Dataset
from wearline.models.training import Champion, TrainingJob
from wearline.settings.fleet import TableSettings


def fleet(lives=20, *, seed=0, noise=0.03, length=100, extra=3, regimes=False, shape="exponential"):
    """Give rows of `asset`, `time` and sensors, and their remaining life. Only `heat` and `flow` wear."""
    random = np.random.default_rng(seed)
    frames = []
    for index in range(lives):
        life = int(length * random.lognormal(0, 0.3))
        time = np.arange(1, life + 1)
        if shape == "exponential":
            wear = np.exp(random.lognormal(np.log(4), 0.15) * (time - life) / length)
        else:
            wear = np.maximum(1 + (time - life) / (length * random.uniform(0.3, 0.5)), 0)
        speed = random.choice([900, 1200, 1500], life) if regimes else np.full(life, 1200)
        sensors = {
            "speed": speed + regimes * random.normal(0, 1, life),
            "heat": 60 + np.sin(speed / 200) * 50 + 10 * (wear + random.normal(0, noise, life)),
            "flow": speed**2 / 1e4 - 5 * (wear + random.normal(0, noise, life)),
            **{f"noise{k}": random.normal(size=life) for k in range(extra)},
        }
        frames.append(pd.DataFrame({"asset": f"P{seed}-{index}", "time": time, **sensors, "rul": life - time}))
    frame = pd.concat(frames, ignore_index=True)
    return frame.drop(columns="rul"), frame["rul"].to_numpy(float)


def failure_events(frame):
    """Give a failure event at each asset's last row."""
    return [(asset, time, "failure") for asset, time in frame.groupby("asset")["time"].max().items()]


def dataset(frame, events=(), *, dated=False):
    """Make a Dataset of rows with `asset`, `time` (days, if dated), features and perhaps `condition`."""
    unit, start = (SECONDS_A_DAY, 1.7e9) if dated else (1, 0)
    frame = frame.sort_values(["asset", "time"], kind="stable").reset_index(drop=True)
    readings = pd.DataFrame(
        {
            "reading": np.arange(len(frame)),
            "asset": frame["asset"],
            "time": start + unit * frame["time"].astype(float),
            "condition": frame.get("condition", "ok"),
            "speed_rpm": np.nan,
        }
    )
    sheet = pd.DataFrame(list(events), columns=["asset", "time", "event"])
    sheet = sheet.reindex(columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS).sort_values("time")
    features = frame.drop(columns=["asset", "time", "condition"], errors="ignore")
    return Dataset(readings, features, dated, sheet.assign(time=start + unit * sheet["time"]))


def job(data, sides=None, **settings):
    return TrainingJob(data, TableSettings(**settings), {} if sides is None else sides)


def champion(challenger, *, provisional=False):
    return Champion(1, challenger.model, provisional, challenger.judge(None))
