"""Faults as a plant counts them: by episode, not by reading."""

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Labels, finite_or_none
from wearline.data.dataset import SECONDS_A_DAY, Dataset, machine_of

SECONDS_A_MONTH = 365.25 / 12 * SECONDS_A_DAY


def fault_episodes(readings: pd.DataFrame, normal: str | None) -> Codes:
    """Number the runs of one fault on one asset, in readings that are in order; -1 is outside any.

    Unlabelled readings within a run belong to it, and so do the suspect ones that lead up to it.
    """
    assets = pd.factorize(readings["asset"])[0]
    labels = pd.factorize(readings["label"])[0]
    rows = np.flatnonzero(labels >= 0)
    changed = (np.diff(labels[rows], prepend=-1) != 0) | (np.diff(assets[rows], prepend=-1) != 0)
    run = np.full(len(readings), np.nan)
    run[rows] = np.where(readings["label"].iloc[rows] == normal, -1, np.cumsum(changed))
    runs = pd.Series(run).groupby(assets)
    before, after = runs.ffill().to_numpy(), runs.bfill().fillna(-1).to_numpy()
    return np.where((before == after) | readings["suspect"], after, -1).astype(np.intp)


def caught_episodes(data: Dataset, episodes: Codes, verdicts: Labels) -> dict[str, float | None]:
    """Count the episodes whose fault was named while it lasted, and give the median warning of those.

    The warning runs from the first right verdict, which may precede the label, to the episode's last reading.
    """
    inside = episodes >= 0
    readings, by = data.readings[inside], episodes[inside]
    right = readings["label"].groupby(by).transform("last") == verdicts[inside]
    caught = (right & readings["label"].notna()).groupby(by).any()
    warning = readings["time"].groupby(by).max() - readings["time"].where(right).groupby(by).min()
    return {
        "episodes": int(readings["label"].notna().groupby(by).any().sum()),
        "episodes_caught": int(caught.sum()),
        "warning_time": finite_or_none(warning[caught].median() / data.time_unit),
    }


def alarms_per_asset_month(data: Dataset, false_alarm_rate: float | None) -> float | None:
    """Give the healthy readings that would be flagged in a month of one asset, at the fleet's usual pace."""
    if not data.dated or false_alarm_rate is None:
        return None
    series = data.by_point()[0].readings
    steps = series.groupby("asset")["time"].diff()
    pace = SECONDS_A_MONTH / steps[steps > 0].groupby(series["asset"]).median()
    return finite_or_none(false_alarm_rate * pace.groupby(machine_of).sum().mean())
