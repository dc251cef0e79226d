"""The Prefect server that a command's flow reports to."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path

from wearline.cli.options import PASSWORD
from wearline.data.workspace import Workspace
from wearline.errors import WearlineError
from wearline.monitoring.prefect_api import KEPT_DAYS, START_SECONDS, is_up

URL_FILE = "api-url"
"""In `prefect_home`, while `wearline up` runs: the address of its server."""

_CREDENTIALS = "PREFECT_API_AUTH_STRING"


def prefect_home(workspace: Workspace) -> Path:
    """Give the folder of Prefect's database and logs. Deleting it loses only the history of runs."""
    return workspace.folder / ".wearline"


@contextmanager
def orchestrator(workspace: Workspace) -> Iterator[None]:
    """Point Prefect at PREFECT_API_URL, or else at the server of `wearline up`, or else at one for this command."""
    home = prefect_home(workspace)
    if not os.environ.get("PREFECT_API_URL"):  # In a container, the workspace is read-only.
        home.mkdir(exist_ok=True)
    os.environ.setdefault("PREFECT_HOME", str(home))
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with ExitStack() as stack:
        url = os.environ.get("PREFECT_API_URL") or running_server(workspace)
        own = url is None
        if own:  # Nobody else need reach it, and it shares its database with that of `wearline up`.
            os.environ[_CREDENTIALS] = f"admin:{secrets.token_hex()}"
        os.environ["PREFECT_API_URL"] = url = url or stack.enter_context(prefect_server(home))
        if own:
            os.environ.update(no_proxy_for_loopback())
            import_module("wearline.expectations.run")  # It costs nothing now, while the server starts.
        from prefect import get_client
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        import_module("wearline.flows.pipeline")
        if own and not is_up(url, START_SECONDS):
            raise WearlineError(
                f"Prefect's server did not start; see {home / 'server.log'}. It is safe to delete {home}."
            )
        with get_client(sync_client=True) as client:
            if problem := client.api_healthcheck():
                raise WearlineError(
                    f"The Prefect server in PREFECT_API_URL does not answer ({problem}). Start it, or unset that."
                )
        stack.callback(APILogWorker.drain_all)
        stack.callback(EventsWorker.drain_all)
        yield


def no_proxy_for_loopback() -> dict[str, str]:
    """Give the environment variable that makes Prefect's client reach a server on this machine directly."""
    return {"no_proxy": f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}"}


def use_password() -> None:
    """Make the dashboard's password that of the server of `wearline up` too, under the name `admin`."""
    if password := os.environ.get(PASSWORD):
        os.environ[_CREDENTIALS] = f"admin:{password}"


def running_server(workspace: Workspace) -> str | None:
    """Give the address of the server of `wearline up`, if that is running and this process has its password."""
    use_password()
    note = prefect_home(workspace) / URL_FILE
    url = note.read_text() if note.exists() else None
    return url if url and is_up(url) else None


@contextmanager
def prefect_server(home: Path, *, port: int = 0, full: bool = False) -> Iterator[str]:
    """Start a server on loopback and give its API's address at once; requests wait until it is ready.

    Only a `full` one runs schedules and serves Prefect's UI. It ends with this process, however that ends.
    """
    with socket.create_server(("127.0.0.1", port)) as listener, (home / "server.log").open("ab") as log:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/api"
        server = subprocess.Popen(
            [
                sys.executable,
                "-P",
                str(Path(__file__).with_name("prefect_server.py")),
                str(listener.fileno()),
            ],
            env=os.environ
            | {
                "PREFECT_HOME": str(home),
                "PREFECT_API_URL": url,
                # By default Prefect, which can start programs, takes requests from any site that a browser has open.
                "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": f"http://localhost:{listener.getsockname()[1]}",
                "PREFECT_SERVER_UI_ENABLED": str(full),
                "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
                "PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED": "events,flow_runs",
                "PREFECT_SERVER_SERVICES_DB_VACUUM_RETENTION_PERIOD": f"P{KEPT_DAYS}D",
                "PREFECT_SERVER_EVENTS_RETENTION_PERIOD": "P1D",
            }
            | ({"PREFECT_SERVER_API_AUTH_STRING": os.environ[_CREDENTIALS]} if _CREDENTIALS in os.environ else {}),
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # Ctrl-C must not reach it before the run has reported how it ended.
        )
    with server:
        try:
            yield url
        finally:
            server.communicate()
