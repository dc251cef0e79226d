import numpy as np
import pandas as pd
import pytest

from tests.plant import TABLE, WAVEFORM, as_bytes, rows, vibration, wearing


@pytest.fixture
def rig(make_plant):
    """A waveform fleet with a champion."""
    plant = make_plant(WAVEFORM + 'split_by = "recording"\n')
    for number in range(30):
        plant.send(f"{number}.npy", vibration(number, faulty=number < 12))
    names = [f"{number}.npy" for number in range(30)]
    plant.record("recordings.csv", pd.DataFrame({"file": names, "label": ["tone"] * 12 + ["normal"] * 18}))
    plant.do("run")
    return plant


def test_a_verdict_is_given_once_and_keeps_its_version(make_plant):
    plant = make_plant(TABLE)
    plant.send("history.csv", rows())
    plant.do("run")
    plant.configure(TABLE + "seed = 1")
    plant.send("history.csv", pd.concat([rows(), rows([1], range(60, 63))]))
    plant.do("run")
    assert plant.predictions()["fault_version"].value_counts().to_dict() == {1: 1440, 2: 3}


def test_a_champion_is_scored_with_its_own_features_while_they_are_rebuilt(rig, tmp_path):
    (file := tmp_path / "new.npy").write_bytes(as_bytes(vibration(99, faulty=True)))
    (before,) = rig.ask("predict", "pumps", file)
    rig.configure(WAVEFORM.replace("window = 256", "window = 512\nlevel = 2") + 'split_by = "recording"\n')
    rig.fleet.store.delete("inbox/pumps/29.npy")
    rig.do("add", "pumps", file)
    rig.do("ingest")
    rig.do("score")
    stored = rig.predictions().set_index("file").loc["new.npy"]
    assert (stored["label"], stored["fault_version"]) == (before["label"], 1) == ("tone", 1)
    assert stored["probability"] == pytest.approx(before["probability"])
    assert "1 readings have features of earlier settings" in rig.do("retrain")
    assert (rig.status()["readings"], rig.status()["champions"]["fault"]) == (31, 2)


def test_predict_answers_in_input_order_and_stores_nothing(rig, tmp_path):
    signals = {"z.npy": vibration(50, faulty=True), "a.npy": vibration(51), "dead.npy": np.zeros(1200)}
    for name, signal in signals.items():
        (tmp_path / name).write_bytes(as_bytes(signal))
    before = list(rig.fleet.store.entries(""))
    files = [tmp_path / name for name in [*signals, "z.npy"]]
    verdicts = rig.ask("predict", "pumps", *files)
    assert [verdict["file"] for verdict in verdicts] == list(map(str, files))
    assert [verdict["label"] for verdict in verdicts] == ["tone", "normal", None, "tone"]
    assert "not scored (flat" in rig.do("predict", "pumps", *files)
    assert list(rig.fleet.store.entries("")) == before


def test_predict_needs_no_speed_though_the_model_was_trained_with_one(rig, tmp_path):
    rig.record("recordings-2.csv", pd.DataFrame({"file": [f"{number}.npy" for number in range(30)], "speed_rpm": 1500}))
    rig.configure(WAVEFORM + 'split_by = "recording"\nseed = 1')
    rig.do("run")
    (file := tmp_path / "new.npy").write_bytes(as_bytes(vibration(99, faulty=True)))
    (verdict,) = rig.ask("predict", "pumps", file)
    assert (verdict["label"], verdict["fault_version"]) == ("tone", 2)


def test_predict_keeps_a_tables_row_order_and_refuses_a_missing_column(make_plant, tmp_path):
    plant, asked = make_plant(TABLE), rows([1, 0], range(38, 43), seed=5).sample(frac=1, random_state=0)
    plant.send("history.csv", rows())
    plant.do("run")
    asked.drop(columns="fault").to_csv(tmp_path / "asked.csv", index=False)
    verdicts = plant.ask("predict", "pumps", tmp_path / "asked.csv")
    assert [(each["asset"], each["time"]) for each in verdicts] == list(
        zip(asked["machine"], asked["hour"], strict=True)
    )
    assert [each["label"] for each in verdicts] == asked["fault"].tolist()
    asked.drop(columns="flow").to_csv(tmp_path / "narrow.csv", index=False)
    assert "narrow.csv: has no values of flow" in plant.command("predict", "pumps", tmp_path / "narrow.csv").err


def test_scoring_piece_by_piece_equals_scoring_the_whole_history(make_plant, tmp_path):
    plant = make_plant('kind = "table"\nasset = "machine"\ntime = "hour"')
    history, events = wearing(range(20))
    plant.send("history.csv", history)
    plant.record("events.csv", events)
    plant.do("run")
    running = wearing([99], seed=1)[0]
    for name, part in {
        "a": running[:20],
        "c": running[30:40],
        "late": running[20:30],
        "d": running[40:50],
        "e": running[50:],
    }.items():
        plant.send(f"{name}.csv", part)
        plant.do("ingest")
        plant.do("score")
    running.to_csv(tmp_path / "whole.csv", index=False)
    whole = pd.DataFrame(plant.ask("predict", "pumps", tmp_path / "whole.csv"))
    stored = plant.predictions().query("asset == 'P99'").reset_index()
    informed = stored["file"] != "c.csv"  # These were scored before the late rows came.
    np.testing.assert_allclose(stored["rul"][informed], whole["rul"][informed], rtol=1e-5, atol=1e-6)
    assert stored["rul"].iloc[-1] < 15
