"""From a file in the inbox to a webhook, through the installed command in a process of its own."""

import subprocess
import sys

import pytest

from tests.monitoring.conftest import receiver  # noqa: F401
from tests.plant import TABLE, rows
from wearline.monitoring.fleet_state import FleetState

pytestmark = pytest.mark.usefixtures("prefect_api")


def test_a_real_run_delivers_its_alerts_once_and_its_heartbeat(make_plant, receiver):  # noqa: F811
    plant = make_plant(f'{TABLE}[alerts]\ndashboard_url = "https://pumps.plant.example"')
    plant.send("history.csv", rows())
    plant.do("run")
    receiver.alerts.clear()
    receiver.statuses.append(503)
    plant.send("today.csv", rows([1], range(60, 66)).assign(machine="P0"))
    command = [sys.executable, "-m", "wearline", "run"]
    done = subprocess.run(command, cwd=plant.folder, capture_output=True, text=True, check=True)
    plant.do("score")

    (alert,) = [each for each in receiver.alerts if each["event"] == "case_opened"]
    assert (alert["asset"], alert["level"]) == ("P0", "alarm")
    assert alert["text"].endswith("<https://pumps.plant.example/fleets/pumps/asset?name=P0|Open>")
    assert (receiver.statuses, receiver.beats, FleetState.load(plant.fleet).outbox) == ([], 3, [])
    assert "s3cr3t" not in done.stdout + done.stderr
