"""The `life` model: remaining running time for every reading, and a line for the planner."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wearline.data.dataset import Dataset
from wearline.estimators.life import RULRegressor
from wearline.models.life.notes import Notes
from wearline.models.life.running_time import running_time
from wearline.models.model import Memory

# A mean of lives cut off at the horizon never quite reaches it.
_AT_HORIZON = 0.95


class LifeModel:
    """Gives `rul`, `rul_low`, `rul_high`, `wearing` and the `Notes`. A value at the horizon means "or more"."""

    def __init__(self, estimator: RULRegressor, data: Dataset, *, time_is_age: bool) -> None:
        self.estimator = estimator
        self.columns: list[str] = [name for name in estimator.fitted_.columns if name in data.features]
        self.horizon: float = estimator.horizon_
        self.dated = data.dated
        self.time_is_age = time_is_age

    def verdicts(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """Give one row for each usable reading, and bring `memory` up to date."""
        data, order = data.by_point()
        watched = self.estimator.seen_.columns if self.estimator.seen_ else []
        others = [name for name in watched if name in data.features and name not in self.columns]
        data = replace(data, features=data.features.reindex(columns=[*self.columns, *others]))
        clock = running_time(data, time_is_age=self.time_is_age, memory=memory)
        state = np.zeros((len(clock.lives), self.estimator.fitted_.state_size))
        for life, row in zip(clock.lives, state, strict=True):
            if life.remembered:
                row[:] = memory[life.asset]["sums"]

        lives, places = clock.histories(data)
        sums = state[places]
        forecast = self.estimator.forecast(lives, sums)
        state[places] = sums
        for life, row in zip(clock.lives, state, strict=True):
            memory[life.asset] = {
                "life": life.number,
                "time": float(clock.time[life.last]),
                "running": bool(clock.running[life.last]),
                "age": float(clock.age[life.last]),
                "sums": row.tolist(),
            }

        beyond = forecast.estimate >= _AT_HORIZON * self.horizon
        rul = np.where(beyond, self.horizon, forecast.estimate)
        high = np.clip(forecast.high, rul, self.horizon)
        usable = (data.readings["condition"] == "ok").to_numpy()
        answers = np.column_stack([rul, forecast.low, high, forecast.trending, forecast.unseen])
        table = lives.in_frame_order(answers)[usable][order[usable].argsort()]
        verdicts = pd.DataFrame(table[:, :3], columns=["rul", "rul_low", "rul_high"])
        notes = Notes(self.horizon, self.dated, self.estimator.family_ == "age", watched)
        return verdicts.assign(**notes.of(table), rul_horizon=self.horizon, wearing=table[:, 0] < self.horizon)
