import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.models.life.plant import dataset, failure_events, fleet, job
from wearline.estimators import RULRegressor
from wearline.estimators.life import _regressor as _rul
from wearline.estimators.life._columns import LifeColumns
from wearline.models.life.holdout import observed_lives
from wearline.models.life.model import LifeModel
from wearline.models.life.reassurance import despite_trouble
from wearline.models.life.training import train
from wearline.registry import codec


@pytest.fixture(scope="module")
def model():
    frame, _ = fleet(20, shape="hinge")
    return train(job(dataset(frame, failure_events(frame), dated=True), life={"horizon": 30})).model


def eventful():
    """Two pumps with two lives each, stops, bad sensors and missing values."""
    frame, _ = fleet(4, seed=1, length=50)
    ends = frame.groupby("asset")["time"].max().to_numpy()
    life = pd.factorize(frame["asset"])[0]
    random = np.random.default_rng(0)
    frame = frame.assign(
        asset=np.where(life < 2, "A", "B"),
        time=frame["time"] + np.where(life % 2, ends[life - 1] + 3, 0),
        condition=random.choice(["ok", "stopped", "flat"], len(frame), p=[0.7, 0.2, 0.1]),
        heat=frame["heat"].mask(random.random(len(frame)) < 0.3),
        flow=frame["flow"].mask(random.random(len(frame)) < 0.3),
    )
    return dataset(frame, [("A", ends[0], "failure"), ("B", ends[2] + 1.5, "replacement")], dated=True)


@pytest.mark.parametrize("family", ["age", "trend", "fleet_curve", "trees"])
def test_scoring_in_pieces_from_a_small_memory_equals_scoring_at_once(family, monkeypatch):
    frame, _ = fleet(8, length=50)
    past = dataset(frame, failure_events(frame), dated=True)
    estimator = RULRegressor(family=family).fit_lives(observed_lives(past).histories, LifeColumns("asset", "time"))
    model, data = LifeModel(estimator, past, time_is_age=False), eventful()
    whole = model.verdicts(data, {}).set_index(data.usable().readings["reading"])

    model, memory, pieces = codec.loads(codec.dumps(model)), {}, []
    monkeypatch.setattr(_rul, "_BLOCK_ROWS", 7)
    times = np.unique(data.readings["time"])
    cuts = np.sort(np.r_[times[:4], np.random.default_rng(0).choice(times, 25)])
    piece = np.searchsorted(cuts, data.readings["time"])
    for index in range(len(cuts) + 1):
        part = data.take(piece == index)
        pieces.append(model.verdicts(part, memory).set_index(part.usable().readings["reading"]))
        memory = json.loads(json.dumps(memory, allow_nan=False))
    pd.testing.assert_frame_equal(pd.concat(pieces).sort_index(), whole, check_index_type=False)
    assert len(json.dumps(memory["A"])) < 4000


def test_nothing_is_carried_over_a_repair(model):
    data = eventful()
    later = (data.readings["asset"] == "A") & (data.readings["time"] > data.events.set_index("asset")["time"]["A"])
    alone = model.verdicts(data.take(later.to_numpy()), {})
    within = model.verdicts(data, {})[later[data.readings["condition"] == "ok"].to_numpy()]
    np.testing.assert_allclose(within["rul"], alone["rul"])


def test_a_steady_running_pump_is_not_expected_to_fail_within_the_horizon(model):
    steady = fleet(1, seed=2, shape="hinge", length=2000)[0][:400]
    last = model.verdicts(dataset(steady, dated=True), {}).iloc[-1]
    assert (last["rul"], last["rul_high"], last["wearing"]) == (30, 30, False)
    assert last["rul_note"].startswith("more than 30 days")
    assert last["rul_note"].endswith("no wear trend yet, no failure expected within 30 days")


def test_a_wearing_pump_gets_days_and_a_range(model):
    frame, left = fleet(1, seed=2, shape="hinge")
    row = model.verdicts(dataset(frame, dated=True), {})[left == 12].iloc[0]
    assert row["wearing"]
    assert row["rul"] == pytest.approx(12, abs=3)
    assert row["rul_note"] == f"{row['rul']:.0f} days ({row['rul_low']:.0f} to {row['rul_high']:.0f})"


def test_a_pump_unlike_any_known_one_is_not_reassured_about(model):
    steady = fleet(1, seed=2, shape="hinge", length=2000)[0][:50]
    assert "noise0" not in model.columns
    steady.loc[49, "noise0"] = 27.7
    before, last = model.verdicts(dataset(steady, dated=True), {})[-2:].to_dict("records")
    assert before["rul_low"] > 15
    assert last["rul_low"] == 0
    assert last["rul_note"] == "unknown: noise0 is outside the range seen in machines that lasted"


def test_a_warning_stands_for_a_pump_unlike_any_known_one_but_its_range_reaches_zero(model):
    frame, left = fleet(1, seed=2, shape="hinge")
    row = model.verdicts(dataset(frame.assign(noise0=27.7), dated=True), {})[left == 10].iloc[0]
    assert row["rul"] == pytest.approx(10, abs=3)
    assert row["rul_note"].endswith(
        f"(0 to {row['rul_high']:.0f}): noise0 is outside the range that the model has seen"
    )


def test_in_trouble_only_a_short_life_that_the_sensors_show_is_kept(model):
    frame, left = fleet(1, seed=2, shape="hinge")
    verdicts = model.verdicts(dataset(frame, dated=True), {})
    shown = pd.DataFrame(map(despite_trouble, verdicts.to_dict("records")))
    pd.testing.assert_frame_equal(shown[left < 10], verdicts[left < 10], check_dtype=False)
    assert shown["rul_note"][left > 20].str.startswith("unknown: ").all()
    assert shown["rul"][left > 20].isna().all()


def test_a_long_stop_changes_no_estimate(model):
    frame = fleet(1, seed=2, shape="hinge")[0].assign(condition="ok")
    stop = frame[frame["time"] == 70].assign(time=70.5, condition="stopped", heat=0.0)
    paused = frame.assign(time=frame["time"] + np.where(frame["time"] > 70, 200, 0))
    restart = stop.assign(time=270.5, condition="flat")
    np.testing.assert_allclose(
        model.verdicts(dataset(pd.concat([paused, stop, restart]), dated=True), {})["rul"],
        model.verdicts(dataset(frame, dated=True), {})["rul"],
    )


def test_a_reading_with_no_time_has_no_estimate_and_a_missing_column_is_a_missing_value(model):
    data = dataset(fleet(1, seed=2)[0][:3].assign(time=[1, 2, np.nan]), dated=True)
    verdicts = model.verdicts(replace(data, features=data.features.drop(columns="heat")), {})
    assert verdicts["rul"].isna().tolist() == [False, False, True]
    assert verdicts["rul_note"][2] == "no estimate: the reading has no time"
    assert not verdicts["wearing"][2]
    assert model.verdicts(data.take(np.array([2])), {})["rul"].isna().all()


def test_the_exported_estimator_reads_a_frame_with_dates(model):
    frame, left = fleet(1, seed=2, shape="hinge")
    frame["time"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(frame["time"], "D")
    assert model.estimator.predict(frame)[left == 12] == pytest.approx(12, abs=3)
