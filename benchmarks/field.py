"""Backtests of machines with logged events, under one set of defaults: python -m benchmarks.field"""

import io

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.datasets import folder, unpacked
from benchmarks.report import publish
from benchmarks.wind_farm import run_backtest

SETTINGS = 'kind = "table"\nasset = "asset"\ntime = "time"\nnormal = "normal"\n'
WELL_SIGNALS = ["P-PDG", "P-TPT", "T-TPT", "P-MON-CKP", "T-JUS-CKP", "P-JUS-CKGL", "QGL"]


def load_field_set(name, interval=None):
    readings, events = (pd.read_csv(folder("field") / name / f"{part}.csv") for part in ("readings", "events"))
    if interval:
        times = pd.to_datetime(readings["time"]).dt.ceil(interval)
        readings = readings.assign(time=times).groupby(["asset", "time"]).mean().reset_index()
    return {"readings.csv": readings, "events.csv": events}


def split_labels(readings, labels):
    """Return the files of readings whose faults become events. `labels` is missing where a reading is healthy."""
    events = readings.assign(label=labels).groupby(["asset", "label"])["time"].agg(time="min", end="max").reset_index()
    return {"readings.csv": readings, "events.csv": events.assign(event="fault")}


def load_wells():
    rows = pd.read_parquet(folder("3w") / "wells.parquet").rename(columns={"instance": "asset", "timestamp": "time"})
    return split_labels(
        rows[["asset", "time", *WELL_SIGNALS]], ("event " + rows["event"].astype(str))[rows["class"] > 0]
    )


def load_pump_loop():
    runs = [
        pd.read_csv(io.BytesIO(data), sep=";").assign(asset="-".join(name.split("/")[-2:]).removesuffix(".csv"))
        for name, data in unpacked("skab")
    ]
    rows = pd.concat(runs, ignore_index=True).rename(columns={"datetime": "time"})
    labels = rows["asset"].str.partition("-")[0][rows["anomaly"] == 1]
    return split_labels(rows.drop(columns=["anomaly", "changepoint"]), labels)


def format_result(result):
    """Return the catches with those by chance, the false cases and the time with a case."""
    caught = result["caught"] + result["faults_caught"]
    chance = result["caught_by_chance"] + result["faults_caught_by_chance"]
    return f"{caught} [{chance:.1f}] / {result['false_cases']} / {result['time_with_case']:.0%}"


def main():
    sets = {
        "3W at its real dates: oil wells, 10 seconds": (load_wells(), SETTINGS),
        "EDP: four wind turbines, daily": (load_field_set("edp"), SETTINGS + "running_above = { power = 20 }"),
        "MetroPT: a compressor, 30 minutes": (load_field_set("metropt"), SETTINGS),
        "MetroPT, hourly": (load_field_set("metropt", "1h"), SETTINGS),
        "NAB: one temperature, hourly": (load_field_set("nab"), SETTINGS),
        "SKAB: a pump loop, 1 second": (load_pump_loop(), SETTINGS),
    }
    reports = Parallel(2, prefer="threads")(delayed(run_backtest)(*arguments) for arguments in sets.values())
    table = [
        [name, report["failures"] + report["faults"], format_result(report), format_result(report["limit_rule"])]
        for name, report in zip(sets, reports, strict=True)
    ]
    publish("anomaly.md", "field", pd.DataFrame(table, columns=["Data", "Events", "wearline", "Fixed limits"]))


if __name__ == "__main__":
    main()
