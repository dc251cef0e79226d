"""Write the workspace of a simulated plant in service: python -m tests.compatibility.write_plant_store

Run it with a release installed, once for each released store format. It uses only that release's commands. The plant
has dated and untimed fleets, measurement points, all three model types, handled cases, corrections, a feature
function, a quarantined file and an inbox whose oldest files have expired.
"""

import json
import shutil
import tempfile

import numpy as np
import pandas as pd

from benchmarks.simulated_machines import Machine
from tests.compatibility.write_store import Recorder
from tests.plant import FOREST

START = pd.Timestamp("2026-06-01")
HISTORY_DAYS = 150
SETTINGS = f"""\
[fleets.pumps]
kind = "table"
asset = "machine"
time = "time"
normal = "normal"
timezone = "Europe/Berlin"
missing_values = [-999]
running_above = {{ speed = 100 }}
feature_function = "plant_features:compute_features"
cases = {{ silent_after_hours = 1e6 }}
{FOREST}
[fleets.fans]
kind = "waveform"
sample_rate_hz = 12000
unit = "g"
normal = "normal"
cases = {{ open_after = 2, clear_after = 3, silent_after_hours = 1e6 }}

[fleets.rigs]
kind = "waveform"
sample_rate_hz = 2000
window = 256
unit = "g"
cases = {{ silent_after_hours = 1e6 }}
"""
FEATURE_MODULE = '''\
def compute_features(rows):
    """Return the ratio of flow to pressure."""
    names = {"ratio": "conductance"}
    return {f"{names['ratio']}_index": rows["flow"] / rows["pressure"]}
'''


def simulate_pump(number, days, *, failure_day=None, cavitation_days=()):
    """Return daily rows. Heat rises towards `failure_day`, and cavitation lowers the pressure and the flow."""
    days = np.asarray(days)
    noise = np.random.default_rng([number, days[0]]).normal(size=(4, len(days)))
    is_cavitating = np.isin(days, cavitation_days)
    wear = 0 if failure_day is None else 9 * np.exp((days - failure_day) / 20)
    columns = {
        "pressure": 20 + noise[0] - 8 * is_cavitating,
        "flow": 50 + noise[1] - 8 * is_cavitating,
        "heat": 40 + 0.2 * noise[2] + wear,
        "speed": 1500 + noise[3],
    }
    return pd.DataFrame(columns).round(3).assign(machine=f"P{number}", time=to_timestamp(days))


def to_timestamp(days):
    return START + pd.to_timedelta(days, unit="D")


def write_pump_history(recorder):
    """Write 14 pumps that ran to failure, and 16 in service, of which 12 had a repaired cavitation."""
    tables = []
    events = []
    for number in range(14):
        failure_day = 80 + 5 * number
        tables.append(simulate_pump(number, range(failure_day + 1), failure_day=failure_day))
        events.append({"asset": f"P{number}", "time": to_timestamp(failure_day), "event": "failure"})
    for number in range(14, 30):
        has_fault = number < 26
        tables.append(simulate_pump(number, range(HISTORY_DAYS), cavitation_days=range(60, 70) if has_fault else ()))
        if has_fault:
            fault = {"time": to_timestamp(59.5), "event": "fault", "end": to_timestamp(69.5), "label": "cavitation"}
            events.append({"asset": f"P{number}"} | fault)
    recorder.write("store/inbox/pumps/history.csv", pd.concat(tables))
    recorder.write("store/records/pumps/events.csv", pd.DataFrame(events))


def simulate_pump_delivery(first_day):
    """Return ten days of the pumps in service. P24 to P29 cavitate."""
    days = range(first_day, first_day + 10)
    return pd.concat(
        simulate_pump(number, days, cavitation_days=days if number >= 24 else ()) for number in range(14, 30)
    )


def simulate_fan(seed, fault=None):
    machine = Machine(0, rate_hz=12000, seconds=0.6, speed_rpm=1770, bearing="6205")
    machine.random = np.random.default_rng(seed)
    signal = (machine.add_defect(fault) if fault else machine).signal + machine.noise(0.005)
    return signal.astype(np.float16)


def write_fan_recordings(recorder, days):
    """Write a recording of each point and day. From day 3, F1 and F2 have an outer-race defect at NDE."""
    for day in days:
        for number in (1, 2, 3):
            for point in ("DE", "NDE"):
                fault = "outer_race" if number < 3 and point == "NDE" and day >= 3 else None
                name = f"F{number}/{point}_{to_timestamp(day):%Y-%m-%dT%H-%M}.npy"
                recorder.write(f"store/inbox/fans/{name}", simulate_fan([day, number, len(point)], fault))


def simulate_rig(seed, gain):
    return (gain * np.random.default_rng(seed).normal(0, 0.05, 512)).astype(np.float16)


def write_rig_recordings(recorder, indices):
    """Write numbered recordings with no timestamps. From index 8, the RMS is six times its baseline."""
    for index in indices:
        for number in (1, 2):
            signal = simulate_rig([index, number], gain=6 if index >= 8 else 1)
            recorder.write(f"store/inbox/rigs/R{number}/acc_{index}.npy", signal)


def handle_case(recorder, fleet, asset, action, *options):
    cases = json.loads(recorder.run("cases", "list", fleet, "--json"))
    (number,) = (case["number"] for case in cases if case["asset"] == asset)
    recorder.run("cases", action, fleet, str(number), *options)
    return str(number)


def write_plant(recorder):
    recorder.write("wearline.toml", SETTINGS)
    recorder.write("plant_features.py", FEATURE_MODULE)
    recorder.write("store/records/fans/assets.csv", "asset,speed_rpm,bearing\nF1,1770,6205\nF2,1770,6205\nF3,1770,6205")
    write_pump_history(recorder)
    write_fan_recordings(recorder, range(3))
    write_rig_recordings(recorder, range(1, 8))
    print(recorder.run("run").decode())

    recorder.write("store/inbox/pumps/week_1.csv", simulate_pump_delivery(HISTORY_DAYS))
    recorder.write("store/inbox/fans/F3/damaged.npy", b"no array")
    write_fan_recordings(recorder, range(3, 6))
    write_rig_recordings(recorder, range(8, 11))
    recorder.run("ingest")
    recorder.run("score")

    handle_case(recorder, "pumps", "P24", "acknowledge", "--note", "Inspection on Tuesday.")
    handle_case(recorder, "pumps", "P25", "shelve", "--until", "2099-01-01")
    number = handle_case(recorder, "pumps", "P26", "close", "--finding", "misalignment")
    recorder.run("cases", "close", "pumps", number, "--finding", "cavitation", "--note", "Corrected after strip-down.")
    handle_case(recorder, "pumps", "P27", "close", "--finding", "healthy")
    handle_case(recorder, "pumps", "P28", "close", "--finding", "cavitation", "--repaired")
    handle_case(recorder, "fans", "F1", "acknowledge")
    handle_case(recorder, "fans", "F2", "close", "--finding", "outer_race")
    handle_case(recorder, "rigs", "R1", "close", "--finding", "looseness")

    recorder.run("assets", "rename", "pumps", "P24", "P24-A", "--reason", "New tag.")
    recorder.run("withdraw", "pumps", "--asset", "P15", "--from", "2026-07-01", "--to", "2026-07-05")
    recorder.run("withdraw", "pumps", "--asset", "P16", "--reason", "Entered in error.")
    recorder.run("corrections", "undo", "pumps", "3")
    recorder.run("score")

    inbox = recorder.folder / "store/inbox"
    for path in (inbox / "pumps/history.csv", *inbox.glob("fans/*/*06-0[12]T*"), *inbox.glob("rigs/*/acc_[1-4].npy")):
        path.unlink()
    recorder.run("ingest")

    recorder.write("new/pumps.csv", simulate_pump_delivery(HISTORY_DAYS + 10))
    recorder.write("then/all-cases.json", recorder.run("cases", "list", "--all", "--json"))
    recorder.write("then/corrections.json", recorder.run("corrections", "list", "pumps", "--json"))
    shutil.rmtree(recorder.folder / "__pycache__", ignore_errors=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        recorder = Recorder(directory)
        write_plant(recorder)
        recorder.pack("plant")
