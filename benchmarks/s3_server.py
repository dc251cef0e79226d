"""SeaweedFS on loopback, for the benchmarks and the tests."""

import os
import random
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx

_GRPC = 10_000
_given = set()


def port_pair():
    """Give a free port with another 10,000 above it, which SeaweedFS takes too. Both are under the ephemeral range."""
    while True:
        port = random.SystemRandom().randrange(20_000, 22_700)
        with suppress(OSError), ExitStack() as stack:
            for each in (port, port + _GRPC):
                stack.enter_context(socket.create_server(("127.0.0.1", each)))
            if port not in _given:
                _given.add(port)
                return port


@contextmanager
def seaweedfs(folder):
    """Give the address of a server whose one user has the keys of the environment."""
    (folder / "data").mkdir(parents=True)
    ports = {part: port_pair() for part in ("master", "volume", "filer", "s3")}
    command = ["weed", "server", "-dir=data", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]
    command += ["-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=5000", "-s3", "-s3.port.iceberg=0"]
    command += [f"-{part}.port={port}" for part, port in ports.items()]
    address = f"http://127.0.0.1:{ports['s3']}"
    with (
        (folder / "log").open("wb") as log,
        subprocess.Popen(command, cwd=folder, env=os.environ | {"HOME": str(folder)}, stdout=log, stderr=log) as server,
    ):
        try:
            while not _answers(f"{address}/healthz"):
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.2)
            yield address
        finally:
            server.kill()


def _answers(url):
    with suppress(httpx.HTTPError):
        return httpx.get(url, trust_env=False).is_success
    return False
