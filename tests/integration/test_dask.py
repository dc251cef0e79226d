"""A scheduler and workers that share only S3: they have their own folders, and cannot reach Prefect."""

import os
import signal
import sys

import pandas as pd
import pytest

from tests.integration.days import state_of
from tests.integration.servers import PATIENCE_SECONDS, Processes, free_port, kill
from tests.plant import FOREST, TABLE, WAVEFORM, rows, vibration
from wearline.data.workspace import Fleet
from wearline.errors import UsageError, WearlineError
from wearline.flows import pipeline, runner
from wearline.integrations import dask as cluster

# Loaded by each worker. DIE_IN says where it is to be killed, with work half done.
PRELOAD = """
import os, signal, sys
from wearline.estimators.search import _search
from wearline.store._s3 import S3Store

def refuse_prefect(event, arguments):
    if event == "socket.connect" and arguments[1][1] == int(os.environ["BARRED_PORT"]):
        raise ConnectionRefusedError

def then_die(work):
    return lambda *arguments: (work(*arguments), os.kill(os.getpid(), signal.SIGKILL))

sys.addaudithook(refuse_prefect)
if os.environ["DIE_IN"] == "ingest":
    S3Store.put = then_die(S3Store.put)
if os.environ["DIE_IN"] == "search":
    _search.thin = then_die(_search.thin)
"""
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask(Processes):
    def __init__(self, folder, barred_port):
        from distributed import Client

        super().__init__(folder)
        port, self.barred_port, self.workers = str(free_port()), barred_port, []
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self.start("scheduler", [sys.executable, "-m", "dask", "scheduler", "--port", port, *LOOPBACK])
        self.client = self.enter_context(Client(self.address, timeout=PATIENCE_SECONDS, set_as_default=False))

    def add_workers(self, *deaths):
        for death in deaths:
            (home := self.folder / f"worker{len(self.workers)}").mkdir()
            (home / "preload.py").write_text(PRELOAD)
            command = [sys.executable, "-m", "dask", "worker", self.address, *LOOPBACK, "--no-nanny", "--nthreads", "1"]
            env = {
                "DIE_IN": death,
                "BARRED_PORT": self.barred_port,
                "PREFECT_API_URL": None,
                "PREFECT_HOME": str(home),
                "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": None,
            }
            self.workers.append(self.start(home.name, [*command, "--preload", "preload.py"], env, cwd=home))
        self.client.wait_for_workers(sum(worker.poll() is None for worker in self.workers), timeout=PATIENCE_SECONDS)


@pytest.fixture
def dask(tmp_path, prefect_api):
    with Dask(tmp_path, prefect_api.split(":")[-1].removesuffix("/api")) as dask:
        yield dask


def use(plant, address):
    settings = plant.folder / "wearline.toml"
    settings.write_text(f'dask = "{address}"\n{settings.read_text()}')


def send_recordings(plant):
    """More than two chunks of simulated recordings, and a broken one."""
    sheet = pd.DataFrame({"file": [f"P{n % 24:02}/{n:03}.npy" for n in range(216)]})
    faulty = (sheet.index % 2 == 1) & (sheet.index >= 144)
    plant.record("recordings.csv", sheet.assign(label=["bearing" if each else "normal" for each in faulty]))
    for number, name in sorted(sheet["file"].items(), key=lambda item: item[1]):
        plant.send(name, vibration(number, faulty=faulty[number], seconds=0.26))
    plant.send("P99/broken.npy", b"not an array")
    return plant


def weights(plant):
    from wearline.registry import codec
    from wearline.registry.index import Index
    from wearline.registry.versions import load_model

    index = Index.load(plant.fleet, "fault")
    return codec.dumps(load_model(index, index.champion).model.estimator)


@pytest.mark.integration
def test_a_cluster_that_loses_a_worker_in_each_stage_gives_the_results_of_one_process(seaweedfs, dask, make_plant):
    search = WAVEFORM.replace(FOREST, "")
    alone, spread = (send_recordings(make_plant(search, store)) for store in ("store", seaweedfs))
    pipeline.run(str(alone.folder))

    use(spread, dask.address)
    dask.add_workers("", "ingest")
    pipeline.ingest(str(spread.folder))
    assert dask.workers[1].wait(10) == -signal.SIGKILL
    dask.add_workers("search")
    pipeline.run(str(spread.folder))
    assert dask.workers[2].wait(10) == -signal.SIGKILL

    assert spread.status()["files"] == {"accepted": 216, "quarantined": 1}
    assert state_of(spread) == state_of(alone)
    assert weights(spread) == weights(alone)
    checks = {check["check"]: check for check in spread.ask("doctor")["checks"]}
    assert checks["Dask"]["detail"].endswith(": 1")


def test_a_cluster_that_cannot_do_the_work_is_explained(dask, make_plant, monkeypatch):
    plant = make_plant(TABLE)
    plant.send("a.csv", rows())
    use(plant, dask.address)
    with monkeypatch.context() as patch:
        patch.setattr(cluster, "WORKERLESS_SECONDS", 0.5)
        assert "has no worker" in plant.command("ingest").err

    dask.barred_port = "0"
    dask.add_workers("")
    monkeypatch.chdir(plant.folder)  # To the worker, in its own folder, this relative path is another disk.
    with (
        pytest.raises(UsageError, match=r"does not see the folder store.*s3://"),
        runner.ChunkRunner(Fleet("pumps", plant.fleet.settings, "store"), dask.address) as chunk_runner,
    ):
        chunk_runner.extract([], found=0)

    assert "1 accepted" in plant.do("ingest")
    assert "Task run 'extract" in dask.log("worker0")  # This worker can reach Prefect, so it reports there.
    plant.send("b.csv", rows([100]))

    with monkeypatch.context() as patch:
        patch.setattr(cluster, "version", lambda name: "0.0")
        assert "Install the same releases" in plant.command("ingest").err

    def lose_every_worker():
        with runner.cluster_at(dask.address) as connected:
            monkeypatch.setattr(cluster, "WORKERLESS_SECONDS", 0.5)
            kill(dask.workers[0])
            connected.client.submit(os.getpid).result(PATIENCE_SECONDS)

    with pytest.raises(WearlineError, match="all its workers"):
        lose_every_worker()

    kill(dask.scheduler)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.5)
    result = plant.command("ingest")
    assert (result.status, plant.status()["files"]["quarantined"]) == (1, 0)
    assert f"scheduler at {dask.address} does not answer" in result.err

    monkeypatch.setattr(runner, "find_spec", lambda name: None)
    result = plant.command("ingest")
    assert result.status == 2
    assert '".[dask]"' in result.err
