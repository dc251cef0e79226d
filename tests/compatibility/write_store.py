"""Write a workspace that holds every class that can be stored: python -m tests.compatibility.write_store

Run it with a release installed, once for each released store format. It uses only that release's commands.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from tests.plant import as_bytes
from wearline.store import FORMAT

TABLES = ("readings", "predictions", "files")

TABLE = 'kind = "table"\nasset = "machine"\ntime = "hour"\nlabel = "fault"\nnormal = "normal"\n'
CLASSIFIERS = {
    "search": 'model = "FaultClassifier"',
    "forest": 'model = "BalancedForestClassifier"\nmodel_options = { n_estimators = 10, eliminate = true }',
    "elm": 'model = "ELMClassifier"\nmodel_options = { n_hidden = 20 }',
    "bagged_elm": 'model = "BaggedELMClassifier"\nmodel_options = { n_estimators = 2, n_hidden = 20, cloud = "paper" }',
    "boosted_svc": 'model = "BoostedSVC"\nmodel_options = { n_estimators = 2 }',
    "coa": 'model = "COABoostClassifier"\nmodel_options = { n_estimators = 2 }',
    "monitored": 'model = "MonitoredTwinSVC"',
    "chart": 'model = "FingerprintDiagnoser"\nmodel_options = { n_estimators = 1, noise = 0.25 }',
}
SETTINGS = "".join(f"[fleets.{name}]\n{TABLE}{model}\n\n" for name, model in CLASSIFIERS.items())
SETTINGS += """\
[fleets.engines]
kind = "table"
asset = "machine"
time = "hour"

[fleets.bearings]
kind = "waveform"
sample_rate_hz = 4000
window = 1024
unit = "g"
normal = "normal"
"""


def machines(numbers, seed):
    """Simulate machines of which two in three develop a fault, and report deltas from their healthy values."""
    random = np.random.default_rng(seed)
    frame = pd.MultiIndex.from_product([numbers, range(24)], names=["number", "hour"]).to_frame(index=False)
    fault = np.where(frame["hour"] >= 18, frame["number"] % 3, 0)
    shifts = np.array([[0, 0, 0], [-5, -5, 0], [0, 5, 5]])[fault]
    values = pd.DataFrame(shifts + random.normal(size=shifts.shape), columns=["pressure", "flow", "heat"]).round(3)
    return values.assign(
        machine="P" + frame["number"].astype(str),
        hour=frame["hour"],
        oil=random.choice(["mineral", "synthetic"], len(frame)),
        fault=np.array(["normal", "cavitation", "friction"])[fault],
    )


def engines(numbers, seed):
    """Simulate engines that run at two loads, and whose wear speeds up at a knee that no one curve fits."""
    random, parts = np.random.default_rng(seed), []
    for number in numbers:
        hour = np.arange(random.integers(60, 140))
        left, load = hour[-1] - hour, random.choice([0, 1], len(hour))
        wear = np.interp(left, [0, 20, 30, 50], [9, 8, 2, 0])
        noise = random.normal(0, 0.2, (2, len(hour)))
        sensors = {"load": load, "heat": wear + 20 * load + noise[0], "flow": 9 * load - wear / 2 + noise[1]}
        parts.append(pd.DataFrame({"machine": f"E{number}", "hour": hour} | sensors).round(3))
    return pd.concat(parts, ignore_index=True)


def bearing(seed, faulty):
    """Simulate a bearing at 1,500 rpm. A faulty outer race rings the housing 89.6 times a second."""
    time = np.arange(2048) / 4000
    ringing = np.exp(-600 * (time % (1 / 89.6))) * np.sin(2 * np.pi * 1400 * time)
    return (np.random.default_rng(seed).normal(0, 0.05, len(time)) + faulty * ringing).astype(np.float32)


def write_inputs(recorder):
    recorder.write("wearline.toml", SETTINGS)
    for fleet in CLASSIFIERS:
        recorder.write(f"store/inbox/{fleet}/history.csv", machines(range(24), seed=0))
        recorder.write(f"new/{fleet}.csv", machines([97, 98], seed=1))
    recorder.write(
        "store/records/chart/fingerprints.csv", "fault,pressure,flow,heat\ncavitation,-5,-5,0\nfriction,0,5,5"
    )

    history = engines(range(30), seed=0)
    failures = history.groupby("machine")["hour"].max().rename_axis("asset").reset_index(name="time")
    running = engines([99], seed=1)
    recorder.write("store/inbox/engines/history.csv", pd.concat([history, running[:40]]))
    recorder.write("store/records/engines/events.csv", failures.assign(event="failure"))
    recorder.write("new/engines.csv", running[40:])

    names = [f"B{number}/0.npy" for number in range(30)]
    for number, name in enumerate(names):
        recorder.write(f"store/inbox/bearings/{name}", bearing(number, faulty=number < 12))
    labels = pd.DataFrame({"file": names, "label": ["outer_race"] * 12 + ["normal"] * 18})
    geometry = {"speed_rpm": 1500, "rolling_elements": 9, "element_diameter": 7.94, "pitch_diameter": 39.04}
    recorder.write("store/records/bearings/recordings.csv", labels)
    recorder.write(
        "store/records/bearings/assets.csv", pd.DataFrame({"asset": [f"B{n}" for n in range(30)]} | geometry)
    )
    recorder.write("new/bearings.npy", bearing(99, faulty=True))


def questions(folder):
    """Name the commands whose answers are recorded. A file in `new/` is named after its fleet."""
    found = {"status": ["status"], "cases": ["cases", "list"]}
    for path in sorted(Path(folder, "new").iterdir()):
        found[f"models-{path.stem}"] = ["models", "list", path.stem]
        found[f"predict-{path.stem}"] = ["predict", path.stem, f"new/{path.name}"]
    return found


class Recorder:
    def __init__(self, folder):
        self.folder = Path(folder)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))

    def run(self, *arguments):
        command = [sys.executable, "-m", "wearline", *arguments]
        return subprocess.check_output(command, cwd=self.folder, env=os.environ | {"LOGNAME": "operator"})

    def pack(self, name):
        """Record the answers, and write the archive. One that exists is never written again."""
        for question, command in questions(self.folder).items():
            self.write(f"then/{question}.json", self.run(*command, "--json"))
        for fleet in json.loads(self.run("status", "--json"))["fleets"]:
            for table in TABLES:
                self.run("export", fleet, table, f"then/{fleet}-{table}.parquet")
        shutil.rmtree(self.folder / ".wearline")
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT}-{name}.tar.xz"), "x:xz") as archive:
            for path in self.folder.iterdir():
                archive.add(path, path.name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        recorder = Recorder(scratch)
        write_inputs(recorder)
        print(recorder.run("run").decode())
        recorder.run("cases", "acknowledge", "search", "1", "--note", "Seen.")
        recorder.run("cases", "shelve", "search", "2", "--until", "2099-01-01")
        recorder.run("cases", "close", "search", "3", "--finding", "friction")
        recorder.run("models", "freeze", "forest", "--reason", "Audit.")
        recorder.pack("every-model")
