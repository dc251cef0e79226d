"""What every one of the published classifiers promises."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

from wearline import estimators
from wearline.registry import codec

# Few rounds, so that the many fits are quick.
CLASSIFIERS = {
    "BaggedELMClassifier": {"n_estimators": 3, "n_hidden": 40},
    "BalancedForestClassifier": {"n_estimators": 30},
    "BoostedSVC": {"n_estimators": 3},
    "COABoostClassifier": {"n_estimators": 2},
    "ELMClassifier": {"n_hidden": 40},
    "FingerprintDiagnoser": {"n_estimators": 1, "rows_per_fault": 30, "encodings": ("unit",)},
    "MonitoredTwinSVC": {},
    "TwinSVC": {},
}
LABELLED = [name for name in CLASSIFIERS if name != "FingerprintDiagnoser"]


def quick(name):
    return getattr(estimators, name)(random_state=0, **CLASSIFIERS[name])


def plant(sizes, seed=0):
    """Healthy rows and two well-separated faults, in columns of very different scales, one constant."""
    rng = np.random.default_rng(seed)
    centers = np.repeat([[0, 0, 0], [8, 8, 0], [0, -8, 8]], sizes, axis=0)
    X = pd.DataFrame((centers + rng.normal(size=centers.shape)) * [1e4, 1, 1e-3], columns=["pa", "bar", "m"])
    return X.assign(setpoint=0.1), pd.Series(np.repeat(["ok", "leak", "wear"], sizes))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [*CLASSIFIERS, "PCAMonitor"])
def test_scikit_learns_checks(name):
    model = quick(name) if name in CLASSIFIERS else estimators.PCAMonitor()
    for instance, check in estimator_checks_generator(model):
        if "array_api" not in check.func.__name__:
            check(instance)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_seed_and_the_registry_give_identical_probabilities(name):
    X, y = plant([600, 500, 20])
    fresh = plant([20, 20, 20], seed=1)[0] * 0.6
    model = quick(name).fit(X, y)
    expected = model.predict_proba(fresh)
    np.testing.assert_array_equal(clone(model).fit(X, y).predict_proba(fresh), expected)
    loaded = codec.loads(codec.dumps(model))
    np.testing.assert_array_equal(loaded.predict_proba(fresh), expected)
    assert loaded.predict(fresh).tolist() == model.predict(fresh).tolist()
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(fresh[fresh.columns[::-1]])


@pytest.mark.parametrize("rows", [1, 2, 5])
@pytest.mark.parametrize("name", LABELLED)
def test_the_defaults_find_a_tiny_class(name, rows):
    model = getattr(estimators, name)(random_state=0).fit(*plant([150, 20, rows]))
    X, y = plant([50, 50, 50], seed=1)
    assert (model.predict(X) == y).groupby(y).mean().min() >= 0.8


@pytest.mark.parametrize("name", LABELLED)
def test_rows_that_say_nothing_give_finite_probabilities(name):
    model = quick(name).fit(np.ones((30, 2)), ["a"] * 25 + ["b"] * 5)
    np.testing.assert_allclose(model.predict_proba([[1, 1], [1e9, -1e9]]).sum(axis=1), 1)


@pytest.mark.parametrize("name", LABELLED)
def test_bad_input_is_explained(name):
    X, y = plant([9, 0, 0])
    with pytest.raises(ValueError, match="got one class, 'ok'"):
        quick(name).fit(X, y)
    with pytest.raises(ValueError, match="'random_state' parameter"):
        quick(name).set_params(random_state="x").fit(*plant([9, 3, 3]))


def test_a_misspelt_class_weight_is_refused():
    with pytest.raises(ValueError, match=r"names \['leek'\]"):
        estimators.TwinSVC(class_weight={"leek": 5}).fit(*plant([9, 3, 3]))
