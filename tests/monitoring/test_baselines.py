"""The normal-behaviour model through the whole pipeline: refreshes, stops, shared changes and remaining life."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from tests.dashboard.conftest import client_of
from tests.models.anomaly.plant import age, pumps
from tests.monitoring.bench import Bench, store_verdicts
from wearline.data import slices
from wearline.data.catalog.ledger import data_head
from wearline.data.readings import load_readings
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.update import update
from wearline.readers import suggest_settings
from wearline.registry.index import Index
from wearline.registry.versions import load_model

SETTINGS = 'kind = "table"\nasset = "pump"\ntime = "time"\nnormal = "normal"\n'


def build_table(count, days, **options):
    """Return simulated pumps whose last reading is in the present hour, with the `day` of each reading as the index."""
    data = pumps(count, days, **options)
    times = pd.Timestamp.now("UTC").floor("h") + pd.to_timedelta(age(data) - age(data).max(), "h")
    return data.features.assign(pump=data.readings["asset"], time=times).set_axis(age(data) / 24)


def deliver(plant, name, rows):
    plant.send(name, rows)
    plant.do("ingest")
    plant.do("score")


def get_overview(plant):
    return client_of(plant).get("/api/overview").json()["fleets"][0]


def test_a_warming_of_the_fleet_gives_one_notice_and_a_hot_bearing_a_case_with_its_expected_values(make_plant):
    plant = make_plant(SETTINGS)
    table = build_table(5, 44)
    for column in ("de_temp", "nde_temp"):
        table[column] += 12 * np.clip((table.index - 40) / 2, 0, 1)
    table["de_temp"] += 6 * ((table.index >= 38) & (table["pump"] == "p03"))
    plant.send("history.csv", table[table.index < 38])
    plant.do("run")
    assert get_overview(plant)["notice"] is None
    for day in range(38, 44):
        deliver(plant, f"{day}.csv", table[table.index // 1 == day])

    state = FleetState.load(plant.fleet)
    assert [(case.asset, case.ending) for case in state.cases] == [("p03", None)]
    assert [alert["event"] for alert in state.outbox].count("fleet_changed") == 1
    assert set(state.shared_change) <= {"de_temp", "nde_temp"}
    assert get_overview(plant)["notice"] in client_of(plant).get("/").text
    assert get_overview(plant)["states"]["healthy"] == 4
    signal = client_of(plant).get("/api/fleets/pumps/trends?name=p03").json()["signals"]["de_temp"]
    deviations = np.subtract(signal["measured"], signal["expected"])
    assert np.median(deviations[:900]) == pytest.approx(0, abs=0.2)
    assert np.median(deviations[-20:]) == pytest.approx(12 + 6, abs=0.5)


def test_a_first_stop_reads_stopped_and_init_proposes_a_level_for_it(make_plant, tmp_path):
    plant = make_plant(SETTINGS)
    table = build_table(1, 31, extra_load=lambda hours: -1000.0 * (hours >= 30 * 24))
    plant.send("history.csv", table[table.index < 30])
    plant.do("run")
    deliver(plant, "stop.csv", table[table.index >= 30])
    assert get_overview(plant)["assets"][0]["state"] == "stopped"
    assert not FleetState.load(plant.fleet).cases

    (directory := tmp_path / "exports").mkdir()
    for rows, expected in ((table[table.index < 30], None), (table, {"load": 7.9})):
        rows.to_csv(directory / "pump.csv", index=False)
        assert tomllib.loads(suggest_settings(directory))["fleets"]["exports"].get("running_above") == expected


def test_baselines_are_refreshed_weekly_and_a_new_version_gives_the_scores_of_a_whole_replay(make_plant, monkeypatch):
    monkeypatch.setattr(slices, "MOST_READINGS", 2000)
    plant = make_plant(SETTINGS)
    table = build_table(2, 66)
    versions = []
    for first, last in ((0, 57), (57, 58), (58, 65)):
        plant.send(f"{last}.csv", table[(table.index >= first) & (table.index < last)])
        plant.do("run")
        versions.append(Index.load(plant.fleet, "anomaly").champion.version)
    assert versions == [1, 1, 2]
    deliver(plant, "last.csv", table[table.index >= 65])

    index = Index.load(plant.fleet, "anomaly")
    model = load_model(index, index.champion).model
    assert set(model.trained_until) == {"p00", "p01"}  # The history was thinned, so each asset was loaded whole.
    data = load_readings(plant.fleet, data_head(plant.fleet))
    predictions = plant.predictions().sort_values(["asset", "time"])
    is_new = (predictions["file"] == "last.csv").to_numpy()
    np.testing.assert_allclose(predictions["anomaly_score"][is_new], model.compute_scores(data)[is_new], rtol=0.01)


@pytest.mark.parametrize(
    ("story", "basis", "is_validated", "expected"),
    [
        (".....", "age", True, None),
        (".....", "no_wear", True, None),
        (".....", "early_wear", True, None),
        (".....", "out_of_range", True, None),
        (".....", "wear", False, None),
        (".....", "wear", True, "alarm"),
        ("aaaaa", "out_of_range", True, "alarm"),
    ],
)
def test_a_short_life_opens_a_case_only_on_evidence_of_wear(tmp_path, story, basis, is_validated, expected):
    bench = Bench(tmp_path, "cases = { lead_time = 10 }")
    life = {"rul": 5.0, "rul_low": 1.0, "rul_basis": basis, "proven": is_validated}
    store_verdicts(bench.fleet, bench.feed(story), life=life)
    update(bench.fleet)
    assert next((case.level for case in bench.fleet_state().cases), None) == expected


def test_a_provisional_classifier_opens_no_case_on_an_asset_that_is_like_its_own_baseline(bench):
    assert bench.follow("..ddddd") == []
    assert bench.described()["state"] == "not_scored"


def test_the_backtest_refreshes_at_night_and_reports_injected_faults_beside_chance(make_plant):
    plant = make_plant(SETTINGS)
    plant.send("history.csv", build_table(3, 24))
    plant.do("ingest")
    report = plant.ask("backtest", "pumps", "--inject")
    assert report["options"] == {"every": None, "horizon": None, "notice": None, "inject": True}
    assert {moment % 86_400 for moment in report["refreshes"][1:]} == {2 * 3600 + 120}
    assert report["failures"] == len(report["injected"]) == 6
    assert report["caught"] == sum(fault["caught_at"] is not None for fault in report["injected"])
    assert all(fault["start"] < fault["caught_at"] < fault["end"] for fault in report["injected"] if fault["size"] >= 4)
    assert report["caught_by_chance"] < report["caught"] / 2
    assert report["false_cases"] == 0
    assert 'id="injected"' in client_of(plant).get("/fleets/pumps/backtest").text
