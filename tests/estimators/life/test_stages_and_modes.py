"""Abrupt failures, several kinds of failure and unfamiliar machines, on simulated fleets."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.life_fleets import bearings
from tests.models.life.plant import fleet
from wearline.estimators import RULRegressor
from wearline.estimators.life._modes import find_modes
from wearline.metrics import interval_coverage
from wearline.registry import codec

BANDS = [f"band{number}" for number in range(20)]


@pytest.fixture(scope="module")
def rig():
    """A model of six bearings, and twenty others."""
    frame, left = bearings(26)
    past = pd.factorize(frame["asset"])[0] < 6
    return RULRegressor().fit(frame[past], left[past]), frame[~past], left[~past]


def steady(frame, readings=120):
    """Give a bearing that stays as the others are in early life."""
    usual = frame[frame["time"].between(10, 30)].drop(columns="asset").median()
    noise = np.random.default_rng(0).normal(0, 0.7, (readings, len(usual)))
    return pd.DataFrame(usual.to_numpy() + noise, columns=usual.index).assign(asset="new", time=range(readings))


def test_bearings_are_given_little_at_failure_and_seldom_so_early(rig):
    model, frame, left = rig
    life = frame["time"].to_numpy() + left
    little = model.predict(frame) < life / 10
    assert little[left == 0].mean() >= 0.85
    assert little[left > life / 2].mean() < 0.03
    assert interval_coverage(left, model.predict_interval(frame)) > 0.75


@pytest.mark.parametrize("failures", [1, 2, 6])
def test_two_readings_at_five_times_the_early_vibration_overrule_age_and_one_does_not(failures):
    frame, left = bearings(failures)
    model, calm = RULRegressor().fit(frame, left), steady(frame)
    loud = calm.copy()
    loud.loc[[60, 118, 119], BANDS] += 14  # dB
    expected, estimates = model.predict(calm), model.predict(loud)
    assert estimates[60:65].min() > 0.7 * expected[60:65].min()
    assert estimates[-1] < expected[-1] / 4


def test_a_bearing_that_heals_is_given_its_life_back(rig):
    model, frame, _ = rig
    calm = steady(frame)
    healed = calm.copy()
    healed.loc[50:70, BANDS] += 12
    expected, estimates = model.predict(calm), model.predict(healed)
    assert estimates[55] < expected[55] / 2
    assert estimates[-1] == pytest.approx(expected[-1], rel=0.1)


def test_age_alone_reads_no_sensor_when_it_is_asked_for():
    frame, left = bearings(4)
    model, calm = RULRegressor(family="age").fit(frame, left), steady(frame)
    np.testing.assert_array_equal(model.predict(calm), model.predict(calm.assign(**dict.fromkeys(BANDS, 30.0))))


def two_kinds(lives, seed):
    """In every other life, `heat` rises a third as far and `flow` goes the other way."""
    frame, left = fleet(lives, seed=seed, noise=0.05, extra=0)
    wear = np.exp(-left / 25) * (pd.factorize(frame["asset"])[0] % 2)
    random = np.random.default_rng(seed)
    return frame.assign(
        heat=frame["heat"] - 6.5 * wear,
        flow=frame["flow"] + 15 * wear,
        oil=4 * np.exp(-left / 25) + random.normal(0, 1, len(frame)),
    ), left


def test_a_running_life_is_given_to_its_own_failure_mode_in_any_steps():
    model = codec.loads(codec.dumps(RULRegressor(horizon=60, family="fleet_curve").fit(*two_kinds(24, 0))))
    frame, left = two_kinds(10, 1)
    curve, lives = model.fitted_.curve, model.fitted_.health.attach(model.life_columns_.read(frame))
    found = curve.follow(lives, np.ones(len(lives), bool), np.zeros((10, curve.state_size)))
    modes = lives.in_frame_order(found[:, -len(curve.curves) :]).argmax(axis=1)[left == 20]
    assert set(modes[::2]).isdisjoint(modes[1::2])
    assert np.abs(model.predict(frame) - left)[left < 40].mean() < 3

    state, early = np.zeros((10, model.fitted_.state_size)), lives.age < 30
    model.forecast(lives.take(early), state)
    np.testing.assert_allclose(
        model.forecast(lives.take(~early), state).estimate, model.forecast(lives).estimate[~early]
    )


@pytest.mark.parametrize("sizes", [[60], [30, 30], [52, 8], [20, 20, 20]])
def test_the_failure_modes_are_counted(sizes):
    truth = np.repeat(range(len(sizes)), sizes)
    rises = np.array([[8, 0, 0], [8, 12, 0], [8, 0, -12]])[truth] + np.random.default_rng(0).normal(size=(60, 3))
    np.testing.assert_array_equal(pd.factorize(find_modes(rises))[0], truth)


def test_only_a_true_stranger_has_a_range_that_reaches_zero():
    def with_meters(frame, offset):
        return frame.assign(hours=offset + 24 * frame["time"], serial=offset + pd.factorize(frame["asset"])[0])

    frame, left = fleet(10, shape="hinge")
    model = RULRegressor(horizon=30).fit(with_meters(frame, 0), left)
    frame, left = fleet(10, seed=1, shape="hinge")
    frame, early = with_meters(frame, 10**6), (left > 60) & (frame["time"] < 20)
    assert (model.predict_interval(frame)[early, 0] > 0).all()
    assert (model.predict_interval(frame.drop(columns="noise1"))[early, 0] > 0).all()
    for stranger in ({"noise1": 30.0}, {"noise1": -30.0}, {"speed": 3000.0}):
        assert (model.predict_interval(frame.assign(**stranger))[:, 0] == 0).all()
