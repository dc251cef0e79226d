"""An asset whose latest delivery was refused, or lacks a sensor, does not read healthy."""

import time

import numpy as np

from tests.monitoring.rebuild import derived, rebuilt
from tests.plant import TABLE, WAVEFORM, rows, vibration
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.states import list_assets


def refused(plant):
    """Ingest and score, and give the reason of each asset that is in doubt for a quarantined file."""
    plant.do("ingest")
    plant.do("score")
    assets = list_assets(plant.fleet, FleetState.load(plant.fleet), time.time())
    return {each["asset"]: each["reason"] for each in assets if "quarantined" in each["reason"]}


def test_a_sensor_that_sends_only_nan_shows_on_its_asset_until_it_sends_a_good_file(make_plant):
    plant = make_plant(WAVEFORM)
    for name in ("P1/1.npy", "P2/1.npy"):
        plant.send(name, vibration(1))
    assert refused(plant) == {}
    for name in ("P1/2.npy", "P3/1.npy", "stray.npy"):
        plant.send(name, np.nan * vibration(2))
    reasons = refused(plant)
    assert list(reasons) == ["P1", "P3"]
    assert "P1/2.npy, was quarantined: 1,200 of the 1,200 samples" in reasons["P1"]
    plant.send("P1/3.npy", vibration(3))
    plant.fleet.store.delete("inbox/pumps/P3/1.npy")
    assert refused(plant) == {}


def test_a_refused_table_counts_against_its_assets_or_against_all_if_they_are_unknown(make_plant):
    plant = make_plant(TABLE)
    plant.send("a.csv", rows(range(3), range(5)))
    assert refused(plant) == {}
    plant.send("b.csv", rows([1], range(5), seed=1))  # other values for the same hours
    assert list(refused(plant)) == ["P1"]
    plant.send("c.csv", b"\x00\x01 not a table")
    assert list(refused(plant)) == ["P0", "P1", "P2"]
    plant.send("d.csv", rows([0], range(5, 7)))
    assert list(refused(plant)) == ["P1", "P2"]


def test_a_dead_column_shows_on_its_asset_whose_other_sensors_are_still_scored(make_plant):
    def states():
        plant.do("ingest")
        plant.do("score")
        shown = derived(plant.fleet, now := time.time())
        assert shown == rebuilt(plant.fleet, now)
        return {each["asset"]: (each["state"], each["reason"]) for each in shown["assets"]}

    plant = make_plant(TABLE)
    plant.send("history.csv", rows())
    plant.do("run")
    plant.send("dead.csv", rows([0, 1], range(60, 66), gap=12).assign(speed=np.nan))
    found = states()
    assert (found["P0"], found["P1"][0]) == (("bad_sensor", "It no longer sends speed"), "alarm")
    plant.send("mended.csv", rows([0], range(66, 72)))
    assert states()["P0"][0] == "healthy"
