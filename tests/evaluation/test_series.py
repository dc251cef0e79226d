"""Time series with no `time` column are split by stretch, and tables that are merely sorted still by row."""

import os
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.datasets import TABLES, table
from tests.models.plants import crowned, dataset, fleet, judged, sensors, wandering
from wearline.evaluation.splits import split
from wearline.models.fault.training import train
from wearline.models.training import TrainingJob


def untimed(stretches, *, seed, **facts):
    data = wandering(stretches, seed=seed)
    return replace(data, readings=data.readings.assign(time=np.nan, asset="", **facts))


def trained(data, **settings):
    return train(TrainingJob(data, fleet(**settings), {}))


@pytest.mark.parametrize("stretches", [1, 2, 4, 10])
def test_stretches_of_a_drifting_sensor_give_no_champion(stretches):
    for seed in (10, 11):
        decision = judged(trained(untimed(stretches, seed=seed)))
        assert decision.outcome in ("rejected", "insufficient_evidence")
        assert 'split_by = "row"' in decision.reason


def test_split_by_row_they_would():
    assert (
        judged(trained(untimed(2, seed=10), split_by="row", gate={"max_false_alarm_rate": 0.1})).outcome == "promoted"
    )


def test_a_true_fault_in_such_a_series_is_learned_and_replaces_a_champion_that_remembers_it():
    data = untimed(12, seed=3)
    data.features["flow"] = np.random.default_rng(0).normal(size=len(data)) + 9 * (data.readings["label"] == "wear")
    decision = judged(trained(data), crowned(trained(data, split_by="row")))
    assert (decision.outcome, decision.evidence["split"]["unit"]) == ("promoted", "stretch")
    assert "held-out stretches" in decision.reason


def test_a_fault_is_kept_whole_across_the_files_of_one_record():
    data = untimed(0, seed=1, file=[f"{row // 50:02}.csv" for row in range(1200)], row=np.arange(1200) % 50)
    data.readings.loc[400:699, "label"] = "wear"
    result = split(data, fleet(), {})
    assert (result.unit, len(set(result.units[400:700]))) == ("stretch", 1)


def test_separate_runs_of_one_label_are_separate_units():
    labels, rng = np.repeat(["ok", "wear"], 1000), np.random.default_rng(0)
    values = np.vstack([rng.normal(0, 5, 6) + rng.normal(0, 0.2, (200, 6)).cumsum(axis=0) for _ in range(10)])
    data = dataset(values, labels, file=[f"{row // 200}.csv" for row in range(2000)], row=np.arange(2000) % 200)
    assert len(set(split(data, fleet(), {}).units[1000:])) == 5


def test_a_sorted_table_with_a_row_number_is_split_by_row_and_the_number_is_a_leak():
    labels = np.repeat(["ok", "wear", "leak"], [300, 60, 60])
    decision = judged(trained(dataset(sensors(labels).assign(number=np.arange(420.0)), labels)))
    assert decision.evidence["split"]["unit"] == "row"
    assert "'number' (a counter" in decision.reason


@pytest.mark.skipif("WEARLINE_DATA" not in os.environ, reason="needs the public data sets")
@pytest.mark.parametrize("name", TABLES)
def test_the_public_tables_are_split_by_row_as_published_and_sorted_by_label(name):
    X, y = table(name)
    for order in (np.arange(len(y)), np.argsort(y, kind="stable")):
        assert split(dataset(X[order], y[order].astype(str)), fleet(normal=None), {}).unit == "row"
