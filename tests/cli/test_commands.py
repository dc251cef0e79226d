import json
import os
import subprocess
import sys

import pandas as pd
import pytest

from tests.plant import TABLE, WAVEFORM, as_bytes, rows, vibration


def wearline(folder, *arguments, options=(), **environment):
    command = [sys.executable, *options, "-m", "wearline", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.slow
def test_a_new_user_needs_no_server_and_sees_no_library_noise(tmp_path):
    assert wearline(tmp_path, "init").returncode == 0
    assert wearline(tmp_path, "init").returncode == 2
    with (tmp_path / "wearline.toml").open("a") as settings:
        settings.write(f"[fleets.pumps]\n{TABLE}")
    rows().to_csv(tmp_path / "history.csv", index=False)
    assert wearline(tmp_path, "add", "pumps", "history.csv").returncode == 0
    done = wearline(tmp_path, "run", "--json", PREFECT_API_URL="")
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["steps"][0]["figures"]["readings"] == 1440

    for command in (
        ["status"],
        ["models", "list", "pumps"],
        ["predict", "pumps", "history.csv"],
        ["export", "pumps", "readings", "out.csv"],
    ):
        done = wearline(tmp_path, *command, options=["-X", "importtime"])
        assert done.returncode == 0
        assert not {"prefect", "great_expectations", "lightgbm", "boto3"} & set(done.stderr.split())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('kind = "table"\nlable = "x"', "fleets.pumps: unknown key 'lable'; the nearest known one is 'label'"),
        ('kind = "table"\n[fleets.pumps.gate]\nmin_gmean = 7', "fleets.pumps.gate.min_gmean: Input should be less"),
        ('kind = "wave"', 'kind must be "waveform" or "table"'),
        ('kind = "waveform"', "fleets.pumps.sample_rate_hz: this setting is needed; add the rate"),
        ("kind = table", "line 3"),
    ],
)
def test_wrong_settings_are_named(make_plant, settings, message):
    result = make_plant(settings).command("status", "--json")
    assert (result.status, result.out) == (2, "")
    assert "wearline.toml" in result.err
    assert message in result.err


def test_an_unknown_fleet_is_wrong_usage(make_plant):
    result = make_plant(TABLE).command("run", "pump")
    assert result.status == 2
    assert "Its fleets: pumps" in result.err


def test_add_stores_facts_and_never_replaces_unasked(make_plant, tmp_path):
    plant, file = make_plant(WAVEFORM), tmp_path / "a.npy"
    file.write_bytes(as_bytes(vibration(0, rate=8000)))
    facts = ["--asset", "007", "--time", "2026-03-01 12:00", "--label", "inner", "--sample-rate-hz", 8000]
    plant.do("add", "pumps", file, *facts)
    plant.do("ingest")
    (reading,) = plant.readings().itertuples()
    assert (reading.asset, reading.time, reading.label) == ("007", pd.Timestamp("2026-03-01 12:00Z"), "inner")

    file.write_bytes(as_bytes(vibration(1)))
    assert "--replace" in plant.command("add", "pumps", file, "--asset", "007").err
    assert plant.fleet.store.get("inbox/pumps/007/a.npy") != file.read_bytes()
    plant.do("add", "pumps", file, "--asset", "007", "--replace")
    assert plant.fleet.store.get("inbox/pumps/007/a.npy") == file.read_bytes()


def test_add_takes_folders_and_routes_sheets(make_plant, tmp_path):
    plant = make_plant(WAVEFORM)
    for name in ("P1/a.npy", "P2/a.npy", "P2/.DS_Store", "events.csv"):
        (file := tmp_path / "exports" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text("asset,time,event\nP1,2026-01-01,failure\n")
    plant.do("add", "pumps", tmp_path / "exports")
    keys = [entry.key for prefix in ("inbox/", "records/") for entry in plant.fleet.store.entries(prefix)]
    assert keys == ["inbox/pumps/P1/a.npy", "inbox/pumps/P2/a.npy", "records/pumps/events.csv"]


@pytest.mark.parametrize("table", ["readings", "predictions", "files"])
def test_an_empty_fleet_exports_its_columns(make_plant, tmp_path, table):
    make_plant(TABLE).do("export", "pumps", table, tmp_path / "out.parquet")
    assert "file" in pd.read_parquet(tmp_path / "out.parquet")


def test_exported_text_is_no_formula(make_plant, tmp_path):
    plant = make_plant(TABLE)
    plant.send("a.csv", rows([0], range(2)).assign(machine="=1+1"))
    plant.do("ingest")
    plant.do("export", "pumps", "readings", tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["asset"].tolist() == ["'=1+1"] * 2


def test_windows_is_told_to_use_wsl(make_plant, monkeypatch):
    plant = make_plant(TABLE)
    with monkeypatch.context() as patch:
        patch.setattr("sys.platform", "win32")
        result = plant.command("status")
    assert (result.status, "WSL" in result.err) == (2, True)
