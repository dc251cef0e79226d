import numpy as np
import pytest
from scipy import stats
from sklearn.decomposition import PCA

from wearline.estimators import MonitoredTwinSVC, PCAMonitor
from wearline.registry import codec

MIXING = np.random.default_rng(0).normal(size=(3, 12))


def process(rows, seed):
    rng = np.random.default_rng(seed)
    return 50 + rng.normal(size=(rows, 3)) @ MIXING + 0.4 * rng.normal(size=(rows, 12))


def test_statistics_and_limits_follow_their_formulas():
    X, fresh = process(200, 1), process(20, 2)
    monitor = codec.loads(codec.dumps(PCAMonitor(3).fit(X)))
    pca = PCA().fit(stats.zscore(X, ddof=1))
    scores = pca.transform((fresh - X.mean(axis=0)) / X.std(axis=0, ddof=1))
    expected = [(scores**2 / pca.explained_variance_)[:, :3].sum(axis=1), (scores[:, 3:] ** 2).sum(axis=1)]
    np.testing.assert_allclose(monitor.statistics(fresh).T, expected)
    np.testing.assert_allclose(np.sum(monitor.contributions(fresh), axis=2), expected)
    a, b, c = (np.sum(pca.explained_variance_[3:] ** power) for power in (1, 2, 3))
    h = 1 - 2 * a * c / (3 * b * b)
    spe = a * (stats.norm.ppf(0.99) * np.sqrt(2 * b * h * h) / a + 1 + b * h * (h - 1) / a**2) ** (1 / h)
    np.testing.assert_allclose(monitor.limits_, [3 * (200**2 - 1) / (200 * 197) * stats.f.ppf(0.99, 3, 197), spe])
    assert PCAMonitor().fit(X).n_components_ == PCA(0.9).fit(stats.zscore(X)).n_components_


@pytest.mark.parametrize("confidence", [0.95, 0.99])
def test_false_alarms_on_gaussian_rows(confidence):
    monitor, fresh, rate = PCAMonitor(3, confidence=confidence).fit(process(5000, 1)), process(10**5, 2), 1 - confidence
    np.testing.assert_allclose((monitor.statistics(fresh) > monitor.limits_).mean(axis=0), rate, rtol=0.25)
    assert np.mean(monitor.predict(fresh) == -1) == pytest.approx(1 - confidence**2, rel=0.25)
    assert np.mean(monitor.set_params(rule="both").predict(fresh) == -1) < 2 * rate**2


def test_the_spe_limit_holds_where_one_left_out_variance_dwarfs_the_rest():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 2)).repeat([40, 20], axis=1) + 0.7 * rng.normal(size=(30_000, 60))
    monitor = PCAMonitor(1).fit(X[:5000])
    assert 0.005 < np.mean(monitor.statistics(X[5000:])[:, 1] > monitor.limits_[1]) < 0.025


def test_calibration_repairs_the_limits_of_heavy_tails():
    fit, calibration, fresh = np.random.default_rng(0).standard_t(3, (3, 20_000, 6))
    monitor = PCAMonitor(3).fit(fit)
    assert (monitor.statistics(fresh) > monitor.limits_).mean() > 0.02
    monitor.calibrate(calibration)
    np.testing.assert_allclose((monitor.statistics(fresh) > monitor.limits_).mean(axis=0), 0.01, rtol=0.3)


def test_contributions_name_a_drifting_sensor():
    drifted = process(50, 2) + 6 * np.eye(12)[7]
    assert (PCAMonitor(3).fit(process(500, 1)).contributions(drifted)[1].argmax(axis=1) == 7).all()


def test_all_components_with_collinear_and_constant_columns():
    def widened(X):
        return np.column_stack([X, X[:, 0] + X[:, 1], np.full(len(X), 0.1)])

    monitor, fresh = PCAMonitor(None).fit(widened(process(500, 1))), widened(process(5000, 2))
    assert monitor.n_components_ == 12
    assert np.mean(monitor.predict(fresh) == -1) < 0.02
    for column in (12, 13):
        assert (monitor.predict(fresh + 0.05 * np.eye(14)[column]) == -1).all()


def test_a_rule_that_could_never_alarm_is_refused():
    with pytest.raises(ValueError, match="never raise an alarm"):
        PCAMonitor(None, rule="both").fit(process(50, 1))


def test_the_chain_detects_then_names():
    def labelled(sizes, seed):
        shifts = np.repeat([np.zeros(12), 10 * np.eye(12)[0], -10 * np.eye(12)[5]], sizes, axis=0)
        return process(sum(sizes), seed) + shifts, np.repeat(["ok", "drift", "leak"], sizes)

    chain = MonitoredTwinSVC(normal="ok", n_components=3).fit(*labelled([1000, 30, 30], 1))
    X, y = labelled([5000, 200, 200], 2)
    said = chain.predict(X)
    np.testing.assert_array_equal(said != "ok", chain.monitor_.predict(X) == -1)
    assert np.mean(said[:5000] != "ok") < 0.02
    assert np.mean(said[5000:] == y[5000:]) > 0.9
    with pytest.raises(ValueError, match="'fine' is none of the classes"):
        MonitoredTwinSVC(normal="fine").fit(X, y)
    with pytest.raises(ValueError, match="'ok' has one"):
        MonitoredTwinSVC(normal="ok").fit(*labelled([1, 5, 5], 1))


def test_rows_that_overflow_the_limits_are_refused():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    monitor = PCAMonitor().fit(rows)
    for learn in (monitor.calibrate, monitor.fit):
        with pytest.raises(ValueError, match="nothing could raise an alarm"):
            learn(np.vstack([rows, [1e200, 0, 0]]))
    assert monitor.predict([[0, 0, 0], [1000, 0, 0]]).tolist() == [1, -1]
