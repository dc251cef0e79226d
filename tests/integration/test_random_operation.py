"""A plant is operated at random, with every kind of mistake, through the real flows. The promises hold throughout."""

import itertools
import os
import shutil
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from tests.bare import disable_prefect
from tests.monitoring.rebuild import derived, rebuilt
from tests.plant import WAVEFORM, Plant, vibration
from wearline.errors import WearlineError
from wearline.flows import pipeline
from wearline.monitoring import cases
from wearline.monitoring.fleet_state import FleetState

pytestmark = pytest.mark.slow

SEEDS = range(int(os.environ.get("RANDOM_PLANTS", 3)))
STEPS = 25
ASSETS = [f"P{number}" for number in range(6)]
SETTINGS = f"{WAVEFORM}cases = {{ clear_after = 2, silent_after_hours = 1000 }}\n"
SHEET = pd.DataFrame({"asset": ASSETS, "velocity_limit_mm_s": [30, 30, None, 30, 30, 30], "speed_rpm": 1500}).assign(
    rolling_elements=9, element_diameter=7.94, pitch_diameter=39.04
)
"""A healthy recording has about 9 mm/s, and one at five times its level is over the limit.

P2 has no limit, so only its baseline can make an alarm of one recording.
"""

WRONG_SETTINGS = [
    SETTINGS.replace("window = 256", "window = 65536"),
    SETTINGS + 'channels = { x = "no_such_channel" }\n',
    SETTINGS.replace("sample_rate_hz = 2000", "sample_rate_hz = 2000000"),
    'kind = "table"\nnormal = "normal"\ncases = { clear_after = 2, silent_after_hours = 1000 }\n',
]
WRONG_SHEETS = [
    SHEET.assign(contact_angle_deg=400),
    SHEET.rename(columns={"velocity_limit_mm_s": "velocity_limit"}),
    SHEET.assign(velocity_limit_mm_s="high"),
]
WRONG_SUITE = {
    "expectations": [{"type": "expect_column_values_to_not_be_null", "kwargs": {"column": "oil_temperature"}}]
}


class Killed(BaseException):
    """Ends a run as a signal would: no handler of the pipeline's takes it."""


def name_at(moment):
    return f"{moment:%Y-%m-%dT%H-%M}.npy"


@pytest.fixture(scope="module")
@disable_prefect()
def trained(tmp_path_factory):
    """A workspace whose anomaly champion is proven, with a last healthy recording of each pump twelve days ago."""
    plant, end = Plant(tmp_path_factory.mktemp("trained"), SETTINGS), datetime.now(UTC) - timedelta(days=12)
    for seed, (hours, asset) in enumerate(itertools.product(range(24, 0, -1), ASSETS)):
        for number, point in enumerate(["DE_", "NDE_"] if asset == "P1" else [""]):
            plant.send(f"{asset}/{point}{name_at(end - timedelta(hours=hours))}", vibration(seed + 500 * number))
    plant.record("assets.csv", SHEET)
    plant.do("run")
    return plant, end


class Operator:
    """Does one random thing at a time, and knows what the plant must never be told."""

    def __init__(self, plant, now, seed):
        self.plant, self.now, self.random = plant, now, np.random.default_rng(seed)
        self.over_limit, self.files, self.mistake = {}, itertools.count(), None
        self.must_show = None

    def deliver(self):
        asset, number = self.random.choice(ASSETS[:3]), next(self.files)
        self.now += timedelta(minutes=int(self.random.choice([1, 10, 60, 600])))
        point = self.random.choice(["DE_", "NDE_"]) if asset == "P1" else ""
        start = self.random.choice([None] * 4 + [1970, 2000, 2099, "none", "late"])
        if start in (None, "late"):
            name = name_at(self.now - timedelta(days=40 if start else 0))
        else:
            name = f"{number}.npy" if start == "none" else name_at(datetime(start, 1, 2) + timedelta(hours=number))
        level = self.random.choice([1, 1, 5, 5, np.nan])
        self.plant.send(f"{asset}/{point}{name}", level * vibration(1000 + number))
        # A file of NaN might be over the limit, for all that anybody knows.
        self.over_limit[asset, point] = level != 1 and (asset, start) != ("P2", "late")
        # A late file may become one of the first readings, which no baseline judges.
        self.must_show = asset if level == 5 and (asset, start) != ("P2", "late") else None

    def make_mistake(self):
        self.undo()
        self.mistake = self.random.choice(["settings", "sheet", "suite"])
        if self.mistake == "settings":
            self.plant.configure(self.random.choice(WRONG_SETTINGS))
        elif self.mistake == "sheet":
            self.plant.record("assets.csv", WRONG_SHEETS[self.random.integers(len(WRONG_SHEETS))])
        else:
            self.plant.record("suite.json", WRONG_SUITE)

    def undo(self):
        self.plant.configure(SETTINGS)
        self.plant.record("assets.csv", SHEET)
        self.plant.fleet.store.delete("records/pumps/suite.json")
        self.mistake = None

    def expire(self):
        accepted = self.plant.files().query("state == 'accepted'").index
        for name in self.random.choice(accepted, 20):
            self.plant.fleet.store.delete(f"inbox/pumps/{name}")

    def act(self):
        fleet = self.plant.fleet
        for case in list(FleetState.load(fleet).open_cases().values())[:1]:
            if self.random.random() < 0.4:
                cases.shelve(fleet, case.number, date(2100, 1, 1), who="ana")
            else:
                cases.close(fleet, case.number, self.random.choice([None, "healthy", "looseness"]), who="ana")

    def record_repair(self):
        row = f"{self.random.choice(ASSETS[:2])},{self.now + timedelta(minutes=30):%Y-%m-%d %H:%M},replacement"
        self.plant.record(f"events-{next(self.files)}.csv", f"asset,time,event\n{row}\n")

    def kill_a_run(self):
        store, writes_left = self.plant.fleet.store, itertools.count(self.random.integers(4, 16), -1)

        def dying(write):
            def call(*arguments):
                if next(writes_left) <= 0:
                    raise Killed
                return write(*arguments)

            return call

        self.deliver()
        with mock.patch.multiple(store, put=dying(store.put), swap=dying(store.swap)), suppress(Killed):
            self.run()

    def run(self):
        try:
            pipeline.monitor(str(self.plant.folder))
        except WearlineError:
            assert self.mistake

    def step(self):
        self.must_show = None
        if self.mistake and self.random.random() < 0.4:
            self.undo()
        steps = [self.deliver] * 6 + [self.make_mistake, self.act] * 2
        steps += [self.expire, self.record_repair, self.kill_a_run]
        self.random.choice(steps)()
        self.run()


def stored(plant):
    readings = plant.readings()
    return set(zip(readings["file"], readings["asset"], readings["time"].astype(str).fillna(""), strict=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_promises_hold_at_every_step(trained, bare_flows, tmp_path, seed):
    shutil.copytree(trained[0].folder, tmp_path / "plant")
    plant = Plant(tmp_path / "plant", SETTINGS)
    operator, accepted, states_seen = Operator(plant, trained[1], seed), stored(plant), set()
    for _ in range(STEPS):
        operator.step()
        now = time.time()
        shown = derived(plant.fleet, now)

        assert stored(plant) >= accepted
        accepted = stored(plant)
        states = {asset["asset"]: asset["state"] for asset in shown["assets"]}
        assert [
            series for series, is_over in operator.over_limit.items() if is_over and states[series[0]] == "healthy"
        ] == []
        if operator.must_show and not operator.mistake:
            assert states[operator.must_show] in ("alarm", "watch")
        states_seen |= set(states.values())

        if FleetState.load(plant.fleet).unusable_sheet:  # What the sheet last said still counts.
            wrong = plant.fleet.store.get("records/pumps/assets.csv")
            plant.record("assets.csv", SHEET)
            assert shown["cases"] == rebuilt(plant.fleet, now)["cases"]
            plant.record("assets.csv", wrong)
        else:
            assert shown == rebuilt(plant.fleet, now)
    assert {"healthy", "not_scored"} <= states_seen
