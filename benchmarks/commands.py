"""Whole commands in new processes, on the demo's workspace: python -m benchmarks.commands"""

import os
import shutil
from functools import partial
from pathlib import Path
from unittest import mock

import httpx
import pandas as pd

from benchmarks.harness import WEARLINE, measure, scratch_with_prefect, up
from benchmarks.report import publish

if __name__ == "__main__":
    with scratch_with_prefect() as folder:
        alone, plant = {"PREFECT_API_URL": ""}, folder / "plant"
        with mock.patch.dict(os.environ, alone | {"NUMBA_CACHE_DIR": str(folder / "compiled")}):
            costs = {
                "`wearline demo`, first use (compiles the kernels)": measure([*WEARLINE, "demo", folder / "first"])
            }
            costs["`wearline demo`, later"] = measure([*WEARLINE, "demo", plant])
        recording = max((plant / "store/inbox/pumps/P-101").iterdir())
        for name, arguments, environment in (
            ("`wearline --help`", ["--help"], {}),
            ("`wearline status`", ["status"], {}),
            ("`wearline models list`", ["models", "list", "pumps"], {}),
            ("`wearline predict`, one recording, three models", ["predict", "pumps", recording], {}),
            ("`wearline run` with nothing new, against a running server", ["run"], {}),
            ("The same, starting a server of its own", ["run"], alone),
        ):
            with mock.patch.dict(os.environ, environment):
                costs[name] = sorted(measure([*WEARLINE, *arguments], plant) for _ in range(5))[2]
        recording = shutil.copy(recording, folder)
        with up(plant) as (_, address), httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
            for name, arguments in (("run", ["run"]), ("predict", ["predict", "pumps", "--asset", "P-101", recording])):
                costs[f"`wearline {name}` under `up`"] = sorted(
                    measure([*WEARLINE, *arguments], plant) for _ in range(5)
                )[2]
            post = partial(client.post, "/api/fleets/pumps/predict?asset=P-101", content=Path(recording).read_bytes())
            seconds = sorted(post().raise_for_status().elapsed.total_seconds() for _ in range(21))[10]
    rows = [(name, f"{cost.seconds:.2f}", round(cost.megabytes)) for name, cost in costs.items()]
    rows.append(("The same recording over HTTP, median of 21", f"{seconds:.3f}", ""))
    publish("benchmarks.md", "commands", pd.DataFrame(rows, columns=["Command", "Seconds", "Peak MB"]))
