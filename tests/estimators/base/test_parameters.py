import numpy as np
import pytest

from wearline.estimators import BalancedForestClassifier, CloudSampler, PCAMonitor, TwinSVC

X, Y = np.arange(24.0).reshape(12, 2) % 7, [0] * 8 + [1] * 4


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (BalancedForestClassifier(0), "'n_estimators' parameter of BalancedForestClassifier must be greater than or"),
        (BalancedForestClassifier("3"), "must be a valid integer; got '3'"),
        (BalancedForestClassifier(max_features=1.5), "must be 'sqrt', or be a valid integer, or be less than or equal"),
        (TwinSVC(kernel="poly"), "must be 'rbf' or 'linear'; got 'poly'"),
        (TwinSVC(C=np.inf), "'C' parameter of TwinSVC must be a finite number"),
        (PCAMonitor(confidence=1), "must be less than 1"),
        (CloudSampler(form="other"), "'form' parameter"),
    ],
)
def test_a_wrong_value_is_refused_at_fitting_with_what_is_allowed(estimator, message):
    with pytest.raises(ValueError, match=message):
        getattr(estimator, "fit_resample", estimator.fit)(X, Y)


def test_numpy_numbers_and_a_random_state_are_taken_as_a_grid_search_gives_them():
    forest = BalancedForestClassifier(np.int64(3), max_features=np.float32(0.5), random_state=np.random.RandomState(0))
    assert len(forest.fit(X, Y).trees_) == 3
