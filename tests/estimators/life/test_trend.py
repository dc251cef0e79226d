import pickle

import numpy as np
import pandas as pd
import pytest

from tests.models.life.plant import fleet
from wearline.estimators import DegradationTrend
from wearline.metrics import interval_coverage

TIME = np.arange(201.0)
LINE = 2 + 0.05 * np.maximum(TIME - 100, 0)  # reaches 7 at 200
EXPONENTIAL = 2 + 5 * np.exp(0.04 * (TIME - 200))


def pump(values, noise=0.0, seed=0):
    return pd.DataFrame({"time": TIME, "rms": values + np.random.default_rng(seed).normal(0, noise, len(TIME))})


@pytest.mark.parametrize("curve", [LINE, EXPONENTIAL], ids=["line", "exponential"])
@pytest.mark.parametrize("sign", [1, -1], ids=["rising", "falling"])
def test_a_known_curve_is_extended_to_the_level(curve, sign):
    frame = pump(sign * curve, 0.005)
    estimates = DegradationTrend(failure_level=sign * 7).fit(frame).predict(frame)
    np.testing.assert_allclose(estimates[[165, 180, 190]], [35, 20, 10], rtol=0.1)


def test_the_onset_is_where_the_given_level_is_passed_and_the_curve_is_reported():
    frame = pump(LINE)
    found = DegradationTrend(onset_level=3, failure_level=7).fit(frame).describe(frame)
    assert found["since_onset"][:120].isna().all()
    assert found["since_onset"][180] == pytest.approx(60, abs=4)
    assert found.loc[180, ["level", "slope"]].tolist() == pytest.approx([6, 0.05], rel=0.03)


@pytest.mark.parametrize("seed", range(5))
def test_a_steady_pump_has_no_estimate_even_with_a_spike(seed):
    frame = pump(np.where(TIME == 120, 90, 2), 0.1, seed)
    model = DegradationTrend(failure_level=7).fit(frame)
    assert np.isnan(model.predict(frame)).all()
    assert np.isnan(model.predict_interval(frame)).all()


def test_a_step_that_stays_flat_is_no_trend():
    frame = pump(np.where(TIME < 50, 2, 4), 0.05)
    estimates = DegradationTrend(failure_level=7).fit(frame).predict(frame)
    assert not (estimates[100:] < 300).any()


def test_a_pump_past_the_level_has_nothing_left():
    frame = pump(np.minimum(2 * LINE, 9), 0.02)
    assert DegradationTrend(failure_level=7).fit(frame).predict(frame)[-1] < 1


def test_ranges_hold_on_noisy_curves():
    shares = []
    for seed in range(20):
        frame = pump(LINE if seed % 2 else EXPONENTIAL, 0.1, seed)
        ranges = DegradationTrend(failure_level=7).fit(frame).predict_interval(frame)
        shares.append(interval_coverage(200 - TIME[150:195], ranges[150:195]))
    assert np.mean(shares) > 0.85


def test_ranges_widen_where_past_failures_did_not_follow_the_curve():
    frame, left = fleet(16, shape="hinge")
    frame["heat"] += 4 * np.sin(frame["time"] / 5)
    past = frame["asset"].isin(frame["asset"].unique()[:8])
    shares = []
    for labels in (None, left[past]):
        model = DegradationTrend(indicator="heat", failure_level=56).fit(frame[past], labels)
        ranges = model.predict_interval(frame[~past])
        answered = ~np.isnan(ranges[:, 0])
        shares.append(interval_coverage(left[~past][answered], ranges[answered]))
    assert shares[0] < 0.75 < 0.85 < shares[1]


def test_the_level_is_learned_from_failures_and_the_model_survives_pickling():
    frame, left = fleet(8, shape="hinge")
    model = DegradationTrend(indicator="flow").fit(frame, left)
    assert model.failure_level_ == pytest.approx(144 - 5, abs=0.3)
    assert np.median(abs(model.predict(frame) - left)[left < 20]) < 3
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(frame), model.predict(frame))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"indicator": "heat"}, "failure level must be given"),
        ({"failure_level": 1}, "indicator="),
        ({"indicator": "hat", "failure_level": 1}, "lacks the columns"),
        ({"indicator": "heat", "failure_level": 1, "onset_level": 1}, "must differ"),
    ],
)
def test_what_cannot_be_fitted_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        DegradationTrend(**options).fit(fleet(2)[0])
