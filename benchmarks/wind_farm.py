"""Simulated faults in a real wind farm's history, through `wearline backtest`: python -m benchmarks.wind_farm

PEER_PYTHON names the interpreter of the environment that `peer_fault_detector.py` describes.
"""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.datasets import folder
from benchmarks.harness import WEARLINE
from benchmarks.report import publish

DAY = pd.Timedelta(days=1)
DESIGN_TURBINES = ["T80", "T81", "T82"]
SETTINGS = 'kind = "table"\nasset = "asset"\ntime = "time"\nnormal = "normal"\nrunning_above = {{ {power} = 20 }}'


def load_faults(seed=None, days=21, count=4):
    """Return the published faults or, with a seed, `count` for each turbine of the same kinds at other times."""
    faults = pd.read_csv(folder("wind-farm") / "faults.csv", parse_dates=["start", "failure"])
    if seed is None:
        return faults
    random = np.random.default_rng(seed)
    kinds = faults[["columns", "change"]].drop_duplicates()
    drawn = kinds.sample(5 * count, replace=True, random_state=random).reset_index(drop=True)
    slot_days = 420 / count
    offsets = 60 + np.tile(np.arange(count), 5) * slot_days + random.uniform(0, slot_days - days - 35, len(drawn))
    starts = pd.Timestamp("2012-01-01") + pd.to_timedelta(offsets, "D").round("h")
    return drawn.assign(asset=np.repeat(faults["asset"].unique(), count), start=starts, failure=starts + days * DAY)


def load_readings(faults, interval="1h"):
    rows = pd.read_parquet(folder("wind-farm") / "readings.parquet")
    rows = rows.astype(dict.fromkeys(rows.select_dtypes("number"), float))
    for fault in faults.itertuples():
        progress = (rows["time"] - fault.start) / (fault.failure - fault.start)
        ramp = fault.change * progress.where((rows["asset"] == fault.asset) & progress.between(0, 1), 0)
        for name in filter(re.compile(fault.columns).fullmatch, rows):
            rows[name] += ramp
    return rows.assign(time=rows["time"].dt.ceil(interval)).groupby(["asset", "time"]).mean().reset_index()


def run_backtest(files, settings, *options):
    """Ingest data frames, by file name, into a new workspace. Return the backtest's report."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "wearline.toml").write_text(f'store = "store"\n[fleets.machines]\n{settings}\n')
        for name, frame in files.items():
            frame.to_csv(Path(directory, name), index=False)
        for arguments in (["add", "machines", *files], ["ingest"], ["backtest", "machines", "--json", *options]):
            result = subprocess.run([*WEARLINE, *arguments], cwd=directory, check=True, stdout=subprocess.PIPE)
    return json.loads(result.stdout)


def find_cases(rows, faults):
    """Return the cases of wearline, and those of the backtest's fixed limits."""
    events = faults[["asset"]].assign(time=faults["failure"] + pd.Timedelta(minutes=1), event="failure")
    report = run_backtest({"readings.csv": rows, "events.csv": events}, SETTINGS.format(power=rows.columns[2]))
    tables = [
        pd.DataFrame(each["cases"], columns=["asset", "opened", "end"]) for each in (report, report["limit_rule"])
    ]
    return [
        table.assign(**{name: pd.to_datetime(table[name].astype(float), unit="s") for name in ("opened", "end")})
        for table in tables
    ]


def find_peer_cases(rows, faults, counter_limits):
    """Return the peer's cases for each limit of a counter of flagged less unflagged hours. A failure resets it."""
    is_normal = rows["power_kw"] > 20
    for fault in faults.itertuples():
        is_normal &= ~((rows["asset"] == fault.asset) & rows["time"].between(fault.start, fault.failure))
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, name) for name in ("rows.csv", "flags.csv")]
        rows.assign(is_normal=is_normal)[rows["power_kw"] > 20].to_csv(paths[0], index=False)
        script = Path(__file__).with_name("peer_fault_detector.py")
        subprocess.run(
            [os.environ["PEER_PYTHON"], "-P", script, *paths], cwd=directory, check=True, stdout=subprocess.DEVNULL
        )
        flags = pd.read_csv(paths[1], parse_dates=["time"])
    cases = {limit: [] for limit in counter_limits}
    for asset, own in flags.groupby("asset"):
        failures = pd.DatetimeIndex(faults.loc[faults["asset"] == asset, "failure"]).sort_values()
        for number, life in own.groupby(failures.searchsorted(own["time"])):
            walk = np.where(life["is_flagged"], 1, -1).cumsum()
            counter = pd.Series(walk - np.minimum.accumulate(np.minimum(walk, 0)), life["time"])
            life_end = failures[number] if number < len(failures) else pd.NaT
            for _, excursion in counter.groupby((counter == 0).shift(fill_value=False).cumsum()):
                end = excursion.index[-1] if excursion.iloc[-1] == 0 else life_end
                for limit in (limit for limit in counter_limits if excursion.max() >= limit):
                    cases[limit].append((asset, (excursion >= limit).idxmax(), end))
    return [pd.DataFrame(each, columns=["asset", "opened", "end"]) for each in cases.values()]


def score_cases(cases, rows, faults):
    """Return the faults caught, the false cases per asset-year, and the fraction of the time in a false case.

    A catch opens during the ramp, three days or more before the failure, and is still open a day before it. A case that
    opens outside every ramp is false.
    """
    cases = cases[cases["asset"].isin(rows["asset"])].reset_index(drop=True)
    cases["end"] = cases["end"].fillna(rows["time"].max())
    pairs = cases.reset_index().merge(faults, on="asset")
    pairs = pairs[pairs["opened"].between(pairs["start"], pairs["failure"])]
    caught = pairs[(pairs["opened"] <= pairs["failure"] - 3 * DAY) & (pairs["end"] >= pairs["failure"] - DAY)]
    false = cases.drop(index=pairs["index"])
    span = rows.groupby("asset")["time"].agg(np.ptp).sum()
    caught_count = len(caught.drop_duplicates(["asset", "failure"]))
    return caught_count, len(false) / (span / (365.25 * DAY)), (false["end"] - false["opened"]).sum() / span


def format_row(name, cases, rows, faults):
    caught, rate, fraction = score_cases(cases, rows, faults)
    return [name, f"{caught} of {faults['asset'].isin(rows['asset']).sum()}", f"{rate:.2f}", f"{fraction:.1%}"]


def main():
    variants = {
        "wearline": (load_faults(), "1h"),
        "wearline, at 10-minute sampling": (load_faults(), "10min"),
        "wearline, on faults drawn afresh": (load_faults(101), "1h"),
        "wearline, on ramps of 150 days": (load_faults(102, days=150, count=1), "1h"),
    }
    inputs = {name: (load_readings(faults, interval), faults) for name, (faults, interval) in variants.items()}
    rows, faults = inputs["wearline"]
    tags = {name: f"tag{index}" for index, name in enumerate(rows) if name not in ("asset", "time")}
    inputs["wearline, with tags for column names"] = (rows.rename(columns=tags), faults)
    results = Parallel(2, prefer="threads")(delayed(find_cases)(*each) for each in inputs.values())
    table = [format_row(name, cases, *inputs[name]) for name, (cases, _) in zip(inputs, results, strict=True)]
    held_out = rows[~rows["asset"].isin(DESIGN_TURBINES)]
    table.insert(1, format_row("wearline, on the two turbines not used in the design", results[0][0], held_out, faults))
    table.append(format_row("Fixed limits", results[0][1], rows, faults))
    for limit, cases in zip((12, 72), find_peer_cases(rows, faults, (12, 72)), strict=True):
        table.append(format_row(f"EnergyFaultDetector, counter at {limit} hours", cases, rows, faults))
    columns = ["Method", "Caught", "False cases per asset-year", "Time in a false case"]
    publish("anomaly.md", "wind-farm", pd.DataFrame(table, columns=columns))


if __name__ == "__main__":
    main()
