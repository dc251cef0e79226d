"""False cases on simulated healthy pumps, through the pipeline: python -m benchmarks.healthy_fleets

Each fleet is trained on its first 50 recordings of each pump, and then scored on 100 more with no retraining.
"""

import numpy as np
import pandas as pd

from benchmarks.harness import npy, scratch_with_prefect, workspace, write_files
from benchmarks.report import publish
from wearline.data.workspace import Workspace
from wearline.demo.pump import RATE_HZ, SAMPLES, Pump
from wearline.monitoring.fleet_state import FleetState
from wearline.pipeline import exports

SETTINGS = f'kind = "waveform"\nsample_rate_hz = {RATE_HZ}\nwindow = {SAMPLES // 2}\nunit = "g"'
PUMPS, TRAINED, ROUNDS = 12, 50, 150


def demo_speeds(random):
    return random.choice([1200, 1500, 1780], ROUNDS) + random.normal(0, 15, ROUNDS)


def season(random):
    return 1 + 0.25 * np.sin(2 * np.pi * np.arange(ROUNDS) / ROUNDS + random.normal(0, 0.3))


# Each gives one pump's speeds and gains.
FLEETS = {
    "The demo's pumps, at three speeds": lambda random: (demo_speeds(random), np.ones(ROUNDS)),
    "Any speed from 600 to 3,000 rpm": lambda random: (random.uniform(600, 3000, ROUNDS), np.ones(ROUNDS)),
    "A load that varies the level by 30%": lambda random: (demo_speeds(random), random.lognormal(0, 0.3, ROUNDS)),
    "A season that moves the level by 25%": lambda random: (demo_speeds(random), season(random)),
    "Twice as fast after training": lambda random: (
        np.where(np.arange(ROUNDS) < TRAINED, 1500, 3000) + random.normal(0, 15, ROUNDS),
        np.ones(ROUNDS),
    ),
}


def recordings(duty):
    """Yield the round, name, speed and signal of every recording."""
    for number in range(PUMPS):
        random = np.random.default_rng(number)
        pump = Pump.draw(random)
        for at, (speed, gain) in enumerate(zip(*duty(random), strict=True)):
            yield at, f"P{number}/{at}.npy", speed, gain * pump.record(random, speed)


def operate(folder, duty):
    from wearline.flows import pipeline

    fleet = Workspace.open(workspace(folder, "store", SETTINGS)).fleet("pumps")
    made = pd.DataFrame(recordings(duty), columns=["round", "file", "speed_rpm", "signal"])
    write_files(
        fleet.store, [(f"{fleet.records}recordings.csv", made[["file", "speed_rpm"]].to_csv(index=False).encode())]
    )
    for later, part in made.groupby(made["round"] >= TRAINED):
        write_files(fleet.store, zip(fleet.source.inbox + part["file"], map(npy, part["signal"]), strict=True))
        for flow in [pipeline.ingest, pipeline.score] if later else [pipeline.run]:
            flow(str(folder))
    return fleet


def count(fleet):
    cases, scores = FleetState.load(fleet).cases, exports.predictions(fleet)["anomaly_score"]
    by_rms = sum(case.last_over_limit is not None for case in cases)
    alarms = sum(case.level == "alarm" for case in cases)
    return by_rms, alarms - by_rms, len(cases) - alarms, f"{scores.max():.1f}" if scores.count() else "no model passed"


if __name__ == "__main__":
    with scratch_with_prefect() as scratch:
        rows = [(name, *count(operate(scratch / str(at), duty))) for at, (name, duty) in enumerate(FLEETS.items())]
    columns = ["Healthy fleet", "Alarms by RMS", "Alarms by the anomaly model", "Watches", "Highest anomaly score"]
    publish("operating.md", "healthy_fleets", pd.DataFrame(rows, columns=columns))
