"""A fleet's readings in memory: what models are trained on, judged on and asked about."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearline.arrays import Codes

SECONDS_A_DAY = 86_400.0
EVENT_COLUMNS = {"asset": "str", "time": "float64", "event": "str", "end": "float64", "label": "str"}
_AT = " \N{MIDDLE DOT} "


def machine_of(name: str) -> str:
    """Give the asset of a name that `Dataset.by_point` may have made."""
    return name.partition(_AT)[0]


def no_events() -> pd.DataFrame:
    """Give the events of a fleet that has none."""
    return pd.DataFrame(columns=list(EVENT_COLUMNS)).astype(EVENT_COLUMNS)


@dataclass(frozen=True)
class Dataset:
    """Readings in order of asset, time, file and row.

    Attributes
    ----------
    readings
        One row a reading, with a RangeIndex:

        - `reading`: an int64 id that lasts as long as the store
        - `asset`: empty when unknown
        - `time`: seconds since 1970 UTC when `dated`, else the fleet's own number; NaN when unknown
        - `point`: the measurement point of a recording; empty when unknown. A model's probe has no such column.
        - `file`, `row`: where it came from
        - `number`, `in_history`: only in a fleet with no times. The number is that of `wearline.data.order`, among
          the readings that were loaded. One that came with a label is an example, and not in its asset's history.
        - `condition`: `ok`, `stopped`, or what is wrong with a sensor. Models see only `ok` readings.
        - `speed_rpm`: NaN when unknown
        - `label`: missing when unlabelled
        - `presumed`: the label is the healthy one only because no event says otherwise
        - `suspect`: unlabelled because a fault or failure followed soon, or a case was open
    features
        The same rows. Columns are floats, which may be NaN, or text. For a recording, the mean of its windows.
    events
        The events sheet in order of time, with `time` and `end` on the scale of the readings.
    fetch_windows
        Gives the windows of the recordings with these ids, as features and a `reading` column. Table fleets
        have none.
    """

    readings: pd.DataFrame
    features: pd.DataFrame
    dated: bool = False
    events: pd.DataFrame = field(default_factory=no_events)
    fetch_windows: Callable[[NDArray[np.int64]], pd.DataFrame] | None = None

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def time_unit(self) -> float:
        """The steps of `time` in one unit of the settings and reports: a day, or 1."""
        return SECONDS_A_DAY if self.dated else 1.0

    def take(self, rows: NDArray[Any] | slice) -> Self:
        """Keep the rows at these positions, or under this mask."""
        return replace(
            self,
            readings=self.readings.iloc[rows].reset_index(drop=True),
            features=self.features.iloc[rows].reset_index(drop=True),
        )

    def with_numbers_as_times(self) -> Self:
        """Let each reading's number in its asset's history stand for its `time`, in a fleet that has no times."""
        if "number" not in self.readings:
            return self
        numbers = self.readings["number"].where(self.readings["in_history"])
        return replace(self, readings=self.readings.assign(time=numbers))

    def usable(self) -> Self:
        """Give what models see: the readings of running machines with working sensors, `with_numbers_as_times`."""
        usable = (self.readings["condition"] == "ok").to_numpy()
        return (self if usable.all() else self.take(usable)).with_numbers_as_times()

    def by_point(self) -> tuple[Self, Codes]:
        """Make each measurement point an asset, with its machine's events, for models that follow a history.

        Also gives the position that each reading had.
        """
        readings = self.readings
        if "point" not in readings or (readings["point"] == "").all():
            return self, np.arange(len(self))
        names = readings["asset"] + (_AT + readings["point"]).where(readings["point"] != "", "")
        order = np.argsort(pd.factorize(names, sort=True)[0], kind="stable")
        series = pd.DataFrame({"asset": readings["asset"], "name": names}).drop_duplicates()
        events = self.events.merge(series).assign(asset=lambda rows: rows["name"])[list(EVENT_COLUMNS)]
        return replace(self, readings=readings.assign(asset=names, point=""), events=events).take(order), order

    def windows(self) -> tuple[pd.DataFrame, Codes]:
        """Give the rows that a classifier sees, in order of reading, and the position of each one's reading.

        A recording may have hundreds of windows, so `take` a bounded number of readings first.
        """
        if self.fetch_windows is None:
            return self.features, np.arange(len(self))
        windows = self.fetch_windows(self.readings["reading"].to_numpy())
        owner = pd.Index(self.readings["reading"]).get_indexer(windows["reading"])
        order = np.argsort(owner, kind="stable")
        return windows.reindex(columns=self.features.columns).iloc[order].reset_index(drop=True), owner[order]
