"""`wearline backtest`, as a user meets it."""

import tempfile

import numpy as np
import pytest

from tests.dashboard.conftest import client_of
from tests.plant import TABLE, WAVEFORM, rows, vibration


def everything(store):
    return {entry: store.get(entry.key) for entry in store.entries("")}


@pytest.mark.parametrize("where", ["folder", "s3"])
def test_it_shows_progress_and_changes_no_byte(make_plant, where, request, tmp_path, monkeypatch):
    plant = make_plant(TABLE, request.getfixturevalue("bucket") if where == "s3" else "store")
    plant.send("a.csv", rows(range(8)).replace({"machine": {"P1": "<i>P1"}}))
    plant.do("run")
    before = everything(plant.fleet.store)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))

    result = plant.command("backtest", "pumps", "--every", 30, "--html", tmp_path / "out.html")
    assert (result.status, result.err.splitlines()) == (0, [f"pumps: backtest: {done} of 2 done" for done in (0, 1)])
    assert "Faults caught 4 of 4 4 of 4" in " ".join(result.out.split())
    assert everything(plant.fleet.store) == before
    assert client_of(plant).get("/api/fleets/pumps/backtest").json()["report"]["faults_caught"] == 4
    assert not list(scratch.iterdir())
    page = (tmp_path / "out.html").read_text()
    assert (page.count('class="timeline"'), "<i>" in page, "&lt;i&gt;P1" in page) == (8, False, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pump"], "Its fleets: pumps"),
        (["pumps", "--every", "0"], "--every is '0'. Give a number above 0"),
        (["pumps", "--every", "nan"], "--every is 'nan'"),
        (["pumps", "--horizon", "soon"], "--horizon is 'soon'"),
        (["pumps", "--every", "12h"], "the fleet has no dates. Count in time units"),
        (["pumps", "--visit-cost", "-1"], "--visit-cost is '-1'"),
        (["pumps", "--repair-cost", "5"], "Give --breakdown-cost and --visit-cost too"),
        (["pumps", "--html", "nowhere/out.html"], "there is no folder nowhere"),
    ],
)
def test_wrong_usage_is_named(make_plant, arguments, message):
    plant = make_plant(TABLE)
    plant.send("a.csv", rows([0], range(1)))
    plant.do("ingest")
    result = plant.command("backtest", *arguments, "--json")
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_no_readings_one_reading_and_sheets_that_cannot_be_used(make_plant, tmp_path):
    plant = make_plant(TABLE)
    assert "wearline ingest pumps" in plant.command("backtest", "pumps").err
    plant.send("a.csv", rows([0], range(1)))
    plant.do("ingest")
    said = plant.do("backtest", "pumps", "--html", tmp_path / "out.html")
    assert "No failure or fault is on record" in said
    assert "No retraining fell within the history" in said
    for event, cause in (
        ("P0,0,broke", "line 2: `event` is 'broke'"),
        ("P0,2024-01-01,failure", "has dates for times"),
    ):
        plant.record("events.csv", f"asset,time,event\n{event}\n")
        result = plant.command("backtest", "pumps")
        assert (result.status, cause in result.err) == (1, True)


def test_a_stage_that_fails_is_reported_and_nobody_need_approve_a_model(make_plant):
    plant = make_plant(TABLE.replace("BalancedForest", "Balanced") + 'promotion = "manual"\n')
    plant.send("a.csv", rows(range(8)))
    plant.do("ingest")
    report = plant.ask("backtest", "pumps", "--every", 30)
    assert "retrain fault: model 'BalancedClassifier' is not" in report["notes"][0]
    assert report["faults_caught"] == 4


def test_the_limit_rule_of_a_table_is_three_deviations_from_the_first_readings(make_plant):
    plant = make_plant(TABLE)
    first = np.tile([9.0, 11.0], 10)  # Their standard deviation is 1.026.
    plant.send("a.csv", rows([0], range(40)).assign(pressure=[*first, *[13.0] * 10, *[13.1] * 10], flow=1, speed=2))
    plant.do("ingest")
    assert [case["opened"] for case in plant.ask("backtest", "pumps", "--every", 99)["limit_rule"]["cases"]] == [32]


def test_the_limit_rule_of_recordings_is_twice_the_first_rms(make_plant):
    plant = make_plant(WAVEFORM)
    for number, gain in enumerate([1] * 5 + [1.9] * 3 + [2.1] * 4, 1):
        plant.send(f"P0/{number}.npy", gain * vibration(number))
    plant.do("ingest")
    assert [case["opened"] for case in plant.ask("backtest", "pumps", "--every", 99)["limit_rule"]["cases"]] == [11]
