import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from tests.plant import TABLE, Plant

pytestmark = pytest.mark.slow


def test_the_schedules_are_those_of_prefect_yaml():
    from wearline.flows.schedules import deployments

    listed = yaml.safe_load((Path(__file__).parents[2] / "prefect.yaml").read_text())["deployments"]
    expected = {(each["entrypoint"].replace(":", "."), each["name"]): each.get("schedules", []) for each in listed}
    served = {
        (each.entrypoint, each.name): [
            {"cron": one.schedule.cron, "timezone": one.schedule.timezone} for one in each.schedules or []
        ]
        for each in deployments()
    }
    assert served == expected


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_nothing_outlives_up(tmp_path, stop, status):
    Plant(tmp_path, TABLE)
    command = [sys.executable, "-m", "wearline", "up", "--port", "0", "--prefect-port", "0"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as up:
        try:
            address = re.search(r"http://[\d.]+:\d+", up.stdout.readline())[0]
            assert "schedules are running" in up.stdout.readline()
            httpx.get(f"{address}/healthz", timeout=60, trust_env=False).raise_for_status()
            family = psutil.Process(up.pid).children(recursive=True)
        finally:
            up.send_signal(stop)
        assert (up.wait(60), len(family) > 4) == (status, True)
    assert [each for each in psutil.wait_procs(family, timeout=60)[1] if each.status() != psutil.STATUS_ZOMBIE] == []


def test_the_dashboard_imports_no_orchestrator():
    code = (
        "import sys, wearline.dashboard.app; print([n for n in ('prefect', 'great_expectations') if n in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
