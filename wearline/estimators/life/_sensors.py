"""A fleet's sensors on one scale, without their spikes and without the effect of how the machines are run."""

from copy import copy
from typing import Any, Self

import numpy as np

from wearline.arrays import Floats
from wearline.estimators.base import Histories
from wearline.estimators.regimes import Condition, find_conditions

_SAMPLE_ROWS = 20_000


def wear_sample(lives: Histories, scale: float) -> tuple[Histories, Floats]:
    """Give rows whose fate over the next `scale` of time is known, and their wear, which rises to 1 over that time."""
    lives = lives.take(lives.known(scale))
    lives = lives.take(lives.thinned(_SAMPLE_ROWS))
    return lives, np.maximum(1 - lives.remaining / scale, 0) ** 2


class Sensors:
    """The numeric columns that vary, as standard scores within their operating conditions."""

    sensors: list[Any]
    scales: Floats  # by sensor: its lower and upper fence, whether its logarithm is taken, its mean and its sd
    conditions: list[Condition]

    @property
    def columns(self) -> list[Any]:
        """The columns that it reads."""
        return list(dict.fromkeys([*self.sensors, *(condition.column for condition in self.conditions)]))

    def learn(self, lives: Histories, wear: Floats) -> Self:
        """Find the sensors, their scales and the operating conditions."""
        self._learn_scales(lives)
        self.conditions = []
        self.conditions = find_conditions(lives, self.scores(lives), self.sensors, wear)
        return self

    def adopt(self, others: Sensors, kept: list[int]) -> None:
        """Take some of another's sensors, by their positions."""
        self.sensors, self.scales = [others.sensors[index] for index in kept], others.scales[kept]
        self.conditions = [copy(condition) for condition in others.conditions]
        for condition in self.conditions:
            condition.levels, condition.spreads = condition.levels[:, kept], condition.spreads[:, kept]

    def scores(self, lives: Histories) -> Floats:
        """Give a column of scores for each sensor."""
        values = np.empty((len(lives), len(self.sensors)), order="F")
        for index, (low, high, logged, mean, spread) in enumerate(self.scales.tolist()):
            column = lives.numbers(self.sensors[index]).clip(low, high)
            values[:, index] = ((np.log(column) if logged else column) - mean) / spread
        for condition in self.conditions:
            values = condition.remove(values, condition.place(lives))
        return values

    def _learn_scales(self, lives: Histories) -> None:
        self.sensors, table = [], []
        for column in lives.numeric:
            values = lives.numbers(column)
            values = values[~np.isnan(values)]
            if len(values) < max(0.3 * len(lives), 3):
                continue
            ordered = np.sort(values)
            low, middle, high = ordered[[len(values) // 40, len(values) // 2, -1 - len(values) // 40]]
            # What three readings in a row show is the machine; one that goes far beyond it is a spike.
            runs = np.array([values[:-2], values[1:-1], values[2:]])
            low, high = min(low, runs.max(axis=0).min()), max(high, runs.min(axis=0).max())
            if low == high:
                continue
            # Vibration grows by factors, so that on a linear scale the last few readings would be everything.
            logged = low > 0 and high > 3 * middle
            fences = (low / 2, high * 3) if logged else (low - (high - low) / 2, high + (high - low) / 2)
            values = np.log(values.clip(*fences)) if logged else values.clip(*fences)
            self.sensors.append(column)
            table.append([*fences, logged, values.mean(), values.std()])
        self.scales = np.array(table).reshape(-1, 5)
