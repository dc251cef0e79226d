"""The `anomaly` model: how far a reading deviates from its asset's normal behaviour."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearline.arrays import Codes, Floats, Mask
from wearline.data.dataset import Dataset
from wearline.data.features import aligned
from wearline.data.lives import REPAIR_EVENTS, find_boundaries
from wearline.estimators.anomaly import AnomalyDetector, Assessment, Rows, find_runs, stack_values
from wearline.models.anomaly.signatures import FaultSignatures
from wearline.models.anomaly.stops import StopRule
from wearline.models.anomaly.verdicts import build_verdicts
from wearline.models.model import SHARED_MEMORY, Memory

_MAX_BATCH_VALUES = 2**23


class SkipReason(StrEnum):
    """Why a usable reading has no score: its `anomaly_skipped`."""

    STOPPED = auto()
    STARTING = auto()
    LEARNING = auto()


@dataclass(eq=False)
class AnomalyModel:
    """A baseline for each series, which starts anew at each failure, replacement or `healthy` event.

    Attributes
    ----------
    life_starts
        By series, the times of those events that were known in training, for input that comes without its events.
    trained_on
        The ids of the readings that it learned as healthy. Of a long history, these are a sample.
    trained_until
        For such a history: by asset, the time of the last reading that it learned.
    warmup_starts
        By asset, the time from which scoring must replay its readings when this model takes over.
    """

    estimator: AnomalyDetector
    columns: list[str]
    life_starts: dict[str, list[float]]
    stop_rule: StopRule
    trained_on: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    trained_until: dict[str, float] = field(default_factory=dict)
    warmup_starts: dict[str, float] = field(default_factory=dict)
    signatures: FaultSignatures | None = None

    def verdicts(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """Return the columns of `ANOMALY` for each usable reading, and update `memory`."""
        frames = []
        for indices, assessment, values, skip_codes in self._assess_batches(data, memory):
            verdicts = build_verdicts(self.columns, values, *assessment[:3], self.signatures)
            shared = pd.array([*self.columns, None], "str").take(assessment.shared_signals)
            skipped = pd.array([*map(str, SkipReason), None], "str").take(skip_codes)
            frames.append(verdicts.assign(anomaly_skipped=skipped, anomaly_shared=shared).set_axis(indices))
        verdicts = pd.concat(frames).sort_index()
        return verdicts[(data.readings["condition"] == "ok").to_numpy()].reset_index(drop=True)

    def compute_scores(self, data: Dataset) -> Floats:
        """Return the `anomaly_score` of each usable reading."""
        return np.asarray(self.assess(data)[0][(data.readings["condition"] == "ok").to_numpy()])

    def assess(self, data: Dataset) -> tuple[Floats, Floats]:
        """Return the scores and the departures of all readings, which are taken as their assets' whole histories."""
        scores = np.full(len(data), np.nan)
        departures = np.full((len(data), len(self.columns)), np.nan)
        for indices, assessment, _, _ in self._assess_batches(data, {}):
            scores[indices] = assessment.scores
            departures[indices] = assessment.departures
        return scores, departures

    def build_rows(self, data: Dataset, memory: Memory) -> tuple[Rows, Mask]:
        """Return the detector's input for a dataset that is `by_point`, and whether each reading is stopped."""
        times = data.readings["time"].to_numpy(np.float64)
        codes, names = pd.factorize(data.readings["asset"])
        is_stopped = self.stop_rule.find_stopped(data)
        is_ok = (data.readings["condition"] == "ok").to_numpy()
        is_active = is_ok & ~is_stopped
        lives = np.empty(len(data), object)
        boundaries = find_boundaries(data.events, REPAIR_EVENTS)
        for run in find_runs(codes):
            name = names[codes[run.start]]
            repair_times = [repair.last_before for repair in boundaries.get(name, ())]
            starts = sorted({-np.inf, *self.life_starts.get(name, ()), *repair_times})
            keys = np.array([f"{name}@{start}" for start in starts], object)
            lives[run] = keys[np.searchsorted(starts, times[run]) - 1]
            stop_state = memory.setdefault(name, {}).setdefault("stop", [-np.inf] * 3)
            is_active[run] &= ~self.stop_rule.find_startups(times[run], is_stopped[run], stop_state)
        values = stack_values(aligned(data.features, self.columns, []).to_numpy(np.float64), data.readings["speed_rpm"])
        values[~is_ok & ~is_stopped] = np.nan
        return Rows(values, times, names.to_numpy(object)[codes], lives, is_active, np.zeros_like(is_ok)), is_stopped

    def _assess_batches(self, data: Dataset, memory: Memory) -> Iterator[tuple[Codes, Assessment, Floats, Codes]]:
        """Yield the indices, assessment, values and skip codes of batches. Peers are one point of all assets."""
        points = data.readings.get("point", pd.Series("", data.readings.index))
        data, order = data.with_numbers_as_times().by_point()
        for point, members in _split_batches(data, points.take(order), _MAX_BATCH_VALUES // len(self.columns)):
            rows, is_stopped = self.build_rows(data if len(members) == len(data) else data.take(members), memory)
            names = [rows.groups[run.start] for run in find_runs(rows.groups)]
            states = {name: memory[name]["life"] for name in names if "life" in memory[name]}
            # Cycles and reading numbers are not simultaneous.
            peers = memory.setdefault(SHARED_MEMORY, {}).setdefault(point, {}) if data.dated else None
            assessment = self.estimator.assess(rows, states, peers)
            for name, state in states.items():
                memory[str(name)]["life"] = state
            is_learning = np.isnan(assessment.scores)
            is_learning[is_learning] = ~np.isnan(rows.values[is_learning, :-1]).all(axis=1)
            codes = np.select([is_stopped, ~rows.is_active, is_learning], range(3), -1)
            yield order[members], assessment, rows.values[:, :-1], codes


def _split_batches(data: Dataset, points: pd.Series, size: int) -> Iterator[tuple[str, Codes]]:
    """Yield the rows of each point in batches of about `size`, in order of time. Simultaneous rows stay together."""
    times = data.readings["time"].to_numpy(np.float64)
    for point in set(points.unique()) or {""}:
        rows = np.flatnonzero(points == point)
        rows = rows[np.argsort(times[rows], kind="stable")]
        edges = np.arange(size, len(rows), size)
        edges = np.where(np.isnan(times[rows[edges]]), edges, times[rows].searchsorted(times[rows[edges]]))
        for batch in np.split(rows, np.unique(edges[edges > 0])):
            yield point, np.sort(batch)
