"""Which files make a run due, and how each kind of store announces them."""

import json
import socket
from unittest import mock

import boto3
import httpx
import pytest

from tests.integration.servers import wait_for
from tests.plant import TABLE, Plant
from wearline.store import notified_keys
from wearline.worker import watching
from wearline.worker.arrivals import Arrivals
from wearline.worker.endpoint import serve_http


@pytest.fixture
def fleet(tmp_path):
    return Plant(tmp_path, TABLE).fleet


def at(second):
    return mock.patch("time.monotonic", return_value=second)


def test_a_file_is_read_once_it_has_settled_and_runs_keep_their_distance(fleet):
    arrivals = Arrivals()
    for second, names, due in [
        (0, ["a.csv", "growing.csv", ".upload.tmp"], None),
        (0.5, ["b.csv"], None),
        (1.9, ["growing.csv"], None),
        (2.1, [], ["a.csv", "b.csv"]),
        (11, [], None),
        (12.2, [], ["growing.csv"]),
        (99, [], None),
    ]:
        with at(second):
            arrivals.note([f"inbox/pumps/{name}" for name in names])
            assert arrivals.take(fleet) == (due and {"files": due}), second


@pytest.mark.parametrize(
    ("keys", "due"),
    [
        (["records/pumps/events.csv"], {"files": None}),
        ([f"inbox/pumps/{number}.csv" for number in range(2000)], {"files": None}),
        (["fleets/pumps/data/head.json", "inbox/fans/a.csv", "inbox/pumps/../../a.csv", "inbox/pumps"], None),
    ],
)
def test_sheets_and_backlogs_are_searched_for_and_other_keys_start_nothing(fleet, keys, due):
    arrivals = Arrivals()
    with at(0):
        arrivals.note(keys)
    with at(5):
        assert arrivals.take(fleet) == due


RECORDS = {"Records": [{"s3": {"bucket": {"name": "plant"}, "object": {"key": "a/inbox/pumps/P+1/%C3%BC%2B.csv"}}}]}


@pytest.mark.parametrize(
    "event",
    [
        RECORDS,
        {"Type": "Notification", "Message": json.dumps(RECORDS)},
        {"detail": {"bucket": {"name": "plant"}, "object": {"key": "a/inbox/pumps/P 1/ü+.csv"}}},
        {"event_type": "create", "key": "/buckets/plant/a/inbox/pumps/P 1/ü+.csv.versions/v_67"},
    ],
)
def test_each_form_of_notification_gives_the_stores_key(event):
    assert notified_keys(json.dumps(event), "s3://plant/a") == ["inbox/pumps/P 1/ü+.csv"]
    assert notified_keys(json.dumps(event), "s3://plant/ab") == []


@pytest.mark.parametrize("body", [b"", b"\xff", b"[1]", b'{"Event": "s3:TestEvent"}', b'{"Records": 1}'])
def test_anything_else_is_no_notification(body):
    assert notified_keys(body, "s3://plant") == []


def noticed(plant, queue, send):
    arrivals = Arrivals()
    watch = watching.Watch(plant.fleet.location, queue, arrivals)
    try:
        assert watch.has_listed.wait(60)
        return wait_for(lambda: arrivals.take(plant.fleet) or send())
    finally:
        watch.stop()


@pytest.fixture
def no_settling(monkeypatch):
    monkeypatch.setattr("wearline.worker.arrivals.SETTLE_SECONDS", 0)


def test_a_folder_that_is_moved_in_is_noticed_with_no_listing(tmp_path, monkeypatch, no_settling):
    monkeypatch.setattr(watching, "LIST_SECONDS", 3600)
    plant, numbers = Plant(tmp_path, TABLE), iter(range(10_000))
    plant.send("old.csv", "a")

    def send():
        (folder := tmp_path / f"P{next(numbers)}").mkdir()
        (folder / "a.csv").write_text("a")
        folder.rename(tmp_path / "store/inbox/pumps" / folder.name)

    assert {name.partition("/")[2] for name in noticed(plant, None, send)["files"]} == {"a.csv"}


def test_a_bucket_with_no_notifications_is_listed(tmp_path, bucket, monkeypatch, no_settling):
    monkeypatch.setattr(watching, "LIST_SECONDS", 0.1)
    plant = Plant(tmp_path, TABLE, bucket)
    plant.send("old.csv", "a")
    assert noticed(plant, None, lambda: plant.send("new.csv", "a")) == {"files": ["new.csv"]}


def test_a_buckets_queue_is_followed_with_no_listing(tmp_path, bucket, monkeypatch, no_settling):
    monkeypatch.setattr(watching, "LIST_SECONDS", 3600)
    monkeypatch.setattr("wearline.store._notifications._WAIT_SECONDS", 1)
    plant, sqs, name = Plant(tmp_path, TABLE, bucket), boto3.client("sqs"), bucket.split("/")[2]
    queue = sqs.create_queue(QueueName=name)["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
    rule = {"QueueConfigurations": [{"QueueArn": arn, "Events": ["s3:ObjectCreated:*"]}]}
    boto3.client("s3").put_bucket_notification_configuration(Bucket=name, NotificationConfiguration=rule)
    assert noticed(plant, queue, lambda: plant.send("P 1/new.csv", "a")) == {"files": ["P 1/new.csv"]}


def test_a_posted_notification_needs_the_token():
    listener, bodies = socket.create_server(("127.0.0.1", 0)), []
    serve_http(listener, "s3cr3t", bodies.append, lambda: True)
    with httpx.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False) as client:
        answers = [
            client.post("/notifications", content=token, headers={"Authorization": f"Bearer {token}"}).status_code
            for token in ("wrong", "s3cr3t")
        ]
        assert (answers, bodies, client.get("/healthz").status_code) == ([401, 200], [b"s3cr3t"], 200)
