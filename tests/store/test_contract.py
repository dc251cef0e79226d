"""What every store must do."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

from wearline.data.catalog.segments import Between, read_segment, write_segment
from wearline.errors import StoreError
from wearline.store import (
    FORMAT,
    Conflict,
    Missing,
    Unsettled,
    open_store,
    prepare,
    read_json,
    update_json,
    write_json,
)


@pytest.fixture(params=["folder", "bucket", pytest.param("seaweedfs", marks=pytest.mark.integration)])
def store(request, tmp_path):
    return open_store(str(tmp_path / "store") if request.param == "folder" else request.getfixturevalue(request.param))


def test_an_object_is_written_read_and_deleted(store):
    store.put("a/é b+c.csv", b"1")
    assert store.get("a/é b+c.csv") == b"1"
    assert [entry.key for entry in store.entries("a/")] == ["a/é b+c.csv"]
    store.delete("a/é b+c.csv")
    store.delete("a/é b+c.csv")
    with pytest.raises(Missing):
        store.get("a/é b+c.csv")


def test_a_swap_needs_the_current_token(store):
    first = store.swap("head", b"1", None)
    with pytest.raises(Conflict):
        store.swap("head", b"2", None)
    second = store.swap("head", b"2", first)
    with pytest.raises(Conflict):
        store.swap("head", b"3", first)
    assert store.get_for_swap("head") == (b"2", second)
    with pytest.raises(Conflict):
        store.swap("absent", b"1", second)


def test_an_equal_document_from_another_run_is_a_conflict(store):
    write_json(store, "doc", {"n": 1}, None)
    with pytest.raises(Conflict):
        write_json(store, "doc", {"n": 1}, None)


def test_racing_updates_all_count(tmp_path):
    store = open_store(str(tmp_path))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: update_json(store, "doc", lambda doc: doc.update(n=doc.get("n", 0) + 1)), range(80)))
    assert read_json(store, "doc")[0] == {"n": 80}


def test_listings_are_in_order_of_key_from_any_point(store):
    keys = sorted(["in/a-1", "in/a/1", "in/a/b/2", "in/a0", "in/b/1", "in/B"])
    for key in [*keys, "inbox/x"]:
        store.put(key, b"12")
    listed = [entry.key for entry in store.entries("in/")]
    assert listed in (keys, sorted(keys, key=lambda key: key.split("/")))
    keys = listed
    for start, after in enumerate(["", *keys]):
        assert [entry.key for entry in store.entries("in/", after)] == keys[start:]
    folders, files = store.children("in/")
    assert folders == ["in/a/", "in/b/"]
    assert [(entry.key, entry.size) for entry in files] == [("in/B", 2), ("in/a-1", 2), ("in/a0", 2)]
    assert list(store.entries("nowhere/")) == []


def test_an_object_that_changed_since_its_listing_is_not_given(store):
    store.put("in/a", b"1")
    (listed,) = store.entries("in/")
    assert store.get_listed(listed) == b"1"
    store.put("in/a", b"22")
    with pytest.raises(Unsettled):
        store.get_listed(listed)


def test_part_of_a_large_segment_is_read(store):
    values = np.random.default_rng(0).random(400_000)
    segment = write_segment(store, "t/", pa.table({"time": np.arange(400_000.0), "number.x": values}))
    part = read_segment(store, segment, ["number.x"], {"time": Between(300_000, 300_009)})
    assert part["number.x"].to_pylist() == values[300_000:300_010].tolist()


def test_a_store_of_a_newer_format_is_refused_untouched(store):
    prepare(store)
    assert read_json(store, "format.json")[0] == {"format": FORMAT}
    update_json(store, "format.json", lambda marker: marker.update(format=FORMAT + 1))
    before = list(store.entries(""))
    with pytest.raises(StoreError, match="upgrade wearline"):
        prepare(store)
    assert list(store.entries("")) == before


def test_one_object_can_be_looked_up_and_opened_as_a_file(store):
    store.put("in/a", b"12345")
    (listed,), found = store.entries("in/"), store.entry("in/a")
    assert (found[:3], store.entry("in/b"), store.entry("in"), store.entry("in/a/b")) == (listed[:3], None, None, None)
    with store.open_listed(found) as file:
        assert file.read() == b"12345"
    store.put("in/a", b"123456")
    with pytest.raises(Unsettled), store.open_listed(found):
        pass
