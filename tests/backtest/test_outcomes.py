"""What counts as caught and as false, on histories whose cases a velocity limit opens exactly where a story says."""

import pandas as pd
import pytest

from tests.monitoring.bench import Bench

NO_RETRAINING = ("--every", 10_000)


@pytest.fixture
def backtest(tmp_path):
    """Replay stories, one letter a cycle from 0: `V` is over the limit, and five `.` in a row clear its case."""

    def run(stories, events=(), *options, clock="cycles"):
        bench = Bench(tmp_path / str(len(list(tmp_path.iterdir()))), clock=clock)
        bench.origin -= 10_000 * 3600
        bench.record("assets.csv", pd.DataFrame({"asset": list(stories), "velocity_limit_mm_s": 7}))
        for asset, story in stories.items():
            for start, part in story.items() if isinstance(story, dict) else [(0, story)]:
                bench.feed(part, asset, start=start)
        bench.record("events.csv", "\n".join(["asset,time,event,end,recorded", *events]))
        return bench.ask("backtest", "pumps", *NO_RETRAINING, *options)

    return run


def outcomes(report):
    return [case["outcome"] for case in report["cases"]]


@pytest.mark.parametrize(
    ("story", "warning", "expected"),
    [
        ("." * 31 + "V" * 10, 9, ["true"]),
        ("." * 20 + "V" * 21, 20, ["true"]),
        ("." * 19 + "V" * 22, None, ["false"]),  # It is in alarm for most of its life,
        ("V" * 41, None, ["false"]),  # or all of it.
        ("." * 25 + "VV" + "." * 14, None, ["false"]),  # It has cleared.
        ("." * 25 + "V" + "." * 10 + "V" * 5, 4, ["false", "true"]),
        ("." * 40 + "V", None, ["true"]),  # It is right, but no warning.
        ("." * 41, None, []),
    ],
)
def test_a_failure_at_40(backtest, story, warning, expected):
    report = backtest({"A": story}, ["A,40,failure,,"])
    for found in (report, report["limit_rule"]):
        assert (found["failures"], found["caught"], found["median_warning"]) == (1, warning is not None, warning)
        assert (outcomes(found), found["false_cases"]) == (expected, expected.count("false"))


def test_the_horizon_and_the_notice_bound_a_warning(backtest):
    stories, events = {"A": "." * 10 + "V" * 31, "B": "." * 38 + "VVV"}, ["A,40,failure,,", "B,40,failure,,"]
    report = backtest(stories, events, "--horizon", 30, "--notice", 3)
    assert [each["caught_at"] for each in report["incidents"]] == [10, None]
    assert outcomes(report) == ["true", "true"]


def test_a_case_that_is_cut_short_is_undecided_unless_it_is_too_old(backtest):
    stories = {"open": "." * 35 + "V" * 6, "always": "V" * 41, "replaced": "." * 15 + "V" * 5 + "." * 21}
    report = backtest(stories | {"vouched": "." * 35 + "V" * 6}, ["replaced,20,replacement,,", "vouched,1,healthy,40,"])
    found = {case["asset"]: case["outcome"] for case in report["cases"]}
    assert found == {"open": "undecided", "always": "false", "replaced": "undecided", "vouched": "false"}
    assert report["time_in_alarm"] == pytest.approx((5 + 40 + 5 + 5) / 160)
    assert report["false_cases_per_1000"] == pytest.approx(1000 * 2 / 160)
    assert {case["level"] for case in report["cases"]} == {"alarm"}


def test_one_endless_case_catches_one_fault_at_most(backtest):
    events = [f"A,{start},fault,{start + 4}," for start in (10, 20, 30)]
    assert backtest({"A": "V" * 41}, events)["faults_caught"] == 0
    report = backtest({"A": "." * 12 + "V" * 29}, events)
    assert (report["faults"], report["faults_caught"], report["median_delay"]) == (3, 1, 2)


def test_a_case_after_a_fault_was_recorded_is_no_news_of_it_but_warns_of_the_failure(backtest):
    report = backtest({"A": "." * 12 + "V" * 29}, ["A,8,fault,,10", "A,40,failure,,"])
    assert (report["faults_caught"], report["caught"], report["median_warning"], outcomes(report)) == (
        0,
        1,
        28,
        ["true"],
    )


def test_each_life_is_judged_by_itself_and_a_failure_with_no_readings_is_left_out(backtest):
    events = ["A,-5,failure,,", "A,19.5,failure,,", "A,39.5,failure,,", "A,50,failure,,", "B,3,failure,,"]
    report = backtest({"A": "." * 15 + "V" * 25}, events)
    assert (report["failures"], report["caught"], outcomes(report)) == (2, 1, ["true", "false"])
    assert "Left out: 3 failures with no reading since the last repair." in report["notes"]


def test_the_money(backtest):
    stories = {"caught": "." * 35 + "V" * 6, "missed": "." * 41, "false": "..V" + "." * 38}
    costs = ["--breakdown-cost", 1000, "--repair-cost", 100, "--visit-cost", 1.5]
    report = backtest(stories, ["caught,40,failure,,", "missed,40,failure,,"], *costs)
    assert (report["cost"], report["limit_rule"]["cost"], report["run_to_failure_cost"]) == (1103, 1103, 2000)


def test_gaps_and_stops_do_not_thin_out_false_cases(backtest):
    report = backtest({"A": {0: "..V" + "." * 22, 5000: "s" * 10 + "." * 22}}, clock="dates")
    hours = 24 + 3 + 21
    assert report["asset_months"] == pytest.approx(hours / 24 / 30.4375)
    assert report["false_cases_per_asset_month"] == pytest.approx(24 * 30.4375 / hours)
    assert len(report["assets"][0]["gaps"]) == 1


def test_chance_is_the_fraction_of_circular_shifts_that_would_catch(backtest):
    """The case lasts for 10 of the 41 readings, so it is open at the failure if it starts at one of the 9 before."""
    report = backtest({"A": "." * 5 + "V" * 6 + "." * 30}, ["A,40,failure,,"])
    assert report["cases"][0]["end"] - report["cases"][0]["opened"] == 10
    assert report["caught"] == 0
    assert report["caught_by_chance"] == pytest.approx(9 / 41)
