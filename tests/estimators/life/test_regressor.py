import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from benchmarks.datasets import cmapss
from tests.models.life.plant import fleet
from wearline.estimators import RULRegressor
from wearline.metrics import interval_coverage
from wearline.registry import codec

FAMILIES = ["age", "trend", "fleet_curve", "trees"]


def rmse(model, frame, left):
    return np.sqrt(np.mean((model.predict(frame) - np.minimum(left, model.horizon_)) ** 2))


@pytest.fixture(scope="module")
def model():
    return RULRegressor(horizon=50).fit(*fleet(30, regimes=True))


@pytest.fixture(scope="module")
def unseen():
    return fleet(40, seed=1, regimes=True)


def test_it_finds_the_regime_and_the_sensors_that_wear(model, unseen):
    assert model.conditions_ == ["speed"]
    assert sorted(model.sensors_) == ["flow", "heat"]
    assert rmse(model, *unseen) < 3.5 < model.leaderboard_[0]["rmse"] / 3


@pytest.mark.parametrize("kind", ["text", "continuous"])
def test_a_named_mode_or_a_continuous_load_is_taken_out_too(kind):
    frame, left = fleet(30)
    load = np.random.default_rng(0).random(len(frame))
    effect = 80 * (load > 0.5 if kind == "text" else load**2)
    load = np.where(load > 0.5, "high", "low") if kind == "text" else load
    frame = frame.assign(load=load, heat=frame["heat"] + effect).drop(columns="flow")
    model = RULRegressor(horizon=50, family="fleet_curve").fit(frame, left)
    assert model.conditions_ == ["load"]
    assert model.leaderboard_[0]["rmse"] < 7


def test_a_sensor_that_tells_kinds_of_failure_apart_is_kept_and_one_that_drifts_is_not():
    frame, left = fleet(24)
    life, noise = pd.factorize(frame["asset"])[0], np.random.default_rng(0).normal(size=(2, len(frame)))
    frame["either"] = np.where(life % 2, 5, -5) * np.exp(-left / 25) + noise[0]
    frame["drift"] = pd.Series(noise[1]).groupby(life).cumsum()
    assert sorted(RULRegressor(family="trend").fit(frame, left).sensors_) == ["either", "flow", "heat"]


@pytest.mark.parametrize("coverage", [0.8, 0.9])
def test_ranges_hold_on_unseen_lives(model, unseen, coverage):
    frame, left = unseen
    estimates, ranges = model.predict(frame), model.predict_interval(frame, coverage)
    assert ((ranges[:, 0] >= 0) & (ranges[:, 0] <= estimates) & (estimates <= ranges[:, 1])).all()
    assert ranges.max() == 50
    soon = estimates < 40
    assert interval_coverage(np.minimum(left, 50)[soon], ranges[soon]) == pytest.approx(coverage, abs=0.07)


@pytest.mark.parametrize("family", FAMILIES)
def test_an_estimate_depends_on_its_own_past_alone_in_any_row_order(family):
    model = RULRegressor(family=family).fit(*fleet(8))
    assert model.family_ == family
    frame, _ = fleet(4, seed=1)
    whole = np.column_stack([model.predict(frame), model.predict_interval(frame)])
    part = frame[(frame["time"] < 70) & (frame["asset"] != "P1-0")].sample(frac=1, random_state=0)
    stored = codec.loads(codec.dumps(model))
    np.testing.assert_allclose(
        np.column_stack([stored.predict(part), stored.predict_interval(part)]), whole[part.index]
    )


def test_training_ignores_row_order_even_among_equal_times():
    frame, left = fleet(8)
    frame["time"], left = frame["time"] // 2, (frame["time"] + left) // 2 - frame["time"] // 2
    shuffled = frame.sample(frac=1, random_state=0)
    first, second = RULRegressor().fit(frame, left), RULRegressor().fit(shuffled, left[shuffled.index])
    np.testing.assert_allclose(first.predict(frame)[shuffled.index], second.predict(shuffled))


def test_dates_give_estimates_in_the_unit_of_the_labels():
    frame, left = fleet(6)
    dated = frame.assign(time=pd.Timestamp("2024-03-01", tz="Europe/Berlin") + pd.to_timedelta(frame["time"], "D"))
    days = RULRegressor(horizon=50).fit(dated, pd.to_timedelta(left, "D")).predict(dated)
    hours = RULRegressor(horizon=1200).fit(dated, 24 * left).predict(dated)
    np.testing.assert_allclose(hours, 24 * days, rtol=0.02)
    assert np.abs(days - np.minimum(left, 50)).mean() < 3


def test_gaps_and_missing_values_cost_little(model, unseen):
    frame, left = unseen
    random = np.random.default_rng(0)
    frame = frame.assign(
        heat=frame["heat"].mask(random.random(len(frame)) < 0.2),
        flow=frame["flow"].mask(random.random(len(frame)) < 0.2, np.inf).astype("Float64"),
    )
    kept = random.random(len(frame)) < 0.6
    assert rmse(model, frame[kept], left[kept]) < 5


def test_a_history_may_start_in_mid_life(model, unseen):
    frame, left = unseen
    late = left < 45
    assert rmse(model, frame[late], left[late]) < 6


def test_a_row_with_no_time_has_no_estimate_and_no_rows_give_none(model, unseen):
    frame = unseen[0][:5].assign(time=[1, 2, np.nan, 4, 5])
    assert np.isnan(model.predict(frame)).tolist() == [False, False, True, False, False]
    assert model.predict_interval(frame[:0]).shape == (0, 2)


@pytest.mark.parametrize("failures", [2, 5, 20])
def test_a_steady_machine_older_than_any_failure_is_not_said_to_be_failing(failures):
    model = RULRegressor(horizon=20).fit(*fleet(failures, shape="hinge"))
    steady = fleet(1, seed=1, shape="hinge", length=2000)[0][:500]
    assert model.predict(steady)[-1] > 19


def test_unfinished_lives_lengthen_the_estimate_and_are_not_failures():
    frame, left = fleet(40)
    stopped = frame["time"] <= 90
    labels = np.where(frame["time"] + left <= 90, left, np.nan)
    known = ~np.isnan(labels)
    by_age = RULRegressor(horizon=200, family="age")
    new = frame[:1]
    assert clone(by_age).fit(frame[known], labels[known]).predict(new) < 80
    assert clone(by_age).fit(frame[stopped], labels[stopped]).predict(new) > 85
    assert rmse(RULRegressor(horizon=50).fit(frame[stopped], labels[stopped]), *fleet(20, seed=1)) < 4.5


@pytest.mark.parametrize(("failures", "allowed"), [(1, {"trend"}), (4, {"trend", "fleet_curve"})])
def test_few_failures_get_a_simple_model(failures, allowed):
    assert RULRegressor().fit(*fleet(failures)).family_ in allowed


def test_sensors_that_know_nothing_leave_the_age_only_estimate():
    frame, left = fleet(12, extra=40)
    assert RULRegressor().fit(frame.drop(columns=["heat", "flow"]), left).family_ == "age"


def test_with_no_failure_the_trend_runs_to_the_given_level():
    frame, left = fleet(3, shape="hinge")
    model = RULRegressor(horizon=30, indicator="flow", failure_level=139).fit(frame[left > 10])
    assert np.median(abs(model.predict(frame) - left)[left < 20]) < 3
    assert (model.predict(frame)[left > 60] == 30).all()


def test_the_horizon_is_the_labels_cap_or_is_learned():
    frame, left = fleet(6)
    assert RULRegressor().fit(frame, np.minimum(left, 40)).horizon_ == 40
    median = frame.groupby("asset")["time"].max().median()
    assert RULRegressor().fit(frame, left).horizon_ == pytest.approx(2 / 3 * median, abs=0.5)


def test_a_bare_array_is_cut_into_lives_where_the_labels_start_again():
    frame, left = fleet(6)
    model = RULRegressor().fit(frame[["heat", "flow"]].to_numpy(), left)
    frame, left = fleet(1, seed=1)
    assert rmse(model, frame[["heat", "flow"]].to_numpy(), left) < 8


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
def test_any_tiny_or_ragged_fleet_gives_ordered_finite_answers(seed):
    random = np.random.default_rng(seed)
    frame, left = fleet(random.integers(1, 11), seed=seed, length=random.choice([3, 10, 40]), noise=seed % 2 / 20)
    lives = pd.factorize(frame["asset"])[0]
    sensors = frame.columns[2:]
    frame[sensors] = frame[sensors].mask(random.random((len(frame), len(sensors))) < random.choice([0, 0.5]))
    frame.loc[lives == random.integers(10), sensors] = np.nan
    left[(random.random(11) < 0.3)[lives] & (lives > 0)] = np.nan
    kept = (random.random(len(frame)) < random.choice([0.02, 0.5, 1])) | (left == 0)
    model = RULRegressor(horizon=random.choice([None, 0.5, 1e6])).fit(frame[kept], left[kept])
    estimates, (low, high) = model.predict(frame), model.predict_interval(frame).T
    assert ((low >= 0) & (low <= estimates) & (estimates <= high) & (estimates <= model.horizon_)).all()


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"asset": "unit"}, 1, r"lacks the columns \['unit'\]"),
        ({"time": "asset"}, 1, "'asset' must hold numbers or dates"),
        ({"horizon": 0}, 1, "horizon must be a positive"),
        ({"family": "trees"}, 1, "needs 8 failures; there are 2"),
        ({"family": "forest"}, 1, "must be one of"),
        ({"failure_level": 3}, 1, "need indicator="),
        ({}, -1, "cannot be negative"),
        ({}, np.nan, "No life has failed"),
    ],
)
@pytest.mark.filterwarnings("ignore:Could not infer format")
def test_what_cannot_be_fitted_is_explained(options, labels, message):
    frame, left = fleet(2)
    with pytest.raises(ValueError, match=message):
        RULRegressor(**options).fit(frame, labels * left)


def test_what_cannot_be_predicted_is_explained(model, unseen):
    with pytest.raises(NotFittedError):
        RULRegressor().predict(unseen[0])
    with pytest.raises(ValueError, match=r"lacks the columns \['heat'\]"):
        model.predict(unseen[0].drop(columns="heat"))
    with pytest.raises(ValueError, match="coverage must lie"):
        model.predict_interval(unseen[0], 90)


def test_six_regimes_of_c_mapss_are_found_and_cross_validate_well(data_dir):
    engines = cmapss("FD002")[0]
    left = engines.groupby("unit")["cycle"].transform("max") - engines["cycle"]
    model = RULRegressor("unit", "cycle", 125, family="trees").fit(engines, left)
    assert len(model.fitted_.health.weights) == 6
    assert model.leaderboard_[0]["rmse"] < 9
