"""Recognizing a stopped machine in a table's values."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

STOPPED_FRACTION = 0.05
"""A speed, power or current under this fraction of its running level is that of a stopped machine."""
_DRIVE_NAME = re.compile(r"(?<![a-z])(speed|rpm|power|kw|current|amps|torque|load)(?![a-z])")
_WEATHER_NAME = re.compile(r"wind|air_speed|factor|setpoint")
_MIN_STOPPED_FRACTION = 0.005


def find_drive_columns(names: Iterable[str]) -> list[str]:
    """Return the canonical names that are of a machine's own speed, power, current, torque or load."""
    return [name for name in names if _DRIVE_NAME.search(name) and not _WEATHER_NAME.search(name)]


def suggest_running_level(table: pd.DataFrame) -> tuple[str, float, float] | None:
    """Return a column that shows stops, a level for `running_above`, and the fraction of rows at or under it.

    The level lies where the column has the fewest values between its stopped and its running ones.
    """
    candidates = []
    numbers = table.select_dtypes("number")
    for name in find_drive_columns(numbers):
        values = numbers[name].dropna()
        running = values.quantile(0.99)
        if running > 0 and (values.abs() < STOPPED_FRACTION * running).mean() >= _MIN_STOPPED_FRACTION:
            counts, edges = np.histogram(values / running, np.arange(STOPPED_FRACTION, 0.5, 2 * STOPPED_FRACTION))
            level = float(f"{(edges[counts.argmin()] + STOPPED_FRACTION) * running:.2g}")
            candidates.append((counts.min(), name, level, float((values <= level).mean())))
    return min(candidates)[1:] if candidates else None
