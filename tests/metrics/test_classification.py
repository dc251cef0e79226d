import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

from wearline.metrics import false_alarm_rate, minority_f1, minority_gmean, minority_precision

TRUTH, ONE_CAUGHT = ["ok"] * 90 + ["bad"] * 10, ["ok"] * 99 + ["bad"]


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
@pytest.mark.parametrize("normal", ["ok", None])
def test_one_fault_caught_in_ten(container, normal):
    assert minority_gmean(container(TRUTH), container(ONE_CAUGHT), normal=normal) == pytest.approx(0.1**0.5)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("normal", "minority"), [(None, [0, 1, 3]), (1, [0, 2, 3])])
def test_against_scikit_learn_class_by_class(seed, normal, minority):
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, 200, p=[0.1, 0.15, 0.65, 0.1])
    said = np.where(rng.random(200) < 0.7, truth, rng.choice(5, 200))  # class 4 is never true
    gmeans = [np.sqrt(recall_score(truth == c, said == c) * recall_score(truth != c, said != c)) for c in minority]
    assert minority_gmean(truth, said, normal=normal) == pytest.approx(np.mean(gmeans))
    for ours, theirs in (minority_f1, f1_score), (minority_precision, precision_score):
        assert ours(truth, said, normal=normal) == pytest.approx(theirs(truth, said, labels=minority, average="macro"))


@pytest.mark.parametrize("metric", [minority_gmean, minority_f1, minority_precision])
def test_no_fault_is_undefined_and_a_missed_one_is_zero(metric):
    assert np.isnan(metric(["ok"] * 50, ["ok"] * 50, normal="ok"))
    assert np.isnan(metric([], []))
    assert metric(TRUTH, ["ok"] * 100) == 0


def test_flagging_every_healthy_row():
    assert minority_gmean(TRUTH, ["bad"] * 100, normal="ok") == 0
    assert false_alarm_rate(TRUTH, ["bad"] * 9 + ["ok"] * 91, normal="ok") == pytest.approx(0.1)
    assert np.isnan(false_alarm_rate(["bad"], ["ok"], normal="ok"))


def test_labels_that_cannot_match_are_refused():
    with pytest.raises(ValueError, match="equally long"):
        minority_gmean([0, 1], [0])
    with pytest.raises(ValueError, match="both hold text"):
        minority_gmean(["0", "1"], [0, 1])
