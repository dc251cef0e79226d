"""What is kept of one series between runs, and how new readings update it."""

from typing import Any

import numpy as np
import pandas as pd

from wearline.alarms.persistence import compute_running_steps
from wearline.alarms.state_machine import AlarmState, Samples
from wearline.arrays import Codes, diff_from
from wearline.data.dataset import SECONDS_A_DAY
from wearline.data.documents import Document
from wearline.data.indicators import IndicatorRow, Reason, SeriesKey, Status
from wearline.data.order import ReadingReference
from wearline.models import KINDS
from wearline.monitoring.baseline import SeriesBaseline
from wearline.monitoring.evaluation import Evaluation
from wearline.monitoring.signal_health import SignalHistory

_INTERVAL_COUNT = 8
_SAMPLE_SIZE = 5
_UNNAMED_SAMPLE_SIZE = 200
_READING_COLUMNS = (
    "position", "time", "clock_fault", "received", "file", "row", "content", "file_id", "condition", "velocity_mm_s",
    "rms_ratio",
)  # fmt: skip


class SeriesState(Document):
    """The state of one series. Positions are those of `wearline.monitoring.positions`.

    Attributes
    ----------
    position, time, clock_fault, received, file, row, content, file_id, condition, velocity_mm_s, rms_ratio
        Of the newest reading. `received` is when its file first arrived, in seconds since 1970.
    verdict, scored, proven
        That reading's predictions, and its `is_scored` and `is_validated` of `Evaluation`.
    clock_ms
        The running time since the first reading.
    alarms, violations
        By indicator, its alarm state, and its last known row if that is abnormal.
    sensor_faults
        The dead and frozen signals of a table.
    latest_arrival, late_violation
        The ledger entry of the file that arrived last, and the violation of that file's last reading, if that is
        abnormal and dated before the newest reading.
    intervals
        The last few differences of position between deliveries.
    sample
        The id and file id of the last few usable readings, from which drift is measured.
    """

    key: SeriesKey
    position: float
    time: float | None = None
    clock_fault: Reason | None = None
    received: float
    file: str
    row: int = 0
    content: int | None = None
    file_id: int
    condition: str
    velocity_mm_s: float | None = None
    rms_ratio: float | None = None
    verdict: dict[str, Any] = {}
    scored: bool = False
    proven: bool = True
    clock_ms: int = 0
    alarms: dict[str, AlarmState] = {}
    violations: dict[str, IndicatorRow] = {}
    sensor_faults: list[IndicatorRow] = []
    signals: dict[str, SignalHistory] = {}
    baseline: SeriesBaseline | None = None
    latest_arrival: int = 0
    late_violation: IndicatorRow | None = None
    intervals: list[float] = []
    sample: list[tuple[int, int]] = []

    @property
    def reference(self) -> ReadingReference:
        """The newest reading."""
        return ReadingReference(self.position, self.file, self.row, self.content)


def update_series(
    key: SeriesKey,
    previous: SeriesState | None,
    evaluation: Evaluation,
    indices: Codes,
    *,
    dated: bool,
) -> tuple[SeriesState, dict[str, Samples]]:
    """Return the state after the readings at `indices`, without its `alarms`, and each indicator's samples."""
    newest = evaluation.get_reading(indices[-1])
    series = SeriesState(
        key=key,
        **{name: newest[name] for name in _READING_COLUMNS},
        verdict={name: newest[name] for name in _list_prediction_columns() if newest[name] is not None},
        scored=bool(evaluation.is_scored[indices[-1]]),
        proven=bool(evaluation.is_validated[indices[-1]]),
        intervals=_compute_intervals(previous, evaluation, indices, dated=dated),
        sample=_select_sample(key, previous, evaluation, indices),
    )
    clock_ms = _compute_clock(previous, evaluation, indices) if dated else np.zeros(len(indices), np.int64)
    series.clock_ms = int(clock_ms[-1])
    _check_latest_delivery(series, evaluation, indices, is_timed=newest["timed"])
    _check_signals(series, previous, evaluation, indices, clock_ms, dated=dated)

    samples = {}
    positions = evaluation.get_column("position")[indices]
    for indicator in evaluation.results:
        violation = previous.violations.get(indicator) if previous else None
        statuses = evaluation.mask_unobserved(indicator, indices, violation, series.signals)
        if len(known := np.flatnonzero(statuses != Status.UNKNOWN)):
            samples[indicator] = Samples(positions, clock_ms, statuses)
            is_abnormal = statuses[known[-1]] >= Status.WATCH
            violation = evaluation.get_indicator_row(indicator, indices[known[-1]]) if is_abnormal else None
        if violation:
            series.violations[indicator] = violation
    return series, samples


def _list_prediction_columns() -> list[str]:
    columns = [column for kind in KINDS.values() for column in kind.state_columns]
    return [*columns, *(f"{kind}_{suffix}" for kind in KINDS for suffix in ("version", "proven"))]


def _compute_clock(previous: SeriesState | None, evaluation: Evaluation, indices: Codes) -> Codes:
    """Return the running time in ms at each reading."""
    times = evaluation.get_column("time")[indices]
    is_running = evaluation.get_column("condition")[indices] != "stopped"
    times = np.concatenate([np.array([previous and previous.time], float), times])
    is_running = np.concatenate([[previous is not None and previous.condition != "stopped"], is_running])
    return (previous.clock_ms if previous else 0) + compute_running_steps(times, is_running).cumsum()


def _check_latest_delivery(series: SeriesState, evaluation: Evaluation, indices: Codes, *, is_timed: bool) -> None:
    """Set `latest_arrival` and `late_violation`, so that a clock that stepped back cannot hide an abnormal reading."""
    arrivals = evaluation.get_column("arrival")[indices]
    series.latest_arrival = int(arrivals.max())
    delivery = indices[arrivals == series.latest_arrival]
    row_numbers = evaluation.get_column("row")[delivery]
    # In a file that was written in order of time, the last row is the latest whatever its timestamp.
    is_ascending = 2 * np.count_nonzero(np.diff(row_numbers) > 0) >= len(delivery)
    last = delivery[row_numbers.argmax()] if is_ascending else delivery[-1]
    if last != indices[-1] and evaluation.statuses[last] >= (Status.WATCH if is_timed else Status.OVER_LIMIT):
        series.late_violation = evaluation.get_violations(last)[0]


def _check_signals(
    series: SeriesState,
    previous: SeriesState | None,
    evaluation: Evaluation,
    indices: Codes,
    clock_ms: Codes,
    *,
    dated: bool,
) -> None:
    """Set `signals` and `sensor_faults` from the columns of a table."""
    is_running = evaluation.get_column("condition")[indices] == "ok"
    is_in_newest_file = evaluation.get_column("file_id")[indices] == series.file_id
    histories = previous.signals if previous else {}
    for name in sorted(histories.keys() | evaluation.signals.keys()):
        history = histories.get(name) or SignalHistory()
        values = evaluation.signals[name][indices] if name in evaluation.signals else np.full(len(indices), np.nan)
        is_numeric = values.dtype.kind == "f"
        is_present = np.isfinite(values) if is_numeric else pd.notna(values)
        history = history.add_presence(is_present)
        if is_numeric:
            is_valid = is_running & is_present
            history = history.add_values(values[is_valid], clock_ms[is_valid])
        if history.value_count:
            series.signals[name] = history
            is_delivered = is_present[is_in_newest_file].any()
            if fault := history.get_fault(is_in_newest_file=is_delivered, clock_ms=series.clock_ms if dated else None):
                series.sensor_faults.append(IndicatorRow(reason=fault, signal=name, value=history.value))


def _compute_intervals(
    previous: SeriesState | None, evaluation: Evaluation, indices: Codes, *, dated: bool
) -> list[float]:
    """Return the last few intervals between deliveries. A file of many rows is one delivery, of at most a day."""
    positions = evaluation.get_column("position")[indices]
    file_ids = evaluation.get_column("file_id")[indices]
    start = previous.position if previous else positions[0]
    is_last_of_file = np.append(file_ids[1:] != file_ids[:-1], True)
    file_steps = diff_from(start, positions[is_last_of_file])
    row_steps = diff_from(start, positions)[is_last_of_file]
    intervals = np.maximum(row_steps, np.minimum(file_steps, SECONDS_A_DAY if dated else np.inf))
    new_intervals = intervals[intervals > 0.1][-_INTERVAL_COUNT:].round(1).tolist()
    return [*(previous.intervals if previous else []), *new_intervals][-_INTERVAL_COUNT:]


def _select_sample(
    key: SeriesKey, previous: SeriesState | None, evaluation: Evaluation, indices: Codes
) -> list[tuple[int, int]]:
    size = _SAMPLE_SIZE if key.asset else _UNNAMED_SAMPLE_SIZE
    usable = indices[evaluation.get_column("condition")[indices] == "ok"][-size:]
    ids = zip(*(evaluation.get_column(name)[usable].tolist() for name in ("reading", "file_id")), strict=True)
    return [*(previous.sample if previous else []), *ids][-size:]
