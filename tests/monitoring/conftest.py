import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.monitoring.bench import Bench
from wearline.monitoring import webhook


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture
def receiver(monkeypatch):
    with receiving(monkeypatch) as server:
        yield server


@contextmanager
def receiving(monkeypatch):
    """A webhook and a heartbeat on loopback. It answers with `statuses` first, and then with 200."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.beats += 1
            self.answer(200)

        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            server.tried.append(self.headers["Idempotency-Key"])
            server.times.append(time.time())
            server.alerts += [body] * (status == 200)
            self.answer(status)

        def answer(self, status):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            if status == 429:
                self.send_header("Retry-After", server.retry_after)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.alerts, server.tried, server.statuses, server.beats = [], [], [], 0
        server.times, server.retry_after = [], "0"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv(webhook.WEBHOOK, f"http://127.0.0.1:{server.server_port}/hook/s3cr3t")
        monkeypatch.setenv(webhook.HEARTBEAT, f"http://127.0.0.1:{server.server_port}/beat/s3cr3t")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(webhook, "RETRY_SECONDS", (0, 0))
        monkeypatch.setattr(webhook, "POST_SECONDS", 0)
        yield server
        server.shutdown()
