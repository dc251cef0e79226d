"""No time stamp hides a reading that is over a limit."""

import numpy as np
import pandas as pd
import pytest

from tests.monitoring.bench import Bench
from wearline.monitoring import cases

CLOCKS = ["1970-01-01", "2000-01-01", "2015-06-01", "2099-01-01", np.nan]


@pytest.fixture
def limited(bench):
    bench.record("assets.csv", "asset,velocity_limit_mm_s\nP1,11\n")
    bench.follow("......", start=90)
    return bench


@pytest.mark.parametrize("clock", CLOCKS)
def test_a_wrong_clock_opens_an_alarm_that_later_readings_clear(limited, clock):
    assert limited.follow("V", clock=clock) == [("alarm", "new")]
    assert (limited.state(), len(limited.fleet_state().outbox)) == ("alarm", 1)
    assert limited.follow(".....") == [("alarm", "cleared")]
    assert limited.state() == "healthy"


@pytest.mark.parametrize("clock", CLOCKS)
def test_good_files_with_a_wrong_clock_show_it_and_hide_nothing_after_them(limited, clock):
    limited.follow(".....", clock=clock)
    assert (limited.state(), limited.reason().startswith("Its newest file, P1-96.csv, ")) == ("not_scored", True)
    assert limited.follow("V", start=97) == [("alarm", "new")]


@pytest.mark.parametrize("clock", CLOCKS)
def test_closing_a_case_after_such_a_file_blinds_nothing(limited, clock):
    limited.follow("V", clock=clock)
    cases.close(limited.fleet, 1, None, who="ana")
    assert limited.follow("V") == [("alarm", "closed"), ("alarm", "new")]


def test_a_clock_that_was_reset_by_the_repair_itself_hides_nothing(limited):
    limited.record("events.csv", f"asset,time,event\nP1,{pd.Timestamp(limited.time(98), unit='s')},replacement\n")
    assert limited.follow("V", clock="1970-01-01") == [("alarm", "new")]


def test_a_late_file_over_its_limit_takes_its_place_in_time_but_is_shown_and_alerted(limited):
    assert limited.follow("V", start=-2000) == [("alarm", "cleared")]
    assert (limited.state(), len(limited.fleet_state().outbox)) == ("watch", 1)
    limited.follow(".")
    assert limited.state() == "healthy"


def test_a_history_of_the_year_2000_or_with_a_long_pause_keeps_its_times(tmp_path):
    bench = Bench(tmp_path)
    bench.follow("..FFF", clock="2000-03-01")
    bench.follow(".....", clock="2010-03-01")
    (case,) = bench.fleet_state().cases
    assert (case.start, case.ending) == (pd.Timestamp("2000-03-01 02:00").timestamp(), "cleared")
