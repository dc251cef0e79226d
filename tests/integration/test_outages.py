"""A store that fails: the run retries or stops, no file is blamed, and nothing is lost or done twice."""

import errno
import os
from collections import Counter

import pytest

from tests.integration.days import state_of
from tests.integration.servers import Proxy
from tests.plant import TABLE, as_bytes, rows
from wearline.errors import StoreError
from wearline.flows import pipeline
from wearline.store import open_store, read_json, update_json

pytestmark = pytest.mark.usefixtures("prefect_api")


@pytest.fixture
def proxy(seaweedfs, seaweedfs_endpoint, monkeypatch):
    with Proxy(seaweedfs_endpoint) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


@pytest.fixture
def proxied(proxy, plant_at, seaweedfs):
    return plant_at(seaweedfs)


def every_other(fault, methods):
    """Fail each request the first time that it is sent."""
    sent = Counter()

    def decide(request):
        sent[key := (request.command, request.path)] += 1
        return fault if request.command in methods and sent[key] % 2 else None

    return decide


@pytest.mark.integration
@pytest.mark.parametrize(
    ("fault", "methods"),
    [
        (500, "GET HEAD PUT DELETE"),
        (503, "GET HEAD PUT DELETE"),
        (409, "PUT"),
        ("lost", "GET HEAD PUT DELETE"),
        ("cut", "GET"),
    ],
)
def test_a_run_outlasts_a_fault_in_every_request(proxied, proxy, undisturbed, fault, methods):
    proxy.fault = every_other(fault, methods)
    run = pipeline.run(str(proxied.folder))
    proxy.fault = lambda request: None
    assert len(proxy.made) > 20
    assert run.steps[0].figures["accepted"] == 2
    assert state_of(proxied) == undisturbed


@pytest.mark.integration
def test_a_write_that_times_out_and_arrives_late_counts_once(proxy, plant_at, seaweedfs, undisturbed, monkeypatch):
    monkeypatch.setattr("wearline.store._s3._READ_TIMEOUT_SECONDS", 2)
    plant, waiting = plant_at(seaweedfs), {"data/head.json", "fault/index.json"}

    def late(request):
        ending = "/".join(request.path.split("/")[-2:])
        if request.command == "PUT" and ending in waiting:
            waiting.remove(ending)
            return "late"
        return None

    proxy.fault = late
    pipeline.run(str(plant.folder))
    assert not waiting
    assert state_of(plant) == undisturbed


@pytest.mark.integration
def test_an_outage_fails_the_run_and_is_not_held_against_the_files(proxied, proxy, undisturbed):
    proxy.fault = lambda request: 503 if "/inbox/" in request.path else None
    result = proxied.command("ingest")
    assert result.status == 1
    assert "503 SlowDown" in result.err
    assert proxied.status()["files"] == {"accepted": 2, "quarantined": 0}
    proxy.fault = lambda request: None
    pipeline.run(str(proxied.folder))
    assert state_of(proxied) == undisturbed


@pytest.mark.integration
def test_an_update_whose_reply_is_lost_is_not_repeated_after_another_has_followed(proxy, seaweedfs):
    def count(document):
        document["n"] = document.get("n", 0) + 1

    store, faults = open_store(seaweedfs), ["overtaken", "lost"]

    def fault(request):
        chosen = faults.pop() if faults and request.command == "PUT" else None
        return update_json(store, "count", count) if chosen == "overtaken" else chosen

    proxy.fault = fault
    update_json(store, "count", count)
    assert not faults
    assert read_json(store, "count")[0] == {"n": 2}


def test_writes_that_succeed_but_are_reported_to_have_failed(plant, undisturbed, monkeypatch):
    store, failed = plant.fleet.store, set()
    honest = store.swap

    def swap(key, data, expect):
        token = honest(key, data, expect)
        if key.endswith(("head.json", "sides.json", "index.json")) and key not in failed:
            failed.add(key)
            raise StoreError("no reply")
        return token

    monkeypatch.setattr(store, "swap", swap)
    pipeline.run(str(plant.folder))
    assert len(failed) >= 4
    assert state_of(plant) == undisturbed


def fill_the_disk_and_recover(plant, room, message, undisturbed):
    """Let the disk fill a few writes further on each time, until a run gets through."""
    for failures, writes in enumerate(range(0, 100, 6)):
        room[:] = [None] * writes
        if (result := plant.command("run")).status == 0:
            assert failures >= 3
            break
        assert result.status == 1
        assert message in result.err
        assert plant.status()["champions"]["fault"]
        assert plant.status()["files"]["quarantined"] <= 1
    # A verdict that was given meanwhile by the earlier champion rightly stays.
    verdicts = dict.fromkeys(["predictions", "cases"])
    assert state_of(plant) | verdicts == undisturbed | verdicts
    assert len(plant.predictions()) == len(plant.readings())


def test_a_full_disk(plant_at, undisturbed, bare_flows, monkeypatch):
    plant, room, honest = plant_at("store"), [], os.fsync

    def fsync(file):
        if os.path.isfile(file) and not (room and room.pop() is None):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        honest(file)

    monkeypatch.setattr(os, "fsync", fsync)
    fill_the_disk_and_recover(plant, room, "No space left on device", undisturbed)
    assert [entry.key for entry in plant.fleet.store.entries("scratch/")] == []


@pytest.mark.integration
def test_a_full_disk_under_the_bucket(proxied, proxy, undisturbed, bare_flows):
    room = []
    proxy.fault = lambda request: None if request.command != "PUT" else room.pop() if room else 507
    fill_the_disk_and_recover(proxied, room, "507 StorageFull", undisturbed)


def test_a_file_that_is_replaced_while_it_is_read_waits_for_the_next_run(make_plant, location, monkeypatch):
    plant = make_plant(TABLE, location)
    plant.send("a.csv", rows([0]))
    plant.send("b.csv", rows([1]))
    store = plant.fleet.store
    honest = store.get_listed

    def replace_first(entry):
        if entry.key.endswith("b.csv"):
            plant.send("b.csv", rows([1, 2]))
        return honest(entry)

    with monkeypatch.context() as patch:
        patch.setattr(store, "get_listed", replace_first)
        pipeline.monitor(str(plant.folder))
    assert plant.files()["state"].to_dict() == {"a.csv": "accepted"}
    pipeline.monitor(str(plant.folder))
    assert plant.files()["readings"].to_dict() == {"a.csv": 60, "b.csv": 120}


def test_a_file_that_was_read_half_written_ends_as_if_it_had_come_whole(plant, undisturbed, bare_flows):
    whole = plant.fleet.store.get("inbox/pumps/c.csv")
    for size in (0, 10, len(whole) // 3, whole.rindex(b".") + 2, len(whole)):
        plant.send("c.csv", as_bytes(whole[:size]))
        pipeline.ingest(str(plant.folder))
    pipeline.run(str(plant.folder))
    assert state_of(plant) == undisturbed
