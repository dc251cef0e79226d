"""The CWRU example, as a user runs it."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from benchmarks.datasets import unpacked
from tests.plant import Plant
from wearline.data.workspace import Workspace

EXAMPLE = Path(__file__).parents[2] / "examples" / "cwru"


@pytest.fixture(scope="module")
def published(data_dir, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cwru")
    for name, data in unpacked("cwru"):
        (folder / name).write_bytes(data)
    return folder


@pytest.mark.parametrize("where", ["folder", "s3"])
def test_it_reaches_a_champion_that_names_held_out_faults(published, prefect_api, where, request, tmp_path):
    plant, settings = Plant(tmp_path, ""), (EXAMPLE / "wearline.toml").read_text()
    store = request.getfixturevalue("bucket") if where == "s3" else tomllib.loads(settings)["store"]
    (tmp_path / "wearline.toml").write_text(settings.replace('store = "store"', f'store = "{store}"'))
    subprocess.run([sys.executable, EXAMPLE / "load.py", published], cwd=tmp_path, check=True)
    plant.do("run")

    shown = plant.ask("models", "show", "bearings")
    assert (shown["decision"], shown["champion"]) == ("promoted", True)
    assert shown["metrics"]["minority_gmean"] >= 0.9
    held_out = shown["gate"]["evidence"]["held_out"]
    truth = dict(
        line.split(",")[:2] for line in (request.getfixturevalue("data_dir") / "cwru/labels.csv").read_text().split()
    )
    verdicts = plant.ask("predict", "bearings", *(published / name for name in held_out))
    right = [verdict["label"] == truth[name] for verdict, name in zip(verdicts, held_out, strict=True)]
    assert len(right) > 10
    assert sum(right) >= len(right) - 1

    stored = Workspace.open(tmp_path).store
    before = list(stored.entries("fleets/"))
    plant.do("run")
    assert list(stored.entries("fleets/")) == before
