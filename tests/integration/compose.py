"""The services of infra/compose.yaml as processes: its commands, settings and health checks, moved to loopback."""

import json
import os
import pwd
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.s3_server import port_pair
from tests.integration.servers import Processes, free_port

ROOT = Path(__file__).parents[2]
FILE = ROOT / "infra" / "compose.yaml"
PASSWORDS = {name: secrets.token_hex(12) for name in re.findall(r"\$\{(\w+PASSWORD)", FILE.read_text())}


def configuration(passwords):
    command = ["docker-compose", "--file", FILE, "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, env={"PATH": os.environ["PATH"]} | passwords, capture_output=True, text=True)


class Topology(Processes):
    def __init__(self, folder):
        super().__init__(folder)
        self.services = json.loads(configuration(PASSWORDS).stdout)["services"]
        self.ports = {port: str(free_port()) for port in ("4200", "5432", "8000", "8080")}
        self.ports |= {port: str(port_pair()) for port in ("9000", "9333", "9340", "8888")}
        self.running = {}
        shutil.copytree(ROOT / "infra" / "workspace", folder / "workspace")

    def moved(self, text):
        """Put this machine's addresses and folders in the place of a container's."""
        text = re.sub(
            r"(^|(?<=//)|(?<=@))(0\.0\.0\.0|localhost|postgres|s3|worker(?=:)|prefect(?=:4200))(?=:\d|$)",
            "127.0.0.1",
            text,
        )
        text = re.sub(r"(^|(?<=:))\d{4}\b", lambda port: self.ports.get(port[0], port[0]), text)
        return re.sub("^/setup", str(ROOT / "infra"), re.sub("^/data", str(self.folder / "data"), text))

    def environment(self, name):
        """Give what the image and the compose file set, and nothing else of Prefect's or AWS's."""
        image = dict(re.findall(r"(\w+)=(false|1)\b", (ROOT / "infra" / "Dockerfile").read_text()))
        home = self.folder / name
        home.mkdir(exist_ok=True)
        return (
            {key: None for key in os.environ if key.startswith(("PREFECT_", "AWS_"))}
            | image
            | {
                "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
                "HOME": str(home),
                "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
                "WEARLINE_WORKSPACE": str(self.folder / "workspace"),
            }
            | {key: self.moved(value) for key, value in self.services[name]["environment"].items()}
        )

    def up(self, name):
        """Start a service after those that it depends on, and wait until it is healthy."""
        if name in self.running:
            return
        service, env = self.services[name], self.environment(name)
        for other in service.get("depends_on", {}):
            self.up(other)
        healthy = [self.moved(word) for word in service.get("healthcheck", {}).get("test", [])[1:]]
        if name == "postgres":
            self.running[name] = self._postgres(env, healthy)
            return
        self.running[name] = self.start(name, list(map(self.moved, service["command"])), env, healthy=healthy, cwd=ROOT)

    def _postgres(self, env, healthy):
        """Do what PostgreSQL's image does. It refuses root, and another user cannot enter pytest's folders."""
        data = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (data / "password").write_text(env["POSTGRES_PASSWORD"])
        user = {"cwd": data}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            user |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (data, data / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        name, port = env["POSTGRES_USER"], self.ports["5432"]
        initdb = ["initdb", "-D", "db", "-U", name, "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N"]
        assert self.start("postgres", initdb, env, **user).wait() == 0, self.log("postgres")
        command = ["postgres", "-D", "db", "-h", "127.0.0.1", "-p", port, "-k", "", "-F"]
        server = self.start("postgres", command, env, healthy=healthy, **user)
        self.callback(lambda: (server.send_signal(3), server.wait(60)))  # SIGQUIT, on which it ends its children
        createdb = ["createdb", "-h", "127.0.0.1", "-p", port, "-U", name, name]
        subprocess.run(createdb, env=os.environ | {"PGPASSWORD": env["POSTGRES_PASSWORD"]}, check=True)
        return server
