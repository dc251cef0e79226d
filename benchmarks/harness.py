"""Servers, workspaces and whole processes, for the benchmarks that go through the pipeline."""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import boto3
import numpy as np
import psutil

from benchmarks.s3_server import seaweedfs
from wearline.cli.orchestrator import prefect_server
from wearline.importing import turn_off_telemetry
from wearline.monitoring.prefect_api import is_up

turn_off_telemetry()

WEARLINE = [sys.executable, "-m", "wearline"]
ROOT = Path(__file__).parent.parent


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(command, folder=ROOT):
    """Run a command, and give its wall time and its processes' peak resident memory, libraries counted once."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            used = [each.memory_info() for each in [process, *process.children(recursive=True)]]
            peak = max(peak, sum(each.rss - each.shared for each in used) + max(each.shared for each in used))
            process.wait(0.2)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return Cost(time.perf_counter() - started, peak / 1e6)


@contextmanager
def scratch_with_prefect():
    """Give a temporary folder, with a Prefect server running for every command."""
    with tempfile.TemporaryDirectory() as folder, prefect_server(Path(folder)) as url:
        os.environ.update(PREFECT_API_URL=url, PREFECT_HOME=folder, PREFECT_LOGGING_LEVEL="ERROR")
        assert is_up(url, 180)
        yield Path(folder)


@contextmanager
def up(folder, **environment):
    """Run `wearline up` in a workspace until its processes are warm. Gives its process and the dashboard's address."""
    command = [*WEARLINE, "up", "--port", "0", "--prefect-port", "0", "--every", "86400"]
    with mock.patch.dict(os.environ, environment):
        for name in [name for name in os.environ if name.startswith(("PREFECT_API", "PREFECT_HOME"))]:
            del os.environ[name]
        with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = re.search(r"http://[\d.]+:\d+", process.stdout.readline())[0]
                assert "schedules are running" in process.stdout.readline()
                while psutil.cpu_percent(1) > 20:
                    pass
                yield process, address
            finally:
                process.terminate()


@contextmanager
def bucket(folder):
    """Run SeaweedFS on loopback with a bucket named `bench`, and point boto3 at it."""
    os.environ.update(
        AWS_ACCESS_KEY_ID="testkey",
        AWS_SECRET_ACCESS_KEY="testsecret123",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
    )
    with seaweedfs(folder / "seaweedfs") as os.environ["AWS_ENDPOINT_URL"]:
        boto3.client("s3").create_bucket(Bucket="bench")
        yield


def workspace(folder, store, settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "wearline.toml").write_text(f'store = "{store}"\n[fleets.pumps]\n{settings}\n')
    return folder


def write_files(store, files):
    """Put (key, bytes) pairs into a store. A folder gets them as a logger would write them, with no sync."""
    if store.location.startswith("s3://"):
        store.each(lambda file: store.put(*file), files)
        return
    for key, data in files:
        (path := Path(store.location, key)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)


def npy(signal):
    np.save(buffer := io.BytesIO(), signal.astype(np.float32))
    return buffer.getvalue()
