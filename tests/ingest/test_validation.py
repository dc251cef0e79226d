"""A bad file is quarantined with a reason, and the rest go on."""

import numpy as np
import pytest

from tests.ingest.inbox import suite
from tests.plant import TABLE, WAVEFORM, rows, vibration


def test_each_bad_table_has_its_own_reason(make_plant):
    plant = make_plant(TABLE)
    for number in range(3):
        plant.send(f"good{number}.csv", rows([number], range(10)))
    plant.send("header.csv", rows([3])[:0])
    plant.send("blank.csv", rows([4], range(10)).assign(pressure=np.nan, flow=np.nan, speed=np.nan))
    plant.send("narrow.csv", rows([5], range(10)).drop(columns="flow"))
    plant.send("dates.csv", rows([6], range(2)).assign(hour=["2026-01-01", "2026-01-02"]))
    plant.send("extreme.csv", rows([7], range(10)).assign(pressure=1e9))
    plant.do("ingest")
    files = plant.files()
    assert files.index[files["state"] == "accepted"].tolist() == ["extreme.csv", "good0.csv", "good1.csv", "good2.csv"]
    assert "no rows" in files.loc["header.csv", "reason"]
    assert "blank in every row" in files.loc["blank.csv", "reason"]
    assert "numbers in flow" in files.loc["narrow.csv", "reason"]
    assert "has dates" in files.loc["dates.csv", "reason"]
    assert len(plant.readings()) == 40


def test_bad_sensors_and_stops_are_told_from_bad_files_and_from_violent_vibration(make_plant):
    plant = make_plant(WAVEFORM)
    sine = np.sin(2 * np.pi * 31 * np.arange(1200) / 2000)
    signals = {"violent": 500 * vibration(0), "zeros": 0 * sine, "cut": sine.clip(-0.6, 0.6), "off": vibration(1) / 200}
    for name, signal in signals.items():
        plant.send(f"{name}/1.npy", signal)
    plant.send("short/1.npy", vibration(2)[:100])
    plant.send("junk/1.npy", b"not an array")
    plant.do("ingest")
    conditions = plant.readings().set_index("asset")["condition"].str.partition(":")[0]
    assert conditions.to_dict() == {"cut": "clipped", "off": "stopped", "violent": "ok", "zeros": "flat"}
    assert plant.status()["files"] == {"accepted": 4, "quarantined": 2}
    assert "has 100 samples" in plant.files().loc["short/1.npy", "reason"]


def test_a_short_dropout_does_not_change_a_recordings_level(make_plant):
    plant, signal = make_plant(WAVEFORM), vibration(0, seconds=4)
    plant.send("whole.npy", signal)
    plant.send("dropout.npy", signal * ((np.arange(8000) < 512) | (np.arange(8000) >= 768)))
    plant.do("ingest")
    assert np.ptp(plant.readings()["ch1.rms_db"]) < 0.1


def test_a_file_is_tried_again_when_its_facts_change(make_plant):
    plant = make_plant(WAVEFORM)
    plant.send("a.npy", vibration(0, rate=500, seconds=0.3))
    plant.do("ingest")
    assert plant.files()["state"].tolist() == ["quarantined"]
    plant.record("recordings.csv", "file,sample_rate_hz\na.npy,500\n")
    plant.do("ingest")
    assert plant.files()["state"].tolist() == ["accepted"]


def test_a_users_suite_runs_in_full_on_every_batch(make_plant):
    plant = make_plant(TABLE)
    plant.record("suite.json", suite("expect_column_values_to_be_between", column="Speed", min_value=0))
    plant.send("good.csv", rows([0], range(10)))
    plant.do("ingest")
    plant.send("bad.csv", rows([1], range(10)).assign(speed=[1500] * 9 + [-5]))
    plant.send("next.csv", rows([2], range(10)))
    plant.do("ingest")
    assert plant.files()["state"].to_dict() == {
        "bad.csv": "quarantined",
        "good.csv": "accepted",
        "next.csv": "accepted",
    }
    assert "first in row 11 (-5.0)" in plant.files().loc["bad.csv", "reason"]


@pytest.mark.parametrize(
    "own",
    [
        suite("expect_column_mean_to_be_between", column="speed", min_value=1000),
        suite("expect_column_values_to_be_between", column="speed", min_value=1000, mostly=0.9),
        suite("expect_column_values_to_be_unique", column="speed"),
    ],
)
def test_a_file_is_judged_as_it_would_be_alone(make_plant, own):
    plant = make_plant(TABLE)
    plant.record("suite.json", own)
    plant.send("large.csv", rows([0], range(100)).assign(speed=[0, *range(1401, 1500)]))
    plant.send("small.csv", rows([1], range(2)).assign(speed=0))
    plant.do("ingest")
    assert plant.files()["state"].to_dict() == {"large.csv": "accepted", "small.csv": "quarantined"}


def test_a_warning_is_noted_and_the_file_kept(make_plant):
    plant = make_plant(TABLE)
    plant.record("suite.json", suite("expect_column_values_to_be_between", "warning", column="speed", max_value=0))
    plant.send("a.csv", rows([0], range(3)))
    plant.do("ingest")
    assert plant.files().loc["a.csv", "state"] == "accepted"
    assert "in 3 of 3 rows" in plant.files().loc["a.csv", "reason"]


def test_a_misspelt_expectation_stops_ingest_and_blames_no_file(make_plant):
    plant = make_plant(TABLE)
    plant.record("suite.json", suite("expect_column_values_to_be_betwen", column="speed", min_value=0))
    plant.send("a.csv", rows([0], range(3)))
    result = plant.command("ingest")
    assert result.status == 1
    assert "suite.json: expectation 1" in result.err
    assert plant.files().empty
