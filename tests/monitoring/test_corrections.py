"""Renaming an asset and withdrawing readings, and undoing both."""

import time

import pandas as pd
import pytest

from tests.monitoring.rebuild import derived, rebuilt
from tests.plant import TABLE, WAVEFORM, rows, vibration
from wearline.registry.index import Index
from wearline.store import read_json


@pytest.fixture
def plant(make_plant):
    """P1 had a fault on its third day, by the events sheet, and is far over its baseline now."""
    plant = make_plant(WAVEFORM + "margin = 0\n")
    for asset in ("P1", "P2"):
        for day in range(1, 13):
            loud = asset == "P1" and day > 10
            plant.send(f"{asset}/2025-01-{day:02}.npy", vibration(day + 50 * len(asset + "_" * loud)) * (1 + 9 * loud))
    plant.record("events.csv", "asset,time,event,end,label\nP1,2025-01-03,fault,2025-01-04,whine\n")
    plant.do("ingest")
    plant.do("score")
    plant.do("cases", "acknowledge", "pumps", 1)
    return plant


def summary(plant):
    plant.do("ingest")
    plant.do("score")
    assert derived(plant.fleet, now := time.time()) == rebuilt(plant.fleet, now)
    readings = plant.readings()
    assert plant.status()["readings"] == len(readings)
    cases = [(case["number"], case["asset"], case["status"]) for case in plant.ask("cases", "list", "pumps")]
    return readings["asset"].value_counts().to_dict(), readings.query("label == 'whine'")["asset"].tolist(), cases


@pytest.mark.parametrize("moved", ["never", "before", "after"])
def test_a_renamed_pump_keeps_its_history_labels_and_case(plant, moved):
    inbox = plant.folder / "store" / "inbox" / "pumps"
    if moved == "before":
        (inbox / "P1").rename(inbox / "Feed pump")
        assert summary(plant)[0] == {"P1": 12, "Feed pump": 12, "P2": 12}
    plant.do("assets", "rename", "pumps", "P1", "Feed pump", "--reason", "new tags")
    if moved == "after":
        (inbox / "P1").rename(inbox / "Feed pump")
    assert summary(plant) == ({"Feed pump": 12, "P2": 12}, ["Feed pump"] * 2, [(1, "Feed pump", "acknowledged")])
    assert plant.ask("backtest", "pumps", "--every", 1000)["faults"] == 1
    if moved == "never":
        plant.do("corrections", "undo", "pumps", 1)
        assert summary(plant) == ({"P1": 12, "P2": 12}, ["P1"] * 2, [(1, "P1", "acknowledged")])


@pytest.mark.parametrize(
    "which", [["P1/2025-01-1[12].npy"], ["--asset", "P1", "--from", "2025-01-11", "--to", "2025-01-12"]]
)
def test_withdrawn_readings_take_their_case_away_until_that_is_undone(plant, which):
    before = summary(plant)
    assert "Withdrew 2 readings" in plant.do("withdraw", "pumps", *which, "--reason", "a loose sensor")
    assert summary(plant) == ({"P1": 10, "P2": 12}, ["P1"] * 2, [])
    plant.do("corrections", "undo", "pumps", 1)
    assert summary(plant) == before
    first, _ = plant.ask("corrections", "list", "pumps")
    assert (first["why"], first["stands"], bool(first["who"])) == ("a loose sensor", False, True)


def test_withdrawn_recordings_do_not_come_back_in_a_renamed_folder(plant):
    plant.do("withdraw", "pumps", "--asset", "P1", "--from", "2025-01-11")
    plant.do("assets", "rename", "pumps", "P1", "Q1")
    (inbox := plant.folder / "store" / "inbox" / "pumps" / "P1").rename(inbox.with_name("Q1"))
    assert summary(plant) == ({"Q1": 10, "P2": 12}, ["Q1"] * 2, [])


@pytest.mark.parametrize(
    "command",
    [
        ["withdraw", "pumps"],
        ["withdraw", "pumps", "P9/*"],
        ["withdraw", "pumps", "--from", "2030-01-01"],
        ["withdraw", "pumps", "--from", "5"],
        ["assets", "rename", "pumps", "P9", "P10"],
        ["assets", "rename", "pumps", "P1", " "],
        ["corrections", "undo", "pumps", 1],
    ],
)
def test_a_correction_that_means_nothing_is_refused(bench, command):
    bench.follow(".....")
    assert (bench.command(*command).status, bench.ask("corrections", "list", "pumps")) == (2, [])


def test_good_rows_may_follow_withdrawn_ones_and_the_models_follow(make_plant):
    plant, good = make_plant(TABLE), rows()
    plant.send("a.csv", good.assign(flow=good["flow"].mask((good["machine"] == "P0") & (good["hour"] >= 50), 999)))
    plant.do("run")
    plant.do("withdraw", "pumps", "--asset", "P0", "--from", 50)
    plant.do("assets", "rename", "pumps", "P0", "Q0")
    plant.send("b.csv", good.query("machine == 'P0' and hour >= 45"))
    assert "retrain fault: version 2" in plant.do("run")
    assert plant.readings().query("asset == 'Q0'")["flow"].tolist() == good.query("machine == 'P0'")["flow"].tolist()
    verdicts = plant.predictions().query("asset == 'Q0'")
    assert pd.notna(verdicts["label"]).sum() == 60
    assert "Q0" not in {case["asset"] for case in plant.ask("cases", "list", "pumps")}


@pytest.mark.slow
def test_renamed_pumps_stay_on_their_sides_of_the_hold_out(make_plant):
    def sides():
        plant.do("retrain")
        return read_json(plant.fleet.store, "fleets/pumps/sides.json")[0]["splits"]

    plant = make_plant(TABLE)
    plant.send("history.csv", history := rows())
    plant.do("ingest")
    before = sides()
    for name in history["machine"].unique():
        plant.do("assets", "rename", "pumps", name, f"{name} old", "--reason", "new tags")
        plant.do("assets", "rename", "pumps", f"{name} old", f"{name} new", "--reason", "newer tags")
    plant.configure(TABLE.replace("30", "31"))
    assert sides() == before != {}
    assert len(Index.load(plant.fleet, "fault").versions) == 2


def test_leaving_out_an_ending_hides_no_sheet_and_no_correction(plant):
    plant.do("withdraw", "pumps", "P1/2025-01-1[12].npy", "--reason", "a loose sensor")
    plant.configure(WAVEFORM + 'margin = 0\nexclude = ["*.csv", "*.json", "pump*", "corr*"]\n')
    assert summary(plant) == ({"P1": 10, "P2": 12}, ["P1"] * 2, [])
