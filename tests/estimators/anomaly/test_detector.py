import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.datasets import tennessee_eastman
from wearline.estimators import AnomalyDetector
from wearline.estimators.anomaly import NormalBehaviorModel, ResidualChart
from wearline.estimators.anomaly._statistics import compute_quantile, smooth


def alarms(detector, X, **facts):
    return (detector.predict(X, **facts) == -1).mean()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks():
    reason = "they expect alarms on the training rows, which a limit from unseen rows need not give"
    check_estimator(
        AnomalyDetector(),
        expected_failed_checks=dict.fromkeys(["check_outliers_train", "check_outliers_fit_predict"], reason),
    )


@pytest.mark.parametrize("history", [False, True])
def test_false_alarms_on_fresh_gaussian_rows_are_as_asked(history):
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(6, 6))
    old, new = (rng.normal(size=(8000, 6)) @ mixing for _ in range(2))
    facts = {"lives": np.zeros(8000)} if history else {}
    rate = alarms(AnomalyDetector(0.02).fit(old, **facts), new, **facts)
    assert 0 < rate < 0.02 if history else rate == pytest.approx(0.02, abs=0.007)
    calibrated = AnomalyDetector(0.02).fit(old[:4000], **{name: lives[:4000] for name, lives in facts.items()})
    assert alarms(calibrated.calibrate(new, **facts), old, **facts) == pytest.approx(0.02, abs=0.007)


def test_more_columns_than_rows():
    rng = np.random.default_rng(1)
    detector, new = AnomalyDetector().fit(rng.normal(size=(80, 200))), rng.normal(size=(1000, 200))
    assert alarms(detector, new) < 0.02
    assert alarms(detector, new + 4 * (np.arange(200) < 20)) > 0.95


def test_a_broken_relation_is_an_alarm_but_a_gap_is_not():
    rng = np.random.default_rng(2)
    flow = rng.normal(size=500)
    detector = AnomalyDetector().fit(np.column_stack([flow, 2 * flow + rng.normal(0, 0.01, 500), np.ones(500)]))
    rows = [[1, 2, 1], [1, 1.5, 1], [1, np.nan, 1], [np.inf, 2, np.nan], [1, 2, 2]]
    assert detector.predict(rows).tolist() == [1, -1, 1, 1, -1]


def test_readings_are_compared_at_like_speed():
    rng = np.random.default_rng(3)

    def run(rpm):
        return np.column_stack([40 * np.log10(rpm), 20 * np.log10(rpm), 0 * rpm]) + rng.normal(0, 0.3, (len(rpm), 3))

    rpm, slow = rng.uniform(900, 1800, 600), np.full(300, 1000.0)
    detector = AnomalyDetector().fit(run(rpm), speed=rpm)
    assert alarms(detector, run(slow), speed=slow) < 0.03
    assert alarms(detector, run(slow)) < 0.03
    assert alarms(detector, run(slow * 1.3), speed=slow) == 1


def test_history_catches_a_small_lasting_shift_and_forgets_a_spike():
    rng = np.random.default_rng(5)
    old, new, lives = rng.normal(size=(1000, 5)), rng.normal(size=(1000, 5)), np.zeros(1000)
    detector, shifted = AnomalyDetector().fit(old, lives=lives), new + np.array([2.5, 0, 0, 0, 0])
    assert alarms(detector, shifted, lives=lives) > 0.8 > 0.3 > alarms(detector, shifted)
    spikes = np.arange(50, 1000, 50)
    new[spikes, 0] = 50
    said = detector.predict(new, lives=lives)
    assert (said[spikes] == -1).all()
    assert (said[spikes + 2] == -1).mean() <= 0.1


def test_facts_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="need 20 values"):
        AnomalyDetector().fit(np.eye(20), speed=[1, 2])


def test_tennessee_eastman_training_runs(data_dir):
    healthy, later = tennessee_eastman("d00"), tennessee_eastman("d00_te")
    detector = AnomalyDetector().fit(healthy, lives=np.zeros(500))
    assert alarms(detector, later, lives=np.zeros(960)) < 0.02
    detector.calibrate(later, lives=np.zeros(960))
    for fault in ("d05", "d10", "d11", "d19"):
        assert alarms(detector, tennessee_eastman(fault), lives=np.zeros(480)) > 0.8


@pytest.mark.parametrize("rows", [np.ones((9, 3)), np.vstack([np.ones((9, 3)), np.full((20, 3), np.nan)])])
def test_too_few_rows_are_refused_and_leave_the_limits_as_they_were(rows):
    detector = AnomalyDetector().fit(np.random.default_rng(0).normal(size=(100, 3)))
    for learn in (detector.calibrate, detector.fit):
        with pytest.raises(ValueError, match="10 healthy rows with values are needed; got n_samples = 9"):
            learn(rows)
    assert detector.predict([[0, 0, 0], [1000, 0, 0]]).tolist() == [1, -1]


def test_calibration_without_histories_keeps_the_limits_of_the_views_that_need_them():
    rng = np.random.default_rng(0)
    detector = AnomalyDetector().fit(rng.normal(size=(400, 3)), lives=np.arange(400) // 100)
    before = detector.threshold_
    assert detector.calibrate(3 * rng.normal(size=(50, 3))).threshold_ == before
    assert detector.predict([[6, 0, 0]]).tolist() == [1]


def test_fit_predict_judges_each_row_at_its_speed():
    rng = np.random.default_rng(0)
    rpm = np.append(rng.uniform(900, 1800, 300), 1000)
    X = np.append(rpm[:-1] / 100 + rng.normal(0, 0.2, 300), 16)[:, None]
    assert AnomalyDetector().fit_predict(X, speed=rpm, healthy=np.arange(301) < 300)[-1] == -1


def test_smoothing_and_quantiles_equal_those_of_pandas_and_numpy():
    values = np.random.default_rng(0).normal(size=(200, 3))
    averages = smooth(values, np.full(200, 2.0), np.array([0, 10.0]), np.full((2, 3), np.nan))
    np.testing.assert_allclose(averages[:, 0], values, atol=1e-6)
    np.testing.assert_allclose(
        averages[:, 1], pd.DataFrame(values).ewm(alpha=1 - np.exp(-0.2), adjust=False).mean(), atol=1e-6
    )
    values[values > 1] = np.nan
    np.testing.assert_allclose(compute_quantile(values, 0.9), np.nanquantile(values, 0.9, axis=0))


def test_the_regression_recovers_a_thermal_lag_at_any_sampling_interval():
    minutes = np.arange(30 * 1440)
    load = np.random.default_rng(0).uniform(0, 1, 120).repeat(360)
    temperature = 40 + 20 * pd.Series(load).ewm(alpha=1 - np.exp(-1 / 60), adjust=False).mean()
    for step in (1, 10):
        rows = pd.DataFrame({"load": load, "temperature": temperature})[step - 1 :: step]
        metadata = {"times": 60.0 * minutes[step - 1 :: step]}
        detector = AnomalyDetector(context=["load"]).fit(rows, **metadata)
        assert np.abs(detector.residuals(rows, **metadata)[:, 1]).max() < 2
        detector.set_params(behavior_model=NormalBehaviorModel(thermal_lag=0)).fit(rows, **metadata)
        assert np.abs(detector.residuals(rows, **metadata)[:, 1]).max() > 10


def test_limits_follow_the_rate_of_false_cases_and_hold_it_for_heavy_tails():
    years = 6
    values = np.random.default_rng(0).standard_t(10, (8766 * (1 + years), 2))
    times = 3600.0 * np.arange(len(values))
    counts = []
    for rate in (1, 30):
        detector = AnomalyDetector(false_cases_per_year=rate, chart=ResidualChart()).fit(
            values[:8766], times=times[:8766]
        )
        flags = detector.predict(values[8766:], times=times[8766:]) < 0
        counts.append(np.count_nonzero(flags[1:] & ~flags[:-1]))
        assert counts[-1] <= rate * years
    assert counts[1] > 3 * max(counts[0], 1)


def test_a_slow_fault_that_runs_with_the_season_is_not_fitted_as_its_effect():
    random = np.random.default_rng(0)
    hours = np.arange(200 * 24)
    season = 15 * hours / hours[-1]
    ambient = season + 4 * np.sin(hours * 2 * np.pi / 24) + random.normal(0, 1, len(hours))
    rows = pd.DataFrame({"ambient": ambient, "bearing": 30 + ambient + season + random.normal(0, 0.5, len(hours))})
    detector = AnomalyDetector(context=["ambient"], behavior_model=NormalBehaviorModel(thermal_lag=0))
    residuals = detector.fit(rows, times=3600.0 * hours).residuals(rows, times=3600.0 * hours)[:, 1]
    assert residuals[-24:].mean() - residuals[:24].mean() == pytest.approx(15, abs=2)


def test_the_inferred_context_is_the_causes_and_not_their_effects():
    random = np.random.default_rng(0)
    load = random.normal(size=3000)
    ambient = random.normal(size=3000)
    heat = pd.Series(load + ambient).ewm(alpha=0.3).mean().to_numpy()
    temperatures = heat[:, None] + random.normal(0, 0.05, (3000, 6))
    detector = AnomalyDetector().fit(np.column_stack([temperatures, load, ambient]), times=3600.0 * np.arange(3000))
    speed_index = 8
    assert sorted(detector.baselines_[0].behavior.context_) == [6, 7, speed_index]
