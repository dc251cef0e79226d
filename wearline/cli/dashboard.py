"""`wearline dashboard`."""

import os
import signal
import socket
from typing import TYPE_CHECKING, Annotated

import typer

from wearline.cli.options import PASSWORD, open_workspace
from wearline.cli.output import say
from wearline.errors import UsageError

if TYPE_CHECKING:
    from uvicorn import Server

    from wearline.data.workspace import Workspace

Host = Annotated[str, typer.Option(help=f"The address to serve on. Any but loopback needs {PASSWORD}.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The dashboard's port; 0 takes a free one.")]


def dashboard(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the dashboard, until Ctrl-C."""
    from wearline.cli.orchestrator import running_server

    workspace = open_workspace()
    with listen(host, port) as listener:
        server = web_server(workspace, os.environ.get("PREFECT_API_URL") or running_server(workspace))
        say(f"The dashboard is at {address_of(listener)}. Ctrl-C stops it.")
        server.run([listener])


def listen(host: str, port: int) -> socket.socket:
    """Open the dashboard's port, if that is safe. Requests wait there until a server takes it."""
    from wearline.monitoring.addresses import is_loopback

    if not is_loopback(host) and not os.environ.get(PASSWORD):
        raise UsageError(f"Other machines could reach {host}, so set a password in {PASSWORD}.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise UsageError(f"Cannot serve on {host}, port {port}: {error.strerror}. Try another --port.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


def web_server(workspace: Workspace, prefect_url: str | None) -> Server:
    """Make the server. From now on, Ctrl-C and SIGTERM only ask it to stop, so that all ends in order."""
    import uvicorn

    from wearline.dashboard.app import create_app

    app = create_app(workspace, password=os.environ.get(PASSWORD) or None, prefect_url=prefect_url)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", server_header=False, timeout_graceful_shutdown=3))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    return server
