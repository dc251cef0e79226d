import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor

from wearline.estimators.ensemble._trees import Trees
from wearline.registry import codec

rng = np.random.default_rng(0)
X, FRESH = rng.normal(size=(2, 600, 5))
Y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
X[:, :2][rng.random((600, 2)) < 0.1] = np.nan
FRESH[rng.random(FRESH.shape) < 0.1] = np.nan  # also in columns that had none in training


def booster(y, **options):
    return lightgbm.train({"verbose": -1, "num_threads": 1, **options}, lightgbm.Dataset(X, y), 8)


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (Y, {"objective": "regression"}),
        (Y > 0, {"objective": "binary"}),
        (Y, {"objective": "multiclass", "num_class": 3}),
        (Y, {"objective": "multiclass", "num_class": 4}),  # the absent class gets trees of one leaf
        (np.ones(600), {"objective": "regression"}),
    ],
)
def test_sums_are_lightgbms_raw_scores(y, options):
    model = booster(y, **options)
    trees = codec.loads(codec.dumps(Trees.from_lightgbm(model)))
    np.testing.assert_allclose(trees.sum(FRESH), model.predict(FRESH, raw_score=True).reshape(600, -1))


def test_sums_are_scikit_learns_predictions():
    classifier = ExtraTreesClassifier(7, min_samples_leaf=3, random_state=0).fit(X, Y)
    regressor = RandomForestRegressor(7, random_state=0).fit(X, Y)
    trees = Trees.from_sklearn(classifier.estimators_)
    np.testing.assert_allclose(trees.sum(FRESH) / 7, classifier.predict_proba(FRESH))
    np.testing.assert_allclose(trees[2:3].sum(FRESH), classifier.estimators_[2].predict_proba(FRESH))
    summed = Trees.from_sklearn(regressor.estimators_).sum(FRESH)
    np.testing.assert_allclose(summed[:, 0] / 7, regressor.predict(FRESH))


def test_what_cannot_be_walked_is_refused():
    with pytest.raises(ValueError, match="zero_as_missing"):
        Trees.from_lightgbm(booster(Y, zero_as_missing=True))
    with pytest.raises(ValueError, match="rows of 5 features"):
        Trees.from_lightgbm(booster(Y)).sum(X[:, :4])
