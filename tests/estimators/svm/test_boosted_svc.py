import numpy as np
import pytest
from scipy.stats import zscore
from sklearn.datasets import make_classification
from sklearn.svm import SVC

from wearline.estimators import BoostedSVC
from wearline.estimators.svm._boosted_svc import _draw
from wearline.estimators.svm._rbf import RbfSvm


def problem(rows, classes):
    X, y = make_classification(rows, 6, n_informative=4, n_classes=classes, random_state=0)
    return zscore(X), y


@pytest.mark.parametrize(("rows", "classes"), [(200, 2), (200, 4), (2100, 3)])
def test_the_stored_machine_has_the_margins_of_svc(rows, classes):
    X, y = problem(rows, classes)
    peer = SVC(C=2, gamma=0.3, decision_function_shape="ovo").fit(X, y).decision_function(X)
    expected = -peer[:, None] if classes == 2 else peer
    np.testing.assert_allclose(RbfSvm.fit(X, y, C=2, gamma=0.3).margins(X), expected, atol=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_rounds_follow_samme(classes):
    X, y = problem(150, classes)
    model = BoostedSVC(3, learning_rate=1, C=1, sigma=0.5, sigma_min=0.5, class_weight=None).fit(X, y)
    weights, votes = np.ones(150), np.zeros((150, classes))
    assert len(model.machines_) == 3
    for machine, vote in zip(model.machines_, model.estimator_weights_, strict=True):
        said = machine.scores(X).argmax(axis=1)
        peer = SVC(C=1, gamma=1 / 3).fit(X, y, sample_weight=weights / weights.mean())
        assert np.mean(said == peer.predict(X)) > 0.97  # a cycle of wins is settled differently
        error = np.average(said != y, weights=weights)
        assert vote == pytest.approx(np.log((1 - error) / error) + np.log(classes - 1))
        weights *= np.exp(vote * (said != y))
        votes += vote * np.eye(classes)[said]
    np.testing.assert_array_equal(model.predict(X), votes.argmax(axis=1))


def test_sigma_falls_until_the_machine_can_learn():
    x = np.linspace(0, 8, 400, endpoint=False)[:, None]
    y = x[:, 0].astype(int) % 4
    model = BoostedSVC(sigma=4, sigma_step=0.5, sigma_min=0.1).fit(x, y)
    assert 0.1 <= model.sigmas_[-1] <= model.sigmas_[0] < 4
    assert model.score(x, y) > 0.9


def test_a_draw_stands_for_all_the_weight_and_every_class():
    rng = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2], [20_000, 100, 1])
    weights = np.array([1, 100, 1e-6])[codes]
    drawn, standing_for = _draw(weights, codes, 1000, rng)
    assert np.bincount(codes[drawn]).tolist() == [900, 100, 1]
    np.testing.assert_allclose(np.bincount(codes[drawn], standing_for)[:2] / 1001, [2 / 3, 1 / 3], atol=0.03)
