"""The cases that a model's verdicts would have opened, counted by the rule that monitoring follows."""

import numpy as np
import pandas as pd

from wearline.alarms.episodes import AssetAlarms
from wearline.alarms.persistence import Persistence, get_persistence
from wearline.alarms.state_machine import AlarmState, Samples
from wearline.arrays import Codes, Floats, Labels, Mask, finite_or_none
from wearline.data.dataset import Dataset, machine_of
from wearline.data.indicators import Status
from wearline.evaluation.episodes import SECONDS_A_MONTH
from wearline.formatting import counted
from wearline.settings.monitoring import Cases


def consecutive(rows: Codes, lives: Codes) -> Codes:
    """Number the stretches of these sorted positions that follow each other within one life."""
    begins = (np.diff(rows, prepend=-2) != 1) | (np.diff(lives[rows], prepend=-1) != 0)
    return np.asarray(begins.cumsum() - 1)


def count_episodes(
    statuses: Codes,
    stretches: Codes,
    persistence: Persistence,
    series: pd.DataFrame | None = None,
) -> Codes:
    """Count the episodes that each stretch of readings would open by itself, in the order of the stretches' numbers.

    `series` has each reading's `point`, `clock_ms` and `previous_clock_ms`. Without it, readings are only counted.
    """
    if series is None:
        series = pd.DataFrame({"point": "", "clock_ms": 0, "previous_clock_ms": 0}, index=range(len(statuses)))
    points, clock_ms, previous_clock_ms = (
        series[name].to_numpy() for name in ("point", "clock_ms", "previous_clock_ms")
    )
    samples = Samples(np.arange(len(statuses), dtype=float), clock_ms, statuses)
    numbers, codes = np.unique(stretches, return_inverse=True)
    counts = np.zeros(len(numbers), dtype=np.intp)
    members = pd.Series(codes).groupby(codes).indices
    for code in np.unique(codes[statuses >= Status.WATCH]):
        by_point = {point: members[code][points[members[code]] == point] for point in set(points[members[code]])}
        alarms = AssetAlarms(
            {point: AlarmState(clock_ms=previous_clock_ms[rows[0]]) for point, rows in by_point.items()}
        )
        alarms.update({point: (samples.select(rows), persistence) for point, rows in by_point.items()})
        counts[code] = len(alarms.episodes)
    return counts


def _build_series_clocks(times: Floats, assets: Labels, points: Labels) -> pd.DataFrame:
    """Return the `series` of `count_episodes`. Each series' clock starts at its first reading among these."""
    by_series = pd.Series(times).groupby([assets, points])
    clock_ms = ((times - by_series.transform("min")) * 1000).fillna(0).round().astype(np.int64)
    previous_clock_ms = clock_ms.groupby([assets, points]).shift(fill_value=0)
    return pd.DataFrame({"point": points, "clock_ms": clock_ms, "previous_clock_ms": previous_clock_ms})


class CaseCounter:
    """Counts cases among held-out readings, which are in order. A reading with no time is in no case.

    Parameters
    ----------
    stretches
        A number for each run of readings that followed each other in one life.
    healthy
        The readings on which a case is false.
    faults
        A number for each fault, with the suspect readings that led up to it; -1 outside any.
    """

    def __init__(self, data: Dataset, stretches: Codes, healthy: Mask, faults: Codes, rules: Cases) -> None:
        self.times = data.readings["time"].to_numpy(np.float64)
        self.dated = data.dated
        self.persistence = get_persistence(rules, dated=data.dated)
        # Simulated readings have neither.
        self.assets, self.points = data.readings.reindex(columns=["asset", "point"], fill_value="").to_numpy().T
        self.series = _build_series_clocks(self.times, self.assets, self.points)
        timed = ~np.isnan(self.times)
        self.healthy, self.faulty = np.flatnonzero(healthy & timed), np.flatnonzero((faults >= 0) & timed)
        self.healthy_stretches, self.faults = consecutive(self.healthy, stretches), faults[self.faulty]

    def caught(self, grades: Codes) -> Mask:
        """Tell for each fault whether it would have got a case."""
        return count_episodes(grades[self.faulty], self.faults, self.persistence, self.series.iloc[self.faulty]) > 0

    def false_cases(self, grades: Codes) -> Codes:
        """Count the cases of each healthy stretch."""
        return count_episodes(
            grades[self.healthy], self.healthy_stretches, self.persistence, self.series.iloc[self.healthy]
        )

    def figures(self, grades: Codes) -> dict[str, float | None]:
        """Give the metrics of a decision. Each is None where no reading could show it."""
        caught, false_cases, months = self.caught(grades), int(self.false_cases(grades).sum()), self._asset_months()
        return {
            "faults": len(caught) or None,
            "faults_with_a_case": int(caught.sum()) if len(caught) else None,
            "false_cases": false_cases if len(self.healthy) else None,
            "asset_months": months,
            "false_cases_per_asset_month": false_cases / months if months else None,
        }

    def _asset_months(self) -> float | None:
        """Give the time that the healthy readings stand for, at their usual pace, so that stops do not count.

        The points of a machine share its time.
        """
        rows = pd.DataFrame({"time": self.times, "asset": self.assets, "point": self.points}).iloc[self.healthy]
        series = [self.healthy_stretches, rows["point"]]
        steps = rows["time"].groupby(series).diff()
        if not self.dated or not (steps > 0).any():
            return None
        paces = steps.groupby(series).transform("median").fillna(steps.median())
        seconds = paces.groupby([rows["asset"], rows["point"]]).sum()
        return finite_or_none(seconds.groupby(lambda name: machine_of(name[0])).mean().sum() / SECONDS_A_MONTH)


def cases_in_words(metrics: dict[str, float | None]) -> str:
    """Write the figures of `CaseCounter` as a sentence; nothing if there are none."""
    parts = []
    if metrics.get("faults"):
        parts.append(f"a case for {metrics['faults_with_a_case']:,} of {metrics['faults']:,} labelled faults")
    if (false_cases := metrics.get("false_cases")) is not None:
        months = metrics.get("asset_months")
        span = f" in {months:,.{0 if months >= 100 else 1 if months >= 1 else 3}f} asset-months" if months else ""
        parts.append(counted(int(false_cases), "false case") + span)
    return f"It would have opened {', and '.join(parts)}." if parts else ""
