"""Runs that wait, work, are killed or fail on their settings, under a real `wearline up`."""

import os
import re
import signal
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect

from tests.integration.servers import wait_for
from tests.monitoring.conftest import receiver  # noqa: F401
from tests.plant import TABLE, Plant, rows
from wearline.monitoring.runs import unfinished_runs

pytestmark = pytest.mark.integration


def test_under_up_every_run_is_shown_and_every_failure_is_alerted(page, tmp_path, receiver):  # noqa: F811
    plant = Plant(tmp_path, f'{TABLE}feature_function = "slow:extra"')
    (tmp_path / "slow.py").write_text("import time\ndef extra(rows): time.sleep(600)")
    plant.send("history.csv", rows())
    command = [sys.executable, "-m", "wearline", "up", "--port", "0", "--prefect-port", "0", "--every", "86400"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as up:
        try:
            address = re.search(r"http://[\d.]+:\d+", up.stdout.readline())[0]
            assert "schedules are running" in up.stdout.readline()
            (worker,) = [each for each in psutil.Process(up.pid).children() if "worker" in each.cmdline()]
            wait_for(lambda: unfinished_runs(plant.fleet.store))
            runners = [runner for each in worker.children() for runner in each.children()]
            page.goto(f"{address}/runs")
            newest = page.locator(".run").first
            expect(newest.locator("h2")).to_have_text("Monitor Running")

            for process in runners:
                process.kill()
            expect(newest.locator("h2")).to_have_text("Monitor Failed")
            expect(newest).to_contain_text("may have run out of memory")
            expect(page.locator("#pipeline-status")).to_have_text("Pipeline is failing")
            assert [alert["event"] for alert in receiver.alerts] == ["run_failed"]

            worker.suspend()
            try:
                page.get_by_role("button", name="Score now").click()
                expect(newest.locator("h2")).to_have_text("Score Queued")
                plant.configure(f"{TABLE}colour = ")
            finally:
                worker.resume()
            expect(newest.locator("h2")).to_have_text("Score Failed", timeout=200_000)
            expect(newest).to_contain_text("wearline.toml")
            expect(page.locator(".run")).to_have_count(2)
            assert "wearline.toml" in receiver.alerts[1]["text"]
            assert (len(receiver.alerts), receiver.beats) == (2, 0)
        finally:
            up.send_signal(signal.SIGINT)
        assert up.wait(60) == 0
