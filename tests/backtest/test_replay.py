"""A backtest shows what a plant saw that was really given its files, sheets and findings one after another."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest

from tests.plant import FOREST, TABLE, WAVEFORM, rows, vibration
from wearline.data.readings import load_readings
from wearline.monitoring.fleet_state import FleetState
from wearline.pipeline.retrain import Retraining

pytestmark = pytest.mark.slow

START, HOUR = pd.Timestamp("2024-01-01", tz="UTC"), pd.Timedelta(hours=1)


def open_cases(plant):
    return {asset: case.level for asset, case in FleetState.load(plant.fleet).open_cases().items()}


def shown_at(report, moment):
    return {
        case["asset"]: "alarm" if case["alarm"] is not None and case["alarm"] <= moment else "watch"
        for case in report["cases"]
        if case["opened"] <= moment and (case["end"] is None or moment < case["end"])
    }


def feed(plant, deliver, steps, retrainings):
    """Do as the schedules would after each delivery, and give the open cases that people then saw."""
    seen = {}
    for first, last in zip([-1, *steps], steps, strict=False):
        deliver(range(first + 1, last + 1))
        for command in ["ingest", "score", *["retrain", "score"] * (last in retrainings)]:
            plant.do(command)
        seen[last] = open_cases(plant)
    return seen


def assert_same_decisions(plant, report):
    def decisions(versions):
        return sorted((each["kind"], each["version"], each["decision"], each["reason"]) for each in versions)

    assert decisions(report["versions"]) == decisions(plant.ask("models", "list", "pumps"))
    assert not [note for note in report["notes"] if "failed" in note]


def test_a_dated_fleet_with_a_late_work_order(make_plant):
    plant = make_plant(f'kind = "table"\nasset = "machine"\ntime = "hour"\nnormal = "normal"\nmargin = 0\n{FOREST}')
    table = rows(range(0, 24, 2), range(96)).drop(columns="fault")
    faults = {"P0": (44, 52), "P2": (46, 54), "P4": (45, 53), "P6": (58, 66), "P8": (83, 86), "P10": (84, 95)}
    for name, (first, last) in faults.items():
        table.loc[(table["machine"] == name) & table["hour"].between(first, last), ["pressure", "flow"]] -= 9
    events = [(name, first, "fault", last, "leak", last) for name, (first, last) in list(faults.items())[:4]]
    events = pd.DataFrame([*events, ("P8", 86, "failure", None, None, 89)])
    events.columns = ["asset", "time", "event", "end", "label", "recorded"]

    def deliver(hours):
        part, known = table[table["hour"].isin(hours)], events[events["recorded"] <= hours[-1]]
        plant.send(f"{hours[0]}.csv", part.assign(hour=START + part["hour"] * HOUR))
        dates = {name: START + pd.to_timedelta(known[name].astype(float), "h") for name in ("time", "end", "recorded")}
        plant.record("events.csv", known.assign(**dates))

    seen = feed(plant, deliver, [40, 45, 46, 60, 80, 84, 85, 86, 88, 89, 95], retrainings=[40, 80])
    report = plant.ask("backtest", "pumps", "--every", "40h")

    assert {hour: shown_at(report, (START + hour * HOUR).timestamp()) for hour in seen} == seen
    assert_same_decisions(plant, report)
    assert [set(seen[hour]) & {"P8", "P10"} for hour in (84, 85, 88, 89)] == [set(), {"P8"}, {"P8", "P10"}, {"P10"}]
    assert (report["failures"], report["caught"], report["median_warning"]) == (1, 1, pytest.approx(1 / 24))
    assert (report["faults"], report["faults_caught"], report["undecided_cases"]) == (4, 4, 1)
    assert report["asset_months"] == pytest.approx(12 * 95 / 24 / 30.4375)


def test_numbered_recordings_with_no_times(make_plant):
    plant = make_plant(WAVEFORM)

    def deliver(numbers):
        for number in [number + 1 for number in numbers]:
            for asset in range(6):
                signal = vibration(100 * asset + number, faulty=asset == 0 and number > 24, seconds=0.3)
                plant.send(f"P{asset}/acc_{number}.npy", signal * (6 if asset == 1 and number > 26 else 1))
        if numbers[-1] == 29:
            plant.record("events.csv", "asset,time,event\nP0,30,failure\n")

    seen = feed(plant, deliver, [20, 25, 26, 28, 29], retrainings=[20])
    report = plant.ask("backtest", "pumps", "--every", 20)

    assert {number: shown_at(report, number + 1) for number in seen} == seen
    assert_same_decisions(plant, report)
    assert (report["unit"], report["asset_months"], report["caught"], report["median_warning"]) == (
        "readings",
        None,
        1,
        3,
    )


def test_an_rms_alarm_is_raised_at_its_own_reading_with_no_model(make_plant):
    plant = make_plant(WAVEFORM)
    for asset in range(3):
        for number in range(1, 13):
            gain = 6 if asset == 0 and number >= 9 else 1
            plant.send(f"P{asset}/acc_{number}.npy", gain * vibration(100 * asset + number, seconds=0.3))
    plant.record("events.csv", "asset,time,event\nP0,12,failure\n")
    plant.do("ingest")
    report = plant.ask("backtest", "pumps", "--every", 100)
    assert [(case["asset"], case["alarm"], case["concern"][:3]) for case in report["cases"]] == [("P0", 9, "RMS")]
    assert (report["caught_in_alarm"], report["median_warning"]) == (1, 3)


def trained_labels(plant, *options):
    """Give the labels that each retraining of a backtest would learn from, and train nothing."""
    found = []

    def note(snapshot, kind):
        if kind == "fault":
            found.append(snapshot._data(with_wear=True).readings.set_index(["asset", "time"])["label"])
            assert len(load_readings(snapshot.fleet, snapshot.head)) == len(found[-1])

    with mock.patch.object(Retraining, "retrain", note):
        assert not [note for note in plant.ask("backtest", "pumps", *options)["notes"] if "failed" in note]
    return found


def times_of(labels, label):
    return labels[labels == label].index.get_level_values("time").tolist()


@pytest.mark.parametrize(
    ("events", "at_20", "at_40"),
    [
        (["15,fault,25,leak,"], [], range(15, 26)),  # It is known when it is over,
        (["15,fault,,leak,", "25,failure,,,"], [], range(15, 26)),  # however it ends,
        (["15,fault,,leak,"], [], []),  # and so perhaps never.
        (["5,fault,9,leak,30"], [], range(5, 10)),
        (["15,fault,25,leak,18"], range(15, 21), range(15, 26)),
        (["5,fault,9,leak,10", "5,fault,7,leak,30"], range(5, 10), range(5, 8)),  # A correction counts from its day.
    ],
)
def test_an_event_labels_nothing_until_it_is_known(make_plant, events, at_20, at_40):
    plant = make_plant(TABLE.replace('label = "fault"\n', ""))
    plant.send("a.csv", rows([0], range(50)).drop(columns="fault"))
    plant.record("events.csv", "\n".join(["asset,time,event,end,label,recorded", *(f"P0,{row}" for row in events)]))
    plant.do("ingest")
    assert [times_of(labels, "leak") for labels in trained_labels(plant, "--every", 20)] == [[*at_20], [*at_40]]


@pytest.mark.parametrize("source", ["table", "recordings sheet"])
def test_the_labels_of_a_fault_are_held_back_until_it_is_over(make_plant, source):
    plant, labels = make_plant(TABLE if source == "table" else WAVEFORM), ["normal"] * 4 + ["leak"] * 4 + ["normal"] * 4
    if source == "table":
        plant.send("a.csv", rows([0], range(12)).assign(fault=labels))
    else:
        for hour in range(12):
            plant.send(f"P0/{hour}.npy", vibration(hour))
        files = [f"{hour}.npy" for hour in range(12)]
        plant.record("recordings.csv", pd.DataFrame({"file": files, "time": range(12), "label": labels}))
    plant.do("ingest")
    first, second = trained_labels(plant, "--every", 5)
    assert first.fillna("").tolist() == [*labels[:4], "", ""]
    assert second.tolist() == labels[:11]


@pytest.mark.parametrize(("given_at", "known"), [(30, [False, True]), (70, [False, False])])
def test_a_finding_counts_from_when_it_was_given(make_plant, given_at, known):
    plant = make_plant(WAVEFORM)
    plant.record("assets.csv", "asset,velocity_limit_mm_s\nP0,30\n")

    def deliver(hours):
        for hour in hours:
            plant.send(f"P0/{START + hour * HOUR:%Y-%m-%dT%H-%M}.npy", vibration(hour) * (5 if hour == 15 else 1))
        plant.do("ingest")
        plant.do("score")

    deliver(range(0, 16, 5))
    with mock.patch("wearline.monitoring.cases.time.time", return_value=(START + given_at * HOUR).timestamp()):
        plant.do("cases", "close", "pumps", 1, "--finding", "unbalance")
    deliver(range(20, 50, 5))
    found = [times_of(labels, "unbalance") for labels in trained_labels(plant, "--every", "20h")]
    assert found == [[(START + 15 * HOUR).timestamp()] * is_known for is_known in known]


def test_a_table_with_neither_asset_nor_time_goes_by_its_rows(make_plant):
    plant = make_plant(f'kind = "table"\nlabel = "fault"\nnormal = "normal"\n{FOREST}')
    table = rows([0], range(400)).drop(columns=["machine", "hour"])
    faulty = np.isin(np.arange(400) // 10, [5, 9, 13, 17, 25, 33])
    table.loc[faulty, ["pressure", "flow", "fault"]] = [[-9 + step / 99, 20 + step / 99, "leak"] for step in range(60)]
    plant.send("a.csv", table)
    plant.do("ingest")
    report = plant.ask("backtest", "pumps", "--every", 200)
    # The first model comes after row 201, and the third bad row opens a case.
    assert [each["caught_at"] for each in report["incidents"]] == [None] * 4 + [253, 333]
    assert report["faulty_readings_flagged"] == pytest.approx(20 / 60)
