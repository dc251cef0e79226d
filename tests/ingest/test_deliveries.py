"""Files that are moved, cut short, out of place or from a dead sensor cost no more than they must."""

import numpy as np
import pytest

from tests.plant import TABLE, WAVEFORM, as_bytes, rows, vibration
from wearline.data.catalog.ledger import data_head
from wearline.data.readings import load_readings
from wearline.errors import WearlineError
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.update import update


@pytest.mark.parametrize("thorough", [True, False])
@pytest.mark.parametrize("logged", [100, 110])
def test_an_archived_log_outlives_its_restart(make_inbox, thorough, logged):
    plant, history = make_inbox(TABLE), rows([0], range(140))
    plant.send("log.csv", history[:100])
    plant.ingest()
    plant.send("archive.csv", history[:100])
    plant.ingest()
    plant.remove("archive.csv")
    plant.send("log.csv", history[:logged])
    plant.ingest()
    plant.send("log.csv", history[110:])
    plant.ingest(thorough=thorough)
    archive = plant.lines()["archive.csv"]
    assert (plant.count(), archive.state, archive.rows_id) == (130, "accepted", archive.entry)
    assert plant.ingest().summary == "nothing new"


def test_a_duplicate_counts_when_any_file_that_it_repeats_is_replaced(make_inbox):
    plant, history = make_inbox(TABLE), rows([0], range(20))
    for name, part in {"a": history[:10], "b": history[10:], "c": history}.items():
        plant.send(f"{name}.csv", part)
    plant.ingest()
    plant.send("b.csv", history[10:12])
    plant.ingest()
    assert plant.count() == 20


@pytest.mark.parametrize("hours", [5, 9])
def test_a_file_cut_in_a_number_gives_way_to_its_finished_copy(make_inbox, hours):
    plant, history = make_inbox(TABLE), rows([0], range(hours)).drop(columns="fault")
    plant.send("upload.csv", as_bytes(history[:5])[:-8])
    plant.ingest()
    plant.send("finished.csv", history)
    plant.ingest()
    assert plant.readings()["speed"].tolist() == history["speed"].tolist()
    plant.configure(TABLE + 'timezone = "Europe/Berlin"')
    plant.ingest()
    assert plant.readings()["speed"].tolist() == history["speed"].tolist()


def test_a_stray_first_file_is_outnumbered(make_inbox):
    plant = make_inbox(TABLE)
    plant.send("stray.csv", "machine,hour,a,b,c,d\nX,2026-01-01,1,2,3,4\n")
    plant.ingest()
    for number, state in enumerate(["quarantined", "accepted"]):
        plant.send(f"{number}.csv", rows([number], range(5)))
        plant.ingest(thorough=False)
        assert plant.states()["0.csv"] == state
    assert (plant.count(), data_head(plant.fleet).state.dated) == (11, False)


def test_a_stray_first_recording_does_not_make_its_channels_those_of_the_fleet(make_inbox):
    plant = make_inbox(WAVEFORM)
    for number, channels in enumerate([3, 2, 2, 2, 1]):
        plant.send(f"P1/{number}.npy", np.column_stack([vibration(9 * number + each) for each in range(channels)]))
        plant.ingest(thorough=False)
    readings = load_readings(plant.fleet, data_head(plant.fleet), features=()).readings.sort_values("file")
    assert readings["condition"].tolist() == ["ok", "ok", "ok", "ok", "missing: ch2"]


def test_a_dead_sensor_leaves_the_others_and_shows_on_its_asset(make_inbox):
    plant = make_inbox(TABLE)

    def dead_after(name, frame):
        plant.send(name, frame)
        plant.ingest()
        head = data_head(plant.fleet)
        newest = load_readings(plant.fleet, head, features=()).readings.drop_duplicates("asset", keep="last")
        assert set(newest["condition"]) == {"ok"}
        update(plant.fleet)
        faults = {name: asset.newest.sensor_faults for name, asset in FleetState.load(plant.fleet).assets.items()}
        return {name: [row.signal for row in rows] for name, rows in faults.items() if rows}

    first = rows(range(2), range(5)).assign(mode="auto")
    first.loc[(first["machine"] == "P1") | (first["hour"] == 4), "flow"] = np.nan  # P1 has no such sensor.
    assert dead_after("a.csv", first) == {}
    assert dead_after("b.csv", rows(range(2), [5]).assign(flow=np.nan, mode="")) == {
        "P0": ["flow", "mode"],
        "P1": ["mode"],
    }
    assert plant.lines()["b.csv"].reason == "no value in any row of flow, mode"
    assert dead_after("c.csv", rows(range(2), [6]).assign(mode="auto")) == {}
    assert plant.count() == 14


@pytest.mark.parametrize("thorough", [True, False])
def test_a_file_leaves_the_quarantine_with_the_inbox(make_inbox, thorough):
    plant = make_inbox(TABLE)
    plant.send("log.csv", rows([0], range(5)))
    plant.ingest()
    for name in ("a.csv", "log.csv"):
        plant.send(name, b"")
    plant.ingest()
    entry = data_head(plant.fleet).state.next_entry
    for name in ("a.csv", "log.csv"):
        plant.remove(name)
    plant.ingest(thorough=thorough)
    assert all(line.state == "removed" and line.entry >= entry for line in plant.lines().values())
    assert (plant.status()["files"]["quarantined"], plant.count(), list(plant.files().index)) == (0, 5, ["log.csv"])
    assert plant.ingest().summary == "nothing new"
    plant.send("a.csv", b"")
    assert plant.ingest().figures["quarantined"] == 1


@pytest.mark.parametrize("depth", [500, 100_000])
def test_a_deeply_nested_suite_is_named(make_inbox, depth):
    plant = make_inbox(TABLE)
    plant.record("suite.json", '{"expectations": ' + "[" * depth + "]" * depth + "}")
    with pytest.raises(WearlineError, match=r"suite\.json: is nested"):
        plant.ingest()


def test_an_absurd_rate_costs_only_its_file(make_inbox):
    plant = make_inbox(WAVEFORM)
    plant.record("recordings.csv", "file,sample_rate_hz\na.npy,9e7\n")
    for seed, name in enumerate(["a.npy", "b.npy"]):
        plant.send(name, vibration(seed))
    plant.ingest()
    assert plant.states() == {"a.npy": "quarantined", "b.npy": "accepted"}


def test_a_name_whose_date_has_two_readings_asks_for_date_order(make_inbox, tmp_path):
    plant, name = make_inbox(WAVEFORM), "vib_01-03-2024_1200.npy"
    (tmp_path / name).write_bytes(as_bytes(vibration(0)))
    plant.send(name, vibration(0))
    assert "`date_order`" in plant.ask("check", tmp_path / name)[0]["notes"][0]
    assert "`date_order`" in plant.ingest().details[0]
    assert (plant.states()[name], "`date_order`" in plant.lines()[name].reason) == ("accepted", True)
    plant.configure(WAVEFORM + 'date_order = "dmy"')
    assert plant.ingest().details == []
    assert str(plant.readings()["time"][0]).startswith("2024-03-01 12:00")


def test_a_dead_sensor_with_a_trace_of_noise_is_told_from_a_stop(make_inbox):
    plant, noise = make_inbox(WAVEFORM), np.random.default_rng(0).normal(size=(1200, 2))
    plant.record("recordings.csv", "file,speed_rpm\nstated/a.npy,1500\n")
    plant.record("assets.csv", "asset,speed_rpm\nstandby,1500\nsilent,1500\n")
    sizes = {"stated": 2e-3, "standby": 2e-3, "silent": 1e-4, "unknown": 1e-4, "half": [0.2, 1e-4]}
    for name, size in sizes.items():
        plant.send(f"{name}/a.npy", noise * size)
    plant.ingest()
    both = "flat: ch1, flat: ch2"
    expected = {"stated": both, "standby": "stopped", "silent": both, "unknown": "stopped", "half": "flat: ch2"}
    assert plant.readings().set_index("asset")["condition"].to_dict() == expected


def test_facts_given_to_add_hold_for_that_file_alone(make_inbox, tmp_path):
    plant = make_inbox(WAVEFORM)
    plant.send("P7/0001.npy", vibration(0))
    plant.record("recordings.csv", "file,speed_rpm\n0001.npy,1500\n")
    (tmp_path / "0001.npy").write_bytes(as_bytes(vibration(1)))
    plant.do("add", "pumps", tmp_path / "0001.npy", "--label", "outer_race")
    plant.ingest()
    assert plant.readings().set_index("file")["label"].dropna().to_dict() == {"0001.npy": "outer_race"}
    assert load_readings(plant.fleet, data_head(plant.fleet)).readings["speed_rpm"].tolist() == [1500] * 2
    plant.record("recordings_z.csv", "file,label\n0001.npy,ball\n")
    assert plant.readings()["label"].tolist() == ["ball"] * 2
