import time
from unittest import mock

import pandas as pd
import pytest

from tests.monitoring.bench import HOUR, Bench, store_verdicts
from wearline.data.actions import get_state_key
from wearline.data.catalog import head
from wearline.data.workspace import Workspace
from wearline.monitoring import cases, states, update
from wearline.monitoring.pipeline_status import report_run
from wearline.monitoring.runs import Run, Step

LIMITS = "asset,velocity_limit_mm_s\nP1,11\n"


@pytest.mark.parametrize(
    ("story", "level", "state"),
    [
        (".....", None, "healthy"),
        ("..F..F...F..", None, "healthy"),
        ("....F", None, "watch"),
        ("F.F.F", "alarm", "alarm"),
        ("..aaa", "watch", "watch"),
        ("aaaFF", "watch", "watch"),
        ("..uuu", "watch", "watch"),
        ("FFF....", "alarm", "alarm"),
        ("FFFnnnnnnnn", "alarm", "alarm"),
        ("FFFssssssss", "alarm", "stopped"),
        ("FFF________", "alarm", "alarm"),
        ("FFFc", "alarm", "alarm"),
        ("FFF????????", "alarm", "alarm"),
        ("FsssFsssF", "alarm", "alarm"),
        ("....V", "alarm", "alarm"),
        ("ssssS", "alarm", "alarm"),
        ("..ccc", "watch", "bad_sensor"),
        ("..___", None, "bad_sensor"),
        ("....?", None, "not_scored"),
        ("....p", None, "not_scored"),
    ],
)
def test_states_and_cases(bench, story, level, state):
    bench.record("assets.csv", LIMITS)
    assert bench.follow(story) == ([(level, "new")] if level else [])
    assert bench.state() == state


def test_a_case_rises_to_alarm_and_clears(bench):
    assert bench.follow("aaa") == [("watch", "new")]
    cases.acknowledge(bench.fleet, 1, who="ana")
    assert bench.follow("a") == [("watch", "acknowledged")]
    assert bench.follow("FFF") == [("alarm", "new")]
    assert bench.follow("a....") == [("alarm", "new")]
    assert bench.get_concerns()[0] == "Signs of cavitation"
    assert bench.follow(".") == [("alarm", "cleared")]


def test_trouble_that_came_and_went_within_an_old_batch_has_its_case(bench):
    assert bench.follow("..FFF......", start=-500) == [("alarm", "cleared")]
    assert (bench.fleet_state().outbox, bench.state()) == ([], "healthy")


def test_only_the_last_five_watches_that_passed_unnoticed_are_kept(bench):
    assert bench.follow("FFF....." + "aaa....." * 7, start=-500) == [("alarm", "cleared")] + [("watch", "cleared")] * 5
    assert bench.follow("aaa.....") == [("alarm", "cleared")] + [("watch", "cleared")] * 5


def test_a_replaced_file_takes_its_case_and_its_asset_with_it(bench):
    bench.follow("FFF", start=70, file="day.csv")
    assert bench.follow("...", start=70, file="day.csv") == []
    bench.follow("FFF", start=60, file="old.csv")
    bench.follow("...", asset="P2", file="old.csv")
    assert (bench.cases(), bench.state()) == ([], "healthy")
    bench.follow("...", asset="P2", start=90, file="day.csv")
    assert list(bench.fleet_state().assets) == ["P2"]


@pytest.mark.parametrize("mistake", ["asset,velocity_limit_mm_s\nP1,110\n", "asset,velocity_limit_mm_s\nP1,1.1\n"])
def test_a_mistake_that_is_undone_leaves_known_cases_their_numbers_and_labels(bench, mistake):
    bench.record("assets.csv", LIMITS)
    bench.follow("..V.......V..")
    cases.close(bench.fleet, 1, "looseness", who="ana")
    cases.acknowledge(bench.fleet, 2, who="ana")
    before = bench.cases(), [case.start for case in bench.fleet_state().cases], bench.labels()
    for sheet in (mistake, LIMITS):
        bench.record("assets.csv", sheet)
        update.update(bench.fleet)
        assert bench.labels().count("l") == 1
    assert (bench.cases(), [case.start for case in bench.fleet_state().cases], bench.labels()) == before


def test_nothing_is_healthy_while_its_limits_are_unknown_or_a_stage_fails(bench):
    bench.record("assets.csv", "asset,velocity_limit_mm_s\nP1,oops\n")
    bench.follow("..V")
    assert (bench.state(), "assets.csv cannot be read" in bench.reason()) == ("not_scored", True)
    bench.record("assets.csv", "asset\nP1\n")
    update.update(bench.fleet)
    assert bench.state() == "healthy"
    run = Run("1", "wearline-monitor", None, 0, 0, [Step("pumps", "ingest", "a suite is wrong", failed=True)])
    report_run(Workspace.open(bench.folder), run)
    assert (bench.state(), "ingest stage is failing" in bench.reason()) == ("not_scored", True)


def test_a_velocity_limit_needs_no_model_and_a_new_limit_is_applied(bench):
    bench.feed("??")
    update.update(bench.fleet)
    assert (bench.cases(), bench.state()) == ([], "not_scored")
    bench.record("assets.csv", "asset,velocity_limit_mm_s\nP1,1.5\n")
    assert update.update(bench.fleet) == {"opened": 1, "open": 1, "ended": 0}
    assert bench.get_concerns() == ["Velocity 2.0 mm/s, over its limit of 1.5"]
    bench.record("assets.csv", "asset,velocity_limit_mm_s\nP1,oops\n")
    assert update.update(bench.fleet)["open"] == 1
    bench.record("assets.csv", LIMITS)
    assert update.update(bench.fleet)["ended"] == 1


def test_a_short_life_opens_a_case(tmp_path):
    bench = Bench(tmp_path, "cases = { lead_time = 10 }")
    store_verdicts(
        bench.fleet,
        bench.feed("....."),
        life={"rul": 20.0, "rul_basis": "wear", "wearing": True, "rul_low": [12, 11, 9, 8, 7.0]},
    )
    update.update(bench.fleet)
    (case,) = bench.fleet_state().cases
    assert (case.level, bench.get_concerns()) == ("alarm", ["May fail within 7 days, against a lead time of 10 days"])
    cases.close(bench.fleet, 1, "wear", who="ana")
    update.update(bench.fleet)
    (unrepaired,) = states.list_cases(bench.fleet, bench.fleet_state(), time.time())
    assert unrepaired["rul_low"] == bench.described()["verdict"]["rul_low"] == 7


def test_a_case_does_not_clear_while_one_model_is_broken(bench):
    bench.follow("FFF")
    bench.follow("...", asset="P2")
    for asset in ("P1", "P2"):
        store_verdicts(bench.fleet, bench.feed("??????", asset), anomaly={"anomaly_score": 0.4, "anomalous": False})
    update.update(bench.fleet)
    assert (bench.cases(), bench.state("P2")) == ([("alarm", "new")], "not_scored")


def test_verdicts_that_come_after_their_readings_count(bench):
    rows = bench.feed("???")
    update.update(bench.fleet)
    bench.score(rows.assign(label="cavitation"))
    update.update(bench.fleet)
    assert bench.cases() == [("alarm", "new")]


def test_late_readings_take_their_place_in_time(bench):
    bench.follow(".....", start=70)
    assert bench.follow("FFF", start=60) == [("alarm", "cleared")]
    bench.follow("FF", start=77)
    assert bench.follow("F", start=76) == [("alarm", "cleared"), ("alarm", "new")]


@pytest.mark.parametrize(("event", "status"), [("replacement", "repaired"), ("failure", "failed")])
def test_a_repair_or_failure_in_the_events_sheet_ends_the_case(bench, event, status):
    bench.follow("FFF", start=70)
    when = pd.Timestamp(bench.time(73), unit="s", tz="UTC")
    bench.record("events.csv", f"asset,time,event\nP1,{when},{event}\nP1,2100-01-01 00:00:00+00:00,replacement\n")
    update.update(bench.fleet)
    assert (bench.cases(), bench.state()) == ([("alarm", status)], "not_scored")
    bench.follow("..")
    assert bench.state() == "healthy"


@pytest.mark.parametrize(("clock", "asset"), [("cycles", "P1"), ("none", "P1"), ("none", "")])
def test_fleets_without_dates_or_assets(tmp_path, clock, asset):
    bench = Bench(tmp_path, clock=clock)
    bench.follow("..FF", asset=asset)
    assert bench.follow("F", asset=asset) == [("alarm", "new")]
    assert [bench.state(asset, hour) for hour in (100, 100 + 73)] == ["alarm", "no_recent_data"]
    cases.close(bench.fleet, 1, "cavitation", who="ana")
    assert bench.follow("F.", asset=asset) == [("alarm", "closed")]


def test_silence_is_judged_by_the_rhythm_of_deliveries_when_somebody_asks(bench):
    for hour in range(6):
        bench.feed(".", start=hour)
        bench.feed("." * 12, asset="P2", start=12 * hour - 66)
    bench.record("assets.csv", "asset\nP3\n")
    update.update(bench.fleet)
    assert [bench.state("P1", 5 + late) for late in (2.9, 3.1)] == ["healthy", "no_recent_data"]
    assert [bench.state("P2", 5 + late) for late in (35, 37)] == ["healthy", "no_recent_data"]
    assert bench.state("P3") == "no_recent_data"


def test_cases_are_ranked_by_level_then_criticality(bench):
    bench.record("assets.csv", "asset,criticality\nA,high\nB,low\nC,high\nD,high\n")
    for asset, story in {"A": "aaa", "B": "FFF", "C": "FFF", "D": "FFF"}.items():
        bench.follow(story, asset=asset)
    cases.shelve(bench.fleet, 3, pd.Timestamp.now().date() + pd.Timedelta(days=3), who="ana")
    for days, order in ((0, "DBAC"), (5, "CDBA")):
        listed = states.list_cases(bench.fleet, bench.fleet_state(), time.time() + days * 24 * HOUR)
        assert "".join(case["asset"] for case in listed) == order


def test_the_step_reads_only_what_is_new_and_with_nothing_new_writes_nothing(bench):
    bench.follow("." * 50 + "FFF")
    bench.feed("F")
    with mock.patch.object(head, "read_segment", wraps=head.read_segment) as read:
        update.update(bench.fleet)
    assert {call.args[1].rows for call in read.call_args_list} == {1}
    before = bench.fleet.store.get(get_state_key(bench.fleet))
    update.update(bench.fleet)
    assert bench.fleet.store.get(get_state_key(bench.fleet)) == before


def test_a_person_may_act_while_a_run_is_at_work(bench):
    bench.follow("FFF")
    bench.feed("FFF", asset="P2")
    real, interruptions = update.with_verdicts, [lambda: cases.acknowledge(bench.fleet, 1, who="ana")]

    def interrupted(*arguments):
        while interruptions:
            interruptions.pop()()
        return real(*arguments)

    with mock.patch.object(update, "with_verdicts", interrupted):
        update.update(bench.fleet)
    assert bench.cases() == [("alarm", "acknowledged"), ("alarm", "new")]
    assert len(bench.fleet_state().outbox) == 2


@pytest.mark.parametrize(
    ("story", "check"),
    [
        ("FFF", "Check the suction"),
        ("V", "Confirm the level"),
        ("ccc", "Measure with a handheld"),
        ("aaa", "Ask what has"),
    ],
)
def test_the_next_check_suits_the_cause(bench, story, check):
    bench.record("assets.csv", LIMITS)
    bench.follow(story)
    (case,) = states.list_cases(bench.fleet, bench.fleet_state(), time.time())
    assert case["next_check"].startswith(check)
