"""`wearline ingest` beside the peer pipeline, from command to commit, on simulated files.

python -m benchmarks.ingest [WORD]    With WORD, only the cases that have it in their name, and nothing is published.
"""

import shutil
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import WEARLINE, bucket, measure, npy, scratch_with_prefect, up, workspace, write_files
from benchmarks.peer_pipeline import RATE_HZ, WINDOW
from benchmarks.report import publish
from wearline.data.catalog.ledger import count_files, data_head
from wearline.data.workspace import Workspace
from wearline.monitoring.runs import recent_runs
from wearline.store import open_store

SETTINGS = {
    "waveform": f'kind = "waveform"\nsample_rate_hz = {RATE_HZ}\nwindow = {WINDOW}\nunit = "g"',
    "table": 'kind = "table"\nasset = "machine"\ntime = "time"\nlabel = "fault"',
}


def csv(table):
    pyarrow.csv.write_csv(table, sink := pa.BufferOutputStream(), pyarrow.csv.WriteOptions(quoting_style="none"))
    return sink.getvalue().to_pybytes()


def recordings(count, samples, ending):
    random, tone = np.random.default_rng(0), np.sin(0.05 * np.arange(samples), dtype=np.float32)
    for number in range(count):
        signal = tone + random.standard_normal(samples, np.float32)
        data = npy(signal) if ending == "npy" else csv(pa.table({"acceleration": signal.round(6)}))
        when = pd.Timestamp("2026-01-01") + pd.Timedelta(minutes=10 * (number // 50))
        yield f"inbox/pumps/P{number % 50}/{when:%Y-%m-%dT%H-%M}.{ending}", data


def history(rows):
    random, number = np.random.default_rng(0), np.arange(rows)
    columns = {
        "machine": pa.array([f"P{asset}" for asset in range(200)]).take(number % 200),
        "time": (np.datetime64("2026-01-01T00:00:00") + 60 * (number // 200)),
        "fault": pa.array(["normal", "leak"]).take((random.random(rows) < 0.01).astype(np.int8)),
    }
    sensors = {f"sensor{at}": random.normal(50, 5, rows).round(3) for at in range(8)}
    yield "inbox/pumps/history.csv", csv(pa.table(columns | sensors))


CASES = [
    ("100 MB of waveforms, binary", "waveform", "folder", lambda: recordings(208, 120_000, "npy")),
    ("1 GB of waveforms, binary", "waveform", "folder", lambda: recordings(2080, 120_000, "npy")),
    ("2 GB of waveforms, binary", "waveform", "folder", lambda: recordings(4160, 120_000, "npy")),
    ("1 GB of waveforms, binary", "waveform", "SeaweedFS", lambda: recordings(2080, 120_000, "npy")),
    ("1 GB of waveforms, CSV", "waveform", "folder", lambda: recordings(890, 120_000, "csv")),
    ("1,000 small recordings", "waveform", "folder", lambda: recordings(1000, 4096, "npy")),
    ("10,000 small recordings", "waveform", "folder", lambda: recordings(10_000, 4096, "npy")),
    ("10,000 small recordings", "waveform", "SeaweedFS", lambda: recordings(10_000, 4096, "npy")),
    ("A table of 1,000,000 rows", "table", "folder", lambda: history(1_000_000)),
    ("A table of 10,000,000 rows", "table", "folder", lambda: history(10_000_000)),
]


def ingest(folder):
    cost, fleet = measure([*WEARLINE, "ingest"], folder), Workspace.open(folder).fleet("pumps")
    counted, (run,) = count_files(data_head(fleet)), recent_runs(fleet.store, 1)
    assert run.steps[0].figures["accepted"] == counted["accepted"] > counted["quarantined"] == 0
    return cost


def compare(folder, number, name, kind, where, files):
    location = f"s3://bench/{number}" if where == "SeaweedFS" else str(folder / "case" / "store")
    write_files(open_store(location), files())
    own = ingest(workspace(folder / "case", location, SETTINGS[kind]))
    # The worker would read files that are there at its start, so the same store is named only when it is warm.
    store = open_store(location)
    store.each(store.delete, [entry.key for entry in store.entries("fleets/")])
    with up(workspace(folder / "case", "empty", SETTINGS[kind])):
        warm = ingest(workspace(folder / "case", location, SETTINGS[kind]))
    peer, floor = (
        measure([sys.executable, "-m", "benchmarks.peer_pipeline", location, mode]) if mode else None
        for mode in (kind, kind == "waveform" and "floor")
    )
    shutil.rmtree(folder / "case")
    row = {
        "Input": name,
        "Store": where,
        "Peer, s": f"{peer.seconds:.1f}",
        "Under `up`, s": f"{warm.seconds:.1f} ({peer.seconds / warm.seconds:.2f}x)",
        "Cold, s": f"{own.seconds:.1f} ({peer.seconds / own.seconds:.2f}x)",
        "Reading alone, s": f"{floor.seconds:.1f}" if floor else "",
        "Cold, MB": round(own.megabytes),
        "Peer, MB": round(peer.megabytes),
    }
    print(*row.values(), sep=" | ", flush=True)
    return row


if __name__ == "__main__":
    word = " ".join(sys.argv[1:])
    with scratch_with_prefect() as folder, bucket(folder):
        write_files(open_store(str(folder / "warm")), recordings(2, 4096, "csv"))  # compiles the kernels
        measure([*WEARLINE, "ingest"], workspace(folder / "warm", ".", SETTINGS["waveform"]))
        rows = [compare(folder, number, *case) for number, case in enumerate(CASES) if word in f"{case[0]} {case[2]}"]
    if not word:
        publish("benchmarks.md", "ingest", pd.DataFrame(rows))
