from collections import Counter

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator

from wearline.estimators import CloudSampler, ELMClassifier
from wearline.estimators.sampling._cloud import Cloud

FORMS = ["clustered", "paper"]


def drops(fault, form="clustered", count=3000):
    """Give the sampler and the new rows that it makes for a fault beside standard normal healthy rows."""
    healthy = np.random.default_rng(9).normal(size=(count + len(fault), fault.shape[1]))
    sampler = CloudSampler(form=form, random_state=0)
    X, _ = sampler.fit_resample(np.vstack([healthy, fault]), [0] * len(healthy) + [1] * len(fault))
    return sampler, X[-count:]


@pytest.mark.parametrize("form", FORMS)
def test_imbalanced_learns_checks(form):
    for instance, check in estimator_checks_generator(CloudSampler(form=form, random_state=0)):
        check(instance)


def test_a_known_cloud_is_recovered():
    rng = np.random.default_rng(0)
    rows = rng.normal([5, -2], np.abs(rng.normal([2, 1], [0.5, 0.3], (300_000, 2))))
    fitted = Cloud.from_rows(rows)
    for cloud in fitted, Cloud.from_rows(fitted.drops(300_000, rng)[0]):
        np.testing.assert_allclose([cloud.ex, cloud.en, cloud.he], [[5, -2], [2, 1], [0.5, 0.3]], atol=0.025)


def test_an_imaginary_hyper_entropy_is_zero():
    cloud = Cloud.from_rows(np.array([[-1.0], [1], [-1], [1]]))
    np.testing.assert_allclose([cloud.en[0], cloud.he[0]], [np.sqrt(np.pi / 2), 0])


def test_the_papers_bands_of_certainty():
    _, new = drops(np.array([[-1.0], [1], [-1], [1]]), "paper", count=150)
    certainty = np.exp(-(new**2) / np.pi)  # En² is pi / 2 and He is 0
    assert np.histogram(certainty, np.linspace(0, 1, 6))[0].tolist() == [10, 20, 30, 40, 50]


@pytest.mark.parametrize(("form", "expected"), [("clustered", 0.9), ("paper", 0)])
def test_correlation(form, expected):
    fault = np.random.default_rng(0).multivariate_normal([5, 5], [[1, 0.9], [0.9, 1]], 80)
    assert np.corrcoef(drops(fault, form)[1].T)[0, 1] == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("centers", [[-6, 6], [-12, 12, 24]])
def test_the_gap_between_clusters_stays_empty(centers):
    fault = np.random.default_rng(0).normal(size=(8 * len(centers), 10))
    fault[:, 0] += np.repeat(centers, 8)
    sampler, new = drops(fault)
    assert len(sampler.clouds_[1]) == len(centers)
    assert np.mean(np.abs(new[:, 0]) < 2) < 0.01 < 0.05 < np.mean(np.abs(drops(fault, "paper")[1][:, 0]) < 2)


@pytest.mark.parametrize("shape", [(5, 2), (5, 50), (40, 3), (300, 1)])
def test_one_gaussian_is_seldom_split(shape):
    faults = np.random.default_rng(0).normal(size=(20, *shape))
    assert sum(len(drops(fault, count=50)[0].clouds_[1]) > 1 for fault in faults) <= 2


@pytest.mark.parametrize("form", FORMS)
def test_one_row_is_copied_and_a_constant_stays(form):
    assert (drops(np.array([[3.0, 4.0]]), form, 20)[1] == [3, 4]).all()
    assert (drops(np.array([[0.1, 1], [0.1, 2], [0.1, 4]]), form, 20)[1][:, 0] == 0.1).all()


def test_the_papers_rule_for_a_target_size():
    y = np.repeat(list("abcde"), [42, 43, 70, 71, 5])
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    sizes = Counter(CloudSampler(target_size=60).fit_resample(X, y)[1])
    assert sizes == {"a": 60, "b": 43, "c": 70, "d": 60, "e": 60}


def test_in_a_pipeline_with_a_frame_and_a_seed():
    y = pd.Series(["ok"] * 60 + ["leak"] * 3)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(63, 2)), columns=["a", "b"]).add((y == "leak") * 8, axis=0)
    first, second = (CloudSampler(random_state=0).fit_resample(X, y)[0] for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    pd.testing.assert_frame_equal(first[:63], X)
    assert make_pipeline(CloudSampler(random_state=0), ELMClassifier(random_state=0)).fit(X, y).score(X, y) == 1
