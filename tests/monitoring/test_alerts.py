import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from itertools import pairwise
from unittest import mock

import pytest
from fastapi.testclient import TestClient

from tests.plant import TABLE
from wearline.dashboard.app import create_app
from wearline.data.workspace import Workspace
from wearline.errors import StoreError, UsageError
from wearline.monitoring import cases, pipeline_status, webhook
from wearline.monitoring.runs import Run, Step
from wearline.store import write_json

GOOD = [Step("pumps", "score", "nothing new"), Step("pumps", "watch", "open cases: 0")]


def finish(bench, steps=GOOD):
    run = Run(uuid.uuid4().hex, "wearline-monitor", None, time.time(), time.time(), steps)
    return pipeline_status.report_run(Workspace.open(bench.folder), run)


def test_a_case_is_told_once_and_again_when_it_rises(bench, receiver):
    for story in ("aaa", "a", "FFF", "F"):
        bench.follow(story, asset="<!channel>")
        assert finish(bench) == []
    assert [(alert["event"], alert["level"]) for alert in receiver.alerts] == [
        ("case_opened", "watch"),
        ("case_raised", "alarm"),
    ]
    assert receiver.alerts[1]["text"].startswith("ALARM: &lt;!channel&gt; (pumps, case 1). Signs of cavitation")


def test_a_case_returns_when_it_passes_its_velocity_limit_although_it_was_shelved(bench, receiver):
    bench.record("assets.csv", "asset,velocity_limit_mm_s\nP1,11\n")
    bench.follow("FFF")
    for told in (2, 3):
        cases.shelve(bench.fleet, 1, date(2100, 1, 1), who="ana")
        assert bench.follow("F") == [("alarm", "shelved")]
        assert bench.follow("V") == bench.follow("V") == [("alarm", "new")]
        finish(bench)
        assert len({alert["id"] for alert in receiver.alerts}) == len(receiver.alerts) == told
    assert "Velocity 12.0 mm/s" in receiver.alerts[-1]["text"]


def test_old_history_alerts_nobody_until_the_trouble_is_seen_today(bench, receiver):
    assert bench.follow("FFF.....FFF", start=-5000) == [("alarm", "cleared"), ("alarm", "new")]
    bench.follow("FF")
    finish(bench)
    assert receiver.alerts == []
    bench.follow("F", start=99)
    finish(bench)
    assert len(receiver.alerts) == 1


@pytest.mark.parametrize(("statuses", "tries"), [([500, 429, 503], 3), ([404], 1), ([302], 1)])
def test_an_alert_that_is_refused_waits_for_the_next_run(bench, receiver, statuses, tries):
    bench.follow("FFF")
    receiver.statuses += statuses
    assert finish(bench) == [f"WEARLINE_WEBHOOK_URL answered with status {statuses[-1]}"]
    assert pipeline_status.read_pipeline_status(Workspace.open(bench.folder), time.time())["alert_trouble"]
    assert not any(b"s3cr3t" in path.read_bytes() for path in bench.folder.rglob("*") if path.is_file())
    assert finish(bench) == finish(bench) == []
    assert receiver.tried == [alert["id"] for alert in receiver.alerts] * (tries + 1)


def test_a_bad_address_is_not_repeated_in_the_message(receiver, monkeypatch):
    for address in ("hooks/s3cr3t", f"http://127.0.0.1:{receiver.server_port}/s3cr3t and more"):
        monkeypatch.setenv(webhook.WEBHOOK, address)
        assert "s3cr3t" not in webhook.call(webhook.WEBHOOK, {"id": "1"})


def test_a_run_that_is_killed_while_sending_loses_nothing(bench, receiver):
    bench.follow("FFF")
    with mock.patch.object(webhook, "call", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        finish(bench)
    with mock.patch("time.time", return_value=time.time() + 300):
        finish(bench)
    assert len(receiver.alerts) == 1


def test_runs_that_end_together_send_each_alert_once(bench, receiver):
    for asset in "ABC":
        bench.follow("FFF", asset=asset)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(finish, [bench] * 4))
    assert sorted(alert["asset"] for alert in receiver.alerts) == ["A", "B", "C"]


@pytest.mark.parametrize(("hours", "told"), [(1, 1), (25, 0)])
def test_with_no_webhook_an_alert_waits_a_day(bench, receiver, hours, told):
    bench.follow("FFF")
    with mock.patch.dict("os.environ", {webhook.WEBHOOK: ""}):
        finish(bench)
    with mock.patch("time.time", return_value=time.time() + hours * 3600):
        finish(bench)
    assert (len(receiver.alerts), bench.fleet_state().outbox) == (told, [])


def test_a_failing_stage_is_told_once_and_shown_until_it_works(bench, receiver):
    def state(minutes=0):
        return pipeline_status.read_pipeline_status(Workspace.open(bench.folder), time.time() + 60 * minutes)["state"]

    assert state() == "never_ran"
    for _ in range(2):
        finish(bench, [Step("pumps", "retrain fault", "out of memory", failed=True), *GOOD])
    assert [alert["text"] for alert in receiver.alerts] == [
        "FAILED: wearline-monitor. pumps retrain fault: out of memory"
    ]
    assert receiver.beats == 0
    finish(bench)
    assert state() == "failing"
    finish(bench, [Step("pumps", "retrain", "nothing new to learn from")])
    finish(bench, [Step("pumps", "skipped", "an earlier run is still at work")])
    assert (state(), state(minutes=31), receiver.beats) == ("ok", "late", 2)


def test_a_lost_document_holds_up_no_alert(bench, receiver):
    bench.follow("FFF", start=97)
    index = f"{bench.fleet.source.key_prefix}models/fault/index.json"
    write_json(bench.fleet.store, index, {}, None)
    bench.fleet.store.delete(index)
    (error,) = finish(bench, [Step("pumps", "score", "its index is missing", failed=True)])
    assert index in error
    assert [alert["event"] for alert in receiver.alerts] == ["run_failed", "case_opened"]


def test_a_failure_is_told_when_the_store_is_down(bench, receiver):
    with mock.patch.object(pipeline_status, "update_json", side_effect=StoreError("no route")):
        finish(bench, [Step("pumps", "ingest", "no route", failed=True)])
    assert [alert["event"] for alert in receiver.alerts] == ["run_failed"]


def test_a_run_that_fails_before_any_stage_is_told(make_plant, receiver):
    from wearline.flows import pipeline

    plant = make_plant(TABLE + "colour = 1")
    with pytest.raises(UsageError):
        pipeline.monitor(str(plant.folder))
    (alert,) = receiver.alerts
    assert "unknown key 'colour'" in alert["text"]
    assert receiver.beats == 0


@pytest.mark.slow
def test_many_alerts_go_in_groups_a_second_apart(bench, receiver, monkeypatch):
    monkeypatch.setattr(webhook, "POST_SECONDS", 1.0)
    for number in range(42):
        bench.follow("FFF", asset=f"P{number}")
    assert finish(bench) == []
    assert [len(post.get("alerts", [post])) for post in receiver.alerts] == [20, 20, 1, 1]
    assert len({alert["asset"] for post in receiver.alerts for alert in post.get("alerts", [post])}) == 42
    assert receiver.alerts[0]["text"].count("\nALARM: P") == 20
    assert all(later - earlier >= 1 for earlier, later in pairwise(receiver.times))


@pytest.mark.parametrize(("seconds", "tries"), [(1, 2), (600, 1)])
def test_retry_after_is_honoured_by_later_runs_too(bench, receiver, seconds, tries):
    bench.follow("FFF")
    receiver.statuses, receiver.retry_after = [429], str(seconds)
    finish(bench)
    finish(bench)
    assert len(receiver.tried) == tries
    with mock.patch("time.time", return_value=time.time() + seconds):
        finish(bench)
    assert len(receiver.alerts) == 1
    assert receiver.times[1] - receiver.times[0] >= seconds


def test_an_alert_with_no_webhook_shows_as_unsent_after_it_is_dropped_too(bench, monkeypatch):
    monkeypatch.delenv(webhook.WEBHOOK, raising=False)
    bench.follow("FFF")
    for days, shown in ((0, 1), (2, 1), (8, 0)):
        with mock.patch("time.time", return_value=time.time() + days * 86_400):
            finish(bench)
            client = TestClient(create_app(Workspace.open(bench.folder)), base_url="http://127.0.0.1")
            assert client.get("/runs").text.count("ALARM: P1") == shown
            assert client.get("/", follow_redirects=True).text.count("alerts were not sent") == shown
