"""Backtests that are started from a page, and the last report of each fleet, from a page or a command."""

import json
import os
import re
import subprocess
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

from wearline.backtest.options import Options
from wearline.backtest.saved import load_report
from wearline.dashboard.launcher import start_command, stop_command
from wearline.errors import UsageError

_PROGRESS = re.compile(r": backtest: (\d+) of (\d+) done$")
_NOT_RUNNING: dict[str, Any] = {"running": False, "done": 0, "total": None, "options": {}, "error": None}


class Backtests:
    """Runs `wearline backtest` as a child process, one at a time, and keeps each fleet's last report in memory."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._by_fleet: dict[str, dict[str, Any]] = {}
        self._running: tuple[str, subprocess.Popen[str], threading.Thread] | None = None

    def describe(self, fleet: str) -> dict[str, Any]:
        """Say whether one is `running`, how far it is or why it failed, and give the last `report`."""
        status = _NOT_RUNNING | {"report": None, "made": None} | self._by_fleet.get(fleet, {})
        saved = load_report(self._folder, fleet)
        return status | saved if (saved["made"] or 0) > (status["made"] or 0) else status

    def start(self, fleet: str, options: dict[str, str], *, inject: bool) -> None:
        """Start one with the texts of these options."""
        Options.parse(inject=inject, **options)
        arguments = ["backtest", fleet, "--json", *["--inject"] * inject]
        arguments += [f"--{name.replace('_', '-')}={text}" for name, text in options.items()]
        with self._lock:
            if self._running and self._running[2].is_alive():
                raise UsageError(f"A backtest of {self._running[0]} is still running. Wait for it, or stop it.")
            output = tempfile.TemporaryFile()  # noqa: SIM115  The thread closes it.
            # Without a terminal, the command gives its progress as lines.
            environment = os.environ | {"WEARLINE_WORKSPACE": str(self._folder), "TTY_COMPATIBLE": "0"}
            child = start_command(arguments, environment, output)
            begun = _NOT_RUNNING | {"running": True, "options": options}
            status = self._by_fleet[fleet] = self.describe(fleet) | begun
            follower = threading.Thread(target=_follow, args=(child, output, status), daemon=True)
            self._running = fleet, child, follower
            follower.start()

    def stop(self, fleet: str | None = None) -> None:
        """End the one that is running, if it is of this fleet or no fleet is named."""
        with self._lock:
            if self._running and self._running[2].is_alive() and fleet in (None, self._running[0]):
                name, child, follower = self._running
                stop_command(child)
                follower.join()
                self._by_fleet[name]["error"] = None


def _follow(child: subprocess.Popen[str], output: IO[bytes], status: dict[str, Any]) -> None:
    cause = ""
    with child, output:
        for line in child.stderr or ():
            if progress := _PROGRESS.search(line):
                status |= {"done": int(progress[1]), "total": int(progress[2])}
            else:
                cause = line.strip().removeprefix("Error: ") or cause
        if child.wait():
            killed = "It was killed, and may have run out of memory."
            status |= {"running": False, "error": cause if cause and child.returncode > 0 else killed}
        else:
            output.seek(0)
            status |= {"running": False, "report": json.load(output), "made": time.time()}
