"""Time every page with 1,000 assets and 1,000,000 readings: `python -m benchmarks.dashboard [FOLDER]`.

The store is simulated and written directly: hourly recordings, each a file with 150 features and verdicts of all
three kinds, and a year of nightly model versions. It takes 1 GB. A FOLDER keeps it for the next time.
"""

import io
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.report import publish
from wearline.data.catalog.ledger import LedgerLine, append_lines, data_head
from wearline.data.readings import NUMBER, SCHEMA
from wearline.data.workspace import Workspace
from wearline.evaluation.decision import Decision, Rule
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.runs import Run, Step, save_run
from wearline.monitoring.update import update
from wearline.pipeline import housekeeping
from wearline.pipeline.verdicts import verdicts_head
from wearline.registry.index import Index, Version, now
from wearline.registry.versions import write_version

ASSETS, HOURS, FEATURES, HOURS_A_BATCH, REPEATS = 1000, 1000, 150, 20, 7
SETTINGS = '[fleets.pumps]\nkind = "waveform"\nsample_rate_hz = 12000\nunit = "g"\nnormal = "normal"\n'
PAGES = {
    "Overview": "/",
    "Cases": "/cases",
    "Asset": "/fleets/pumps/asset?name=P-500",
    "Asset: trends as first shown (30 days)": "/api/fleets/pumps/trends?name=P-500&feature=f7&since={since}",
    "Asset: trends of all its history": "/api/fleets/pumps/trends?name=P-500&feature=f7",
    "Asset: signals": "/api/fleets/pumps/signals?name=P-500",
    "Models": "/fleets/pumps/models/fault",
    "Data": "/fleets/pumps/data",
    "Runs": "/runs",
    "Metrics": "/metrics",
}


def add_hours(fleet, hours, origin, random):
    """Store these hours of every asset. One asset in twenty is faulty in the last fifty hours."""
    hour, number = (grid.ravel() for grid in np.meshgrid(hours, np.arange(ASSETS), indexing="ij"))
    size, entry, faulty = len(hour), hour * ASSETS + number, (number % 20 == 0) & (hour >= HOURS - 50)
    assets = [f"P-{each}" for each in number]
    files = [f"{asset}/{each:04}.npy" for asset, each in zip(assets, hour, strict=True)]
    keys = {"reading": random.integers(2**63, size=size), "digest": entry * 0, "asset": assets}
    keys["time"] = origin + hour * 3600.0
    facts = {"file_id": entry, "arrival": entry, "recipe": 0, "file": files, "row": 0, "label": None}
    facts |= {"condition": "ok", "speed_rpm": 1500.0, "velocity_mm_s": random.uniform(1, 3, size)}
    facts |= {"point": None, "velocity_point": None, "findings": None}
    rows = pa.Table.from_pandas(pd.DataFrame(keys | facts), SCHEMA)
    for feature in range(FEATURES):
        rows = rows.append_column(f"{NUMBER}f{feature}", pa.array(random.random(size, np.float32)))
    head = data_head(fleet)
    head.append("readings", rows)
    lines = [
        LedgerLine(at, file, "", 0, random.bytes(32).hex(), at, "accepted", "", at, 1, "", "", time.time())
        for at, file in zip(entry.tolist(), files, strict=True)
    ]
    lines[-1] = lines[-1]._replace(reason="3 bad samples were mended or left out")
    append_lines(head, lines, [])
    head.state.next_entry, head.state.dated = int(entry[-1]) + 1, True
    head.commit()

    reasons = [[{"feature": "f7", "value": each, "healthy": 0.5} for each in row] for row in random.random((size, 3))]
    why, life = [json.dumps(each) for each in reasons], random.uniform(50, 90, size)
    kinds = {
        "fault": {"label": np.where(faulty, "outer_race", "normal"), "why": why, "probability": random.random(size)},
        "anomaly": {"anomaly_score": random.uniform(0.3, 0.8, size) + 5 * faulty, "anomaly_why": why},
        "life": {
            "rul": life,
            "rul_low": life * 0.7,
            "rul_high": life * 1.3,
            "wearing": True,
            "rul_note": "70 days (49 to 91)",
            "rul_basis": "wear",
        },
    }
    kinds["fault"]["fault_probability"] = random.random(size)
    kinds["anomaly"] |= {"anomalous": faulty, "unfamiliar": False}
    head = verdicts_head(fleet)
    for kind, columns in kinds.items():
        stamp = {"entry": head.state.next_entry, "version": 1, "proven": True}
        head.append(kind, pa.Table.from_pandas(pd.DataFrame(keys | stamp | columns)))
    head.state.next_entry = head.state.next_entry + 1
    head.commit()
    housekeeping.tidy(fleet, thorough=False)


def add_versions(fleet):
    metrics = {"minority_gmean": 0.9, "gmean_low": 0.85, "gmean_high": 0.95, "false_alarm_rate": 0.01}
    decision = Decision("promoted", "Simulated.", [Rule("gmean", True, "Simulated.")] * 7, metrics)
    lineage = dict.fromkeys(("readings", "files", "labelled", "presumed"), 1) | {"settings": {}, "libraries": {}}
    index = Index.load(fleet, "fault")
    sha256 = write_version(index, "v", {"decision": asdict(decision), "lineage": lineage}, {})
    for number in range(1, 366):
        index.versions.append(Version(number, "v", sha256, now(), "promoted", "Simulated.", True, None, 0, metrics))
        index.served.append(number)
        index.record("promote", "gate", "Simulated.")
    index.commit()


def build(folder):
    (folder / "wearline.toml").write_text(SETTINGS)
    fleet, random = Workspace.open(folder).fleet("pumps"), np.random.default_rng(0)
    origin = time.time() - (HOURS - 1) * 3600
    sheet = "asset,criticality,velocity_limit_mm_s\n" + "".join(f"P-{n},{n % 3 + 1},11\n" for n in range(ASSETS))
    fleet.store.put(f"{fleet.records}assets.csv", sheet.encode())
    for hour in range(HOURS):
        np.save(content := io.BytesIO(), random.normal(size=12000).astype(np.float32))
        fleet.store.put(f"{fleet.source.inbox}P-500/{hour:04}.npy", content.getvalue())
        steps = [Step("pumps", stage, "nothing new") for stage in ("ingest", "score", "watch")]
        save_run(
            fleet.store, Run(f"{hour}", "wearline-monitor", None, origin + hour * 3600, origin + hour * 3600, steps)
        )
    add_versions(fleet)
    for hours in np.array_split(np.arange(HOURS - 1), HOURS // HOURS_A_BATCH):
        add_hours(fleet, hours, origin, random)
    for what in ("the whole history", "one new reading of every asset"):
        started = time.process_time()
        update(fleet)
        print(f"Cases from {what}: {time.process_time() - started:.2f} CPU-seconds")
        if what == "the whole history":
            add_hours(fleet, [HOURS - 1], origin, random)


@contextmanager
def served(folder):
    """Run `wearline dashboard`, and give a client of it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = subprocess.Popen([sys.executable, "-m", "wearline", "dashboard", "--port", str(port)], cwd=folder)
    try:
        transport = httpx.HTTPTransport(retries=8)
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", transport=transport, timeout=60) as client:
            client.get("/healthz")
            yield client
    finally:
        server.terminate()
        server.wait()


def measure(folder):
    newest, rows = FleetState.load(Workspace.open(folder).fleet("pumps")).assets["P-500"].newest.position, []
    with served(folder) as client:
        for name, page in PAGES.items():
            address = page.format(since=newest - 30 * 86_400)
            times = [1000 * client.get(address).raise_for_status().elapsed.total_seconds() for _ in range(REPEATS)]
            rows.append(
                {"request": name, "first (ms)": round(times[0]), "median (ms)": round(statistics.median(times))}
            )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch)
        folder.mkdir(exist_ok=True)
        if not (folder / "wearline.toml").exists():
            build(folder)
        publish("dashboard.md", "dashboard", measure(folder))
