"""Simulated plants through the real pipeline with default settings: sampling, clocks, dead sensors and repairs."""

import shutil
import time

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated_machines import Machine
from tests.bare import disable_prefect
from tests.monitoring.rebuild import derived, rebuilt
from tests.plant import Plant, vibration
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.states import list_assets

pytestmark = pytest.mark.slow

SETTINGS = 'kind = "table"\nasset = "pump"\ntime = "time"\n'
NOW = pd.Timestamp.now("UTC").tz_localize(None).floor("h")
MEANS = {"temperature": 50, "pressure": 10, "flow": 100, "vibration": 2}
DEVIATIONS = {"temperature": 1, "pressure": 0.2, "flow": 2, "vibration": 0.1}
PUMPS = [f"P{number}" for number in range(6)]


def simulate(start_hours, end_hours, *, interval="10min", pumps=PUMPS, **shifts):
    """Return healthy rows between these hours from now, with `shifts` added in standard deviations."""
    start, end = (NOW + pd.Timedelta(hours=hours) for hours in (start_hours, end_hours))
    times = pd.date_range(start, end, freq=interval, inclusive="left")
    rows = pd.MultiIndex.from_product([pumps, times], names=["pump", "time"]).to_frame(index=False)
    random = np.random.default_rng(int(abs(start_hours) * 60))
    for name, mean in MEANS.items():
        rows[name] = (mean + DEVIATIONS[name] * (random.normal(size=len(rows)) + shifts.get(name, 0))).round(4)
    hours = (rows["time"] - NOW) // pd.Timedelta(hours=1)
    return rows.assign(setpoint=5.0 + hours // 24 % 2, level=(hours // 8 % 3).astype(float))


def deliver(plant, name, content):
    plant.send(name, content)
    plant.do("ingest")
    plant.do("score")


def get_asset(plant, name="P0", delay_seconds=0):
    assets = list_assets(plant.fleet, FleetState.load(plant.fleet), NOW.timestamp() + delay_seconds)
    return next(asset for asset in assets if asset["asset"] == name)


def list_case_alerts(plant):
    return [alert for alert in FleetState.load(plant.fleet).outbox if alert["event"].startswith("case")]


def list_cases(plant, name="P0"):
    return [case for case in plant.ask("cases", "list", "--all") if case["asset"] == name]


@pytest.fixture(scope="module")
@disable_prefect()
def trained(tmp_path_factory):
    """Six pumps with 20 days of 10-minute rows, which end two days ago."""
    plant = Plant(tmp_path_factory.mktemp("trained"), SETTINGS)
    plant.send("history.csv", simulate(-528, -48))
    plant.do("run")
    assert get_asset(plant)["state"] == "healthy"
    assert plant.ask("cases", "list", "--all") == []
    return plant


@pytest.fixture
def plant(trained, bare_flows, tmp_path):
    shutil.copytree(trained.folder, tmp_path / "plant")
    return Plant(tmp_path / "plant", SETTINGS)


def test_first_import_is_allowed_three_days(plant):
    assert get_asset(plant, delay_seconds=22 * 3600)["state"] == "healthy"
    assert get_asset(plant, delay_seconds=25 * 3600)["state"] == "no_recent_data"


def test_slow_signal_is_not_outvoted(make_plant):
    def keep_hourly_vibration(rows):
        return rows.assign(vibration=rows["vibration"].where(rows["time"].dt.minute == 0))

    plant = make_plant(SETTINGS)
    plant.send("history.csv", keep_hourly_vibration(simulate(-486, -6)))
    plant.do("run")
    for hour in range(-6, 0, 2):
        deliver(plant, f"{hour}.csv", keep_hourly_vibration(simulate(hour, hour + 2, pumps=["P0"], vibration=80)))
        assert get_asset(plant)["state"] in ("watch", "alarm")
        assert derived(plant.fleet, now := time.time()) == rebuilt(plant.fleet, now)
    (case,) = list_cases(plant)
    assert case["open"]
    violation = FleetState.load(plant.fleet).open_cases()["P0"].violations[0]
    assert violation.signal == "vibration"
    assert violation.value == pytest.approx(10, abs=0.5)
    assert violation.expected == pytest.approx(2, abs=0.2)


def test_case_on_a_column_that_is_then_ignored_can_clear(plant):
    deliver(plant, "a.csv", pd.concat([simulate(-48, -14), simulate(-14, -11, pumps=["P0"], temperature=60)]))
    assert get_asset(plant)["state"] == "alarm"
    plant.configure(SETTINGS + 'ignore = ["temperature"]')
    deliver(plant, "b.csv", simulate(-11, 0))
    assert [case["status"] for case in list_cases(plant)] == ["cleared"]


def test_daily_spike_opens_no_case_but_a_lasting_shift_does(plant):
    rows = simulate(-48, -3, interval="1min", pumps=["P0"])
    rows["temperature"] += 8 * ((rows["time"] - rows["time"][0]).dt.seconds // 60).between(600, 603)
    deliver(plant, "spikes.csv", rows)
    assert list_cases(plant) == []
    deliver(plant, "shift.csv", simulate(-3, 0, interval="1min", pumps=["P0"], temperature=8))
    assert [case["open"] for case in list_cases(plant)] == [True]


@pytest.mark.parametrize("interval", ["1s", "1min"])
def test_hourly_excursion_opens_no_case(plant, interval):
    rows = simulate(-48, -36, interval=interval, pumps=["P0"])
    rows["temperature"] += 30 * rows["time"].dt.minute.between(30, 32)
    deliver(plant, "excursions.csv", rows)
    assert list_cases(plant) == []


@pytest.mark.parametrize("interval", ["10min", "1h"])
def test_rows_dated_ahead_do_not_clear_an_alarm(plant, interval):
    deliver(plant, "a.csv", simulate(-48, -4))
    deliver(plant, "b.csv", simulate(10, 16, interval=interval, pumps=["P0"])[:6])
    deliver(plant, "c.csv", simulate(-4, 0, pumps=["P0"], temperature=40))
    assert get_asset(plant)["state"] == "alarm"
    assert len(list_case_alerts(plant)) == 1
    assert derived(plant.fleet, now := time.time()) == rebuilt(plant.fleet, now)


@pytest.mark.parametrize("step_days", [10, 30, 730])
@pytest.mark.parametrize("is_same_file", [False, True])
def test_clock_that_steps_back_does_not_hide_a_failure(plant, step_days, is_same_file):
    healthy = simulate(-48, -4, pumps=["P0"])
    failing = simulate(-4, 0, pumps=["P0"], temperature=40)
    failing["time"] -= pd.Timedelta(days=step_days, seconds=7)
    for number, rows in enumerate([pd.concat([healthy, failing])] if is_same_file else [healthy, failing]):
        deliver(plant, f"{number}.csv", rows)
    asset = get_asset(plant)
    assert asset["state"] == "alarm" or "clock fault" in asset["reason"]


@pytest.mark.parametrize("age_days", [30, 730])
def test_backfill_notifies_nobody(plant, age_days):
    hours = -24 * age_days
    deliver(plant, "a.csv", simulate(-48, -1))
    deliver(
        plant,
        "old.csv",
        pd.concat([simulate(hours - 48, hours - 6), simulate(hours - 6, hours, pumps=["P0"], temperature=40)]),
    )
    deliver(plant, "b.csv", simulate(-1, 0))
    assert list_cases(plant)
    assert list_case_alerts(plant) == []


def test_case_that_ends_within_its_batch_is_not_announced(plant):
    deliver(
        plant,
        "a.csv",
        pd.concat([simulate(-48, -24), simulate(-24, -21, pumps=["P0"], temperature=40), simulate(-21, 0)]),
    )
    assert [case["status"] for case in list_cases(plant)] == ["cleared"]
    assert list_case_alerts(plant) == []


@pytest.mark.parametrize("frozen", [["vibration"], list(MEANS)])
def test_frozen_sensors_are_bad_sensors(plant, frozen):
    rows = simulate(-48, 0)
    is_frozen = (rows["pump"] == "P0") & (rows["time"] >= NOW - pd.Timedelta(hours=40))
    rows.loc[is_frozen, frozen] = [MEANS[name] + 0.0123 for name in frozen]
    deliver(plant, "a.csv", rows)
    assert get_asset(plant)["state"] == "bad_sensor"
    (series,) = FleetState.load(plant.fleet).assets["P0"].series
    assert [(row.signal, row.reason) for row in series.sensor_faults] == [(name, "frozen") for name in sorted(frozen)]
    assert "bad_sensor" not in {get_asset(plant, name)["state"] for name in PUMPS[1:]}


def test_two_monthly_diagnoses_open_a_case(make_plant):
    plant = make_plant('kind = "waveform"\nsample_rate_hz = 12000\nunit = "g"\n')
    plant.record("assets.csv", "asset,speed_rpm,bearing\nM1,1770,6205\n")
    for days, case_count in ((30, 0), (0, 1)):
        machine = Machine(days, rate_hz=12000, seconds=2, speed_rpm=1770, bearing="6205").add_defect("outer_race")
        deliver(plant, f"M1/{NOW - pd.Timedelta(days=days):%Y-%m-%dT%H-%M}.npy", machine.signal)
        assert len(list_cases(plant, "M1")) == case_count


@pytest.mark.parametrize(("year", "gain"), [(None, np.nan), (2035, 1), (2019, 1)])
def test_good_file_of_one_point_does_not_hide_another(make_plant, year, gain):
    def get_name(point, hours, year=None):
        timestamp = NOW - pd.Timedelta(hours=hours)
        return f"M1/{point}_{timestamp.replace(year=year, day=1) if year else timestamp:%Y-%m-%dT%H-%M}.npy"

    plant = make_plant(
        'kind = "waveform"\nsample_rate_hz = 2000\nwindow = 256\nunit = "g"\ngate.max_false_alarm_rate = 0.05'
    )
    for hours in range(2, 402):
        plant.send(get_name("DE", hours), vibration(hours))
        plant.send(get_name("NDE", hours), vibration(1000 + hours))
    plant.do("run")
    assert get_asset(plant, "M1")["state"] == "healthy"
    deliver(plant, get_name("NDE", 1, year), gain * vibration(2001))
    deliver(plant, get_name("DE", 1), vibration(2002))
    assert get_asset(plant, "M1")["state"] == "not_scored"
    deliver(plant, get_name("NDE", 0), vibration(2003))
    assert get_asset(plant, "M1")["state"] == "healthy"


def simulate_wear(name, days, failure_day):
    days = np.asarray(days)
    noise = np.random.default_rng([int(name[1:]), len(days)]).normal(0, 0.1, len(days))
    times = NOW + pd.to_timedelta(days, unit="D")
    return pd.DataFrame({"pump": name, "time": times, "heat": 9 * np.exp((days - failure_day) / 25) + noise})


@pytest.fixture(scope="module")
@disable_prefect()
def wearing_fleet(tmp_path_factory):
    """A life champion, with P20 early in its life and P21 close to its failure."""
    plant = Plant(tmp_path_factory.mktemp("wearing"), SETTINGS)
    failure_days = {f"P{number}": -190 + 7 * number for number in range(14)}
    tables = [simulate_wear(name, range(-300, day + 1), day) for name, day in failure_days.items()]
    tables += [simulate_wear("P20", range(-40, -1), 90), simulate_wear("P21", range(-130, 0), 2)]
    plant.send("history.csv", pd.concat(tables))
    times = NOW + pd.to_timedelta(list(failure_days.values()), unit="D")
    plant.record("events.csv", pd.DataFrame({"asset": list(failure_days), "time": times, "event": "failure"}))
    plant.do("run")
    return plant


@pytest.fixture
def twins(wearing_fleet, bare_flows, tmp_path):
    return [Plant(shutil.copytree(wearing_fleet.folder, tmp_path / name), SETTINGS) for name in "ab"]


def get_life(plant, name):
    return [get_asset(plant, name)["verdict"][column] for column in ("rul", "rul_low", "rul_high")]


def test_row_dated_2000_changes_no_remaining_life(twins):
    deliver(twins[0], "wrong.csv", pd.DataFrame({"pump": ["P20"], "time": "2000-01-01 00:00:00", "heat": 0.1}))
    for plant in twins:
        deliver(plant, "today.csv", simulate_wear("P20", [0], 90))
    assert get_life(twins[0], "P20") == pytest.approx(get_life(twins[1], "P20"))


def test_logged_repair_equals_a_replacement_event(twins):
    worn_life = get_life(twins[0], "P21")[0]
    twins[0].do("cases", "close", "pumps", list_cases(twins[0], "P21")[0]["number"], "--repaired")
    twins[1].record("events-2.csv", f"asset,time,event\nP21,{pd.Timestamp.now('UTC'):%Y-%m-%d %H:%M:%S},replacement\n")
    for plant in twins:
        deliver(plant, "new.csv", simulate_wear("P21", [0.1, 0.2], 130))
    assert get_life(twins[0], "P21") == pytest.approx(get_life(twins[1], "P21"), rel=0.01)
    assert get_life(twins[0], "P21")[0] > 5 * worn_life
    assert list_cases(twins[0], "P21")[0]["repaired"]
