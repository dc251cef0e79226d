"""The false-alarm budget, and the counting of cases."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from tests.models.plants import HOUR, dataset, sensors
from wearline.data.dataset import Dataset
from wearline.data.indicators import Status
from wearline.evaluation.budget import FalseAlarms, matching_limit
from wearline.evaluation.cases import CaseCounter
from wearline.evaluation.comparison import cases_rule
from wearline.settings.monitoring import Cases
from wearline.settings.training import Gate


def independent(alarms, readings):
    return FalseAlarms.count(np.arange(readings) < alarms, np.arange(readings), Gate())


@pytest.mark.parametrize(
    ("alarms", "readings", "passed", "shown_over", "words"),
    [
        (0, 10, True, False, "may be up to 20.6%"),
        (5, 1000, True, False, "within the budget of 2.0%."),
        (21, 1000, False, False, "(2.10%), which is over the budget of 2.0%, though"),
        (30, 1000, False, True, "over the budget of 2.0%."),
    ],
)
def test_a_rate_over_the_budget_never_passes(alarms, readings, passed, shown_over, words):
    counted = independent(alarms, readings)
    assert (counted.rule().passed, counted.shown_over) == (passed, shown_over)
    assert words in counted.rule().detail


def test_independent_readings_get_the_binomial_bounds():
    exact = binomtest(30, 1000, alternative="less").proportion_ci(0.9).high
    assert independent(30, 1000).high == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize("machines", [1, 20])
def test_the_upper_bound_holds_for_alarms_that_come_in_bursts(machines):
    rng, units = np.random.default_rng(0), np.arange(4000) * machines // 4000
    records = [(rng.random(400) < 0.02).repeat(10) for _ in range(300)]
    assert np.mean([FalseAlarms.count(flags, units, Gate()).high >= 0.02 for flags in records]) > 0.87
    assert np.mean([independent(flags.sum(), 4000).high >= 0.02 for flags in records]) < 0.75


def test_one_burst_leaves_doubt_unless_it_is_far_over_the_budget():
    one_machine = np.zeros(1000, dtype=int)
    shown = [FalseAlarms.count(np.arange(1000) < burst, one_machine, Gate()).shown_over for burst in (30, 60)]
    assert shown == [False, True]


def test_a_champions_limit_is_raised_to_the_challengers_rate():
    limits = [matching_limit(np.arange(1000.0), independent(alarms, 1000)) for alarms in (0, 10, 50)]
    assert limits == [994, 989, 979]


def counter(truth, rules=None):
    """Readings of one machine: `.` is healthy, and a digit is a fault."""
    faults = np.array([-1 if mark == "." else int(mark) for mark in truth])
    data = dataset(sensors(faults), dated=True, time=np.arange(len(faults)) * 24 * HOUR)
    return CaseCounter(data, np.zeros_like(faults), faults < 0, faults, rules or Cases())


def grades(marks):
    return np.array([Status.WATCH if mark == "x" else Status.NORMAL for mark in marks])


def test_cases_are_counted_by_the_fleets_rule():
    truth = "....................11111.....22222"
    marks = "x.x.x.....xx....x...x.xx......x...x"
    assert counter(truth).figures(grades(marks)) == {
        "faults": 2,
        "faults_with_a_case": 1,
        "false_cases": 1,
        "asset_months": pytest.approx(25 / 30.44, rel=1e-3),
        "false_cases_per_asset_month": pytest.approx(30.44 / 25, rel=1e-3),
    }
    eager = counter(truth, Cases(open_after=1, clear_after=2)).figures(grades(marks))
    assert (eager["faults_with_a_case"], eager["false_cases"]) == (2, 3)


@pytest.mark.parametrize(
    ("ours", "theirs", "passed"),
    [
        ("........x.x.x", "........xxx..", True),
        ("........xx...", "........xxx..", False),
        ("xxx.....xxx..", "x..x..x.xxx..", False),
        ("xxx.....xxx..", "x..x..x.xx...", True),
    ],
)
def test_fewer_faults_with_a_case_or_more_false_cases_for_nothing_are_worse(ours, theirs, passed):
    cases = counter("".join("........" + str(fault) * 5 for fault in range(6)))
    assert cases_rule(cases, grades(ours * 6), grades(theirs * 6), version=1, gate=Gate(), seed=0).passed is passed


def test_a_fault_at_one_of_three_points_gets_a_case_and_the_points_share_their_time():
    days, points = np.arange(60).repeat(3), np.tile(["de", "nde", "pump"], 60)
    readings = pd.DataFrame({"asset": "M1", "time": days * 86400.0, "point": points})
    faults = np.where(days >= 50, 0, -1)
    counter = CaseCounter(Dataset(readings, readings[[]], dated=True), 0 * days, faults < 0, faults, Cases())
    figures = counter.figures(np.where((days >= 50) & (points == "de"), Status.ALARM, Status.NORMAL))
    assert (figures["faults_with_a_case"], figures["asset_months"]) == (1, pytest.approx(50 / (365.25 / 12)))
