import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_wine, make_moons
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.utils.class_weight import compute_sample_weight

from wearline.estimators import BaggedELMClassifier, ELMClassifier
from wearline.estimators.ensemble._elm import _PENALTIES

X, Y = load_wine(return_X_y=True)


@pytest.mark.parametrize(("alpha", "peer"), [(0, LinearRegression()), (None, RidgeCV(_PENALTIES * len(Y)))])
def test_the_output_weights_are_a_weighted_least_squares_fit(alpha, peer):
    model = ELMClassifier(60, alpha=alpha, random_state=0).fit(X, Y)
    network, scaled = model.network_, (X - X.mean(axis=0)) / X.std(axis=0)
    hidden = expit(scaled @ network.input_weights + network.biases)
    peer.fit(hidden, np.eye(3)[Y], sample_weight=compute_sample_weight("balanced", Y))
    np.testing.assert_allclose(network.outputs(scaled), peer.predict(hidden), atol=1e-8)


def test_a_curved_boundary_is_learnt():
    rows, labels = make_moons(1000, noise=0.15, random_state=0)
    assert ELMClassifier(random_state=0).fit(rows[:200], labels[:200]).score(rows[200:], labels[200:]) > 0.97


def test_the_bag_follows_the_plurality_and_beats_one_small_machine():
    bag = BaggedELMClassifier(n_hidden=6, alpha=0, random_state=0).fit(X, Y)
    votes = sum(np.eye(3)[network.outputs(bag.scaler_(X)).argmax(axis=1)] for network in bag.networks_)
    np.testing.assert_array_equal(votes[np.arange(len(X)), bag.predict(X)], votes.max(axis=1))
    one = ELMClassifier(6, alpha=0, random_state=0)
    assert cross_val_score(bag, X, Y).mean() > cross_val_score(one, X, Y).mean() + 0.05


@pytest.mark.parametrize("cloud", ["clustered", "paper"])
def test_clouds_restore_a_class_of_five(cloud):
    def recall(cloud):
        bag = BaggedELMClassifier(n_hidden=10, alpha=0, class_weight=None, cloud=cloud, random_state=0)
        return bag.fit(X[:135], Y[:135]).score(X[135:], Y[135:])

    assert recall(cloud) > recall(None) + 0.15
