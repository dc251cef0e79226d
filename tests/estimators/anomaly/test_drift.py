"""Simulated sensors that wander, freeze, are quantised or follow a season, and real ones."""

import numpy as np
import pytest

from benchmarks import anomaly_field
from benchmarks.anomaly_field import in_case, ours
from benchmarks.datasets import skab, wells
from wearline.estimators.anomaly import PCAMonitor

TRAINED, LENGTH = 500, 1200
TIME = np.arange(LENGTH)


def noise(seed, width=6):
    return 50 + np.random.default_rng(seed).normal(size=(LENGTH, width))


def walk(seed, width=1):
    return np.random.default_rng([seed, 1]).normal(size=(LENGTH, width)).cumsum(axis=0)


def later_flags(rows, change=0.0):
    return ours(rows[:TRAINED])(rows + change * (TIME >= TRAINED)[:, None])[TRAINED:]


def test_an_allowance_widens_the_covariance_of_a_pca_monitor():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 3))
    extra = np.diag([0, 9.0, 0])
    centered = rows - rows.mean(axis=0)
    expected = (centered @ np.linalg.inv(np.cov(rows.T) + extra) * centered).sum(axis=1)
    np.testing.assert_allclose(PCAMonitor(3).fit(rows, allowance=extra).statistics(rows)[:, 0], expected)


def test_the_budget_is_not_spent_on_runs_of_flags_that_open_cases():
    assert sum(in_case(later_flags(noise(seed))).any() for seed in range(8)) <= 1


@pytest.mark.parametrize("seed", range(4))
def test_wandering_sensors_raise_no_case_and_do_not_blunt_steady_ones(seed):
    rows = noise(seed)
    rows[:, :3] += walk(seed, 3)
    assert not in_case(later_flags(rows)).any()
    assert later_flags(rows, 3 * np.eye(6)[5]).mean() > 0.9
    assert later_flags(rows, 1000 * np.eye(6)[0]).all()


def test_a_relation_between_wandering_sensors_keeps_its_tight_limit():
    rows = noise(0)
    rows[:, :2] += walk(0)
    assert later_flags(rows).mean() < 0.02
    assert later_flags(rows, 7 * np.eye(6)[0]).mean() > 0.7


def test_a_season_that_all_sensors_follow_may_go_on():
    rows = noise(1) + np.outer(10 * np.sin(TIME / 700), np.linspace(0.5, 1, 6))
    assert later_flags(rows).mean() < 0.02
    assert later_flags(rows, 4 * np.eye(6)[0]).mean() > 0.9


def test_a_frozen_sensor_may_move_by_its_accuracy_but_no_more():
    rows = noise(2)
    rows[:, 0] = 120.0
    assert not in_case(later_flags(rows, 6 * np.eye(6)[0])).any()
    assert later_flags(rows, 15 * np.eye(6)[0]).all()


def test_a_coarse_sensor_may_stay_on_its_next_level():
    rows = noise(3)
    rows[:, 0] = np.where(TIME % 200 == 7, 11.0, 10.0)
    assert not in_case(later_flags(rows, np.eye(6)[0])).any()
    assert later_flags(rows, 5 * np.eye(6)[0]).all()


def test_straight_lines_drawn_by_a_historian_are_no_relation():
    rows = noise(5)
    rows[:, 0], rows[:, 1] = (118 - np.minimum(TIME, 700) / 1e3).round(4), (900 + TIME / 7).round(2)
    assert not in_case(later_flags(rows)).any()


def test_oil_wells_and_a_pump_loop(data_dir):
    some = [rows for number, rows in enumerate(wells().values()) if number % 4 == 0 or rows["event"].any()]
    flagged, false_cases, caught = anomaly_field.on_wells(ours, some)
    assert flagged < 0.02
    assert false_cases.mean() < 0.1
    assert caught.sum() >= 10
    f1, false_alarms, _ = anomaly_field.on_skab(ours, skab().values())
    assert f1 > 0.8
    assert false_alarms < 0.125
