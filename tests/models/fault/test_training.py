import json
import re
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from tests.models.plants import crowned, dataset, fleet, judged, plant, rows, sensors, wandering
from wearline import estimators
from wearline.errors import UsageError
from wearline.metrics import minority_gmean
from wearline.models.fault.training import train
from wearline.models.training import TrainingJob
from wearline.registry.probe import check_probe, make_probe
from wearline.settings.fleet import WaveformSettings

PLANT = ["wear"] * 10 + ["leak"] * 10 + [None] * 5
CHART = pd.DataFrame(
    np.diag([7.0, -7, 7]), index=["wear", "leak", "rub"], columns=["vibration", "pressure", "temperature"]
)
CLASSIFIERS = [name for name in estimators.__all__ if is_classifier(getattr(estimators, name)())]
QUICK_CHART = {"model": "FingerprintDiagnoser", "model_options": {"rows_per_fault": 30, "n_estimators": 2}}


def trained(data, sides=None, chart=None, **settings):
    return train(TrainingJob(data, fleet(**settings), {} if sides is None else sides, chart))


@pytest.fixture(scope="module")
def champion():
    return crowned(trained(plant(PLANT)))


def test_a_first_champion_is_judged_on_assets_that_it_never_saw(champion):
    data, (metrics, evidence) = plant(PLANT), (champion.decision.metrics, champion.decision.evidence)
    held = data.readings["asset"].isin(evidence["held_out"]).to_numpy()
    assert champion.decision.outcome == "promoted"
    assert set(champion.model.trained_on) == set(data.readings["reading"][~held])
    said = champion.model.verdicts(data.take(held), {})["label"]
    assert metrics["minority_gmean"] == pytest.approx(minority_gmean(data.readings["label"][held], said, normal="ok"))
    assert metrics["gmean_low"] <= metrics["minority_gmean"] <= metrics["gmean_high"]
    assert metrics["episodes_caught"] == metrics["episodes"] == 6
    assert metrics["warning_time"] == pytest.approx(9 / 24)
    assert evidence["split"]["unit"] == "asset"
    assert np.sum(evidence["confusion"]["counts"], axis=1).tolist() == [260, 30, 30]


def test_a_fleet_with_no_labels_has_no_fault_model():
    assert trained(dataset(sensors(range(50)))) is None


def test_the_same_model_does_not_replace_its_champion(champion):
    decision = judged(trained(plant(PLANT)), champion)
    assert decision.outcome == "rejected"
    assert "not shown to be better" in decision.reason
    assert decision.evidence["changed"] == {"count": 0, "rows": []}


def test_a_better_model_replaces_a_sound_one():
    data = plant(PLANT * 2)
    data.features["flow"] += 7 * (data.readings["label"] == "wear")
    data.features["vibration"] -= 5 * (data.readings["label"] == "wear")
    settings = {"gate": {"max_false_alarm_rate": 0.2}}
    weak, strong = (
        trained(replace(data, features=data.features.drop(columns="flow")), **settings),
        trained(data, **settings),
    )
    decision = judged(strong, crowned(weak))
    assert decision.outcome == "promoted"
    assert decision.metrics["champion_gmean"] < decision.metrics["minority_gmean"]
    assert f"against {decision.metrics['champion_gmean']:.3f} for version 1, which is better" in decision.reason
    assert decision.evidence["changed"]["count"] >= len(decision.evidence["changed"]["rows"]) > 0


@pytest.mark.parametrize("settings", [{"seed": 1}, {"split_by": "episode"}, {"holdout": 0.4}])
def test_a_champion_of_another_split_is_outdated(champion, settings):
    decision = judged(trained(plant(PLANT), **settings), champion)
    assert decision.outcome == "promoted"
    assert "other settings" in decision.reason


@pytest.mark.parametrize(
    ("change", "words"), [({"provisional": True}, "provisional"), ({"model": None}, "cannot serve")]
)
def test_a_provisional_or_unusable_champion_need_not_be_beaten(champion, change, words):
    decision = judged(trained(plant(PLANT)), replace(champion, version=7, **change))
    assert decision.outcome == "promoted"
    assert re.search(rf"Version 7 .* a G-mean of [\d.]+ with [\d.]+% false alarms .*{words}", decision.reason)


def test_the_champion_is_judged_again_with_todays_labels(champion):
    data = plant(PLANT)
    data.readings["label"] = data.readings["label"].replace({"wear": "leak", "leak": "wear"})
    decision = judged(trained(data), champion)
    assert (decision.outcome, decision.metrics["champion_gmean"]) == ("promoted", 0)


def test_knowing_a_new_class_is_enough():
    sides = {}
    champion = crowned(trained(plant(PLANT), sides))
    decision = judged(trained(plant([*PLANT, "rub"]), sides), champion)
    assert decision.outcome == "promoted"
    assert "learned rub" in decision.reason
    assert [row["label"] for row in decision.evidence["classes"] if row["counted"]] == ["leak", "wear"]


def test_readings_that_a_late_label_moves_to_the_hold_out_are_noticed():
    sides, faults = {}, ["wear"] * 11 + [None] * 10
    champion = crowned(trained(plant(faults), sides))
    asset = next(i for i in range(11, 21) if f"p{i}" not in champion.decision.evidence["held_out"])
    faults[asset] = "wear"
    evidence = judged(trained(plant(faults), sides), champion).evidence
    assert f"p{asset}" in evidence["held_out"]
    assert evidence["seen_by_champion"] == {"readings": 40, "left_out": 40}


def test_three_faulty_rows_give_a_provisional_model_but_never_unseat_a_champion():
    few = trained(rows(ok=200, wear=3), model="FaultClassifier", model_options={})
    first = judged(few)
    assert first.outcome == "provisional"
    assert "wear has 1" in first.reason
    assert first.evidence["leaderboard"]
    later = judged(few, crowned(trained(rows(ok=200, wear=30))))
    assert later.outcome == "insufficient_evidence"


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (rows(ok=50), "ok has 50 rows."),
        (rows(wear=20, leak=20), "ok has 0 rows"),
        (plant(["wear", None, None, None, None]), "ok has 5 assets (190 readings); wear has 1 asset (10 readings)"),
    ],
)
def test_too_little_is_told_by_class_and_count(data, words):
    challenger = trained(data)
    decision = judged(challenger)
    assert (challenger.model, decision.outcome) == (None, "insufficient_evidence")
    assert words in decision.reason


def test_with_no_healthy_label_the_largest_class_stands_aside():
    challenger = trained(rows(wear=60, leak=20, rub=20), normal=None, model="FaultClassifier", model_options={})
    decision = judged(challenger)
    assert not {"false_alarm_rate"} & set().union(*decision.evidence["leaderboard"])
    assert challenger.model.estimator.cross_validation_["false_alarm_rate"] is None
    assert (decision.outcome, decision.metrics["false_alarm_rate"]) == ("promoted", None)
    assert [row["label"] for row in decision.evidence["classes"] if row["counted"]] == ["leak", "rub"]
    assert challenger.model.verdicts(rows(wear=5), {})["fault_probability"].isna().all()


@pytest.mark.parametrize(
    "counts", [{"ok": 200, "wear": 4}, {"ok": 200, "wear": 20, "leak": 20}, {"ok": 10, "wear": 10}]
)
def test_shuffled_labels_give_no_champion(counts):
    for seed in range(6):
        data = rows(seed=seed, **counts)
        data.readings["label"] = np.random.default_rng(100 + seed).permutation(data.readings["label"])
        assert judged(trained(data, seed=seed)).outcome == "rejected"


@pytest.mark.parametrize("stretches", [1, 2, 4, 10])
def test_stretches_of_one_healthy_machine_give_no_champion(stretches):
    for seed in range(4):
        assert judged(trained(wandering(stretches, seed=seed), seed=seed)).outcome in (
            "rejected",
            "insufficient_evidence",
        )


def test_a_leak_is_refused_until_it_is_kept():
    data = rows(ok=300, wear=30)
    data.features["work order"] = (data.readings["label"] == "wear").astype(float)
    decision = judged(trained(data))
    assert decision.outcome == "rejected"
    assert all(word in decision.reason for word in ("'work order'", "`ignore`", "`keep`"))
    assert judged(trained(data, keep=["work order"])).outcome == "promoted"


@pytest.mark.parametrize("name", sorted(set(CLASSIFIERS) - {"FingerprintDiagnoser"}))
def test_every_classifier_can_be_named(name):
    data = rows(ok=60, wear=12, leak=12, strength=3)
    data.features["oil"] = pd.array(np.resize(["new", "old", None], len(data)), dtype="str")
    data.features.loc[::9, "flow"] = np.nan
    challenger = trained(data, gate={"max_false_alarm_rate": 0.5}, model=name, model_options={})
    pd.testing.assert_frame_equal(crowned(challenger).model.verdicts(data, {}), challenger.model.verdicts(data, {}))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"model": "BalancedForest"}, "nearest name is 'BalancedForestClassifier'"),
        (QUICK_CHART, "needs a table fleet with a fingerprints sheet"),
        ({"model": "PCAMonitor"}, "not a classifier"),
        ({"model_options": {"trees": 5}}, "'trees'.*n_estimators"),
        ({"model_options": {"n_estimators": -5}}, "model_options.*n_estimators"),
    ],
)
def test_a_wrong_model_or_option_is_a_usage_error(settings, words):
    with pytest.raises(UsageError, match=words):
        trained(rows(ok=30, wear=10), **settings)


def test_a_chart_gives_a_provisional_model_until_labels_prove_it():
    labelled = rows(ok=100, wear=5, leak=5, strength=5)
    labelled = replace(labelled, features=labelled.features / 4)
    unlabelled = dataset(labelled.features)
    champion = crowned(trained(unlabelled, chart=CHART, **QUICK_CHART))
    assert champion.provisional
    assert "simulated" in champion.decision.reason
    assert (champion.model.verdicts(unlabelled, {})["label"] == labelled.readings["label"]).all()
    assert judged(trained(unlabelled, chart=CHART, **QUICK_CHART), champion).outcome == "insufficient_evidence"
    assert judged(trained(unlabelled, chart=CHART * 1.1, **QUICK_CHART), champion).outcome == "provisional"
    assert judged(trained(labelled, chart=CHART, **QUICK_CHART), champion).outcome == "promoted"


def test_a_reading_that_fits_no_row_of_the_chart_is_unusual_and_a_miss_at_the_gate():
    data = rows(ok=100, wear=8, leak=8, strength=5)
    data = replace(data, features=data.features / 4)
    champion = crowned(trained(data, chart=CHART, **QUICK_CHART))
    row = data.readings.index[data.readings["label"] == "wear"][0]
    data.features.loc[row, "vibration"] *= -1
    assert champion.model.verdicts(data, {})["label"][row] == "unusual"
    decision = judged(trained(data, chart=CHART, **QUICK_CHART), champion)
    assert {each["label"]: each["recall"] for each in decision.evidence["classes"]}["wear"] == 7 / 8
    assert "unusual" not in " ".join(rule.detail for rule in decision.rules)
    with mock.patch.object(estimators.FingerprintDiagnoser, "unexplained", lambda _, X: np.zeros(len(X), bool)):
        probe = make_probe(champion.model, data)  # as the first release recorded it
    check_probe(champion.model, probe)


def test_a_chart_is_refused_if_it_flags_healthy_readings_or_names_other_columns():
    assert "over the budget" in judged(trained(rows(ok=100), chart=CHART / 5, **QUICK_CHART)).reason
    assert "chart's egt" in judged(trained(rows(ok=100), chart=CHART.assign(egt=1.0), **QUICK_CHART)).reason


def test_verdicts_say_why_and_bear_missing_and_extra_columns(champion):
    data = dataset(sensors(["wear", "leak", "ok", "ok"], seed=3), condition=["ok", "ok", "ok", "stopped"])
    verdicts = champion.model.verdicts(data, {})
    assert verdicts["label"].tolist() == ["wear", "leak", "ok"]
    assert (verdicts["fault_probability"] > 0.5).tolist() == [True, True, False]
    wear, leak, healthy = map(json.loads, verdicts["why"])
    assert (wear[0]["feature"], leak[0]["feature"], len(healthy)) == ("vibration", "pressure", 3)
    assert wear[0]["value"] == pytest.approx(data.features["vibration"][0], rel=1e-4)
    assert wear[0]["healthy"] == pytest.approx(0, abs=0.2)
    odd = replace(data, features=data.features.drop(columns="flow").assign(note="x", temperature="n/a"))
    assert champion.model.verdicts(odd, {})["label"].tolist() == ["wear", "leak", "ok"]
    assert champion.model.verdicts(data.take(np.arange(0)), {}).empty


def test_recordings_train_on_a_bounded_sample_of_windows_and_are_judged_whole(monkeypatch):
    monkeypatch.setattr("wearline.models.fault.classifier._PLAIN_WINDOWS", 200)
    labels = np.repeat(["ok", "wear"], [300, 10])
    windows = sensors(labels.repeat(50), strength=0.5).assign(reading=np.arange(310).repeat(50))
    data = dataset(
        windows.groupby("reading").mean(),
        labels,
        file=[f"{i}.wav" for i in range(310)],
        fetch_windows=lambda ids: windows[windows["reading"].isin(ids)],
    )
    settings = WaveformSettings(sample_rate_hz=1, normal="ok", model="BalancedForestClassifier")
    challenger = train(TrainingJob(data, settings, {}))
    assert len(challenger.model.trained_on) == 50
    assert (challenger.model.trained_on >= 300).sum() == 7
    assert judged(challenger).evidence["confusion"]["counts"] == [[90, 0], [0, 3]]
