"""Ranges for machines that are first seen in mid-life."""

import numpy as np
import pandas as pd
import pytest

from wearline.estimators import RULRegressor
from wearline.estimators.life._survival import AgeSurvival
from wearline.metrics import interval_coverage


def simulate_lives(count, seed):
    random = np.random.default_rng(seed)
    frames = []
    for asset in range(count):
        remaining = np.arange(int(random.uniform(150, 330)), 0, -1)
        vibration = random.normal(2, 0.3) + 3 * np.exp(-remaining / 40) + random.normal(0, 0.15, len(remaining))
        times = pd.date_range("2020-01-01", periods=len(remaining))
        frames.append(pd.DataFrame({"asset": asset, "time": times, "vibration": vibration, "remaining": remaining}))
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize("failure_count", [2, 30])
def test_the_range_of_a_machine_first_seen_with_45_days_left_covers_the_truth(failure_count):
    past = simulate_lives(failure_count, 0)
    model = RULRegressor().fit(past.drop(columns="remaining"), past["remaining"])
    late = simulate_lives(60, 1).query("remaining <= 45")
    ranges = model.predict_interval(late.drop(columns="remaining"))
    assert interval_coverage(late["remaining"], ranges) > 0.85


def test_the_life_left_at_a_random_age_is_uniform_where_all_lives_are_equal():
    survival = AgeSurvival().fit(np.random.default_rng(0).normal(100, 2, 200), np.ones(200, bool), 100)
    assert survival.compute_residual_quantile(np.array([0.0, 60.0]), 0.25) == pytest.approx([25, 10], abs=1)
