import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import zscore
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.methods_boosting import small_problem
from wearline.estimators import COABoostClassifier
from wearline.metrics import minority_gmean

rng = np.random.default_rng(0)
Y = np.repeat([0, 1], [70, 30])
X = zscore(rng.normal(size=(100, 2)) + 1.8 * Y[:, None])
WRONG = (Y[cdist(X, X).argsort(axis=1)[:, 1:4]].sum(axis=1) >= 2) != Y  # by 3-NN, leaving each row out


def pair_ensemble(trimming, **options):
    return COABoostClassifier(trimming=trimming, balanced=False, random_state=0, **options).fit(X, Y).ensembles_[0]


def test_one_round_is_3nn_judged_by_leaving_each_row_out():
    model = COABoostClassifier(1, balanced=False).fit(X, Y)
    np.testing.assert_array_equal(model.predict(X + 0.1), KNeighborsClassifier(3).fit(X, Y).predict(X + 0.1))
    assert model.ensembles_[0].votes == pytest.approx([np.log((1 - WRONG.mean()) / WRONG.mean()) / 2])


def test_coa_is_no_worse_than_3nn():
    models = KNeighborsClassifier(3), COABoostClassifier(random_state=0)
    scores = [
        [minority_gmean(test[1], model.fit(*train).predict(test[0])) for model in models]
        for train, test in map(small_problem, range(30))
    ]
    knn, coa = np.mean(scores, axis=0)
    assert coa >= knn


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"trimming": "none"}, 0),
        ({"trimming": "static"}, 0.15),  # 0.02 + 0.03 + 0.04 is the most that fits in a beta of 0.1
        ({"trimming": "adaptive", "adaptive_factor": 3}, 3 * 0.56 / 6),
        ({"trimming": "coa_literal"}, 0.2),
    ],
)
def test_thresholds(options, expected):
    weights = np.array([0.2, 0.02, 0.56, 0.04, 0.15, 0.03])
    assert COABoostClassifier(**options)._threshold(weights, weights >= 0.2, 0.1) == pytest.approx(expected)


def test_dynamic_trimming_tries_again_where_static_stops():
    def rounds(trimming):
        model = COABoostClassifier(trimming=trimming, beta=0.6)
        return np.array([model.fit(*small_problem(seed)[0]).n_rounds_[0] for seed in range(30)])

    gained = rounds("dynamic") - rounds("static")
    assert gained.max() > 0


def test_new_rows_lie_among_the_mistakes_and_share_their_half_of_the_weight():
    grown = pair_ensemble("coa", n_estimators=2)
    assert len(grown.rows) == 100 + 3 * WRONG.sum()
    np.testing.assert_allclose(grown.weights[1][:100][~WRONG], 0.5 / (~WRONG).sum())
    for label, sign in (0, 1), (1, -1):
        parents, new = X[WRONG & (label == Y)], grown.rows[100:][grown.signs[100:] == sign]
        assert ((parents.min(axis=0) <= new) & (new <= parents.max(axis=0))).all()


def test_a_thinned_class_keeps_its_weight():
    thinned = pair_ensemble("coa", n_estimators=1, max_rows_per_class=35)
    assert np.sum(thinned.signs == 1) == 35
    assert thinned.weights[0][thinned.signs == 1].sum() == pytest.approx(0.7)
