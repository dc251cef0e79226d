"""What only a folder can hold."""

import builtins
import os

import pyarrow as pa

from tests.plant import TABLE, as_bytes, rows
from wearline.data.catalog.segments import Between, read_segment, write_segment
from wearline.errors import StoreError
from wearline.store import open_store


def test_a_name_that_is_not_utf8_is_quarantined_while_the_rest_go_on(make_plant):
    plant = make_plant(TABLE)
    plant.send("a.csv", rows([0]))
    inbox = plant.folder / "store/inbox/pumps"
    (inbox / os.fsdecode(b"caf\xe9")).mkdir()
    (odd := inbox / os.fsdecode(b"\xe9t\xe9.csv")).write_bytes(as_bytes(rows([1])))
    assert plant.do("ingest").count("not UTF-8. Rename it") == 2
    assert plant.status()["files"] == {"accepted": 1, "quarantined": 2}
    odd.rename(inbox / "été.csv")
    plant.do("ingest")
    assert plant.status()["readings"] == 120


def test_a_file_that_may_not_be_read_is_quarantined_until_its_permissions_change(make_plant, monkeypatch):
    def open_as_another_user(path, mode):  # Root, which may run the tests, reads anything.
        if not os.stat(path).st_mode & 0o400:
            raise PermissionError(13, "Permission denied")
        return builtins.open(path, mode)

    monkeypatch.setattr("wearline.store._folder.open", open_as_another_user, raising=False)
    plant = make_plant(TABLE)
    plant.send("a.csv", rows([0]))
    plant.send("b.csv", rows([1]))
    (closed := plant.folder / "store/inbox/pumps/b.csv").chmod(0)
    assert "b.csv: may not be read" in plant.do("ingest")
    closed.chmod(0o644)
    plant.do("ingest")
    assert plant.status()["files"] == {"accepted": 2, "quarantined": 0}


def test_zeroed_bytes_anywhere_in_a_segment_never_give_other_rows(tmp_path):
    store, rows = open_store(str(tmp_path)), pa.table({"asset": ["P1", "P2"], "time": [1.5, 2.5]})
    segment = write_segment(store, "t/", rows)
    sound, refused = store.get(segment.key), 0
    for start in range(len(sound)):
        (tmp_path / segment.key).write_bytes(sound[:start] + bytes(1) + sound[start + 1 :])
        try:
            assert read_segment(store, segment, None, {"time": Between(0, 9)}) == rows
        except StoreError as error:
            refused += f"{segment.key} in {tmp_path} is damaged" in str(error)
    assert refused > len(sound) / 2
