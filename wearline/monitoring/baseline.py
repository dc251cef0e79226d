"""Each series against its own past, with no model: its channels' RMS at like speed, and its usual speeds."""

import math
from collections.abc import Mapping, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearline import readers
from wearline.alarms.episodes import ResetEvent
from wearline.arrays import Floats, Mask
from wearline.data.conditions import decode_condition
from wearline.data.documents import Document
from wearline.data.indicators import Reason

_FEWEST, _ENOUGH = 3, 10
"""The readings at like speed with which a baseline is usable, and complete."""
_EARLY = 20
LIKE_SPEED = 1.1
_SPEED_POWER = 3
"""Vibration usually grows with the first or second power of speed, so the third leaves room."""


class Sample(NamedTuple):
    """A reading's RMS, and its speed if that is known."""

    speed_rpm: float | None
    rms: float


class Baseline(Document):
    """What one channel read when its machine was new or repaired.

    Attributes
    ----------
    samples
        The first few at each speed, in order. None is ever changed or removed, so wear cannot move them.
    early
        How many readings it has seen, up to the number that count as the machine's early days.
    """

    samples: list[Sample] = []
    early: int = 0

    def follow(self, levels: Floats, speeds_rpm: Floats, sound: Mask, alarm_ratio: float) -> Floats:
        """Give the level that was expected of each reading, or NaN, and learn from those that are `sound`."""
        expected, known = np.full(len(levels), np.nan), dict[float | None, tuple[float, int]]()
        for at, (rms, speed_rpm, is_sound) in enumerate(zip(levels.tolist(), speeds_rpm.tolist(), sound, strict=True)):
            # Three digits are all that a speed needs here, and they let most readings share an answer.
            speed = float(f"{speed_rpm:.3g}") if speed_rpm > 0 else None
            if speed not in known:
                known[speed] = _usual(self.samples, speed)
            usual, alike = known[speed]
            expected[at] = usual
            if not is_sound or rms > alarm_ratio * usual:
                continue
            if alike < _ENOUGH:
                # A speed that is first seen later may be seen with wear, so earlier readings bound its level.
                level = rms if self.early < _EARLY else min(rms, usual)
                self.samples.append(Sample(speed, float(f"{level:.4g}")))
                known.clear()
            if self.early < _EARLY:
                self.early += 1
        return expected


class SeriesBaseline(Document):
    """What a series' earlier readings lead one to expect.

    Attributes
    ----------
    channels, repair_count
        The baseline of each channel, from the readings after this many failures and repairs.
    speed_range
        The lowest and highest speed at which the anomaly model has found the series normal.
    """

    channels: dict[str, Baseline] = {}
    repair_count: int = 0
    speed_range: tuple[float, float] | None = None

    def mark_new_speeds(self, speeds_rpm: Floats, is_normal: Mask) -> Mask:
        """Return whether each speed is outside `speed_range`, which the normal readings extend."""
        normal_speeds = np.where(is_normal, speeds_rpm, np.nan)
        low, high = self.speed_range or (np.nan, np.nan)
        lows = np.fmin(np.fmin.accumulate(normal_speeds), low)
        highs = np.fmax(np.fmax.accumulate(normal_speeds), high)
        self.speed_range = None if np.isnan(lows[-1]) else (float(lows[-1]), float(highs[-1]))
        return np.asarray((speeds_rpm * LIKE_SPEED < lows) | (speeds_rpm > highs * LIKE_SPEED))


def compare_with_baselines(
    rows: pd.DataFrame,
    levels: pd.DataFrame,
    previous: Mapping[tuple[str, str], SeriesBaseline | None],
    repairs: Mapping[str, Sequence[ResetEvent]],
    alarm_ratio: float,
) -> tuple[pd.DataFrame, dict[tuple[str, str], SeriesBaseline]]:
    """Add `new_speed` to `rows`, and the `rms_channel` that is highest for its baseline, with `rms` and `rms_ratio`.

    Also return the updated baselines by (asset, point). `levels` has the RMS of each channel by `file_id`.
    """
    levels = levels if len(levels.columns) else pd.DataFrame(columns=[""], dtype=float)
    rms, is_usable = _mask_sensor_faults(levels.reindex(rows["file_id"]), rows["condition"])
    positions, speeds, scores = (rows[name].to_numpy(float) for name in ("position", "speed_rpm", "anomaly_score"))
    expected = np.full(rms.shape, np.nan)
    is_new_speed = np.zeros(len(rows), bool)
    baselines = {}
    for key, indices in rows.groupby(["asset", "point"]).indices.items():
        baseline = baselines[key] = (previous.get(key) or SeriesBaseline()).model_copy(deep=True)
        is_new_speed[indices] = baseline.mark_new_speeds(speeds[indices], scores[indices] <= 1)
        repair_counts = np.searchsorted([repair.position for repair in repairs[key[0]]], positions[indices])
        for repair_count in np.unique(repair_counts).tolist():
            if repair_count != baseline.repair_count:
                baseline.channels = {}
                baseline.repair_count = repair_count
            for column, channel in enumerate(levels):
                period = indices[(repair_counts == repair_count) & ~np.isnan(rms[indices, column])]
                if len(period):
                    expected[period, column] = baseline.channels.setdefault(channel, Baseline()).follow(
                        rms[period, column], speeds[period], is_usable[period, column], alarm_ratio
                    )
    ratios = rms / expected
    worst = np.arange(len(rows)), np.nan_to_num(ratios, nan=-1).argmax(axis=1)
    columns = {"rms_channel": levels.columns[worst[1]], "rms": rms[worst], "rms_ratio": ratios[worst]}
    return rows.assign(new_speed=is_new_speed, **columns), baselines


def _mask_sensor_faults(levels: pd.DataFrame, conditions: pd.Series) -> tuple[Floats, Mask]:
    """Return the RMS, with NaN for a faulty sensor, and whether a baseline may learn from each value.

    The true level of a clipped channel is higher still, so it is evaluated, but not learned from.
    """
    codes, unique_conditions = pd.factorize(conditions)
    by_condition = [
        {readers.canonical(channel): fault for channel, fault in decode_condition(condition).items()}
        for condition in unique_conditions
    ]
    faults = np.array([[named.get(channel, "") for channel in levels] for named in by_condition])[codes]
    rms = np.where(np.isin(faults, ["", Reason.CLIPPED]) & (levels > 0), levels, np.nan)
    return rms, (faults == "") & (conditions != "stopped").to_numpy()[:, None]


def _usual(samples: Sequence[Sample], speed: float | None) -> tuple[float, int]:
    """Give the RMS to expect at a speed, or NaN while there are too few samples, and the count of those at like speed.

    With too few of those, the nearest in speed serve. Slower ones are scaled up, and faster ones never down.
    """
    alike = [sample for sample in samples if _apart(sample.speed_rpm, speed) <= LIKE_SPEED][:_ENOUGH]
    if len(samples) < _FEWEST:
        return math.nan, len(alike)
    if len(alike) >= _FEWEST:
        chosen = alike
    elif speed is None:  # It may have run at any speed.
        chosen = sorted(samples, key=lambda sample: sample.rms)[-_FEWEST:]
    else:
        chosen = sorted(samples, key=lambda sample: _apart(sample.speed_rpm, speed))[:_FEWEST]
    scaled = (rms * max(speed / then if speed and then else 1, 1) ** _SPEED_POWER for then, rms in chosen)
    return median_high(scaled), len(alike)


def _apart(one: float | None, other: float | None) -> float:
    """Give the ratio of the higher speed to the lower. An unknown speed is like no known one."""
    if one is None or other is None:
        return 1.0 if one == other else math.inf
    return max(one / other, other / one)
