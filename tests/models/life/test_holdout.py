import json

import numpy as np
import pandas as pd
import pytest

from tests.models.life.plant import dataset, failure_events, fleet
from wearline.models.life.holdout import hold_out, observed_lives


def hours(asset, times, **columns):
    return pd.DataFrame({"asset": asset, "time": times, "heat": 1.0, **columns})


def left_at(data):
    lives = observed_lives(data).histories
    where = data.readings.iloc[lives.rows]
    left = np.where(lives.failed[lives.life], lives.remaining, np.nan)
    return dict(zip(zip(where["asset"], where["time"], strict=True), left, strict=True))


@pytest.mark.parametrize("repair", [[], [("P2", 100, "replacement")], [("P2", 105, "replacement")]])
def test_interleaved_pumps_and_a_repair_are_separate_lives(repair):
    times = range(0, 251, 10)
    frame = pd.concat([hours("P10", times), hours("P2", times)]).sort_values("time")
    data = dataset(frame, [("P2", 100, "failure"), *repair, ("P2", 250, "failure")])
    left = left_at(data)
    assert [left["P2", hour] for hour in (90, 100, 110, 250)] == [10, 0, 140, 0]
    assert np.isnan(left["P10", 250])
    assert observed_lives(data).histories.sizes.tolist() == [26, 11, 15]


def test_a_replacement_leaves_the_old_life_unfinished_and_resets_the_age():
    lives = observed_lives(dataset(hours("P1", range(10)), [("P1", 4, "replacement"), ("P1", 12, "failure")])).histories
    assert lives.failed.tolist() == [False, True]
    assert lives.age.tolist() == [0, 1, 2, 3, 0, 1, 2, 3, 4, 5]
    assert lives.ends.tolist() == [3, 8]


def test_stopped_time_is_not_wear_but_a_bad_sensor_or_a_gap_is():
    frame = hours("P1", [0, 1, 2, 50, 51, 60], condition=["ok", "ok", "stopped", "ok", "flat", "ok"])
    data = dataset(frame, [("P1", 62, "failure")], dated=True)
    assert list(left_at(data).values()) == [14, 13, 12, 2]


def test_other_events_other_assets_and_rows_with_no_time_change_nothing():
    events = [("P1", 2, "fault"), ("P1", 3, "healthy"), ("P9", 4, "failure"), ("P1", np.nan, "failure")]
    lives = observed_lives(dataset(hours("P1", [0, 5, np.nan]), events))
    assert lives.histories.failed.tolist() == [False]
    assert lives.of_reading.tolist() == [0, 0, -1]


def test_a_counter_gives_the_age_of_a_history_that_starts_late():
    frame = pd.concat([hours("A", range(1, 100)), hours("B", range(1, 90)), hours("C", range(60, 90))])
    assert observed_lives(dataset(frame)).histories.ends.tolist() == [99, 89, 89]
    assert observed_lives(dataset(frame, dated=True)).histories.ends.tolist() == [98, 88, 29]


def sides_of(frame, events, sides):
    lives = observed_lives(dataset(frame, events))
    held = hold_out(lives, sides, share=0.3, seed=0)
    return dict(zip(lives.table["asset"][lives.histories.failed], held[lives.histories.failed], strict=True))


def test_each_failure_keeps_its_side_and_the_share_holds_as_failures_arrive():
    frame, _ = fleet(20, length=10)
    sides, before = {}, {}
    for count in range(1, 21):
        now = sides_of(frame, failure_events(frame)[:count], sides)
        sides = json.loads(json.dumps(sides))
        assert before.items() <= now.items()
        assert sum(now.values()) == int(0.3 * count + 0.5)
        before = now


def test_a_side_outlasts_a_corrected_failure_time_and_a_late_work_order():
    frame, _ = fleet(20, length=30)
    sides = {}
    first = sides_of(frame, failure_events(frame)[:10], sides)
    corrected = [(asset, time - 2, event) for asset, time, event in failure_events(frame)]
    late = [(asset, 4, "replacement") for asset in first]
    assert first.items() <= sides_of(frame, corrected + late, sides).items()
