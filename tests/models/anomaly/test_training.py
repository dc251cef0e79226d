"""What the `anomaly` model learns from simulated machines, and what it must not learn."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.models.anomaly.plant import DAY, age, changed, machines, pumps, trained, with_events
from tests.models.plants import HOUR, crowned, judged, rows
from wearline.errors import UsageError
from wearline.registry import codec


@pytest.fixture(scope="module")
def model():
    return crowned(trained(machines(12, 120))).model


@pytest.fixture(scope="module")
def pump_model():
    return crowned(trained(pumps(5, 60))).model


def get_flags(model, data):
    return model.verdicts(data, {})["anomalous"].to_numpy()


def is_asset(data, name):
    return (data.readings["asset"] == name).to_numpy()


def get_top_reasons(verdicts):
    return pd.DataFrame([json.loads(reasons)[0] for reasons in verdicts["anomaly_why"]])


def test_a_new_machine_is_quiet_and_is_compared_with_its_own_baseline(model):
    others = machines(40, 80, seed=1)
    others = others.take((others.readings["asset"] >= "p12").to_numpy())
    assert get_flags(model, others).mean() < 0.002
    is_shifted = (age(others) >= 50) & is_asset(others, "p20")
    verdicts = model.verdicts(changed(others, is_shifted, "3", 6.0), {})[is_shifted & (age(others) >= 55)]
    assert verdicts["anomalous"].all()
    reasons = get_top_reasons(verdicts)
    assert set(reasons["feature"]) == {"3"}
    assert (reasons["value"] - reasons["healthy"]).median() == pytest.approx(6, abs=0.6)


def test_a_stable_pump_with_twice_its_fleets_flow_gets_no_alarm(pump_model):
    data = pumps(6, 70)
    is_new = is_asset(data, "p05")
    data = changed(data, is_new, "flow", data.features["flow"])
    verdicts = pump_model.verdicts(data, {})[is_new]
    assert not verdicts["anomalous"].any()
    assert verdicts["anomaly_skipped"].fillna("").tolist()[:7] == ["learning"] * 6 + [""]
    assert not get_flags(crowned(trained(data)).model, data).any()


@pytest.mark.parametrize("columns", [["de_temp"], ["de_temp", "nde_temp"]])
def test_a_fault_far_smaller_than_the_effect_of_load_shows_in_one_sensor_or_in_a_whole_component(pump_model, columns):
    data = pumps(5, 70)
    assert data.features["de_temp"].std() > 5
    is_faulty = is_asset(data, "p01") & (age(data) >= 62 * 24)
    for column in columns:
        data = changed(data, is_faulty, column, 3.0)
    verdicts = pump_model.verdicts(data, {})
    assert not verdicts["anomalous"][~is_faulty].any()
    settled = verdicts[is_faulty & (age(data) >= 64 * 24)]
    assert settled["anomalous"].all()
    assert set(get_top_reasons(settled)["feature"]) <= set(columns)


def test_the_context_is_inferred_without_names_and_can_be_declared():
    data = pumps(1, 60)
    anonymous = replace(data, features=data.features.set_axis(list("abcdef"), axis=1))
    inferred = trained(anonymous).model.estimator.baselines_["p00"].behavior.context_
    names = {name for index, name in enumerate(data.features) if index in inferred}
    assert names & {"load", "flow", "pressure"}  # These are linear in each other.
    assert not names & {"de_temp", "nde_temp"}
    declared = trained(anonymous, context=["a", "B"]).model
    later = pumps(1, 70, extra_load=lambda hours: 200.0 * (hours >= 1500))
    later = replace(later, features=later.features.set_axis(list("abcdef"), axis=1))
    assert not get_flags(declared, later).any()
    assert get_flags(trained(anonymous).model, later)[1500:].mean() > 0.5  # A gross change of inferred context
    with pytest.raises(UsageError, match="context has 'z', which is no column"):
        trained(anonymous, context=["z"])


def test_corrupt_values_in_the_history_leave_the_limits_as_they_were():
    data = pumps(1, 60)
    is_corrupt = np.random.default_rng(0).random(len(data)) < 0.02
    corrupt = changed(changed(data, is_corrupt, "de_temp", 2000.0), np.roll(is_corrupt, 7), "ambient_temp", 2000.0)
    model = trained(corrupt).model
    assert not get_flags(model, data).any()
    assert get_flags(model, changed(data, age(data) >= 1300, "de_temp", 3.0))[-48:].all()


def test_a_load_outside_the_training_range_is_no_fault_but_does_not_hide_a_gross_one():
    model = trained(pumps(1, 60)).model
    data = pumps(1, 70, extra_load=lambda hours: 50.0 * (hours >= 62 * 24))
    assert not get_flags(model, data).any()
    assert get_flags(model, changed(data, age(data) >= 65 * 24, "de_temp", 40.0))[-48:].all()


def test_a_warming_of_the_whole_fleet_flags_no_pump_and_hides_no_fault(pump_model):
    data = pumps(5, 70)
    gains = data.readings["asset"].map({"p00": 0.85, "p01": 1.15}).fillna(1).to_numpy()
    warming = 12 * gains * np.clip((age(data) - 62 * 24) / 48, 0, 1)
    for column in ("de_temp", "nde_temp"):
        data = changed(data, np.ones(len(data)), column, warming)
    verdicts = pump_model.verdicts(data, {})
    assert not verdicts["anomalous"].any()
    assert verdicts["anomaly_shared"][age(data) >= 64 * 24].isin(["de_temp", "nde_temp"]).all()
    is_faulty = is_asset(data, "p02") & (age(data) >= 66 * 24)
    flags = get_flags(pump_model, changed(data, is_faulty, "de_temp", 15.0))
    assert flags[is_faulty].mean() > 0.9
    assert not flags[~is_faulty].any()


@pytest.mark.parametrize("size", [1, 7, 45])
def test_verdicts_from_memory_equal_those_from_the_whole_history(model, size):
    data = with_events(machines(4, 60, seed=2), ("p01", 30 * HOUR, "replacement"))
    data = changed(data, (age(data) > 40) & is_asset(data, "p00"), "0", 9.0)
    data.features.iloc[[3, 35, 100], 1] = np.nan
    data.readings.loc[[130, 131, 132], "condition"] = "stopped"
    memory = {}
    parts = []
    for start in range(0, 60, size):
        batch = data.take((age(data) >= start) & (age(data) < start + size))
        parts.append(model.verdicts(batch, memory).set_axis(batch.usable().readings["reading"].to_numpy()))
        memory = codec.loads(codec.dumps(memory))
    actual = pd.concat(parts).sort_index().reset_index(drop=True)
    pd.testing.assert_frame_equal(actual, model.verdicts(data, {}), rtol=1e-4)


@pytest.mark.parametrize("event", ["replacement", "healthy"])
def test_a_repair_starts_a_new_baseline_before_and_after_a_refresh(event):
    data = pumps(1, 100)
    model = trained(data.take(age(data) < 60 * 24)).model
    data = changed(data, age(data) >= 62 * 24, "de_temp", 10.0)
    assert get_flags(model, data)[63 * 24 :].all()
    repaired = with_events(data, ("p00", 62 * DAY, event))
    for version in (model, trained(repaired).model):
        assert not get_flags(version, repaired).any()
        assert get_flags(version, changed(repaired, age(data) >= 95 * 24, "de_temp", 5.0))[-48:].all()


@pytest.mark.parametrize("ramp_days", [0, 40, 200])
def test_a_lasting_or_slow_fault_is_never_learned_as_normal(ramp_days):
    data = pumps(1, 270)
    wear = 10 * np.clip((age(data) / 24 - 60) / (ramp_days or 1e-9), 0, 1)
    data = changed(data, np.ones(len(data)), "de_temp", wear)
    for days in (170, 220, 263):
        model = crowned(trained(data.take(age(data) < days * 24))).model
        assert get_flags(model, data)[days * 24 : (days + 7) * 24].all()


def test_readings_under_an_open_case_are_learned_after_three_weeks_so_a_new_duty_ends_its_false_case():
    data = pumps(1, 130, extra_load=lambda hours: 50.0 * (hours >= 60 * 24))
    data = changed(data, age(data) >= 60 * 24, "pressure", 4.0 * (data.features["load"] - 60))
    assert get_flags(trained(data.take(age(data) < 60 * 24)).model, data)[-7 * 24 :].mean() > 0.5
    data.readings["suspect"] = age(data) >= 60 * 24
    model = trained(data).model
    assert (model.trained_on % 10**6).max() == (130 - 21) * 24 - 2
    assert not get_flags(model, data)[-7 * 24 :].any()


def test_readings_that_a_person_calls_healthy_are_within_the_limits():
    data = pumps(1, 150)
    data = changed(data, age(data) >= 110 * 24, "de_temp", 8.0)
    assert get_flags(trained(data).model, data)[-48:].all()
    data.readings.loc[age(data) >= 110 * 24, "label"] = "ok"
    assert not get_flags(trained(data).model, data).any()


def test_faults_and_the_approach_to_a_failure_are_not_learned():
    data = with_events(machines(1, 400), ("p00", 199 * HOUR, "failure"))
    data = changed(data, (age(data) >= 250) & (age(data) < 260), "0", 1.0, "wear")
    data.readings["suspect"] = (age(data) >= 240) & (age(data) < 250)
    assert set(trained(data).model.trained_on) == {*range(160), *range(200, 240), *range(260, 320)}


def test_a_first_stop_and_the_start_up_after_it_are_not_scored(pump_model):
    data = pumps(1, 70, extra_load=lambda hours: -1000.0 * ((hours >= 1500) & (hours < 1540)))
    verdicts = pump_model.verdicts(data, {})
    assert not verdicts["anomalous"].any()
    assert verdicts["anomaly_skipped"].dropna().to_dict() == {
        **dict.fromkeys(range(1500, 1540), "stopped"),
        **dict.fromkeys(range(1540, 1545), "starting"),
    }


def test_a_loss_of_flow_under_load_is_a_fault_and_no_stop(pump_model):
    data = pumps(1, 70)
    is_dry = age(data) >= 1600
    for column in ("flow", "pressure"):
        data = changed(data, is_dry, column, -data.features[column])
    assert get_flags(pump_model, data)[is_dry].all()


def test_missing_and_extra_columns_raise_no_alarm(pump_model):
    data = pumps(2, 70)
    for column in ("load", "nde_temp"):
        assert not get_flags(pump_model, replace(data, features=data.features.drop(columns=column).assign(x="y"))).any()
    assert pump_model.verdicts(data.take(np.arange(0)), {}).empty


def test_known_faults_stay_familiar_on_new_machines_and_at_any_severity():
    data = machines(12, 120)
    model = trained(changed(data, (age(data) >= 100) & (data.readings["asset"] < "p04"), "0", 10.0, "wear")).model
    other = machines(13, 120)
    other = other.take(is_asset(other, "p12"))
    is_late = age(other) >= 100
    for column, change, expected in [("0", 12.0, 0), ("0", 60.0, 0), ("0", -15.0, 1), ("4", 15.0, 1)]:
        verdicts = model.verdicts(changed(other, is_late, column, change), {})[is_late]
        assert verdicts["anomalous"].all()
        assert verdicts["unfamiliar"].mean() == pytest.approx(expected, abs=0.05)


def test_a_table_of_2000_columns_is_learned():
    data = machines(1, 1000, width=2000)
    assert judged(trained(data)).outcome == "promoted"


def test_a_counter_is_not_monitored():
    data = machines(1, 300)
    assert "hours" not in trained(replace(data, features=data.features.assign(hours=age(data)))).model.columns


def test_too_few_readings_give_a_reason_and_only_faults_give_no_model():
    challenger = trained(rows(ok=20))
    assert challenger.model is None
    assert judged(challenger).outcome == "insufficient_evidence"
    assert "there are 14" in judged(challenger).reason
    assert trained(rows(wear=50, leak=50), normal=None) is None


def test_a_wrong_clock_does_not_move_the_hold_out():
    data = machines(1, 200)
    data.readings["time"] += 1.7e9
    data.readings.loc[[0, 199], "time"] = 0, 4e9
    assert trained(data).model.trained_on.max() == 158


def test_a_long_open_case_does_not_block_a_refresh():
    data = machines(1, 3000)
    data = changed(data, age(data) >= 1500, "0", 20.0)
    data.readings["suspect"] = age(data) >= 1500
    challenger = trained(data)
    assert judged(challenger).outcome == "promoted"
    assert get_flags(challenger.model, data)[1500:].all()
