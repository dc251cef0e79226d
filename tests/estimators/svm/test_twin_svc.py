import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm, zscore
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import rbf_kernel

from wearline.estimators import TwinSVC


@pytest.mark.parametrize("weights", [{0: 1, 1: 1}, {0: 0.5, 1: 3}])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_planes_are_those_of_a_general_qp_solver(kernel, weights):
    X, y = make_classification(50, 4, class_sep=0.5, random_state=0)
    X = zscore(X)
    gram = rbf_kernel(X, gamma=0.25) if kernel == "rbf" else np.eye(4)
    design = np.column_stack([gram if kernel == "rbf" else X, np.ones(50)])
    model = TwinSVC(kernel=kernel, C=0.7, class_weight=weights, distance="geometric", tol=1e-7).fit(X, y)
    distances = []
    for own, other in (0, 1), (1, 0):
        H, G = design[y == own], design[y == other]
        back = np.linalg.solve(weights[own] * H.T @ H + 0.1 * np.eye(H.shape[1]), G.T)
        Q = G @ back
        duals = minimize(
            lambda a, Q=Q: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
            np.zeros(len(G)),
            jac=True,
            method="SLSQP",
            bounds=[(0, 0.7 * weights[other])] * len(G),
            options={"ftol": 1e-14, "maxiter": 2000},
        ).x
        plane = -back @ duals
        np.testing.assert_allclose(model.planes_[own, other], plane, atol=1e-4)
        distances.append(np.abs(design @ plane) / np.sqrt(plane[:-1] @ gram @ plane[:-1]))
    np.testing.assert_array_equal(model.predict(X), np.argmin(distances, axis=0))


def test_two_crossing_lines_are_told_apart_by_linear_planes():
    along = np.random.default_rng(0).uniform(0.2, 1, 200) * np.tile([1, -1], 100)
    y = np.repeat([0, 1], 100)
    X = np.column_stack([along, np.where(y, along, -along)])
    assert TwinSVC(kernel="linear", distance="geometric", C=0.1, random_state=0).fit(X, y).score(X, y) > 0.9


def gaussians(share, seed):
    rng = np.random.default_rng(seed)
    y = rng.random(6000) < share
    return rng.normal(size=(6000, 4)) + y[:, None], y


def test_a_reduced_kernel_nears_the_bayes_rate():
    model = TwinSVC(n_centers=60, random_state=0).fit(*gaussians(0.5, 0))
    assert model.centers_.shape == (60, 4)
    assert model.score(*gaussians(0.5, 1)) == pytest.approx(norm.cdf(1), abs=0.015)


def test_balanced_weights_even_out_the_recalls():
    X, y = gaussians(0.5, 1)
    plain, balanced = (
        TwinSVC(n_centers=60, class_weight=weight, random_state=0).fit(*gaussians(0.05, 0)).score(X[y], y[y])
        for weight in (None, "balanced")
    )
    assert plain < 0.6 < 0.75 < balanced
