"""A recording as an analyst looks at it: beside a healthy one, and at the end of a waterfall of earlier ones."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from fastapi import HTTPException

from wearline import diagnosis
from wearline.dashboard.asset_view import find_reading
from wearline.dashboard.recordings import curves, peaks, read_stored
from wearline.data.catalog.ledger import data_head
from wearline.data.catalog.segments import Between, Where
from wearline.data.sheets import facts_of, load_records
from wearline.data.workspace import Fleet
from wearline.errors import BadFileError
from wearline.features import DEFECTS
from wearline.ingest.recordings import Recording
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.history import as_records, histories
from wearline.monitoring.indicators import has_damage
from wearline.pipeline.verdicts import verdicts_head
from wearline.store import Missing

Json = dict[str, Any]

_SPEED_TOLERANCE = 0.02
_HEALTHY_TRIED, _DELIVERIES_SEARCHED_FIRST = 6, 100
_IN_WATERFALL, _WATERFALL_POINTS = 20, 500
_BEFORE_CASE = 5


class SignalView:
    """One channel of a stored recording: by default the newest, and the channel with a finding or the loudest."""

    def __init__(self, fleet: Fleet, name: str, reading: int | None, channel: str | None) -> None:
        self.fleet, self.head, self.state = fleet, data_head(fleet), FleetState.load(fleet)
        chosen = as_records(find_reading(fleet, self.head, self.state, name, reading).readings)
        if not chosen:
            raise HTTPException(404, "There is no such recording.")
        self.row, self.unit = chosen[0], getattr(fleet.settings, "acceleration_unit", None)
        try:
            self.recording = read_stored(fleet, self.row["file"])
        except Missing:
            raise HTTPException(404, f"{self.row['file']} has left the inbox. Its verdicts remain.") from None
        waveform, findings = self.recording.waveform, json.loads(self.row["findings"] or "[]")
        self.findings = findings
        loudest = waveform.channels[int(waveform.signals.std(axis=1).argmax())]
        wanted = (channel, *(finding["channel"] for finding in findings), loudest)
        self.channel: str = next(name for name in wanted if name in waveform.channels)
        self.parts = facts_of(fleet, load_records(fleet), self.row["file"]).parts_at(self.channel)
        self.band_hz = next((each["band_hz"] for each in findings if each["channel"] == self.channel), None)
        self.marks_hz = self._marks_hz()

    def signals(self) -> Json:
        """Give its curves beside those of a healthy recording, and the frequencies to mark."""
        healthy = next(filter(None, map(self._read_other, self._healthy_candidates())), None)
        return {
            "channels": list(self.recording.waveform.channels),
            "channel": self.channel,
            "unit": self.unit,
            "findings": self.findings,
            "band_hz": self.band_hz,
            "marks_hz": self.marks_hz,
            "recording": self._views(self.recording, self.row),
            "healthy": healthy,
        }

    def waterfall(self) -> Json:
        """Give the spectra of recordings from the last hundred deliveries up to this one, oldest first.

        Most are from the open case, if the asset has one.
        """
        rows = self._history(self._searches()[0])
        is_later = (rows["reading"] == self.row["reading"]).cumsum().shift(fill_value=0) > 0
        rows = rows[(rows["condition"] == "ok") & ~is_later][-_DELIVERIES_SEARCHED_FIRST:]
        case = self.state.open_cases().get(self.row["asset"])
        is_in_case = rows["position"] >= (case.start if case else math.inf)
        in_case = _select_evenly(rows[is_in_case], _IN_WATERFALL - _BEFORE_CASE)
        # Before a case, the latest recordings show its onset.
        earlier = (
            rows[~is_in_case][len(in_case) - _IN_WATERFALL :] if len(in_case) else _select_evenly(rows, _IN_WATERFALL)
        )
        found = self.fleet.store.each(self._read_other, as_records(pd.concat([earlier, in_case])))
        spectra = [
            {name: views[name] for name in ("file", "time", "speed_rpm", "shaft_hz")}
            | {
                name: peaks(np.array(views[name]["x"]), np.array(views[name]["y"]), _WATERFALL_POINTS)
                for name in ("velocity" if self.unit else "spectrum", "envelope")
            }
            for views in filter(None, found)
        ]
        speeds = [views["shaft_hz"] for views in found if views and views["shaft_hz"]]
        return {
            "channel": self.channel,
            "dated": self.state.dated,
            "spectra": spectra,
            "speed_varies": bool(speeds) and max(speeds) > (1 + _SPEED_TOLERANCE) * min(speeds),
            "marks_hz": self.marks_hz,
        }

    def _marks_hz(self) -> dict[str, float]:
        """Give the frequencies of the shaft and its parts, at the speed that the recording itself shows."""
        if not (stated := self._speed_rpm(self.recording)):
            return {}
        waveform, parts = self.recording.waveform, self.parts
        signal = waveform.signals[waveform.channels.index(self.channel)]
        speed = diagnosis.diagnose(signal, self.recording.sample_rate_hz, speed_rpm=stated).speed
        orders = {"shaft": 1.0, **dict(zip(DEFECTS, parts.orders or (), strict=False))}
        orders |= {"vane_pass": parts.vanes} if parts.vanes else {}
        orders |= {f"gear_mesh_{teeth}": teeth for teeth in parts.gear_teeth}
        return {name: order * (speed.rpm if speed else stated) / 60 for name, order in orders.items()}

    def _speed_rpm(self, recording: Recording) -> float | None:
        return recording.speed_rpm and recording.speed_rpm * self.parts.speed_ratio

    def _views(self, recording: Recording, row: Json) -> Json:
        marks, rpm = self.marks_hz, self._speed_rpm(recording)
        top_hz = 3.3 * marks.get("inner_race", 0) or 20 * marks.get("shaft", math.inf)
        shaft_hz = marks.get("shaft") if row["reading"] == self.row["reading"] else rpm and rpm / 60
        facts = {"file": row["file"], "time": row["time"], "speed_rpm": rpm, "shaft_hz": shaft_hz}
        return facts | curves(recording, self.channel, self.unit, self.band_hz, top_hz)

    def _read_other(self, row: Json) -> Json | None:
        with suppress(Missing, BadFileError):
            if self.channel in (found := read_stored(self.fleet, row["file"])).waveform.channels:
                return self._views(found, row)
        return None

    def _healthy_candidates(self) -> Iterator[Json]:
        """Give recordings in which nothing was found: the nearest in speed, and of those the least anomalous.

        Recent ones come first, as they cost least to find and are the last to be expired from the inbox.
        """
        for where in self._searches():
            found = self._history(where)
            normal = (found["label"] == (self.fleet.normal or "normal")) & ~(found["anomaly_score"] > 1)
            sound = normal.fillna(False) & ~has_damage(found["findings"])
            found = found[sound & (found["reading"] != self.row["reading"])]
            off = (found["speed_rpm"] / (self.row["speed_rpm"] or np.nan) - 1).abs() // _SPEED_TOLERANCE
            ranked = found.assign(off=off).sort_values(["off", "anomaly_score", "position"])
            yield from as_records(pd.concat([ranked[:_HEALTHY_TRIED], found[::-1][:_HEALTHY_TRIED]]))

    def _searches(self) -> list[Where]:
        """Give the asset's last hundred deliveries, if they can be told by their times, and then all of them."""
        row, everything = self.row, {"asset": [self.row["asset"]]}
        if row["time"] is not None and (asset := self.state.assets.get(row["asset"])) and asset.newest.intervals:
            since = row["time"] - _DELIVERIES_SEARCHED_FIRST * max(asset.newest.intervals)
            return [{**everything, "time": Between(since, row["time"])}, everything]
        return [everything]

    def _history(self, where: Where) -> pd.DataFrame:
        rows = histories(self.fleet, self.head, verdicts_head(self.fleet), where)
        return rows[rows["point"] == self.row["point"]]


def _select_evenly(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    return rows.iloc[np.linspace(0, len(rows) - 1, min(count, len(rows))).round().astype(int)]
