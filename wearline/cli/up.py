"""`wearline up`: a Prefect server, the worker and the dashboard, which start and stop together."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wearline.cli.dashboard import Host, Port, address_of, listen, web_server
from wearline.cli.options import Every, open_workspace
from wearline.cli.output import say
from wearline.errors import UsageError, WearlineError

if TYPE_CHECKING:
    from uvicorn import Server

_STOP_SECONDS = 10


def up(
    host: Host = "127.0.0.1",
    port: Port = 8000,
    prefect_port: Annotated[int, typer.Option(min=0, max=65535, help="The port of Prefect, on loopback.")] = 4200,
    every: Every = None,
) -> None:
    """Run a Prefect server, the worker and the dashboard, until Ctrl-C."""
    from filelock import FileLock, Timeout

    from wearline.cli.orchestrator import URL_FILE, no_proxy_for_loopback, prefect_home, prefect_server, use_password
    from wearline.monitoring.last_store import remember_store

    workspace = open_workspace()
    home = prefect_home(workspace)
    home.mkdir(exist_ok=True)
    remember_store(home, workspace)
    use_password()
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(home / "up.lock", blocking=False))
        except Timeout:
            raise UsageError(f"`wearline up` is already running in {workspace.folder}.") from None
        listener = stack.enter_context(listen(host, port))
        try:
            url = stack.enter_context(prefect_server(home, port=prefect_port, full=True))
        except OSError as error:
            raise UsageError(f"Cannot start Prefect: {error.strerror}. Try another --prefect-port.") from None
        server = web_server(workspace, url)
        say(f"The dashboard is at {address_of(listener)}, and Prefect at {url.removesuffix('/api')}. Ctrl-C stops all.")
        (home / URL_FILE).write_text(url)
        stack.callback((home / URL_FILE).unlink, missing_ok=True)
        settings = {
            "PREFECT_API_URL": url,
            "PREFECT_HOME": str(home),
            "WEARLINE_WORKSPACE": str(workspace.folder),
            **no_proxy_for_loopback(),
        }
        worker = stack.enter_context(_worker(home, every, settings))
        failed = threading.Event()
        threading.Thread(target=_supervise, args=(worker, url, server, failed), daemon=True).start()
        server.run([listener])
        say("Stopping.")
    if failed.is_set():
        raise WearlineError(f"Prefect or the worker stopped. See server.log and worker.log in {home}.")


@contextmanager
def _worker(home: Path, every: int | None, settings: dict[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """Start the worker in a process group, which ends with its runs when this process ends, however that is."""
    command = [sys.executable, "-P", "-m", "wearline", "worker", "--with-parent"]
    with (home / "worker.log").open("wb") as log:
        child = subprocess.Popen(
            command + (["--every", str(every)] if every else []),
            env=os.environ | settings,
            cwd=home,
            stdin=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
    with child:
        try:
            yield child
        finally:
            child.terminate()  # A run that is under way records that it was stopped.
            with suppress(subprocess.TimeoutExpired):
                child.wait(_STOP_SECONDS)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)


def _supervise(worker: subprocess.Popen[bytes], url: str, server: Server, failed: threading.Event) -> None:
    """If the worker or Prefect stops, stop the rest, for a service manager to restart."""
    from wearline.monitoring.prefect_api import START_SECONDS, is_up

    while not server.should_exit and worker.poll() is None and is_up(url, START_SECONDS):
        time.sleep(5)
    if not server.should_exit:
        failed.set()
        server.should_exit = True
