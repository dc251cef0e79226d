"""A fleet whose readings and verdicts are written straight into the store, so that a test can choose each one."""

import json
import time

import numpy as np
import pandas as pd
import pyarrow as pa

from tests.plant import WAVEFORM, Plant
from wearline.data.catalog.ledger import LedgerLine, append_lines, data_head, read_lines
from wearline.data.hashing import hash_rows
from wearline.data.readings import SCHEMA, load_readings, with_labels
from wearline.data.recipe import recipe_id
from wearline.monitoring import states
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.messages import format_concerns
from wearline.monitoring.update import update
from wearline.pipeline.verdicts import verdicts_head

HOUR = 3600.0
SETTINGS = 'kind = "table"\nnormal = "normal"\n'
STORY = {
    ".": {},
    "F": {"label": "cavitation", "anomaly_score": 5.0},
    "a": {"anomaly_score": 2.0},
    "n": {"anomaly_score": 0.95},
    "u": {"label": "cavitation", "proven": False},
    "d": {"label": "cavitation", "anomaly_score": 0.1, "proven": False},
    "p": {"proven": False},
    "V": {"velocity_mm_s": 12.0},
    "s": {"condition": "stopped"},
    "S": {"condition": "stopped", "velocity_mm_s": 12.0},
    "_": {"condition": "flat: x"},
    "c": {"condition": "clipped: x"},
    "?": {"scored": False},
    "A": {"anomaly_score": 50.0},
    "R": {"rms.x": 0.5},
    "r": {"rms.x": 0.3},
    "h": {"speed_rpm": 3000.0, "rms.x": 0.45},
    "H": {"speed_rpm": 3000.0, "rms.x": 4.0},
    "N": {"speed_rpm": 3000.0, "anomaly_score": 50.0},
    "C": {"condition": "clipped: x", "rms.x": 0.5},
}
"""One letter a reading: clear, Fault, anomalous, near the limit, unproven fault, clear by unproven (p) models,
Velocity, stopped, Stopped but over the limit, flat, clipped, not scored, and strongly Anomalous. For recordings:
five (R) and three times the usual RMS, healthy (h) and violent (H) at twice the speed, and Clipped at five times.
N is strongly anomalous at twice the speed, and d is an unproven fault on an asset that is like its own baseline."""
_CALM = {"label": "normal", "anomaly_score": 0.4, "proven": True, "velocity_mm_s": 2.0, "condition": "ok"}
_CALM |= {"speed_rpm": 1500.0, "rms.x": 0.1}


class Bench(Plant):
    """Hourly readings. With the default clock, hour 100 is now."""

    def __init__(self, folder, settings="", clock="dates", store="store", recordings=False):
        super().__init__(folder, (WAVEFORM if recordings else SETTINGS) + settings, store)
        self.clock, self.origin, self.hours = clock, time.time() // 1 - 100 * HOUR, {}

    def time(self, hour):
        return {"dates": self.origin + hour * HOUR, "cycles": hour * 1.0, "none": hour * np.nan}[self.clock]

    def feed(self, story, asset="P1", start=None, file=None, clock=None, step=1, point=None):
        """Store a file of readings with their verdicts: after the asset's last, or so that the first ends at 80.

        `clock` is a date that the logger wrongly shows at the first reading, or NaN if it shows none. `step` is
        the interval in hours.
        """
        start = self.hours.get(asset, 80 - len(story)) if start is None else start
        self.hours[asset] = max(start + step * len(story), self.hours.get(asset, -np.inf))
        rows = pd.DataFrame([_CALM | {"scored": True} | STORY[letter] for letter in story])
        rows = rows.assign(asset=asset, point=point, time=self.time(start + step * np.arange(len(story))))
        if clock is not None:
            shown = np.nan if pd.isna(clock) else pd.Timestamp(clock).timestamp()
            rows["time"] = shown + HOUR * np.arange(len(rows))
        file, fleet = file or f"{asset}-{start}.csv", self.fleet
        files = (
            {file: rows} if fleet.settings.kind == "table" else {f"{file}.{at}": rows[at : at + 1] for at in rows.index}
        )
        rows = pd.concat(store_readings(fleet, part, name, dated=self.clock == "dates") for name, part in files.items())
        self.score(rows[rows["scored"]])
        return rows

    def score(self, rows):
        rows = rows[rows["condition"] == "ok"]
        anomaly = {
            "proven": rows["proven"],
            "anomaly_score": rows["anomaly_score"],
            "anomalous": rows["anomaly_score"] > 1,
            "unfamiliar": False,
        }
        store_verdicts(self.fleet, rows, fault={"label": rows["label"], "proven": rows["proven"]}, anomaly=anomaly)

    def follow(self, story, **options):
        """Feed, run the step after scoring, and give the cases."""
        self.feed(story, **options)
        update(self.fleet)
        return self.cases()

    def fleet_state(self):
        return FleetState.load(self.fleet)

    def cases(self):
        return [(case.level, case.status(time.time())) for case in self.fleet_state().cases]

    def get_concerns(self, index=0):
        return format_concerns(self.fleet_state().cases[index])

    def described(self, asset="P1", hour=None):
        now = self.origin + (self.hours.get(asset, 100) if hour is None else hour) * HOUR
        return next(each for each in states.list_assets(self.fleet, self.fleet_state(), now) if each["asset"] == asset)

    def state(self, asset="P1", hour=None):
        return self.described(asset, hour)["state"]

    def reason(self, asset="P1"):
        return self.described(asset)["reason"]

    def labels(self):
        """Give a letter for each reading's label: healthy, presumed healthy or not known, or else a fault's first."""
        readings = with_labels(self.fleet, load_readings(self.fleet, data_head(self.fleet))).readings
        letters = readings["label"].replace("normal", "h").str[0].mask(readings["presumed"], ".").fillna("?")
        return "".join(letters)


def store_readings(fleet, rows, file, *, dated):
    """Commit rows as one file, in the place of any earlier one of that name."""
    head = data_head(fleet)
    entry, earlier = head.state.next_entry, list(read_lines(head, {"file": [file]}).values())
    rows = rows.assign(
        file_id=entry, arrival=entry, recipe=recipe_id(fleet.settings), file=file, row=np.arange(len(rows))
    )
    identity = (
        ["asset", "time", *rows.columns.intersection(["point"])] if rows["time"].notna().all() else ["file_id", "row"]
    )
    rows = rows.assign(reading=hash_rows(rows[identity]), digest=entry)
    channels = ["x"] if fleet.settings.kind == "waveform" else []
    schema = SCHEMA.append(pa.field("rms.x", pa.float64())) if channels else SCHEMA
    unstated = {"speed_rpm": np.nan, "point": None, "velocity_point": None, "findings": None}
    filled = rows.assign(label=None, **{name: value for name, value in unstated.items() if name not in rows})
    table = pa.Table.from_pandas(filled[schema.names], schema, preserve_index=False)
    head.append("readings", table)
    line = LedgerLine(entry, file, "", 0, "", entry, "accepted", "", entry, len(rows), "", "", time.time())
    replaces = earlier[0].rows_id if earlier else None
    layout = json.dumps([0, "" if rows["time"].isna().all() else "dates" if dated else "numbers", channels])
    line = line._replace(layout=layout, assets=json.dumps(sorted(set(rows["asset"]))), replaces=replaces)
    append_lines(head, [line], earlier)
    head.dropped |= {each.rows_id for each in earlier}
    head.state.next_entry, head.state.dated = entry + 1, dated
    head.commit()
    return rows


def store_verdicts(fleet, rows, **kinds):
    """Commit verdicts on stored rows, from the columns of each kind."""
    head = verdicts_head(fleet)
    entry = head.state.next_entry
    for kind, columns in kinds.items():
        verdicts = rows[["reading", "digest", "asset", "time"]].assign(entry=entry, version=1, proven=True)
        head.append(kind, pa.Table.from_pandas(verdicts.assign(**columns), preserve_index=False))
    head.state.next_entry = entry + 1
    head.commit()
