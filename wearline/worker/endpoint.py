"""The worker's port, for a health check and for the notifications of an S3 server that posts them."""

import hmac
import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_MOST_BYTES = 2**20


def serve_http(
    listener: socket.socket, token: str | None, notify: Callable[[bytes], None], is_ready: Callable[[], bool]
) -> None:
    """Answer `GET /healthz`, and `POST /notifications` with the bearer `token` if there is one, in the background."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_GET(self) -> None:
            self._answer(404 if self.path != "/healthz" else 200 if is_ready() else 503)

        def do_POST(self) -> None:
            given, size = self.headers.get("Authorization", ""), self.headers.get("Content-Length", "")
            if self.path != "/notifications":
                self._answer(404)
            elif token and not hmac.compare_digest(given.encode("latin-1"), f"Bearer {token}".encode()):
                self._answer(401)
            elif not size.isdecimal() or int(size) > _MOST_BYTES:
                self._answer(413)
            else:
                notify(self.rfile.read(int(size)))
                self._answer(200)

        def log_message(self, *_: object) -> None:
            pass

        def _answer(self, status: int) -> None:
            self.send_response(status)
            self.send_header("Content-Length", "0")
            self.end_headers()

    server = ThreadingHTTPServer(listener.getsockname()[:2], Handler, bind_and_activate=False)
    server.socket.close()
    server.socket = listener
    threading.Thread(target=server.serve_forever, daemon=True).start()
