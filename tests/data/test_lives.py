import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wearline.data.dataset import EVENT_COLUMNS, Dataset
from wearline.data.lives import REPAIR_EVENTS, find_boundaries, find_lives
from wearline.models.life.running_time import running_time


def events_of(*rows):
    frame = pd.DataFrame(rows, columns=["asset", "time", "event"])
    return frame.reindex(columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS)


def readings_of(**times):
    rows = [(asset, float(time), "ok") for asset, own in times.items() for time in own]
    return pd.DataFrame(rows, columns=["asset", "time", "condition"])


@pytest.mark.parametrize(
    ("events", "numbers"),
    [
        (["failure"], [0, 0, 1]),
        (["replacement"], [0, 1, 1]),
        (["replacement", "failure"], [0, 0, 2]),
        (["healthy", "fault"], [0, 0, 0]),
    ],
)
def test_a_reading_at_the_moment_of_an_event(events, numbers):
    boundaries = find_boundaries(events_of(*(("A", 5, event) for event in events)))
    assert find_lives(readings_of(A=[4, 5, 6]), boundaries).numbers.tolist() == numbers


def test_a_healthy_event_ends_a_fault_but_not_a_life():
    events = events_of(("A", 5, "healthy"))
    assert find_boundaries(events) == {}
    assert find_lives(readings_of(A=[4, 5]), find_boundaries(events, REPAIR_EVENTS)).numbers.tolist() == [0, 1]


def test_lives_end_with_their_asset_and_a_reading_with_no_time_is_alone():
    readings = readings_of(A=[1, 2, np.nan, np.nan], B=[1, 2, 3])
    assert find_lives(readings, find_boundaries(events_of(("B", 2, "failure")))).ids.tolist() == [0, 0, 1, 2, 3, 3, 4]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.sets(st.tuples(st.sampled_from("AB"), st.integers(0, 9), st.sampled_from(["failure", "replacement"]))))
def test_a_failed_life_holds_the_reading_of_its_failure_and_no_later_one(events):
    readings = readings_of(A=range(10), B=range(10))
    data = Dataset(readings, readings[[]], events=events_of(*sorted(events)))
    clock = running_time(data, time_is_age=False, memory={})
    failures = {(asset, time) for asset, time, event in events if event == "failure"}
    ended = {(life.asset, clock.time[life.last]) for life in clock.lives if not np.isnan(life.failure)}
    assert ended == failures
