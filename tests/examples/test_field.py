"""The examples on real sensors, as a user runs them: from the publisher's files to a backtest."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pandas as pd

from tests.plant import Plant

EXAMPLES = Path(__file__).parents[2] / "examples"


def backtest(example, fleet, data, folder):
    plant = Plant(folder, "")
    shutil.copy(EXAMPLES / example / "wearline.toml", folder)
    subprocess.run([sys.executable, EXAMPLES / example / "load.py", data], cwd=folder, check=True)
    plant.do("ingest")
    return plant.ask("backtest", fleet)


def test_skab_backtest_matches_the_manual(data_dir, bare_flows, tmp_path):
    with tarfile.open(data_dir / "skab" / "skab.tar.xz") as archive:
        archive.extractall(tmp_path / "skab", filter="data")
    (tmp_path / "plant").mkdir()
    found = backtest("skab", "loop", tmp_path / "skab", tmp_path / "plant")
    assert found["faults"] == 34
    assert found["faults_caught"] >= 28
    assert found["false_cases"] <= 8


def test_3w_subset_backtest_beats_fixed_limits(data_dir, bare_flows, tmp_path):
    rows = pd.read_parquet(data_dir / "3w" / "wells.parquet")
    rows = rows[(rows["event"] > 0) | rows["instance"].isin(rows["instance"].unique()[::6])]
    rows[::3].to_parquet(tmp_path / "wells.parquet")
    (tmp_path / "plant").mkdir()
    found = backtest("3w", "wells", tmp_path, tmp_path / "plant")
    assert found["faults"] == 12
    assert found["faults_caught"] > found["limit_rule"]["faults_caught"] > 0
    assert found["false_cases"] < found["limit_rule"]["false_cases"] / 2
