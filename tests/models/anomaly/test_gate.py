"""The gate of `anomaly` models: its floor, where it measures false alarms, and its comparison with the champion."""

from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.models.anomaly.plant import age, changed, machines, trained
from tests.models.plants import crowned, dataset, judged, rows
from wearline.models.anomaly.model import AnomalyModel
from wearline.models.anomaly.schedule import get_refresh_key


@pytest.fixture(scope="module")
def challenger():
    return trained(machines(12, 240))


@pytest.fixture(scope="module")
def champion(challenger):
    return replace(crowned(challenger), version=4)


@pytest.fixture
def change_scores(monkeypatch):
    """Return a function that makes a model pass its scores through another function."""
    functions = {}
    compute_scores = AnomalyModel.compute_scores
    monkeypatch.setattr(
        AnomalyModel,
        "compute_scores",
        lambda model, data: functions.get(model, np.asarray)(compute_scores(model, data)),
    )
    return functions.__setitem__


def get_results(decision):
    return {rule.name: rule.passed for rule in decision.rules}


def flag_every(period, length=1):
    return lambda scores: np.where(np.arange(len(scores)) % period < length, np.fmax(scores, 2), scores)


def test_a_refresh_need_not_beat_the_champion(champion):
    assert judged(trained(machines(12, 300)), champion).outcome == "promoted"


@pytest.mark.parametrize("has_champion", [False, True])
def test_a_model_that_detects_nothing_never_serves(challenger, champion, change_scores, has_champion):
    change_scores(challenger.model, np.zeros_like)
    decision = judged(challenger, replace(champion, provisional=True) if has_champion else None)
    assert decision.outcome == "rejected"
    assert get_results(decision)["detects_shifts"] is False


@pytest.mark.parametrize(
    ("period", "length", "outcome"), [(43, 1, "promoted"), (7, 1, "provisional"), (4, 3, "rejected")]
)
def test_a_first_model_fails_only_if_it_is_shown_over_the_maximum_rate(
    challenger, change_scores, period, length, outcome
):
    change_scores(challenger.model, flag_every(period, length))
    decision = judged(challenger)
    assert decision.metrics["false_alarm_rate"] > 0.02
    assert decision.outcome == outcome


def test_more_false_cases_than_the_champion_are_rejected_and_as_many_are_not(challenger, champion, change_scores):
    change_scores(challenger.model, flag_every(17, 3))
    decision = judged(challenger, champion)
    assert decision.outcome == "rejected"
    assert get_results(decision)["false_alarms"] is False
    change_scores(champion.model, flag_every(17, 3))
    assert judged(challenger, champion).outcome == "promoted"


@pytest.mark.parametrize(("label", "outcome"), [(None, "promoted"), ("ok", "rejected")])
def test_a_standing_alarm_is_false_only_if_a_person_says_so(label, outcome):
    data = machines(1, 300)
    assert judged(trained(changed(data, age(data) >= 255, "0", 20.0, label))).outcome == outcome


@pytest.mark.parametrize("state", [{}, {"provisional": True}, {"remeasure": lambda data: data}])
def test_a_challenger_that_misses_labelled_faults_replaces_no_champion(change_scores, state):
    data = machines(24, 120)
    challenger = trained(changed(data, (age(data) >= 100) & (data.readings["asset"] < "p06"), "0", 8.0, "wear"))
    serving = replace(crowned(challenger), **state)
    assert serving.decision.metrics["faults_with_a_case"] == serving.decision.metrics["faults"] == 6
    change_scores(challenger.model, lambda scores: scores / 10)
    assert judged(challenger).outcome == "promoted"
    assert get_results(judged(challenger, serving))["keeps_detection"] is False


def test_a_champion_that_cannot_serve_or_flags_everything_holds_no_plant_back(challenger, champion, change_scores):
    assert judged(challenger, replace(champion, model=None)).outcome == "promoted"
    change_scores(model := copy(champion.model), lambda scores: scores + 5)
    assert judged(challenger, replace(champion, model=model)).outcome == "promoted"


def test_a_growing_fault_in_a_table_with_no_times_is_not_learned():
    early = rows(ok=500).features
    late = rows(ok=400, wear=100, seed=1).features
    decision = judged(trained(dataset(pd.concat([early, late]))), crowned(trained(dataset(early))))
    assert get_results(decision)["keeps_alarms"] is False


def test_a_refresh_is_due_each_week_and_when_the_readings_have_grown_by_a_quarter():
    assert len({get_refresh_key(100_000, days * 86_400) for days in range(700, 770)}) == 10
    assert len({get_refresh_key(count, 0) for count in range(1000, 10_000)}) in (11, 12)  # log(10) / log(1.25) = 10.3
    assert get_refresh_key(100, 0) != get_refresh_key(101, 0)
