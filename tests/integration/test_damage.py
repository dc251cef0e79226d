"""Damaged models, a lost Prefect database, changed settings and a store from the future."""

import os
import re
import subprocess
import sys

import pytest

from tests.integration.days import state_of
from tests.integration.servers import merged
from tests.plant import WAVEFORM, as_bytes, rows, vibration
from wearline.flows import pipeline
from wearline.monitoring.fleet_state import FleetState
from wearline.pipeline.verdicts import memory_keys, verdicts_head
from wearline.registry import codec
from wearline.registry.index import Index
from wearline.registry.versions import MANIFEST, MODEL, PROBE
from wearline.store import FORMAT, update_json

pytestmark = [pytest.mark.usefixtures("bare_flows"), pytest.mark.slow]

DAMAGES = {
    "truncated": lambda data: data[:-10],
    "altered": lambda data: data[:100] + bytes([data[100] ^ 1]) + data[101:],
    "missing": lambda data: None,
}


def key_of(plant, version, name):
    index = Index.load(plant.fleet, "fault")
    return f"{index.prefix}{index.version(version).folder}/{name}"


def test_a_damaged_version_is_refused_before_it_is_decoded_and_never_promoted(plant, monkeypatch):
    plant.do("models", "freeze", "pumps")
    pipeline.run(str(plant.folder))
    store = plant.fleet.store
    with monkeypatch.context() as patch:
        patch.setattr(codec, "loads", lambda data: pytest.fail("a damaged version was decoded"))
        for key in (key_of(plant, 2, name) for name in (MODEL, PROBE, MANIFEST)):
            sound = store.get(key)
            for damage in DAMAGES.values():
                store.put(key, damaged) if (damaged := damage(sound)) else store.delete(key)
                result = plant.command("models", "promote", "pumps", 2, "--force")
                assert (result.status, plant.status()["champions"]["fault"]) == (1, 1)
                assert f"is damaged: {key}" in result.err
            store.put(key, sound)

    store.delete(key_of(plant, 2, MODEL))
    pipeline.retrain(str(plant.folder))  # The data is the same, but the version that waits is of no use.
    plant.do("models", "promote", "pumps", 3)


def test_a_model_that_is_damaged_on_its_way_to_the_store_is_never_promoted(plant, undisturbed, monkeypatch):
    store = plant.fleet.store
    honest = store.put
    with monkeypatch.context() as patch:
        patch.setattr(store, "put", lambda key, data: honest(key, data[:-1] if key.endswith(MODEL) else data))
        pipeline.ingest(str(plant.folder))
        assert "does not match its checksum" in plant.command("retrain").err
    assert len(plant.versions()) == 1
    pipeline.run(str(plant.folder))
    assert state_of(plant)["fault"] == undisturbed["fault"]


def test_a_damaged_champion_gives_no_verdict_and_is_replaced(plant):
    store, key = plant.fleet.store, key_of(plant, 1, MODEL)
    store.put(key, DAMAGES["altered"](store.get(key)))
    before = plant.predictions()["fault_version"].count()
    pipeline.ingest(str(plant.folder))
    for command in ("score", "doctor"):
        result = plant.command(command)
        assert result.status == 1
        assert f"{key} does not match its checksum" in result.out + result.err
    assert plant.predictions()["fault_version"].count() <= before
    pipeline.run(str(plant.folder))
    assert plant.predictions()["fault_version"].count() == len(plant.readings())


def test_a_damaged_memory_is_rebuilt_from_the_readings(plant):
    pipeline.run(str(plant.folder))
    store, (key,) = plant.fleet.store, memory_keys(verdicts_head(plant.fleet))
    store.put(key, DAMAGES["truncated"](store.get(key)))
    plant.send("today.csv", rows([1], [46]))
    pipeline.monitor(str(plant.folder))
    assert plant.predictions().set_index("file")["anomaly_score"].notna()["today.csv"]


NEEDED_BY = {
    "data/head.json": [["ingest"], ["retrain"], ["score"], ["status"]],
    "verdicts/head.json": [["score"], ["export", "pumps", "predictions", "out.csv"]],
    "models/fault/index.json": [["retrain"], ["score"], ["status"], ["models", "freeze", "pumps"]],
    "actions.json": [["retrain"], ["score"], ["cases", "list"]],
    "sides.json": [["retrain"]],
}


@pytest.mark.parametrize("lost", NEEDED_BY)
def test_a_lost_document_stops_what_needs_it_until_its_part_is_started_again(plant_at, lost, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plant = plant_at(str(tmp_path / "store"))
    pipeline.ingest(str(plant.folder))
    store, key = plant.fleet.store, f"fleets/pumps/{lost}"
    folder, cases = key.removesuffix("head.json").removesuffix("index.json"), FleetState.load(plant.fleet).cases
    store.delete(key)
    kept = [entry for entry in store.entries("fleets/") if entry.key.startswith(folder)]
    monkeypatch.setattr("wearline.data.catalog.compaction.GRACE_SECONDS", -5)
    for command in (*NEEDED_BY[lost], ["run"], ["doctor"]):
        result = plant.command(*command)
        assert result.status == 1, command
        assert f"{key} is missing" in result.out + result.err
    assert [entry for entry in store.entries("fleets/") if entry.key.startswith(folder)] == kept
    if lost.endswith("head.json"):
        assert FleetState.load(plant.fleet).cases == cases

    for named in re.search(r"delete (.*) and then run", result.out)[1].split(" and "):
        for each in [entry.key for entry in store.entries(named)] if named.endswith("/") else [named]:
            store.delete(each)
    pipeline.run(str(plant.folder))
    plant.do("doctor")
    assert plant.predictions()["fault_version"].count() == len(plant.readings())
    assert len(FleetState.load(plant.fleet).open_cases()) >= 12


def test_deleting_prefects_database_loses_nothing(plant, undisturbed):
    """The first day ran on the tests' server; the second runs on a database that has never heard of it."""
    own = {name: None for name in os.environ if name.startswith("PREFECT_")}
    command = [sys.executable, "-m", "wearline", "run"]
    done = subprocess.run(command, cwd=plant.folder, env=merged(own), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (plant.folder / ".wearline/prefect.db").unlink()
    assert state_of(plant) == undisturbed


def test_the_champion_serves_on_while_feature_settings_change(make_plant, location, tmp_path):
    plant = make_plant(WAVEFORM, location)
    labels = {f"P{n % 12}/{n}.npy": "bearing" if n % 2 and n > 12 else "normal" for n in range(36)}
    plant.record("recordings.csv", "file,label\n" + "".join(f"{file},{label}\n" for file, label in labels.items()))
    for number, (file, label) in enumerate(labels.items()):
        plant.send(file, vibration(number, faulty=label == "bearing"))
    pipeline.run(str(plant.folder))
    (tmp_path / "new.npy").write_bytes(new := as_bytes(vibration(99, faulty=True)))
    (then,), features = plant.ask("predict", "pumps", tmp_path / "new.npy"), set(plant.readings())

    plant.configure(WAVEFORM.replace("window = 256", "window = 128\nlevel = 3"))
    plant.fleet.store.delete("inbox/pumps/P0/0.npy")  # expired by its owner
    plant.send("P1/new.npy", new)
    pipeline.monitor(str(plant.folder))
    verdict = plant.predictions().set_index("file").loc["P1/new.npy"]
    assert (verdict["fault_version"], verdict["label"]) == (1, then["label"])
    assert verdict["fault_probability"] == pytest.approx(then["fault_probability"])
    assert set(plant.readings().set_index("file").loc["P1/new.npy"].dropna().index) - features
    assert "earlier feature settings" in plant.do("doctor")

    assert "1 readings have features of earlier settings" in plant.do("run")
    assert (plant.status()["champions"]["fault"], plant.status()["readings"]) == (2, 37)


def test_expired_files_stay_in_the_history_that_a_champion_of_earlier_settings_judges_by(make_plant, tmp_path):
    plant = make_plant(WAVEFORM)
    files = {f"P{n % 6}/{n}.npy": n for n in range(180)}
    plant.record(
        "recordings.csv", "file,time\n" + "".join(f"{file},{n}\n" for file, n in files.items()) + "P0/x.npy,180"
    )
    for file, number in files.items():
        plant.send(file, vibration(number) * (1 + number % 6))
    pipeline.run(str(plant.folder))
    (tmp_path / "x.npy").write_bytes(new := as_bytes(vibration(180) * 3))  # usual for the fleet, but not for P0
    (then,) = plant.ask("predict", "pumps", tmp_path / "x.npy", "--asset", "P0")

    for file in list(files)[:160]:
        plant.fleet.store.delete(f"inbox/pumps/{file}")
    plant.configure(WAVEFORM.replace("window = 256", "window = 128"))
    pipeline.ingest(str(plant.folder))
    (now,) = plant.ask("predict", "pumps", tmp_path / "x.npy", "--asset", "P0")
    plant.send("P0/x.npy", new)
    pipeline.monitor(str(plant.folder))
    scored = plant.predictions().set_index("file")["anomaly_score"]["P0/x.npy"]
    assert then["label"] == "unusual"
    assert [now["anomaly_score"], scored] == pytest.approx([then["anomaly_score"]] * 2, rel=1e-4)


def test_new_feature_settings_do_not_let_in_a_model_that_misses_what_the_champion_catches(make_plant):
    """The fault is a tone that a sample rate of 1,000 Hz cannot show."""
    plant = make_plant(WAVEFORM)
    labels = {f"P{n % 12}/{n}.npy": "bearing" if n >= 72 else "normal" for n in range(96)}
    sheet = "".join(f"{file},{label},2000\n" for file, label in labels.items())
    plant.record("recordings.csv", f"file,label,sample_rate_hz\n{sheet}")
    for number, (file, label) in enumerate(labels.items()):
        plant.send(file, vibration(number, faulty=label == "bearing"))
    pipeline.run(str(plant.folder))

    plant.configure(WAVEFORM.replace("window = 256", "window = 128"))
    pipeline.run(str(plant.folder))
    assert plant.status()["champions"] == {"fault": 2, "anomaly": 2, "life": None}
    assert plant.versions()[1]["metrics"]["champion_gmean"] == 1
    assert plant.versions("anomaly")[1]["metrics"]["fault_detection_rate"] == 1

    plant.configure(WAVEFORM.replace("2000", "1000"))
    pipeline.run(str(plant.folder))
    assert plant.status()["champions"] == {"fault": 2, "anomaly": 2, "life": None}
    assert "against 100% for version 2, which is worse" in plant.versions("anomaly")[2]["reason"]


def test_a_store_of_a_newer_format_is_refused_untouched_by_every_command(plant, tmp_path):
    store = plant.fleet.store
    update_json(store, "format.json", lambda marker: marker.update(format=FORMAT + 1))
    before = list(store.entries(""))
    (file := tmp_path / "f.csv").write_bytes(as_bytes(rows([0])))
    on_the_fleet = [["add", "pumps", file], ["predict", "pumps", file], ["models", "freeze", "pumps"]]
    for command in (["run"], ["ingest"], ["retrain"], ["score"], ["status"], ["doctor"], *on_the_fleet):
        result = plant.command(*command)
        assert result.status == 1
        assert "upgrade wearline" in result.out + result.err
    with pytest.raises(Exception, match="upgrade wearline"):
        pipeline.monitor(str(plant.folder))
    assert list(store.entries("")) == before
