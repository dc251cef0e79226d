"""Following docs/tutorial.md as a reader does."""

import os
import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.integration.servers import wait_for

ROOT = Path(__file__).parents[1]
_PARTS = re.compile(r"^```sh\n([^`]*)```(?:\n\n```text\n([^`]*)```)?|^!\[.*\]\(images/(.*)\)", re.MULTILINE)


def follow(folder):
    """Run each command, and check that it prints the lines shown. At each picture, give its name and the dashboard."""
    subprocess.run([sys.executable, ROOT / "examples/tutorial/simulate.py", folder], check=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("WEARLINE_")}
    environment |= {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "COLUMNS": "200"}
    shell, dashboard = {"cwd": folder, "env": environment, "text": True, "stdout": subprocess.PIPE}, None
    with ExitStack() as stack:
        for commands, shown, picture in _PARTS.findall((ROOT / "docs/tutorial.md").read_text()):
            if picture:
                yield picture, dashboard
            elif commands == "wearline up\n":
                shell["env"] = {name: value for name, value in environment.items() if not name.startswith("PREFECT_")}
                dashboard = stack.enter_context(_up(shell))
            else:
                _check(commands, shown, shell)


def _check(commands, shown, shell):
    def printed():
        return subprocess.run(["sh", "-ec", commands], check=True, **shell).stdout

    if commands.startswith("wearline cases"):  # The worker reads files a few seconds after they arrive.
        wait_for(lambda: not _missing(shown, printed()))
    output = printed()
    assert _missing(shown, output) == [], f"{commands}{output}"


def _missing(shown, output):
    """Give the lines that are not in the output. Blanks may differ, and `…` stands for any text."""
    text = re.sub(" +", " ", output)
    patterns = {line: re.escape(" ".join(line.split())).replace(r"\ …", ".*") for line in shown.splitlines()}
    return [line for line, pattern in patterns.items() if not re.search(pattern, text)]


@contextmanager
def _up(shell):
    command = [sys.executable, "-m", "wearline", "up", "--port", "0", "--prefect-port", "0"]
    with subprocess.Popen(command, **shell) as up:
        try:
            dashboard = re.search(r"http://[\d.]+:\d+", up.stdout.readline())[0]
            assert "schedules are running" in up.stdout.readline()
            yield dashboard
        finally:
            up.send_signal(signal.SIGINT)
        assert up.wait(60) == 0
