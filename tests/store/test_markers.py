"""A document that is lost is told from one that was never written."""

import tarfile
from pathlib import Path

import pytest

from wearline.errors import StoreError
from wearline.store import open_store, prepare, read_json, update_json, write_json

NAMES = ["data/head.json", "verdicts/head.json", "models/fault/index.json", "watch/board.json", "sides.json"]
HOME, KEY = "fleets/pumps/", "fleets/pumps/sides.json"


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path / "store"))


@pytest.fixture
def released(store, tmp_path):
    """A store as the first release wrote it, with no markers."""
    with tarfile.open(Path(__file__).parents[1] / "compatibility/format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return store


def assert_lost(store, key):
    before = list(store.entries(""))
    for use in (lambda: read_json(store, key), lambda: update_json(store, key, lambda saved: saved.update(n=1))):
        with pytest.raises(StoreError, match=f"{key} is missing .* Restore the store .* delete fleets/pumps/"):
            use()
    assert list(store.entries("")) == before


@pytest.mark.parametrize("name", NAMES)
def test_a_lost_document_is_an_error_even_if_its_folder_went_with_it(store, name):
    for each in NAMES:
        assert read_json(store, HOME + each) == ({}, None)
        write_json(store, HOME + each, {"n": 1}, None)
    store.delete(HOME + name)
    assert_lost(store, HOME + name)


@pytest.mark.parametrize("content", [b"", b"{}", b"[]", bytes(40)])
def test_an_emptied_document_is_damaged(store, content):
    store.put(KEY, content)
    with pytest.raises(StoreError, match=f"{KEY} in .* is damaged .* Restore"):
        read_json(store, KEY)


def test_a_document_that_runs_rebuild_may_go(store):
    write_json(store, key := f"{HOME}watch/drift.json", {"n": 1}, None)
    store.delete(key)
    assert read_json(store, key) == ({}, None)


def test_a_write_stands_without_its_marker_and_the_next_run_marks_it(store, monkeypatch):
    def refuse(key, data):
        raise StoreError("the server answered 403 AccessDenied")

    write_json(store, HOME + NAMES[0], {}, None)
    with monkeypatch.context() as patch:
        patch.setattr(store, "put", refuse)
        token = write_json(store, KEY, {"n": 1}, None)
    assert read_json(store, KEY) == ({"n": 1}, token)
    prepare(store)
    store.delete(KEY)
    assert_lost(store, KEY)


def test_a_document_that_another_run_writes_and_marks_during_the_read_is_not_lost(store, monkeypatch):
    write_json(store, HOME + NAMES[0], {}, None)

    def overtaken(prefix):
        monkeypatch.undo()
        write_json(store, KEY, {"n": 1}, None)
        return store.entries(prefix)

    monkeypatch.setattr(store, "entries", overtaken)
    assert read_json(store, KEY)[0] == {"n": 1}


@pytest.mark.parametrize("name", NAMES)
def test_a_loss_from_a_released_store_shows_by_what_else_it_holds(released, name):
    released.delete(HOME + name)
    assert_lost(released, HOME + name)
    prepare(released)
    assert_lost(released, HOME + name)
    assert read_json(released, "fleets/fans/models/life/index.json") == ({}, None)


def test_a_released_store_is_marked_by_its_next_run(released):
    prepare(released)
    for entry in list(released.entries(HOME)):
        if "/markers/" not in entry.key:
            released.delete(entry.key)
    for name in NAMES:
        assert_lost(released, HOME + name)


def test_what_a_released_first_run_left_when_it_was_killed_is_no_loss(store):
    write_json(store, "fleets/pumps/watch/drift.json", {}, None)
    for key in ("data/readings/a.parquet", "verdicts/fault/b.parquet", "models/fault/v1-c/manifest.json"):
        store.put(HOME + key, b"left")
    assert [read_json(store, HOME + name) for name in NAMES[:4]] == [({}, None)] * 4
