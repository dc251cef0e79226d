"""Retraining and scoring 200 simulated assets with a year of 10-minute data: python -m benchmarks.anomaly_speed"""

import subprocess
import sys

import numpy as np
import pandas as pd

from benchmarks.harness import WEARLINE, measure, scratch_with_prefect, workspace
from benchmarks.report import publish

ASSET_COUNT, SIGNAL_COUNT, WEEK_ROWS = 200, 20, 7 * 144
SCORE = """
from wearline.data.workspace import Workspace
from wearline.pipeline.score import Scoring
Scoring(Workspace.open().fleet("pumps")).score("anomaly")
"""


def simulate_week(week):
    random = np.random.default_rng(week)
    load = random.uniform(40, 80, ASSET_COUNT * WEEK_ROWS // 36).repeat(36)
    noise = random.normal(0, 0.5, (len(load), SIGNAL_COUNT - 1))
    rows = pd.DataFrame(30 + np.outer(load, np.linspace(0.1, 1, SIGNAL_COUNT - 1)) + noise).add_prefix("signal_")
    times = pd.date_range(pd.Timestamp("2025-01-01") + pd.Timedelta(weeks=week), periods=WEEK_ROWS, freq="10min")
    assets = np.repeat([f"P{number:03}" for number in range(ASSET_COUNT)], WEEK_ROWS)
    return rows.assign(load=load).round(2).assign(asset=assets, time=np.tile(times, ASSET_COUNT))


if __name__ == "__main__":
    with scratch_with_prefect() as scratch:
        plant = workspace(scratch / "plant", "store", 'kind = "table"\nasset = "asset"\ntime = "time"')
        (inbox := plant / "store/inbox/pumps").mkdir(parents=True)
        for week in range(52):
            simulate_week(week).to_parquet(inbox / f"{week:02}.parquet")
        subprocess.run([*WEARLINE, "ingest"], cwd=plant, check=True)
        commands = {
            "`wearline retrain`": [*WEARLINE, "retrain"],
            f"Scoring all {52 * ASSET_COUNT * WEEK_ROWS:,} rows": [sys.executable, "-c", SCORE],
            "The rest of `wearline score`: states, cases and drift": [*WEARLINE, "score"],
        }
        costs = {name: measure(command, plant) for name, command in commands.items()}
    table = [[name, f"{cost.seconds:.0f}", f"{cost.megabytes:,.0f}"] for name, cost in costs.items()]
    publish("anomaly.md", "speed", pd.DataFrame(table, columns=["Work", "Seconds", "Peak MB"]))
