"""What a release stored opens, whole, in every later one."""

import json
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.compatibility.write_store import questions
from tests.plant import Plant
from wearline.data.workspace import Workspace
from wearline.ingest.plan import IngestPlan
from wearline.models.life.reassurance import LifeBasis, format_basis
from wearline.registry.stored_names import stored_names
from wearline.store import FORMAT

pytestmark = pytest.mark.slow

EVERY_MODEL = "format-1-every-model"
PLANT = "format-2-plant"
ARCHIVES = ["format-1", EVERY_MODEL, "format-2-every-model", PLANT]


@pytest.fixture
def unpack(bare_flows, tmp_path, monkeypatch):
    def unpack(name):
        plant = Plant(tmp_path, "")
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz")) as archive:
            archive.extractall(tmp_path, filter="data")
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.path", list(sys.path))
        return plant

    return unpack


def then(name):
    return json.loads(Path(f"then/{name}.json").read_text())


def assert_holds(now, before):
    """Later releases may add columns, and word explanations in another way."""
    kept = before.columns.drop(["why", "anomaly_why", "rul_note"], errors="ignore")
    pd.testing.assert_frame_equal(now[kept], before[kept], check_dtype=False, rtol=1e-4, atol=1e-6)


def class_names(node):
    if isinstance(node, dict):
        return class_names(list(node.values())) | ({node["class"]} if "class" in node else set())
    return set().union(*map(class_names, node)) if isinstance(node, list) else set()


@pytest.mark.parametrize("name", ARCHIVES)
def test_it_gives_the_tables_and_predictions_that_it_gave(unpack, name):
    plant, commands = unpack(name), questions(".")
    commands |= {"all-cases": ["cases", "list", "--all"], "corrections": ["corrections", "list", "pumps"]}
    assert plant.ask("status") == then("status")
    for answer in sorted({path.stem for path in Path("then").glob("*.json")} - {"status"}):
        assert_holds(pd.DataFrame(plant.ask(*commands[answer])), pd.DataFrame(then(answer)))
    for path in Path("then").glob("*.parquet"):
        plant.do("export", *path.stem.split("-"), "now.parquet")
        assert_holds(pd.read_parquet("now.parquet"), pd.read_parquet(path))


def test_the_archive_holds_every_class_that_format_1_could_store_and_each_serves(unpack):
    unpack(EVERY_MODEL)
    found, names = set(), stored_names()
    for index in Path("store").rglob("index.json"):
        saved = json.loads(index.read_text())
        for number in saved["served"][-1:]:
            with np.load(index.parent / saved["versions"][number - 1]["folder"] / "model.npz") as arrays:
                found |= class_names(json.loads(arrays["document"].tobytes()))
    assert {names.named(name).path for name in found} == {
        stored.path for name, stored in names._by_name.items() if ":" in name
    }


def test_it_goes_on_from_where_it_was(unpack):
    plant = unpack("format-1")
    plant.do("add", "pumps", "new/pumps.csv")
    plant.do("ingest")
    plant.do("score")
    new = pd.DataFrame(then("predict-pumps"))
    assert plant.status()["readings"] == then("status")["fleets"]["pumps"]["readings"] + len(new)
    assert_holds(plant.predictions().query("file == 'pumps.csv'").reset_index(), new[["label", "rul", "anomaly_score"]])
    plant.do("retrain", "pumps")
    assert plant.versions()[-1]["metrics"]["champion_gmean"] > 0.7
    assert json.loads(Path("store/format.json").read_text())["format"] == FORMAT


@pytest.mark.parametrize("name", [EVERY_MODEL, "format-2-every-model"])
def test_cases_keep_their_history_and_a_life_goes_on_from_its_stored_memory(unpack, name):
    plant = unpack(name)
    whole = pd.concat([pd.read_csv("store/inbox/engines/history.csv"), pd.read_csv("new/engines.csv")])
    whole.query("machine == 'E99'").to_csv("whole.csv", index=False)
    expected = pd.DataFrame(plant.ask("predict", "engines", "whole.csv"))[40:].reset_index()
    before = plant.ask("cases", "list", "search", "--all")
    assert {case["status"] for case in before} == {"new", "acknowledged", "shelved", "closed"}

    plant.do("add", "engines", "new/engines.csv")
    plant.do("ingest", "engines")
    plant.do("score")
    plant.do("export", "engines", "predictions", "now.parquet")
    added = pd.read_parquet("now.parquet").query("file == 'engines.csv'").reset_index()
    assert_holds(added, expected[["rul", "rul_low", "rul_high", "anomaly_score"]].astype(float))
    # The replay adds each violation's values and time to its case.
    after = pd.DataFrame(plant.ask("cases", "list", "search", "--all"))
    assert_holds(after, pd.DataFrame(before).drop(columns=["concerns", "violation_time"]))


@pytest.mark.parametrize("name", ARCHIVES)
def test_upgrade_reads_no_file_again(unpack, name):
    unpack(name)
    for fleet in Workspace.open().fleets():
        plan = IngestPlan(fleet, thorough=True)
        # Unpacking gave each file a new ETag, so all are pending; their settings hashes must still match.
        files = [file for chunks in plan.rounds() for chunk in chunks for file in chunk.files]
        assert plan.rereading is None
        assert files
        assert [file.stamp for file in files] == [file.earlier.stamp for file in files]


def test_upgrade_replaces_only_the_anomaly_model(unpack):
    plant = unpack("format-2-every-model")
    plant.do("retrain", "engines")
    versions = plant.ask("models", "list", "engines")
    assert [each for each in versions if each["kind"] != "anomaly"] == [
        each for each in then("models-engines") if each["kind"] != "anomaly"
    ]
    assert plant.ask("status")["fleets"]["engines"]["champions"]["anomaly"] == 2


def test_plant_keeps_its_cases_and_labels_through_a_run_and_a_rebuild(unpack):
    plant = unpack(PLANT)
    columns = ["fleet", "number", "asset", "level", "status", "finding", "awaiting_repair", "log", "start", "end"]
    expected = pd.DataFrame(then("all-cases"))[columns].sort_values(["fleet", "number"], ignore_index=True)
    handled = expected[[any(entry["who"] == "operator" for entry in log) for log in expected["log"]]]
    assert len(handled) == 8

    plant.do("score")
    cases = pd.DataFrame(plant.ask("cases", "list", "--all"))
    assert_holds(cases.sort_values(["fleet", "number"], ignore_index=True), expected)

    for path in Path("store").rglob("state.json"):
        path.unlink()
    plant.do("score")
    cases = pd.DataFrame(plant.ask("cases", "list", "--all")).merge(handled[["fleet", "number"]])
    assert_holds(cases.sort_values(["fleet", "number"], ignore_index=True), handled.reset_index(drop=True))
    assert_holds(plant.readings(), pd.read_parquet("then/pumps-readings.parquet")[["asset", "label"]].fillna(np.nan))


def test_life_notes_of_format_2_give_the_columns_of_new_predictions(unpack):
    plant = unpack(PLANT)
    stored = plant.predictions().query("file == 'week_1.csv'")
    assert set(stored["rul_basis"]) <= set(LifeBasis)
    for row in stored.drop_duplicates("rul_note").itertuples():
        assert format_basis(LifeBasis(row.rul_basis), row.rul_signal) in row.rul_note
