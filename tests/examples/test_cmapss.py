"""The C-MAPSS example, as a user runs it."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.datasets import cmapss
from tests.plant import Plant

EXAMPLE = Path(__file__).parents[2] / "examples" / "cmapss"


def test_it_reaches_a_promoted_champion_that_estimates_other_engines(data_dir, bare_flows, tmp_path):
    plant = Plant(tmp_path, "")
    shutil.copy(EXAMPLE / "wearline.toml", tmp_path)
    subprocess.run([sys.executable, EXAMPLE / "load.py", data_dir / "cmapss"], cwd=tmp_path, check=True)
    plant.do("run")

    (life,) = [version for version in plant.ask("models", "list", "engines") if version["kind"] == "life"]
    assert (life["decision"], life["champion"]) == ("promoted", True)
    assert life["metrics"]["rmse"] < life["metrics"]["rmse_age_only"] / 2

    _, engines, truth = cmapss("FD001")
    verdicts = pd.DataFrame(plant.ask("predict", "engines", data_dir / "cmapss" / "test_FD001.txt"))
    estimates = verdicts["rul"].groupby(engines["unit"]).last()
    assert np.sqrt(np.mean((estimates - np.minimum(truth, 125)) ** 2)) < 13
