"""An asset in alarm is never shown a reassuring remaining life, and an unknown life raises no alarm."""

import time

import pytest

from tests.monitoring.bench import Bench, store_verdicts
from wearline.dashboard.asset_view import describe_asset, trends
from wearline.monitoring import states
from wearline.monitoring.predictions import _shows_trouble
from wearline.monitoring.update import update

LONG = {
    "rul": 96.0,
    "rul_low": 96.0,
    "rul_high": 96.0,
    "wearing": False,
    "rul_note": "more than 96 days: no wear trend yet, no failure expected within 96 days",
}
SHORT = {"rul": 25.0, "rul_low": 18.0, "rul_high": 34.0, "wearing": True, "rul_note": "25 days (18 to 34)"}
WITHHELD = {
    "rul": None,
    "rul_low": 0,
    "rul_high": None,
    "rul_note": "unknown: something is wrong that the life model does not account for",
}


def follow(tmp_path, story, life):
    bench = Bench(tmp_path, "cases = { lead_time = 10, silent_after_hours = 1000 }")
    bench.record("assets.csv", "asset,velocity_limit_mm_s\nP1,11\n")
    store_verdicts(bench.fleet, bench.feed(story), life=life)
    update(bench.fleet)
    return bench


@pytest.mark.parametrize(
    ("story", "life", "shown"),
    [("..VVV", LONG, WITHHELD), ("..FFF", LONG, WITHHELD), ("..FFF", SHORT, SHORT), (".....", LONG, LONG)],
    ids=["over its limit", "named fault", "a warning stands", "healthy"],
)
def test_the_state_the_case_and_the_asset_page_show_the_same_life(tmp_path, story, life, shown):
    bench = follow(tmp_path, story, life)
    page = describe_asset(bench.fleet, "P1", None)
    chosen = describe_asset(bench.fleet, "P1", int(page["reading"]["reading"]))
    for verdict in (bench.described()["verdict"], page["reading"], chosen["reading"]):
        assert {column: verdict[column] for column in shown} == shown
    assert trends(bench.fleet, "P1", None, None, None)["columns"]["rul"][-1] == shown["rul"]
    cases = states.list_cases(bench.fleet, bench.fleet_state(), time.time())
    assert [case["rul_low"] for case in cases] == ([] if story == "....." else [shown["rul_low"]])


def test_an_unknown_life_opens_no_case(tmp_path):
    note = "unknown: ambient is outside the range seen in machines that lasted"
    assert follow(tmp_path, ".....", LONG | {"rul_low": 0.0, "rul_note": note}).cases() == []


@pytest.mark.parametrize(
    ("change", "expected"),
    [({}, False), ({"label": "looseness"}, True), ({"anomalous": True}, True), ({"velocity_mm_s": 27.7}, True)],
)
def test_predict_finds_trouble_in_any_verdict_on_a_reading(change, expected):
    calm = {"label": "normal", "anomalous": None, "velocity_mm_s": 2.0}
    assert _shows_trouble(calm | change, "normal", 11) is expected
