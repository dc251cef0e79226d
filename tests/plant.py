"""A workspace for tests, driven as a user would, and simulated files to put in it."""

import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd

from wearline.cli import main
from wearline.data.workspace import Workspace
from wearline.pipeline import exports

FOREST = 'model = "BalancedForestClassifier"\nmodel_options = { n_estimators = 30 }\n'
TABLE = f'kind = "table"\nasset = "machine"\ntime = "hour"\nlabel = "fault"\nnormal = "normal"\n{FOREST}'
WAVEFORM = f'kind = "waveform"\nsample_rate_hz = 2000\nwindow = 256\nunit = "g"\nnormal = "normal"\n{FOREST}'


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Plant:
    def __init__(self, folder, settings, store="store"):
        self.folder, self._store = folder, store
        folder.mkdir(parents=True, exist_ok=True)
        self.configure(settings)

    def configure(self, settings):
        (self.folder / "wearline.toml").write_text(f'store = "{self._store}"\n[fleets.pumps]\n{settings}')

    @property
    def fleet(self):
        return Workspace.open(self.folder).fleet("pumps")

    def send(self, name, content):
        """Drop a file into the inbox."""
        self.fleet.store.put(f"inbox/pumps/{name}", as_bytes(content))

    def record(self, name, content):
        """Drop a sheet or a suite among the records."""
        self.fleet.store.put(f"records/pumps/{name}", as_bytes(content))

    def command(self, *arguments):
        """Run `wearline` in this process."""
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.object(sys, "argv", ["wearline", *map(str, arguments)]),
            mock.patch.dict(os.environ, WEARLINE_WORKSPACE=str(self.folder)),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            try:
                main()
            except SystemExit as end:
                return Result(end.code, out.getvalue(), err.getvalue())

    def do(self, *arguments):
        """Run a command that must succeed, and give what it printed."""
        result = self.command(*arguments)
        assert result.status == 0, result.out + result.err
        return result.out

    def ask(self, *arguments):
        return json.loads(self.do(*arguments, "--json"))

    def status(self):
        return self.ask("status")["fleets"]["pumps"]

    def versions(self, kind="fault"):
        return [version for version in self.ask("models", "list", "pumps") if version["kind"] == kind]

    def files(self):
        return exports.files(self.fleet).set_index("file")

    def readings(self):
        return exports.readings(self.fleet)

    def predictions(self):
        return exports.predictions(self.fleet)


def as_bytes(content):
    if isinstance(content, pd.DataFrame):
        content = content.to_csv(index=False)
    elif isinstance(content, dict):
        content = json.dumps(content)
    elif isinstance(content, np.ndarray):
        np.save(buffer := io.BytesIO(), content)
        content = buffer.getvalue()
    return content.encode() if isinstance(content, str) else content


def rows(machines=range(24), hours=range(60), *, gap=6.0, seed=0):
    """Simulate machines, of which every other one cavitates from hour 40 on: its pressure falls by `gap` sd."""
    frame = pd.MultiIndex.from_product([machines, hours], names=["number", "hour"]).to_frame(index=False)
    noise = np.random.default_rng(seed).normal(size=(3, len(frame)))
    faulty = (frame["number"] % 2 == 1) & (frame["hour"] >= 40)
    return pd.DataFrame(
        {
            "machine": "P" + frame["number"].astype(str),
            "hour": frame["hour"],
            "pressure": (10 + noise[0] - gap * faulty * 0.7).round(4),
            "flow": (50 + noise[1] - gap * faulty * 0.7).round(4),
            "speed": (1500 + noise[2]).round(4),
            "fault": np.where(faulty, "cavitation", "normal"),
        }
    )


def vibration(seed, *, faulty=False, rate=2000, seconds=0.6):
    """Simulate a recording in g: a shaft line in noise and, if faulty, a strong tone at 700 Hz."""
    time = np.arange(int(rate * seconds)) / rate
    noise = np.random.default_rng(seed).normal(0, 0.05, len(time))
    return 0.2 * np.sin(2 * np.pi * 25 * time) + noise + faulty * 0.3 * np.sin(2 * np.pi * 700 * time)


def wearing(machines, seed=0):
    """Simulate machines whose temperature rises towards a failure, and the events of those failures."""
    random = np.random.default_rng(seed)
    lives = {f"P{number}": int(random.integers(60, 140)) for number in machines}
    parts = [
        pd.DataFrame({"machine": name, "hour": (hour := np.arange(life + 1)), "heat": 9 * np.exp((hour - life) / 25)})
        for name, life in lives.items()
    ]
    history = pd.concat(parts, ignore_index=True)
    history["heat"] += random.normal(0, 0.2, len(history))
    return history, pd.DataFrame({"asset": list(lives), "time": lives.values(), "event": "failure"})
