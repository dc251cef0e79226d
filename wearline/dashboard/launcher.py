"""Starting a run: through a Prefect server that has the deployment, or else as a child process."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any
from urllib.parse import urlsplit

import httpx

from wearline.errors import UsageError
from wearline.monitoring.addresses import is_loopback
from wearline.monitoring.prefect_api import KEPT_DAYS, queued_runs, request_run
from wearline.monitoring.runs import Run

_STOP_SECONDS = 10


class Launcher:
    """Starts runs for one workspace. It has at most one child process at a time."""

    def __init__(self, folder: Path, prefect_url: str | None) -> None:
        self._folder, self._prefect_url = folder, prefect_url and prefect_url.rstrip("/")
        self._lock = threading.Lock()
        self._child: subprocess.Popen[str] | None = None
        self.last: dict[str, Any] | None = None
        """Of the latest child: its `flow`, when it `started`, whether it is `running`, and any `error`."""

    def start(self, flow: str, fleet: str | None, *, retry: bool = False) -> str:
        """Start `ingest`, `retrain` or `score`, and say how."""
        environment = os.environ | {"WEARLINE_WORKSPACE": str(self._folder)}
        if self._prefect_url:
            try:
                parameters = {"fleet": fleet} | ({"retry": True} if retry else {})
                if request_run(self._prefect_url, f"wearline-{flow}/on-demand", parameters):
                    return "The run is queued in Prefect. Runs shows how it goes."
            except httpx.HTTPError:  # The command then starts a server of its own.
                environment.pop("PREFECT_API_URL", None)
        with self._lock:
            if self.last and self.last["running"]:
                raise UsageError(f"The {self.last['flow']} that was started here is still running. Wait for it to end.")
            arguments = [flow, *([fleet] if fleet else []), *(["--retry"] if retry else [])]
            self._child = start_command(arguments, environment, subprocess.DEVNULL)
            self.last = {"flow": flow, "started": time.time(), "running": True, "error": None}
            threading.Thread(target=_await, args=(self._child, self.last), daemon=True).start()
        return "The run has started. Runs shows how it goes."

    def queued(self) -> list[Run] | None:
        """Give the runs that wait in Prefect, or None if its server does not answer."""
        try:
            return queued_runs(self._prefect_url) if self._prefect_url else []
        except httpx.HTTPError, ValueError:  # What answers may not be Prefect.
            return None

    def stop(self) -> None:
        """End the child, if there is one. A run that is cut short leaves nothing half done."""
        if self._child:
            stop_command(self._child)

    def link(self, run: Run) -> str | None:
        """Give a run's page in Prefect. A command's own server ends with it, but `wearline up` has its records."""
        if not self._prefect_url or time.time() - run.started > KEPT_DAYS * 86_400:
            return None
        if is_loopback(urlsplit(self._prefect_url).hostname or ""):
            return f"{self._prefect_url.removesuffix('/api')}/flow-runs/flow-run/{run.id}"
        return run.url if run.url and run.url.startswith(("http://", "https://")) else None


def start_command(arguments: list[str], environment: dict[str, str], output: IO[bytes] | int) -> subprocess.Popen[str]:
    """Start `wearline` as a child process, whose standard error can be read."""
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "wearline", *arguments],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
        errors="replace",
    )


def stop_command(child: subprocess.Popen[str]) -> None:
    """Ask a child process to end, and kill it if it does not."""
    child.terminate()
    try:
        child.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        child.kill()


def _await(child: subprocess.Popen[str], status: dict[str, Any]) -> None:
    lines = child.communicate()[1].strip().splitlines() or [f"It ended with status {child.returncode}."]
    status |= {"running": False, "error": lines[-1] if child.returncode else None}
