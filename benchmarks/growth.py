"""What a run, a retraining and scoring cost as the store grows, on a simulated fleet of 200 pumps.

python -m benchmarks.growth [runs|requests|retraining|tables]
"""

import shutil
import sys
import time
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.harness import WEARLINE, bucket, measure, npy, scratch_with_prefect, up, workspace, write_files
from benchmarks.ingest import csv
from benchmarks.report import publish
from wearline.data.catalog.ledger import data_head
from wearline.data.readings import NUMBER
from wearline.data.sheets import Facts
from wearline.data.workspace import Workspace
from wearline.ingest.batch import SourceFile
from wearline.ingest.extract import describe
from wearline.monitoring.runs import recent_runs
from wearline.registry.index import Index

PUMPS, START, STEP = 200, pd.Timestamp("2026-01-01", tz="UTC"), pd.Timedelta(minutes=10)
SETTINGS = 'kind = "waveform"\nsample_rate_hz = 4000\nwindow = 512\nunit = "g"\nnormal = "normal"'
TABLE_SETTINGS = 'kind = "table"\nasset = "machine"\ntime = "time"\nlabel = "fault"\nnormal = "normal"'
MONITOR = [sys.executable, "-c", "from wearline.flows.pipeline import monitor; monitor()"]


def signal(random, wear):
    seconds = np.arange(1024) / 4000
    return 0.2 * np.sin(157 * seconds) + 0.1 * wear * np.sin(7000 * seconds) + random.normal(0, 0.1, len(seconds))


def failures(rounds):
    """Give the round in which each pump fails. Four in five never do."""
    return np.where(np.arange(PUMPS) % 5, np.inf, np.linspace(0.5, 0.95, PUMPS) * rounds).round()


def wear_at(number, failure):
    return np.where(number <= failure, np.exp(8 * np.minimum(number / failure - 1, 0)), 0)


def events(rounds):
    rows = [
        (f"P{pump}", START + STEP * share * failure, event, label)
        for pump, failure in enumerate(failures(rounds))
        if np.isfinite(failure)
        for share, event, label in ((0.9, "fault", "wear"), (1, "failure", ""), (1 + 0.5 / failure, "replacement", ""))
    ]
    sheet = pd.DataFrame(rows, columns=["asset", "time", "event", "label"])
    return "records/pumps/events.csv", sheet.assign(time=sheet["time"].dt.round("s")).to_csv(index=False).encode()


def files(numbers):
    for number in numbers:
        random = np.random.default_rng(number)
        for pump, wear in enumerate(wear_at(number, failures(50))):
            yield f"inbox/pumps/P{pump}/{START + STEP * number:%Y-%m-%dT%H-%M}.npy", npy(signal(random, wear))


def trained(folder, store):
    """Give a fleet with 10,000 known files and its champions."""
    fleet = Workspace.open(workspace(folder, store, SETTINGS)).fleet("pumps")
    write_files(fleet.store, [events(50), *files(range(50))])
    measure([*WEARLINE, "run"], folder)
    assert Index.load(fleet, "fault").champion
    return fleet


def next_run(fleet, send):
    """Send files, and give the run that reads them and the seconds until its end."""
    (last,), started = recent_runs(fleet.store, 1), time.time()
    write_files(fleet.store, send)
    while (run := recent_runs(fleet.store, 1)[0]).id == last.id:
        time.sleep(0.05)
    return run, run.finished - started


def runs(folder):
    fleet, known, rows = trained(folder, "store"), 50, []
    for target in (50, 500):
        write_files(fleet.store, files(range(known, target)))
        measure([*WEARLINE, "ingest"], folder)
        measure([*WEARLINE, "score"], folder)
        write_files(fleet.store, files([target]))
        cold, known = measure(MONITOR, folder), target + 6
        with up(folder) as (process, _):
            # Each delivery follows the last at once, and so waits the longest that any can.
            found = [next_run(fleet, list(files([number]))) for number in range(target + 1, known)]
            megabytes = sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)]) / 1e6
        assert all(run.steps[0].figures["accepted"] == PUMPS for run, _ in found)
        waits = [seconds for _, seconds in found]
        rows.append(
            {
                "Known files": f"{target * PUMPS:,}",
                "A run under `up`, s": f"{np.median([run.finished - run.started for run, _ in found]):.1f}",
                "From landing to the run's end, s": f"{min(waits):.1f} to {max(waits):.1f}",
                "All of `up`, MB": round(megabytes),
                "A cold run, s": f"{cold.seconds:.1f}",
            }
        )
    return pd.DataFrame(rows)


def requests(folder):
    from wearline.flows.pipeline import monitor

    with bucket(folder):
        fleet, counts, rows = trained(folder, "s3://bench/growth"), Counter(), []

        def count(model, params, **_):
            counts.update({model.name: 1, "bytes": len(params.get("Body", b""))})

        fleet.store._client.meta.events.register("provide-client-params.s3", count)
        monitor(str(folder))
        for name, new, is_named in (
            ("200 files that were announced", list(files([50])), True),
            ("17 files that were announced", list(files([51]))[:17], True),
            ("Scheduled, with 200 new files", list(files([52])), False),
            ("Scheduled, with nothing new", [], False),
        ):
            write_files(fleet.store, new)
            counts.clear()
            monitor(str(folder), files=[key.removeprefix(fleet.source.inbox) for key, _ in new] if is_named else None)
            reads = counts["GetObject"] + counts["HeadObject"]
            rows.append((name, counts["ListObjectsV2"], reads, counts["PutObject"], f"{counts['bytes'] / 1e6:.2f}"))
    return pd.DataFrame(rows, columns=["Run", "LIST", "GET and HEAD", "PUT", "MB written"])


def stage_costs(folder, history, commands):
    """Give a row for each command, and the fault model's figures beside the retraining."""
    for command in commands:
        cost, fleet = measure([*WEARLINE, command], folder), Workspace.open(folder).fleet("pumps")
        row = {
            "History": history,
            "Command": f"`{command}`",
            "Seconds": round(cost.seconds),
            "Peak MB": round(cost.megabytes),
        }
        figures = Index.load(fleet, "fault").versions[0].metrics if command == "retrain" else None
        yield row | {
            "Ga at its false alarms": (figures and "{minority_gmean:.4f} at {false_alarm_rate:.2%}".format(**figures))
            or ""
        }
        print(row, figures, flush=True)
    shutil.rmtree(folder)


def retraining(folder):
    rows = []
    for count, commands in ((300_000, ["retrain"]), (1_000_000, ["retrain", "score"]), (3_000_000, ["retrain"])):
        write_recordings(folder, count // PUMPS)
        rows += stage_costs(folder, f"{count:,} recordings", commands)
    return pd.DataFrame(rows)


def tables(folder):
    rows = []
    for count, last in ((400_000, []), (4_000_000, []), (10_000_000, ["score"])):
        fleet = Workspace.open(workspace(folder, "store", TABLE_SETTINGS)).fleet("pumps")
        write_files(fleet.store, [("inbox/pumps/history.csv", process_values(count))])
        rows += stage_costs(folder, f"{count:,} rows", ["ingest", "retrain", *last])
    return pd.DataFrame(rows)


def process_values(count):
    """Give a CSV file with eight sensors, of which two are three standard deviations off in each pump's one leak."""
    random, number = np.random.default_rng(0), np.arange(count)
    pump, minute, length = number % PUMPS, number // PUMPS, count // PUMPS
    leaking = abs(minute - random.uniform(0.2, 0.9, PUMPS)[pump] * length) < length / 200
    columns = {
        "machine": pa.array([f"P{each}" for each in range(PUMPS)]).take(pump),
        "time": np.datetime64("2026-01-01T00:00:00") + 60 * minute,
        "fault": pa.array(["normal", "leak"]).take(leaking.astype(np.int8)),
    }
    sensors = {f"sensor{at}": random.normal(50 + 15 * leaking * (at < 2), 5).round(3) for at in range(8)}
    return csv(pa.table(columns | sensors))


def write_recordings(folder, rounds):
    """Write readings straight into the store, as noisy copies of 2,000 that were really measured."""
    fleet, random = Workspace.open(workspace(folder, "store", SETTINGS)).fleet("pumps"), np.random.default_rng(0)
    levels = np.linspace(0, 1, 2000)
    pool = describe(fleet.settings, [SourceFile("a.npy", Facts(), npy(signal(random, wear)), "") for wear in levels])
    head = data_head(fleet)
    for first in range(0, rounds * PUMPS, 50_000):
        ids = np.arange(first, first + 50_000)
        picks = (
            wear_at(ids // PUMPS, failures(rounds)[ids % PUMPS]) * 1900 + random.integers(100, size=len(ids))
        ).astype(int)
        keys = {"asset": [f"P{pump}" for pump in ids % PUMPS], "time": START.timestamp() + 600.0 * (ids // PUMPS)}
        keys |= {"file": [f"{number}.npy" for number in ids], "reading": ids, "file_id": ids}
        head.append("readings", _copies(pool.readings, picks, keys, random))
        both = {"reading": ids.repeat(2), "file_id": ids.repeat(2)}
        head.append("windows", _copies(pool.windows, (2 * picks[:, None] + [0, 1]).ravel(), both, random))
    head.state.dated, head.state.next_entry = True, rounds * PUMPS
    head.commit()
    write_files(fleet.store, [events(rounds)])


def _copies(table, picks, keys, random):
    taken = table.take(picks)
    noisy = {
        name: (values := taken[name].to_numpy()) + 0.3 * values.std() * random.standard_normal(len(picks), np.float32)
        for name in taken.column_names
        if name.startswith(NUMBER)
    }
    return pa.table({name: taken[name] for name in taken.column_names} | noisy | keys)


if __name__ == "__main__":
    with scratch_with_prefect() as scratch:
        for part in (runs, requests, retraining, tables):
            if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
                publish("benchmarks.md", f"growth-{part.__name__}", part(scratch / part.__name__))
