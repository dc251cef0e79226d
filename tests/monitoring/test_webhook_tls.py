"""Certificate problems of a webhook on loopback."""

import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.integration.servers import need
from wearline.monitoring import webhook

pytestmark = pytest.mark.integration

KEY_USAGE = "-addext keyUsage=keyCertSign"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()


def create_certificates(directory, ca_options, server_name):
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for options in (
        f"-subj /CN=ca -keyout ca.key -out ca.crt {ca_options}",
        f"-subj /CN=server -keyout server.key -out server.crt -CA ca.crt -CAkey ca.key "
        f"-addext basicConstraints=CA:FALSE -addext subjectAltName={server_name}",
    ):
        subprocess.run(f"{request} {options}".split(), cwd=directory, check=True, capture_output=True)


@pytest.mark.parametrize(
    ("ca_options", "server_name", "problem"),
    [
        (KEY_USAGE, "IP:127.0.0.1", None),
        ("", "IP:127.0.0.1", "CA cert does not include key usage extension"),
        (KEY_USAGE, "DNS:other.example", "IP address mismatch"),
    ],
)
def test_error_names_the_certificate_problem(tmp_path, monkeypatch, ca_options, server_name, problem):
    need("openssl")
    create_certificates(tmp_path, ca_options, server_name)
    server_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server_context.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(webhook, "_tls", webhook._tls.__wrapped__)
    monkeypatch.setattr(webhook, "RETRY_SECONDS", ())
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = server_context.wrap_socket(server.socket, server_side=True)
        monkeypatch.setenv(webhook.HEARTBEAT, f"https://127.0.0.1:{server.server_port}/secret")
        thread = threading.Thread(target=server.handle_request)
        thread.start()
        error = webhook.call(webhook.HEARTBEAT)
        thread.join()
    expected = f"{webhook.HEARTBEAT} could not be reached (TLS certificate verification failed: {problem})"
    assert error == (expected if problem else None)
