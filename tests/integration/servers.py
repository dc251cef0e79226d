"""Real servers as processes on loopback, and a proxy that makes one of them misbehave."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

PATIENCE_SECONDS = 300
_ports_given = set()


def need(*programs):
    if absent := [program for program in programs if not shutil.which(program)]:
        pytest.skip(f"not on PATH: {', '.join(absent)}")


def free_port():
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            if (port := listener.getsockname()[1]) not in _ports_given:
                _ports_given.add(port)
                return port


def wait_for(condition, explain=lambda: ""):
    """Give the first true value of a condition."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting\n{explain()}"
        time.sleep(0.3)
    return value


def merged(changes):
    """Give this process's environment with changes, of which None removes a name."""
    return {name: value for name, value in (os.environ | changes).items() if value is not None}


class Processes(ExitStack):
    """Starts programs, and on exit kills each with all that it started."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def start(self, name, command, env=None, *, healthy=None, **options):
        """Start a program and, if there is a `healthy` command, wait until that succeeds."""
        env = merged(env or {})
        with (self.folder / f"{name}.log").open("ab") as log:
            process = subprocess.Popen(
                command, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **options
            )
        self.callback(kill, process)

        def is_up():
            assert process.poll() is None, self.log(name)
            return subprocess.run(healthy, env=env, capture_output=True).returncode == 0

        if healthy:
            wait_for(is_up, lambda: self.log(name))
        return process

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")[-6000:]


def kill(process):
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Proxy(ThreadingHTTPServer):
    """Passes requests to an S3 server, except as `fault(request)` says.

    That gives None; a status to answer with; "lost" to drop the server's reply; "cut" to break off in its body; or
    "late" to pass the request on only when the client has given up. `made` lists the faults so far.
    """

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.target, self.url = endpoint.removeprefix("http://"), f"http://127.0.0.1:{self.server_port}"
        self.fault, self.made = lambda request: None, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if fault := self.server.fault(self):
            self.server.made.append((fault, self.command, self.path))
        if isinstance(fault, int):
            code = {409: "ConditionalRequestConflict", 503: "SlowDown", 507: "StorageFull"}.get(fault, "Internal")
            self.answer(fault, {}, f"<Error><Code>{code}</Code></Error>".encode())
            return
        if fault == "late":
            with suppress(ConnectionError):
                self.rfile.read()
        with closing(http.client.HTTPConnection(self.server.target)) as server:
            server.request(self.command, self.path, body, self.headers)
            reply = server.getresponse()
            content = reply.read()
        self.close_connection = bool(fault)
        if fault not in ("lost", "late"):
            self.answer(reply.status, dict(reply.getheaders()), content, cut=fault == "cut")

    do_GET = do_HEAD = do_PUT = do_DELETE = relay

    def answer(self, status, headers, content, cut=False):
        self.send_response_only(status)
        if self.command == "HEAD":
            content = b""
        for name, value in ({"Content-Length": len(content)} | headers).items():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if cut else content)
