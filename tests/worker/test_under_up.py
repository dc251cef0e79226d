"""One real `wearline up` with a password, through a day's mishaps."""

import os
import re
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import httpx
import psutil
import pytest

from tests.integration.servers import wait_for
from tests.monitoring.conftest import receiving
from tests.plant import TABLE, Plant, rows
from wearline.monitoring.runs import recent_runs

pytestmark = pytest.mark.slow

SETTINGS = f'{TABLE}feature_function = "own:extra"\n'
OWN = """
import os, pathlib, time

def extra(rows):
    pathlib.Path({folder!r}, "pid").write_text(str(os.getpid()))
    if (rows["speed"] == -1).any():
        os.kill(os.getpid(), 9)
    if (rows["speed"] == -2).any():
        time.sleep(600)
    return {{{name!r}: rows["flow"] * 2}}
"""


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("up"), SETTINGS)
    (plant.folder / "own.py").write_text(OWN.format(folder=str(plant.folder), name="double"))
    command = [sys.executable, "-m", "wearline"]
    with pytest.MonkeyPatch.context() as patch, receiving(patch) as receiver:
        shell = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "WEARLINE_"))}
        service = shell | {name: value for name, value in os.environ.items() if name.startswith("WEARLINE_")}
        arguments = ["up", "--port", "0", "--prefect-port", "0", "--every", "86400"]
        options = {"cwd": plant.folder, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command + arguments, env=service | {"WEARLINE_PASSWORD": "s3cr3t"}, **options) as process:
            try:
                url = re.findall(r"http://[\d.]+:\d+", process.stdout.readline())[1]
                assert "schedules are running" in process.stdout.readline()
                wait_for(lambda: recent_runs(plant.fleet.store, 1))
                yield SimpleNamespace(
                    plant=plant,
                    receiver=receiver,
                    process=psutil.Process(process.pid),
                    api=httpx.Client(base_url=f"{url}/api", auth=("admin", "s3cr3t"), timeout=60, trust_env=False),
                    start=lambda *words, **env: subprocess.Popen(
                        command + list(words), env=shell | env, stderr=subprocess.STDOUT, **options
                    ),
                )
            finally:
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0


def finished(command):
    return command.communicate(timeout=300)[0], command.returncode


def reader(up):
    """The process that last read a table."""
    return int(wait_for(lambda: (path := up.plant.folder / "pid").exists() and path.read_text()))


def is_warm(up):
    return reader(up) in [each.pid for each in up.process.children(recursive=True)]


def post(up, path, **body):
    """Prefect answers 503 while its database is busy."""
    return (
        wait_for(lambda: (reply := up.api.post(path, json=body)).status_code != 503 and reply).raise_for_status().json()
    )


def states(up, **flow_runs):
    return [
        run["state_name"] for run in post(up, "/flow_runs/filter", flow_runs=flow_runs, sort="EXPECTED_START_TIME_ASC")
    ]


def test_prefect_asks_for_the_password(up):
    assert up.api.post("/flow_runs/filter", auth=None).status_code == 401
    kept = up.api.get("/admin/settings").json()["server"]["services"]["db_vacuum"]
    assert ("flow_runs" in kept["enabled"], kept["retention_period"]) == (True, "P7D")


def test_commands_hand_their_work_over_and_a_new_file_is_alerted_with_no_schedule(up):
    up.plant.send("history.csv", rows())
    said, status = finished(up.start("run"))
    assert ("version 1 promoted" in said, status) == (True, 0)
    rows([0], [60]).to_csv(up.plant.folder / "asked.csv", index=False)
    assert "Judged by fault version 1" in finished(up.start("predict", "pumps", "asked.csv"))[0]
    assert is_warm(up)
    assert finished(up.start("predict", "fans", "asked.csv"))[1] == 2

    up.plant.send("today.csv", rows([1], range(60, 66)).assign(machine="P0"))
    wait_for(lambda: [alert for alert in up.receiver.alerts if alert.get("asset") == "P0"])


def test_a_command_with_settings_of_its_own_does_its_own_work(up):
    assert finished(up.start("predict", "pumps", "asked.csv", AWS_DEFAULT_REGION="eu-west-1"))[1] == 0
    assert not is_warm(up)


def test_a_run_that_dies_is_recorded_and_the_next_works(up):
    up.plant.send("deadly.csv", rows([30], [0]).assign(speed=-1))
    said, status = finished(up.start("ingest"))
    up.plant.fleet.store.delete("inbox/pumps/deadly.csv")
    assert ("ended by SIGKILL" in said, status) == (True, 1)
    assert "Crashed" in states(up)
    assert "run_failed" in [alert["event"] for alert in up.receiver.alerts]
    assert finished(up.start("ingest"))[1] == 0


@pytest.mark.parametrize("how", ["Ctrl-C", "Prefect"])
def test_a_run_can_be_stopped(up, how):
    (up.plant.folder / "pid").unlink()
    up.plant.send("slow.csv", rows([31], [0]).assign(speed=-2))
    command, stuck = up.start("ingest"), psutil.Process(reader(up))
    up.plant.fleet.store.delete("inbox/pumps/slow.csv")
    (run,) = up.api.post("/flow_runs/filter", json={"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}}).json()
    if how == "Prefect":
        post(up, f"/flow_runs/{run['id']}/set_state", state={"type": "CANCELLING"})
    else:
        command.send_signal(signal.SIGINT)
    assert finished(command)[1] != 0
    wait_for(lambda: states(up, id={"any_": [run["id"]]}) == ["Cancelled"])
    assert not stuck.is_running()
    assert finished(up.start("predict", "pumps", "asked.csv"))[1] == 0


def test_of_the_runs_that_were_missed_only_the_last_works(up):
    deployment, now = up.api.get("/deployments/name/wearline-run/nightly").json()["id"], datetime.now(UTC)
    ids, since = [], time.time()
    for days in (1, 2, 3):
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": (now - timedelta(days=days)).isoformat()}}
        ids.append(post(up, f"/deployments/{deployment}/create_flow_run", state=state)["id"])
    ended = {"id": {"any_": ids}, "state": {"type": {"any_": ["COMPLETED", "FAILED", "CRASHED"]}}}
    assert wait_for(lambda: len(found := states(up, **ended)) == 3 and found) == ["Skipped", "Skipped", "Completed"]
    nightly = [run for run in recent_runs(up.plant.fleet.store, 9) if run.flow == "wearline-run"]
    assert [run.id for run in nightly if run.started > since] == ids[:1]


def test_changed_settings_and_changed_code_are_used_at_once(up):
    up.plant.configure(f"{SETTINGS}colour = ")
    assert finished(up.start("predict", "pumps", "asked.csv"))[1] == 2
    up.plant.configure(f'{SETTINGS}ignore = ["pressure"]')
    (up.plant.folder / "own.py").write_text(OWN.format(folder=str(up.plant.folder), name="twice_the_flow"))
    assert finished(up.start("ingest"))[1] == 0
    assert finished(up.start("export", "pumps", "readings", "readings.csv"))[1] == 0
    header = (up.plant.folder / "readings.csv").read_text().partition("\n")[0].split(",")
    assert ("twice_the_flow" in header, "double" in header, "pressure" in header) == (True, False, False)
