import numpy as np
import pytest
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.datasets import make_classification

from wearline.estimators import BalancedForestClassifier
from wearline.metrics import minority_gmean

X, Y = make_classification(
    6000, 8, n_informative=3, n_redundant=0, n_classes=3, weights=[0.9, 0.06], shuffle=False, random_state=0
)
TRAIN, TEST = (X[::2], Y[::2]), (X[1::2], Y[1::2])


def forest(trees=100, **options):
    return BalancedForestClassifier(trees, random_state=0, **options)


def test_ga_is_that_of_imbalanced_learns_forest():
    peer = BalancedRandomForestClassifier(100, random_state=0)
    ours, theirs = (minority_gmean(TEST[1], m.fit(*TRAIN).predict(TEST[0])) for m in (forest(), peer))
    assert ours == pytest.approx(theirs, abs=0.02)


def test_every_tree_sees_the_classes_equally():
    model = forest().fit(np.zeros((1000, 1)), [0] * 900 + [1] * 95 + [2] * 5)
    np.testing.assert_allclose(model.predict_proba([[0]]), 1 / 3)


@pytest.mark.parametrize(("sizes", "expected"), [([500, 3], 3), ([500, 60, 40], 40), ([500, 99, 80, 1], 25)])
def test_a_lone_tiny_class_does_not_starve_the_trees(sizes, expected):
    y = np.repeat(range(len(sizes)), sizes)
    assert forest(1).fit(y[:, None], y).rows_per_class_ == expected


def test_one_feature_a_split_ignores_which_is_best():
    def roots(max_features):
        trees = forest(200, max_features=max_features).fit(*TRAIN).trees_
        return set(trees.columns[trees.roots] // 2)

    assert roots(1) == set(range(8))
    assert roots(1.0) <= {0, 1, 2}


def test_threads_and_stopping_early_change_nothing():
    shares = forest().fit(*TRAIN).predict_proba(X)
    threaded = forest(n_jobs=2).fit(*TRAIN)
    np.testing.assert_array_equal(threaded.predict_proba(X), shares)
    np.testing.assert_array_equal(threaded.predict(X), shares.argmax(axis=1))


def test_a_missing_value_can_be_the_sign_of_a_fault():
    rows = np.append(np.linspace(0, 1, 50), [np.nan] * 5)[:, None]
    assert forest().fit(rows, [0] * 50 + [1] * 5).predict([[np.nan], [0.5]]).tolist() == [1, 0]


def test_the_out_of_bag_error_is_that_of_fresh_rows():
    model = forest(oob_score=True).fit(*TRAIN)
    wrong = model.predict(TEST[0]) != TEST[1]
    assert model.oob_error_ == pytest.approx(np.mean([wrong[TEST[1] == c].mean() for c in range(3)]), abs=0.05)
    assert model.oob_score_ == pytest.approx(1 - wrong.mean(), abs=0.03)
    np.testing.assert_allclose(model.oob_decision_function_.sum(axis=1), 1)


def test_the_only_row_of_a_class_is_never_out_of_bag():
    model = forest(oob_score=True).fit(np.arange(20.0)[:, None], [0] * 19 + [1])
    assert np.isnan(model.oob_decision_function_[:, 0]).tolist() == [False] * 19 + [True]


def test_importance_and_elimination_find_the_informative_features():
    rows, labels = TRAIN[0][:, ::-1], TRAIN[1]
    assert set(forest(importance=True).fit(rows, labels).feature_importances_.argsort()[-3:]) == {5, 6, 7}
    model = forest(eliminate=True).fit(rows, labels)
    assert [len(features) for features, _ in model.elimination_path_] == [8, 7, 6, 5, 4, 3, 2, 1]
    assert model.elimination_path_[5][0] == [5, 6, 7]
    assert model.oob_error_ == min(error for _, error in model.elimination_path_)
    assert not model.support_.all()
    np.testing.assert_array_equal(model.predict_proba(rows * model.support_), model.predict_proba(rows))
