import numpy as np
import pyarrow as pa
import pytest

from wearline.data.catalog import compaction as upkeep
from wearline.data.catalog.head import Head
from wearline.data.catalog.segments import Between
from wearline.data.documents import Document
from wearline.errors import StoreError
from wearline.store import Conflict, open_store

SCHEMA = pa.schema({"file_id": pa.int64(), "time": pa.float64()})


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path))


def test_tables_equal_a_plain_list_through_appends_drops_and_compaction(store):
    random, expected = np.random.default_rng(0), []
    for file_id in range(70):
        head, times = Head.load(store, "t/", Document), random.uniform(0, 100, 5).tolist()
        head.append("rows", pa.table([[file_id] * 5, times], schema=SCHEMA))
        expected += [(file_id, time) for time in times]
        if file_id % 9 == 8:
            head.dropped.add(gone := int(random.integers(file_id)))
            expected = [row for row in expected if row[0] != gone]
        head.commit()
        upkeep.compact(head, thorough=file_id % 30 == 0)
        found = Head.load(store, "t/", Document).read("rows", SCHEMA, {"time": Between(20, 60)})
        assert sorted(zip(*found.to_pydict().values(), strict=True)) == sorted(
            row for row in expected if 20 <= row[1] <= 60
        )
    assert len(head.tables["rows"]) < 8


def test_only_the_first_of_two_commits_is_seen(store):
    first, second = Head.load(store, "t/", Document), Head.load(store, "t/", Document)
    for number, head in enumerate((first, second)):
        head.append("rows", pa.table([[number], [0.0]], schema=SCHEMA))
    first.commit()
    with pytest.raises(Conflict):
        second.commit()
    assert Head.load(store, "t/", Document).read("rows", SCHEMA)["file_id"].to_pylist() == [0]


def test_an_old_snapshot_stays_readable_until_its_grace_ends(store, monkeypatch):
    head = Head.load(store, "t/", Document)
    for number in range(8):
        head.append("rows", pa.table([[number], [0.0]], schema=SCHEMA))
    head.commit()
    snapshot = Head.load(store, "t/", Document)
    upkeep.compact(head, thorough=True)
    upkeep.clear(head)
    assert len(snapshot.read("rows", SCHEMA)) == 8
    monkeypatch.setattr(upkeep, "GRACE_SECONDS", -1)
    upkeep.clear(head)
    assert len(list(store.entries("t/rows/"))) == 1
    assert len(Head.load(store, "t/", Document).read("rows", SCHEMA)) == 8


def test_a_damaged_segment_is_named(store):
    head = Head.load(store, "t/", Document)
    head.append("rows", pa.table([[1], [0.0]], schema=SCHEMA))
    key = head.tables["rows"][0].key
    store.put(key, store.get(key)[:50])
    with pytest.raises(StoreError, match=key):
        head.read("rows", SCHEMA)


def test_a_segment_with_no_times_matches_no_period(store):
    head = Head.load(store, "t/", Document)
    for number, time in enumerate((None, np.nan, 1.0)):
        head.append("rows", pa.table([[number], [time]], schema=SCHEMA))
    assert head.read("rows", SCHEMA, {"time": Between(0, 2)})["file_id"].to_pylist() == [2]
    assert len(head.read("rows", SCHEMA)) == 3
