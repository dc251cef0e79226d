import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from benchmarks.gate import promotions
from tests.models.plants import HOUR, dataset, sensors
from wearline.evaluation.episodes import alarms_per_asset_month, caught_episodes, fault_episodes
from wearline.evaluation.rules import conclude, failed_rules
from wearline.evaluation.statistics import rate_bounds
from wearline.models.fault.ground_truth import GroundTruth
from wearline.settings.training import Gate


def labels(*runs):
    return np.repeat(np.array(runs[::2], dtype=object), runs[1::2])


def ground_truth(truth, units=None, **options):
    units = np.arange(len(truth)) if units is None else units
    return GroundTruth(truth, units, unit="asset", labels=["ok", "wear", "leak"], normal="ok", gate=Gate(), **options)


def decide(case, verdicts):
    return conclude([case.evidence_rule(), *case.absolute_rules(verdicts)], "promoted", "")


def test_one_fault_caught_in_ten_scores_0_316_and_is_refused():
    case, verdicts = ground_truth(labels("ok", 90, "wear", 10)), labels("ok", 99, "wear", 1)
    assert case.gmean(verdicts) == pytest.approx(0.316, abs=5e-4)
    assert decide(case, verdicts).outcome == "rejected"


@pytest.mark.parametrize("truth", [labels("ok", 50), labels("wear", 25, "leak", 25), labels("ok", 50, "wear", 2)])
def test_perfect_verdicts_on_too_little_are_insufficient_evidence(truth):
    assert decide(ground_truth(truth), truth).outcome == "insufficient_evidence"


def test_naming_every_fault_does_not_excuse_flagging_every_healthy_reading():
    decision = decide(ground_truth(labels("ok", 50, "wear", 10)), labels("leak", 50, "wear", 10))
    assert [rule.name for rule in failed_rules(decision.rules)] == ["false_alarms"]
    assert decision.outcome == "rejected"


def test_a_class_at_zero_recall_is_refused_whatever_the_mean():
    truth = labels("ok", 50, "a", 5, "b", 5, "c", 5, "wear", 5)
    decision = decide(ground_truth(truth), np.where(truth == "wear", "ok", truth))
    assert decision.reason == "It never recognises wear."


def test_a_thousand_readings_of_one_unit_are_one_example():
    truth = labels("ok", 10, "wear", 3, "leak", 1000)
    case = ground_truth(truth, np.minimum(np.arange(len(truth)), 13))
    assert case.evidence_rule().detail == "Enough assets are held out to judge wear, but too few to judge leak."
    assert case.gmean(np.where(truth == "leak", "ok", truth)) == 1


def test_a_sampled_class_keeps_its_weight_in_specificity():
    whole, sample = (labels("ok", n, "wear", 10, "leak", 10) for n in (1000, 100))
    said = [np.where(truth == "leak", "wear", truth) for truth in (whole, sample)]
    sizes = {"ok": 1000, "wear": 10, "leak": 10}
    assert ground_truth(sample, sizes=sizes).gmean(said[1]) == pytest.approx(ground_truth(whole).gmean(said[0]))


@pytest.mark.parametrize(("hits", "trials"), [(0, 1), (1, 1), (3, 100), (25, 1000)])
def test_bounds_are_the_exact_binomial_ones(hits, trials):
    low = binomtest(hits, trials, alternative="greater").proportion_ci(0.9).low
    high = binomtest(hits, trials, alternative="less").proportion_ci(0.9).high
    assert rate_bounds(hits, trials, 0.9) == pytest.approx((low, high))


def test_a_gain_on_one_unit_is_not_shown_however_many_its_readings():
    truth, units = labels("ok", 500, "wear", 500), np.arange(1000) // 100
    champion = np.where(units == 9, "ok", truth)
    assert not ground_truth(truth, units).relative_rules(truth, champion, 1)[0].passed
    assert ground_truth(truth).relative_rules(truth, champion, 1)[0].passed
    assert not ground_truth(truth).relative_rules(champion, truth, 1, waiver="It is provisional.")[0].passed


def test_a_better_mean_does_not_excuse_a_worse_class():
    truth = labels("ok", 100, "wear", 100, "leak", 100)
    champion, challenger = (
        labels("ok", 160, "wear", 40, "leak", 100),
        labels("ok", 100, "wear", 100, "ok", 15, "leak", 85),
    )
    overall, by_class = ground_truth(truth).relative_rules(challenger, champion, 1)
    assert (overall.passed, by_class.passed) == (True, False)
    assert "leak (85% against 100%)" in by_class.detail


def test_luck_could_pass_six_readings_but_not_twenty():
    few, more = labels("ok", 3, "wear", 3), labels("ok", 10, "wear", 10)
    assert ground_truth(few).could_be_chance(few)
    assert not ground_truth(more).could_be_chance(more)


def test_error_rates_in_simulation():
    gate, bare = promotions(-0.03, 5, repeats=150)
    assert gate <= 0.05 < bare
    assert promotions(0.05, 15, repeats=100)[0] >= 0.85


def test_episodes_caught_and_warning_time():
    truth = labels("ok", 2, None, 2, "wear", 2, None, 1, "wear", 1, "ok", 1, "leak", 1, "leak", 2)
    suspect = np.isin(np.arange(12), [3])
    data = dataset(
        sensors(truth), truth, dated=True, asset=labels("a", 10, "b", 2), time=np.arange(12) * HOUR, suspect=suspect
    )
    episodes = fault_episodes(data.readings, "ok")
    assert pd.factorize(episodes)[0].tolist() == [0, 0, 0, 1, 1, 1, 1, 1, 0, 2, 3, 3]
    # The first is named from hour 3, before its label, until hour 7. The second is misnamed, the third missed.
    figures = caught_episodes(data, episodes, labels("ok", 3, "wear", 7, "ok", 2))
    assert figures == {"episodes": 3, "episodes_caught": 1, "warning_time": pytest.approx(4 / 24)}
    assert alarms_per_asset_month(data, 0.01) == pytest.approx(7.3, abs=0.01)
