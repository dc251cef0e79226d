import json
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.utils.estimator_checks import parametrize_with_checks

from wearline.estimators import FaultClassifier
from wearline.estimators.search import _candidates
from wearline.metrics import false_alarm_rate, minority_gmean
from wearline.registry import codec

BY_NAME = {candidate.name: candidate for candidate in _candidates.CANDIDATES}
NOT_THE_LIKELIEST = "the verdict maximises Ga, so it need not be the most probable class"


@pytest.fixture
def only(monkeypatch):
    """Narrow the search, for tests of what surrounds the candidates."""
    return lambda *names: monkeypatch.setattr(_candidates, "CANDIDATES", [BY_NAME.get(name, name) for name in names])


def shifted(healthy, faulty, shift, *, seed=0, columns=4):
    """Simulate standard normal rows, with the faulty ones shifted along the first column."""
    X = np.random.default_rng(seed).standard_normal((healthy + faulty, columns))
    X[healthy:, 0] += shift
    return X, np.repeat(["ok", "cavitation"], [healthy, faulty])


def plant(rows, seed):
    """Simulate a table with gaps, in which one fault is a pressure and the other depends on a category."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"bar": rng.normal(size=rows), "heat": rng.normal(size=rows), "noise": rng.normal(size=rows)})
    table["oil"] = rng.choice(["mineral", "synthetic"], rows)
    labels = rng.choice(["ok", "leak", "wear"], rows, p=[0.8, 0.1, 0.1])
    table.loc[labels == "leak", "bar"] -= 7
    table["heat"] += 7 * ((table["oil"] == "mineral") ^ (labels == "wear"))
    table.loc[rng.random(rows) < 0.2, "noise"] = np.nan
    return table, labels


@pytest.fixture(scope="module")
def fitted():
    return FaultClassifier("ok", 0.02, 0, n_jobs=1).fit(*plant(300, 0))


@parametrize_with_checks(
    [FaultClassifier(random_state=0, n_jobs=1)],
    expected_failed_checks=lambda _: {"check_classifiers_train": NOT_THE_LIKELIEST},
)
def test_follows_scikit_learn(estimator, check, only):
    only("linear discriminant", "Laplace kernel ridge")
    check(estimator)


def test_learns_from_gaps_and_categories(fitted):
    table, labels = plant(2000, 1)
    verdicts = fitted.predict(table.iloc[:, ::-1])
    assert minority_gmean(labels, verdicts, normal="ok") > 0.97
    assert false_alarm_rate(labels, verdicts, normal="ok") <= 0.02


def test_the_leaderboard_is_plain_data_and_names_the_blend(fitted):
    board = json.loads(json.dumps(fitted.leaderboard_, allow_nan=False))
    assert {entry["name"] for entry in board} == set(BY_NAME)
    assert sum(entry["weight"] for entry in board) == pytest.approx(1)
    assert [entry["name"] for entry in board if entry["weight"]] == [member.name for member in fitted.members_]
    dropped = {entry["name"] for entry in board if entry["dropped_early"]}
    assert "logistic regression" in dropped  # no line separates wear
    assert not dropped & {member.name for member in fitted.members_}


@pytest.mark.parametrize("backend", ["threading", "loky"])
@pytest.mark.slow
def test_the_workers_change_nothing(fitted, backend):
    with joblib.parallel_config(backend):
        parallel = FaultClassifier("ok", 0.02, 0, n_jobs=2).fit(*plant(300, 0))
    table, _ = plant(100, 1)
    assert parallel.leaderboard_ == fitted.leaderboard_
    np.testing.assert_array_equal(parallel.predict_proba(table), fitted.predict_proba(table))


def test_every_candidate_can_be_stored_and_scored_without_the_fitting_libraries(tmp_path, monkeypatch):
    monkeypatch.setattr("wearline.estimators.search._search._LEAST_WEIGHT", 0)
    X, y = shifted(60, 12, 3)
    model = FaultClassifier(random_state=0, n_jobs=1).fit(X, y)
    assert len(model.members_) == len(BY_NAME)
    (tmp_path / "model").write_bytes(codec.dumps((model, X, model.predict_proba(X))))
    script = """
import sys
from wearline.registry import codec
model, X, expected = codec.loads(open("model", "rb").read())
assert (model.predict_proba(X) == expected).all()
assert not {"lightgbm", "imblearn", "sklearn.ensemble"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_three_rows_of_a_fault_are_learnt_with_a_recorded_fallback():
    model = FaultClassifier("ok", 0.02, 0, n_jobs=1).fit(*shifted(200, 3, 8))
    fallbacks = {entry["name"]: entry["fallback"] for entry in model.leaderboard_ if entry["fallback"]}
    assert list(fallbacks) == ["SMOTE + balanced forest"]
    assert "'cavitation' (3 rows)" in fallbacks["SMOTE + balanced forest"]
    X, y = shifted(2000, 200, 8, seed=1)
    assert minority_gmean(y, model.predict(X), normal="ok") > 0.95


@pytest.mark.slow
def test_three_faults_among_a_million_rows():
    X, y = shifted(1_000_000, 3, 10)
    tracemalloc.start()
    model = FaultClassifier("ok", 0.02, 0, n_jobs=1).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    X, y = shifted(2000, 200, 10, seed=1)
    assert minority_gmean(y, model.predict(X), normal="ok") > 0.97


def test_a_class_of_one_row_is_learnt_but_does_not_flatter_the_figures():
    X, y = shifted(60, 1, 12)
    model = FaultClassifier("ok", random_state=0, n_jobs=1).fit(X, y)
    assert model.predict(X[-2:]).tolist() == ["ok", "cavitation"]
    assert model.cross_validation_["minority_gmean"] is None
    assert "not cross-validated: 'cavitation'" in model.leaderboard_[0]["fallback"]


def test_probabilities_match_the_true_ones_although_the_healthy_rows_were_sampled(only):
    only("logistic regression", "balanced forest")
    model = FaultClassifier(random_state=0, n_jobs=1).fit(*shifted(100_000, 1000, 2.5))
    X, _ = shifted(1000, 1000, 2.5, seed=1)
    truth = expit(2.5 * X[:, 0] - 2.5**2 / 2 + np.log(0.01))
    assert np.abs(model.predict_proba(X)[:, 0] - truth).mean() < 0.025


@pytest.mark.parametrize(("budget", "limit"), [(None, 1.0), (0.02, norm.isf(0.02))])
def test_reaches_the_best_possible_verdicts(only, budget, limit):
    only("logistic regression")
    model = FaultClassifier("ok", budget, 0, n_jobs=1).fit(*shifted(10_000, 200, 2))
    X, y = shifted(50_000, 20_000, 2, seed=1)
    verdicts = model.predict(X)
    best = np.sqrt(norm.sf(limit - 2) * norm.cdf(limit))
    assert minority_gmean(y, verdicts, normal="ok") == pytest.approx(best, abs=0.025)
    assert false_alarm_rate(y, verdicts, normal="ok") <= (budget or 0.2)


def test_the_budget_is_spent_on_readings_rather_than_on_windows(only):
    only("logistic regression")
    X, y = shifted(9000, 450, 1)
    model = FaultClassifier("ok", 0.02, 0, n_jobs=1).fit(X, y, readings=np.arange(len(y)) // 9)
    X, y = shifted(45_000, 9000, 1, seed=1)
    verdicts = model.decide(model.predict_proba(X).reshape(-1, 9, 2).mean(axis=1))
    assert 0.003 < false_alarm_rate(y[::9], verdicts, normal="ok") <= 0.02
    assert minority_gmean(y[::9], verdicts, normal="ok") > 0.8


def test_recognising_a_machine_is_not_taken_for_recognising_a_fault(only):
    only("RBF SVM")
    rng = np.random.default_rng(0)
    machines = np.arange(60).repeat(8)
    X, y = rng.normal(size=(60, 6))[machines] + rng.normal(0, 0.01, (480, 6)), machines % 3 == 0
    by_row, by_machine = (FaultClassifier(random_state=0, n_jobs=1).fit(X, y, groups) for groups in (None, machines))
    assert by_row.cross_validation_["minority_gmean"] > 0.95
    assert by_machine.cross_validation_["minority_gmean"] < 0.7


def test_a_candidate_that_fails_is_recorded_and_left_out(only):
    def fail(X, codes, seed):
        raise np.linalg.LinAlgError("singular matrix")

    broken = replace(BY_NAME["twin SVM"], fit=fail)
    only(broken, "logistic regression")
    last = FaultClassifier(n_jobs=1).fit(*shifted(50, 10, 4)).leaderboard_[-1]
    assert (last["weight"], last["minority_gmean"]) == (0, None)
    assert "singular matrix" in last["fallback"]
    only(broken)
    with pytest.raises(ValueError, match=r"No candidate could be fitted.*singular matrix"):
        FaultClassifier(n_jobs=1).fit(*shifted(50, 10, 4))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "X",
    [
        np.zeros((12, 2)),
        np.full((12, 1), np.nan),
        np.eye(12) * 1e300,
        np.eye(12) * 1e-30,
        np.tile([[0], [np.inf]], (6, 1)),
    ],
    ids=["constant", "empty", "huge", "minute", "infinite"],
)
def test_degenerate_columns_trouble_no_candidate(X):
    model = FaultClassifier(0, 0.02, 0, n_jobs=1).fit(X, [0] * 7 + [1] * 3 + [2] * 2)
    assert all(entry["minority_gmean"] is not None for entry in model.leaderboard_)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({"normal": "healthy"}, {}, r"No row has the healthy label 'healthy'; the labels are \['cavitation', 'ok'\]"),
        ({"max_false_alarm_rate": 2}, {}, "max_false_alarm_rate"),
        ({}, {"y": ["ok"] * 6}, "two classes or more"),
        ({}, {"y": ["ok", "ok", "ok", None, "leak", "leak"]}, "missing for 1 rows"),
        ({}, {"groups": [1, 2]}, "groups needs one value for each of 6 rows"),
        ({}, {"readings": [1, 2, 3, 4, 5, None]}, "readings is missing for 1 rows"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, arguments, message):
    X, y = shifted(4, 2, 3)
    with pytest.raises(ValueError, match=message):
        FaultClassifier(**options).fit(**{"X": X, "y": y} | arguments)


@pytest.mark.parametrize("probabilities", [[0.2, 0.3, 0.5], [[0.5, 0.5]], [[np.nan, 0, 1]]])
def test_decide_refuses_what_are_not_its_probabilities(fitted, probabilities):
    with pytest.raises(ValueError, match=r"shape \(n, 3\)"):
        fitted.decide(probabilities)


@pytest.mark.slow
def test_worker_threads_import_no_library():
    """Two threads that enter one package by different modules deadlock."""
    script = """
import sys, threading
import numpy as np
from wearline.estimators import FaultClassifier

class Watch:
    def find_spec(self, name, *_):
        heavy = name.partition(".")[0] in ("imblearn", "lightgbm", "scipy", "sklearn", "wearline")
        if heavy and threading.current_thread() is not threading.main_thread():
            late.append(name)

late = []
sys.meta_path.insert(0, Watch())
FaultClassifier(n_jobs=2).fit(np.random.default_rng(0).normal(size=(200, 4)), np.arange(200) % 5 == 0)
assert not late, late
"""
    subprocess.run([sys.executable, "-c", script], check=True)
