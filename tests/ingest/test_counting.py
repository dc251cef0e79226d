"""Each file and each row counts once."""

import pandas as pd
import pytest

from tests.plant import TABLE, WAVEFORM, rows, vibration
from wearline.flows import pipeline
from wearline.ingest import plan, processes


def counts(plant):
    plant.do("ingest")
    status = plant.status()
    return status["files"]["accepted"], status["files"]["quarantined"], status["readings"]


def test_a_recording_sent_again_under_any_name_adds_nothing(make_plant):
    plant = make_plant(WAVEFORM)
    plant.send("P1/2026-01-01T10-00-00.npy", vibration(0))
    assert counts(plant) == (1, 0, 1)
    plant.send("P1/2026-01-01T10-00-00.npy", vibration(0))
    plant.send("P1/copy of 2026-01-01T10-00-00.npy", vibration(0))
    assert counts(plant) == (1, 0, 1)
    assert plant.files()["state"].tolist() == ["accepted", "duplicate"]
    plant.send("P2/2026-01-01T10-00-00.npy", vibration(0))
    assert counts(plant) == (2, 0, 2)


def test_a_name_typed_on_another_system_is_the_same_asset(make_plant):
    plant = make_plant(WAVEFORM)
    plant.send("Ku\u0308hler 1/a.npy", vibration(0))
    plant.record("recordings.csv", "file,asset\nb.npy,K\u00fchler\u00a01\n")
    plant.send("b.npy", vibration(1))
    plant.do("ingest")
    assert plant.readings()["asset"].tolist() == ["K\u00fchler 1"] * 2


def test_a_copy_counts_once_its_original_is_replaced(make_plant):
    plant = make_plant(WAVEFORM)
    plant.send("a.npy", vibration(0))
    plant.send("b.npy", vibration(0))
    assert counts(plant) == (1, 0, 1)
    plant.send("a.npy", vibration(1))
    assert counts(plant) == (2, 0, 2)


def test_new_bytes_replace_a_keys_rows_unless_they_are_bad(make_plant):
    plant = make_plant(TABLE)
    plant.send("a.csv", rows([0], range(10)))
    assert counts(plant) == (1, 0, 10)
    plant.send("a.csv", mended := rows([0], range(4), seed=1))
    assert counts(plant) == (1, 0, 4)
    plant.send("a.csv", b"")
    assert counts(plant) == (0, 1, 4)
    assert plant.readings()["pressure"].tolist() == mended["pressure"].tolist()
    plant.send("a.csv", rows([0], range(6)))
    assert counts(plant) == (1, 0, 6)


@pytest.mark.parametrize("together", [True, False])
def test_overlapping_exports_give_each_row_once(make_plant, together):
    plant, history = make_plant(TABLE), rows([0], range(30))
    plant.send("a.csv", history[:20])
    together or plant.do("ingest")
    plant.send("b.csv", history[10:])
    assert counts(plant) == (2, 0, 30)
    plant.send("a.csv", history[:5])
    assert counts(plant) == (2, 0, 25)
    assert plant.readings()["time"].tolist() == [*range(5), *range(10, 30)]


def test_other_values_quarantine_the_later_file_unless_corrections_are_on(make_plant):
    plant, later = make_plant(TABLE), rows([0], range(5, 15), seed=1)
    plant.send("z_first.csv", rows([0], range(10)))
    plant.do("ingest")
    plant.send("a_later.csv", later)
    assert counts(plant) == (1, 1, 10)
    assert "row 2 has other values than z_first.csv" in plant.files().loc["a_later.csv", "reason"]
    plant.configure(TABLE + "corrections = true")
    assert counts(plant) == (2, 0, 15)
    assert plant.readings()["pressure"][5:].tolist() == later["pressure"].tolist()


def test_a_file_that_contradicts_itself_is_quarantined_and_a_repeat_is_not(make_plant):
    plant = make_plant(TABLE)
    plant.send("repeats.csv", pd.concat([rows([0], range(3))] * 2))
    plant.send("contradicts.csv", pd.concat([rows([1], range(3)), rows([1], range(3), seed=1)]))
    assert counts(plant) == (1, 1, 3)
    assert "rows 2 and 5" in plant.files().loc["contradicts.csv", "reason"]


def test_without_asset_and_time_only_whole_files_are_recognised(make_plant):
    plant, values = make_plant('kind = "table"'), rows([0], range(10))[["pressure", "flow"]]
    for name, part in {"a.csv": values, "same.csv": values, "part.csv": values[:4]}.items():
        plant.send(name, part)
    assert counts(plant) == (2, 0, 14)


@pytest.mark.slow
def test_a_key_that_sorts_first_is_found_after_1001_others_on_s3(make_plant, bucket):
    plant = make_plant(WAVEFORM, bucket)
    store = plant.fleet.store
    store.each(lambda number: plant.send(f"P1/{number:04}.npy", vibration(number, seconds=0.13)), range(1001))
    assert pipeline.monitor(str(plant.folder)).steps[0].figures["accepted"] == 1001
    plant.send("A0/late.npy", vibration(2000))
    assert pipeline.monitor(str(plant.folder)).steps[0].figures["accepted"] == 1
    assert plant.status()["readings"] == 1002


def test_a_quick_pass_finds_new_files_at_once_and_late_ones_within_a_sweep(make_plant, monkeypatch):
    monkeypatch.setattr(plan, "SWEEP_KEYS", 5)
    plant, seeds = make_plant(WAVEFORM), iter(range(100))

    def accepted(*names):
        for name in names:
            plant.send(f"{name}.npy", vibration(next(seeds)))
        return pipeline.monitor(str(plant.folder)).steps[0].figures["accepted"]

    assert accepted(*(f"P{asset}/{hour:02}" for hour in range(10, 18) for asset in (1, 2))) == 16
    assert accepted("P1/18", "P2/18", "P3/18", "P2/zzz") == 4
    assert accepted("P2/19") == 1
    assert sum([accepted("P2/00", "P1/11"), *(accepted() for _ in range(5))]) == 2
    assert plant.status()["readings"] == 22


def test_a_backlog_in_worker_processes_gives_what_threads_give(make_plant, monkeypatch):
    monkeypatch.setattr(plan, "_CHUNK_FILES", 3)
    plants = [make_plant(WAVEFORM), make_plant(WAVEFORM)]
    for plant in plants:
        for number in range(8):
            plant.send(f"P1/{number}.npy", vibration(number) if number else b"junk")
        assert counts(plant) == (7, 1, 7)
        monkeypatch.setattr(processes, "_MANY_FILES", 1)
        monkeypatch.setattr("wearline.ingest.extract.describe", None)  # so the second cannot be read in this process
    pd.testing.assert_frame_equal(*(plant.readings() for plant in plants))
