"""A simulated plant that has been through the real pipeline, a server for it, and a browser."""

import shutil
import socket
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
import uvicorn
from fastapi.testclient import TestClient

from tests.bare import disable_prefect
from tests.dashboard.browsing import chromium, watched_page
from tests.plant import WAVEFORM, Plant, vibration
from wearline.dashboard.app import create_app
from wearline.data.workspace import Workspace

HOSTILE = '<script>alert("x")</script> a/b?\'&'
SETTINGS = f"{WAVEFORM}margin = 0\ncases = {{ clear_after = 2 }}\n"


def client_of(plant, **options):
    return TestClient(create_app(Workspace.open(plant.folder), **options), base_url="http://127.0.0.1:8000")


@pytest.fixture(scope="session")
@disable_prefect()
def trained(tmp_path_factory):
    """Pumps recorded daily. The odd ones had a fault that was mended; P0 and the hostile name have one now."""
    plant = Plant(tmp_path_factory.mktemp("trained"), SETTINGS)
    first, sheet, events = datetime.now(UTC) - timedelta(days=19), ["file,asset,time,speed_rpm"], []
    history, later = {"6/<b>.npy": b"no array"}, {}  # Today's faults come after training.
    for number in range(24):
        asset = '"{}"'.format(HOSTILE.replace('"', '""')) if number == 2 else f"P{number}"
        for day in range(20):
            faulty = day in range(8, 12) if number % 2 else number in (0, 2) and day >= 17
            signal = vibration(100 * number + day, faulty=faulty) * (number != 4 or day < 19)
            (later if faulty and day >= 17 else history)[f"{number}/{day}.npy"] = signal
            sheet.append(f"{number}/{day}.npy,{asset},{first + timedelta(days=day)},1500")
        if number % 2:
            events.append(f"{asset},{first + timedelta(days=7.5)},fault,{first + timedelta(days=11.5)},whine")
    plant.record("events.csv", "\n".join(["asset,time,event,end,label", *events]))
    plant.record(
        "assets.csv", "asset,velocity_limit_mm_s,rolling_elements,element_diameter,pitch_diameter\nP0,50,8,1,5"
    )
    plant.record("recordings.csv", "\n".join(sheet))
    for files, commands in ((history, ["run"]), (later, ["ingest", "score"])):
        for name, content in files.items():
            plant.send(name, content)
        for command in commands:
            plant.do(command)
    return plant


@pytest.fixture
def plant(trained, bare_flows, tmp_path):
    """A copy of that plant, to change."""
    shutil.copytree(trained.folder, tmp_path / "plant")
    return Plant(tmp_path / "plant", SETTINGS)


@pytest.fixture
def serve():
    """Start a plant's dashboard on loopback, and give its address."""

    def start(plant):
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(create_app(Workspace.open(plant.folder)), log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop, in which Prefect's flows cannot start; so they belong in session fixtures."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page
