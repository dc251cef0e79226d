"""Training a `life` challenger, and what the gate makes of it."""

import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from tests.models.life.plant import champion, dataset, failure_events, fleet, job
from wearline.errors import UsageError
from wearline.models.life.training import train
from wearline.registry import codec


def plant(lives, *, drop=(), **options):
    frame = fleet(lives, **options)[0].drop(columns=list(drop))
    return dataset(frame, failure_events(frame))


def passed(decision):
    return {rule.name: rule.passed for rule in decision.rules}


@pytest.fixture(scope="module")
def good():
    return train(job(plant(30)))


def test_a_model_that_beats_age_with_ranges_that_hold_is_promoted(good):
    decision = good.judge(None)
    assert decision.outcome == "promoted"
    assert decision.metrics["held_out_failures"] == 9
    assert decision.metrics["rmse"] < decision.metrics["rmse_age_only"] / 3
    assert 0.85 < decision.metrics["coverage"] <= decision.metrics["low_held_share"]
    assert {len(points) for points in decision.evidence["scatter"].values()} <= set(range(100, 301))
    json.dumps(asdict(decision), allow_nan=False)


def test_held_out_lives_have_no_part_in_the_model(good):
    data, sides = plant(30), {}
    train(job(data, sides))
    held = data.readings["asset"].map(lambda asset: sides["life"][asset][0]["held_out"])
    spoiled = replace(data, features=data.features.mask(held, -data.features, axis=0))
    challenger = train(job(spoiled, sides))
    pd.testing.assert_frame_equal(challenger.model.verdicts(data, {}), good.model.verdicts(data, {}))
    assert challenger.judge(None).outcome == "rejected"


def test_an_equal_challenger_is_refused_unless_the_champion_is_provisional_or_outdated(good):
    same = champion(good)
    assert passed(good.judge(same))["beats_champion"] is False
    assert good.judge(same).outcome == "rejected"
    assert good.judge(replace(same, provisional=True)).outcome == "promoted"
    assert good.judge(replace(same, model=None)).outcome == "promoted"


def test_a_better_challenger_beats_a_sound_champion():
    data = plant(30)
    noisy = data.features["heat"] + np.random.default_rng(0).normal(0, 2, len(data))
    data = replace(data, features=data.features.assign(heat=noisy))
    better = train(job(data))
    worse = train(job(replace(data, features=data.features.drop(columns="flow"))))
    assert passed(better.judge(champion(worse)))["beats_champion"] is True
    # Other feature settings excuse a challenger from beating the champion, but not from being shown worse.
    outdated = replace(champion(better), remeasure=lambda _: None)
    assert [each.judge(outdated).outcome for each in (better, worse)] == ["promoted", "rejected"]
    outdated = replace(
        outdated, remeasure=lambda held: data.take(data.readings["reading"].isin(held.readings["reading"]))
    )
    assert [passed(each.judge(outdated))["beats_champion"] for each in (better, worse)] == [True, False]


def test_a_champion_whose_ranges_no_longer_hold_need_not_be_beaten(good):
    narrow = codec.loads(codec.dumps(good.model))
    narrow.estimator.ranges_.ratios *= 0.1
    decision = good.judge(replace(champion(good), model=narrow))
    assert decision.outcome == "promoted"
    assert "Version 1 need not be beaten: it has ranges that no longer hold" in decision.reason


def test_ranges_that_do_not_hold_are_refused():
    challenger = train(job(plant(30)))
    challenger.model.estimator.ranges_.ratios *= 0.1
    decision = challenger.judge(None)
    assert (decision.outcome, passed(decision)["beats_age"]) == ("rejected", True)
    assert "too few" in decision.reason


@pytest.mark.parametrize("lives", [1, 2, 8])
def test_few_failures_give_a_provisional_model_that_never_ousts_a_proven_one(lives, good):
    challenger = train(job(plant(lives)))
    assert challenger.model.estimator.family_ in ("trend", "fleet_curve")
    assert challenger.judge(None).outcome == "provisional"
    assert challenger.judge(champion(good)).outcome == "insufficient_evidence"
    json.dumps(asdict(challenger.judge(None)), allow_nan=False)


def test_age_alone_serves_only_as_provisional_and_says_so():
    data = plant(30, drop=["heat", "flow"])
    challenger = train(job(data))
    assert challenger.judge(None).outcome == "provisional"
    assert challenger.model.verdicts(data, {})["rul_note"].iloc[-1].endswith("from age alone")


def test_a_column_of_answers_is_refused_unless_kept():
    frame, left = fleet(12)
    data = dataset(frame.assign(RUL=left), failure_events(frame))
    decision = train(job(data)).judge(None)
    assert decision.outcome == "rejected"
    assert decision.reason.startswith("RUL counts down to failure")
    assert passed(train(job(data, keep=["RUL"])).judge(None))["leaks"]


def test_there_is_no_life_model_without_times_or_without_a_failure_or_a_level():
    frame, _ = fleet(3)
    assert train(job(dataset(frame.assign(time=np.nan), failure_events(frame)))) is None
    assert train(job(dataset(frame, [("P0-0", 50, "replacement")]))) is None


def test_failures_that_match_no_asset_are_explained():
    challenger = train(job(dataset(fleet(3)[0], [("pump 1", 50, "failure")])))
    assert challenger.model is None
    assert "Check the events' assets" in challenger.judge(None).reason


def test_with_no_failure_a_level_gives_a_provisional_trend():
    frame, left = fleet(3, shape="hinge")
    data = dataset(frame[left >= 10], dated=True)
    challenger = train(job(data, life={"indicator": "flow", "failure_level": 139, "horizon": 30}))
    assert challenger.judge(None).outcome == "provisional"
    verdicts = challenger.model.verdicts(data, {})
    assert verdicts["rul_note"][5] == "more than 30 days: no wear trend yet, no failure expected within 30 days"
    assert verdicts["rul"].iloc[-1] == pytest.approx(10, abs=3)


def test_bad_settings_are_explained():
    with pytest.raises(UsageError, match=r"'flwo'.*nearest are \['flow'"):
        train(job(plant(2), life={"indicator": "flwo"}))
    with pytest.raises(ValidationError, match="need `indicator`"):
        job(plant(2), life={"failure_level": 3})
