"""Time and memory of remaining life: training on C-MAPSS FD002, and a simulated plant of a million readings."""

import json
import resource
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.datasets import cmapss
from benchmarks.report import best_of, publish
from tests.models.life.plant import dataset, failure_events, fleet, job
from wearline.estimators import RULRegressor
from wearline.models.life.training import train


def peak_mb():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def timed(work):
    start = time.perf_counter()
    return work(), f"{time.perf_counter() - start:.1f} s"


def retrain(data):
    challenger = train(job(data))
    challenger.judge(None)
    return challenger.model


def plant(lives, length):
    frame, _ = fleet(lives, length=length, regimes=True)
    data = dataset(frame, failure_events(frame), dated=True)
    others = np.random.default_rng(0).standard_normal((100, len(data)), dtype=np.float32).T
    return replace(data, features=data.features.join(pd.DataFrame(others, copy=False).add_prefix("other")))


def main():
    small = plant(12, 100)
    retrain(small).verdicts(small, {})  # compiles, on a first run
    rows = [("retrain and gate 12 simulated lives of 100 readings by 106 features", timed(lambda: retrain(small))[1])]

    engines = cmapss("FD002")[0]
    left = engines.groupby("unit")["cycle"].transform("max") - engines["cycle"]
    seconds = timed(lambda: RULRegressor("unit", "cycle", 125).fit(engines, left))[1]
    rows.append(("fit FD002, with the choice of family and the ranges", f"{seconds}; {peak_mb():.0f} MB at the peak"))

    large = plant(200, 4800)
    model, seconds = timed(lambda: retrain(large))
    rows.append((f"retrain and gate {len(large):,} simulated readings by 106 features", seconds))
    newest = ~large.readings["asset"].duplicated(keep="last").to_numpy()
    history, latest, memory = large.take(~newest), large.take(newest), {}
    rows.append(("score that history", timed(lambda: model.verdicts(history, memory))[1]))
    seconds = best_of(lambda: model.verdicts(latest, dict(memory)))
    rows.append(("score one new reading of each of its 200 assets", f"{1000 * seconds:.0f} ms"))
    rows.append(("what scoring keeps of an asset, as JSON", f"{len(json.dumps(memory)) / len(memory) / 1000:.1f} kB"))
    publish("life.md", "speed", pd.DataFrame(rows, columns=["work", "cost"]))


if __name__ == "__main__":
    main()
