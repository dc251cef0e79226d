"""The action log outlasts the state document, and a closing can be undone."""

from unittest import mock

import pytest

from tests.monitoring.bench import Bench
from wearline.data.actions import get_action_log_key, get_state_key
from wearline.data.sheets import load_records
from wearline.errors import UsageError
from wearline.monitoring import cases
from wearline.monitoring.update import update
from wearline.store import read_json


def test_deleted_state_is_rebuilt_with_numbers_findings_and_no_new_alert(bench):
    for asset in ("P3", "P2", "P1"):
        bench.follow("..FFF", asset=asset, start=90)
    cases.close(bench.fleet, 2, "ball", who="ana", note="Spalled.")
    cases.acknowledge(bench.fleet, 3, who="bo")
    expected = bench.ask("cases", "list", "--all")
    labels = bench.labels()
    assert len(bench.fleet_state().outbox) == 3

    bench.fleet.store.delete(get_state_key(bench.fleet))
    assert bench.labels() == labels
    update(bench.fleet)
    assert bench.ask("cases", "list", "--all") == expected
    assert bench.fleet_state().outbox == []


def test_log_is_append_only(bench):
    bench.follow("FFF")
    earlier = []
    for act in (cases.acknowledge, lambda *case, who: cases.close(*case, "ball", who=who), cases.reopen):
        act(bench.fleet, 1, who="ana")
        actions = read_json(bench.fleet.store, get_action_log_key(bench.fleet))[0]["actions"]
        assert len(actions) > len(earlier)
        assert actions[: len(earlier)] == earlier
        earlier = actions


def test_closing_counts_although_the_process_dies_before_the_update(bench):
    bench.follow("FFF")
    with mock.patch.object(cases, "update", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        cases.close(bench.fleet, 1, "ball", who="ana")
    assert bench.cases() == [("alarm", "closed")]
    assert bench.follow("F") == [("alarm", "closed")]


def test_reopening_withdraws_the_finding_and_the_repair(bench):
    bench.follow("..FFF")
    cases.close(bench.fleet, 1, "ball", who="ana", repaired=True)
    assert load_records(bench.fleet).events["event"].tolist() == ["replacement"]
    bench.do("cases", "reopen", "pumps", 1)
    assert bench.cases() == [("alarm", "new")]
    assert bench.state() == "alarm"
    assert "b" not in bench.labels()
    assert load_records(bench.fleet).events.empty


def test_only_the_latest_closed_case_can_be_reopened(bench):
    bench.follow("FFF")
    cases.close(bench.fleet, 1, None, who="ana")
    bench.follow("FFF")
    for number in (1, 2):
        with pytest.raises(UsageError, match="cannot be reopened"):
            cases.reopen(bench.fleet, number, who="ana")


def test_marking_an_old_case_as_repaired_ends_no_later_one(bench):
    bench.follow("FFF.....FFF")
    cases.close(bench.fleet, 1, "ball", who="ana", repaired=True)
    assert bench.cases() == [("alarm", "cleared"), ("alarm", "new")]


def test_duration_without_dates_is_reported_and_counts_apply(tmp_path):
    bench = Bench(tmp_path, 'cases.open_after = "6h"', clock="cycles")
    bench.follow("...")
    assert bench.state() == "not_scored"
    assert "cases.open_after" in bench.reason()
    assert bench.follow("FFF") == [("alarm", "new")]
