"""`wearline worker`."""

import logging
import os
import signal
import threading
from typing import Annotated

import typer

from wearline.cli.dashboard import Host, listen
from wearline.cli.options import PASSWORD, Every, open_workspace
from wearline.cli.output import say
from wearline.errors import UsageError, WearlineError


def worker(
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="A port for /healthz and the bucket's /notifications.")
    ] = None,
    every: Every = None,
    with_parent: Annotated[bool, typer.Option("--with-parent", hidden=True)] = False,
) -> None:
    """Run the flows of the Prefect server in PREFECT_API_URL, and read files as they arrive, until Ctrl-C."""
    if with_parent:
        threading.Thread(target=_end_with_parent, daemon=True).start()
    if not (url := os.environ.get("PREFECT_API_URL")):
        raise UsageError("Give the Prefect server in PREFECT_API_URL, or run `wearline up`, which starts one.")
    from wearline.monitoring.prefect_api import START_SECONDS, is_up
    from wearline.worker.endpoint import serve_http
    from wearline.worker.worker import Worker

    workspace = open_workspace()
    os.environ["WEARLINE_WORKSPACE"] = str(workspace.folder)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "WARNING")
    logging.basicConfig(format="%(asctime)s %(message)s")
    listener, working = listen(host, port) if port else None, Worker(workspace, url, every)
    if not is_up(url, START_SECONDS):
        raise WearlineError("The server in PREFECT_API_URL does not answer, or refuses PREFECT_API_AUTH_STRING.")
    if listener:
        serve_http(listener, os.environ.get(PASSWORD), working.notify, working.is_ready)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: working.stopped.set())
    working.serve(on_ready=lambda: say("The schedules are running, and new files are read as they arrive."))


def _end_with_parent() -> None:
    """End the whole process group when standard input closes, as it does however `wearline up` ends."""
    os.read(0, 1)
    os.killpg(os.getpid(), signal.SIGKILL)
