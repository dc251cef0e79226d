import time
from unittest import mock

import pytest
from prefect.artifacts import Artifact

from tests.dashboard.conftest import client_of
from tests.integration.servers import wait_for
from tests.monitoring.conftest import receiver  # noqa: F401
from tests.plant import TABLE, rows
from wearline.errors import StoreError, UsageError
from wearline.flows import pipeline
from wearline.flows.run_log import RunFailed
from wearline.monitoring.runs import Run, recent_runs, under_way, unfinished_runs
from wearline.store._folder import FolderStore

pytestmark = pytest.mark.usefixtures("prefect_api")


def test_a_run_leaves_a_readable_artifact_and_a_record(make_plant):
    plant = make_plant(TABLE)
    plant.send("history.csv", rows())
    plant.send("<b>|.csv", "machine,hour\n")
    run = pipeline.run(str(plant.folder))
    artifact = Artifact.get("wearline-run")
    assert str(artifact.flow_run_id) == run.id
    assert "1 accepted, 1 quarantined" in artifact.data
    assert "version 1 promoted" in artifact.data
    assert r"\<b\>\|.csv" in artifact.data
    assert recent_runs(plant.fleet.store, 5) == [run]


def test_a_fleet_that_fails_does_not_stop_the_others(make_plant):
    plant = make_plant(f"{TABLE}\n[fleets.fans]\n{TABLE}")
    plant.record("suite.json", "{")
    plant.fleet.store.put("inbox/fans/history.csv", rows().to_csv(index=False).encode())
    with pytest.raises(RunFailed, match=r"pumps, ingest: records/pumps/suite\.json: is not JSON"):
        pipeline.run(str(plant.folder))
    assert plant.ask("status")["fleets"]["fans"]["champions"]["fault"] == 1


def test_failed_training_never_stops_scoring(make_plant):
    plant = make_plant(TABLE)
    plant.send("history.csv", rows())
    plant.do("run")
    plant.configure(TABLE.replace("BalancedForestClassifier", "BalancedForrest"))
    plant.send("today.csv", rows([1], [60]))
    result = plant.command("run")
    assert result.status == 2
    assert "BalancedForrest" in result.err
    assert "today.csv" in plant.predictions()["file"].tolist()


def test_a_fault_of_the_store_is_retried_and_not_held_against_the_file(make_plant, monkeypatch):
    plant, honest, faults = make_plant(TABLE), FolderStore.get_listed, [StoreError("the disk is asleep")]

    def flaky(store, entry):
        if faults:
            raise faults.pop()
        return honest(store, entry)

    monkeypatch.setattr(FolderStore, "get_listed", flaky)
    plant.send("a.csv", rows([0]))
    plant.do("ingest")
    assert not faults
    assert plant.status()["files"] == {"accepted": 1, "quarantined": 0}


def test_runs_that_fail_on_the_settings_are_recorded_and_alerted_once(make_plant, receiver):  # noqa: F811
    plant = make_plant(TABLE)
    store = plant.fleet.store
    pipeline.score(str(plant.folder))
    plant.configure("kind = ")
    for _ in range(2):
        with pytest.raises(UsageError):
            pipeline.monitor(str(plant.folder))
    assert [run.failed for run in recent_runs(store, 5)] == [True, True, False]
    assert [alert["event"] for alert in receiver.alerts] == ["run_failed"]


def test_a_run_that_died_with_its_machine_is_shown_and_then_alerted_by_the_next(make_plant, receiver):  # noqa: F811
    plant = make_plant(TABLE)
    store, client = plant.fleet.store, client_of(plant)
    with (
        mock.patch("time.time", return_value=time.time() - 3600),
        under_way(store, Run("dead", "wearline-run", None, time.time())),
    ):
        pass
    with under_way(store, Run("alive", "wearline-run", None, time.time())):
        before = client.get("/api/runs").json()
        pipeline.score(str(plant.folder))
    assert [(run["id"], run["state"]) for run in before["unfinished"] + before["runs"]] == [
        ("alive", "running"),
        ("dead", "failed"),
    ]
    assert [run.id for run in unfinished_runs(store)] == ["alive"]
    assert [run.failed for run in recent_runs(store, 5)] == [False, True]
    assert [alert["run"] for alert in receiver.alerts] == ["dead"]


def test_a_long_run_keeps_showing_that_it_is_alive(make_plant, monkeypatch):
    monkeypatch.setattr("wearline.monitoring.runs.RENEW_SECONDS", 0.01)
    store = make_plant(TABLE).fleet.store
    with under_way(store, Run("long", "wearline-run", None, time.time())):
        first = unfinished_runs(store)[0].finished
        assert wait_for(lambda: unfinished_runs(store)[0].finished > first)


def test_a_run_that_is_stopped_by_hand_is_recorded_once_and_alerts_nobody(make_plant, receiver):  # noqa: F811
    plant = make_plant(TABLE)
    with mock.patch.object(pipeline, "score_fleet", side_effect=KeyboardInterrupt), pytest.raises(KeyboardInterrupt):
        pipeline.score(str(plant.folder))
    (run,) = recent_runs(plant.fleet.store, 5)
    assert (run.steps[0].summary, receiver.alerts) == ("It was stopped before its end.", [])
