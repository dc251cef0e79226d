"""Remaining useful life from the histories of a fleet."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from wearline.arrays import Codes, Floats, Mask
from wearline.estimators.base import Histories
from wearline.estimators.life._choice import FAILURES_TO_VALIDATE, choose, predict_held_out
from wearline.estimators.life._columns import LifeColumns
from wearline.estimators.life._families import FAILURES_NEEDED, Design, Families, FitOptions
from wearline.estimators.life._onset_curve import TrendFit
from wearline.estimators.life._ranges import Ranges, tails
from wearline.estimators.life._seen_range import LASTING, SeenRange
from wearline.estimators.life._unknown_age import (
    RangesByAge,
    compute_quantiles_by_age,
    fit_ranges_by_age,
    truncate_starts,
)

_BLOCK_ROWS = 65_536


@dataclass(frozen=True)
class Forecast:
    """By row: the estimate, its range, and whether there is a wear trend. Only `high` may pass the horizon."""

    estimate: Floats
    low: Floats
    high: Floats
    trending: Mask
    unseen: Codes
    """The position, in `seen_.columns`, of a column that is outside the range seen in training, or -1."""


@dataclass(eq=False, repr=False)
class RULRegressor(RegressorMixin, BaseEstimator):
    """Remaining useful life, with a calibrated range, from each row's past only.

    It finds the operating regimes, the sensors that follow wear and a health index. Then it chooses, by
    cross-validation over lives, the simplest of these that is within one standard error of the best:

    - `age`: a Weibull survival curve, which reads no sensor
    - `trend`: the curve of `DegradationTrend`, extended to the failure level; or only age and the late stage of wear
    - `fleet_curve`: the wear curves of past failures as a Bayesian prior; needs 3 failures
    - `trees`: boosted trees that correct the fleet's curve; needs 8 failures

    Parameters
    ----------
    asset : column name, optional
        Tells the lives apart, so give a repaired machine a new name. By default, the column `asset` if there
        is one; otherwise all rows are one history.
    time : column name, optional
        Dates or numbers, spaced in any way. By default, the column `time` if there is one; otherwise the order
        of the rows.
    horizon : float, optional
        Estimates stop here, and one that equals it means "this or more". By default, the cap of the training
        labels if they have one, or else two thirds of the median life; with no failure, the longest history.
    family : {"age", "trend", "fleet_curve", "trees"}, optional
        Skips the choice.
    indicator, onset_level, failure_level : optional
        A column for `trend` to follow in place of the health index, and its levels; see `DegradationTrend`.
        With an indicator and a failure level, no past failure is needed.
    random_state : int, default=0
        Makes the result repeatable.

    Attributes
    ----------
    family_ : str
        The family that serves.
    horizon_ : float
        The horizon, given or learned.
    sensors_ : list
        The columns that the health index or the late stage of wear reads.
    conditions_ : list
        The columns that were found to set the operating regime.
    leaderboard_ : list of dict
        Each family's `name` and cross-validated `rmse`. Empty with fewer than 3 failures.
    validation_ : ndarray of shape (n, 4)
        A few hundred cross-validated rows to plot: the truth, the estimate, and the ends of its 90% range.

    References
    ----------
    Gebraeel, Lawley, Li and Ryan, "Residual-life distributions from component degradation signals: a Bayesian
    approach", IIE Transactions 37, 2005.

    Examples
    --------
    Five simulated pumps, whose vibration grows until they fail:

    >>> import numpy as np
    >>> import pandas as pd
    >>> from wearline.estimators import RULRegressor
    >>> lives = [np.arange(days, 0, -1) for days in (90, 140, 110, 75, 125)]
    >>> left = np.concatenate(lives)
    >>> X = pd.DataFrame({"asset": np.repeat(range(5), list(map(len, lives))), "rms": 2 + 5 * np.exp(-left / 25)})
    >>> X["rms"] += np.random.default_rng(0).normal(0, 0.05, len(X))
    >>> past = X["asset"] < 4
    >>> model = RULRegressor(horizon=60).fit(X[past], left[past])
    >>> bool(15 < model.predict(X[~past])[-20] < 25)  # 20 days before the last one fails
    True
    """

    asset: Any = None
    time: Any = None
    horizon: float | None = None
    _: KW_ONLY
    family: str | None = None
    indicator: Any = None
    onset_level: float | None = None
    failure_level: float | None = None
    random_state: int | None = 0

    seen_ = None  # Earlier releases stored neither.
    unknown_age_ranges_ = None

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learn from the histories of assets.

        Parameters
        ----------
        X : data frame
            Each asset's whole history, in any order of rows.
        y : array-like of shape (rows,), optional
            The life that each row had left, or NaN for the rows of a life that has not failed. Estimates come
            in this unit; durations are read as days.

        Returns
        -------
        RULRegressor
            The fitted estimator.
        """
        life_columns = LifeColumns(self.asset, self.time)
        return self.fit_lives(life_columns.learn(X, y), life_columns)

    def predict(self, X: Any) -> Floats:
        """Give each row's expected remaining life, capped at the horizon.

        Parameters
        ----------
        X : data frame
            Each asset's whole history, in any order of rows.

        Returns
        -------
        ndarray of shape (rows,)
            The life that each row has left.
        """
        lives = self._read(X)
        return lives.in_frame_order(self.forecast(lives).estimate)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Give (low, high) for each row. `high` stops only at a given horizon, or at the training labels' cap.

        Parameters
        ----------
        X : data frame
            Each asset's whole history, in any order of rows.
        coverage : float, default=0.9
            The share of true lives that the range should hold.

        Returns
        -------
        ndarray of shape (rows, 2)
            The low and the high end.
        """
        lives = self._read(X)
        forecast = self.forecast(lives, coverage=coverage)
        high = np.minimum(forecast.high, self.horizon or self.life_columns_.cap or np.inf)
        return lives.in_frame_order(np.column_stack([forecast.low, high]))

    def fit_lives(self, lives: Histories, life_columns: LifeColumns, *, most: str = "trees") -> Self:
        """Fit to rows that are already arranged as lives, as the pipeline has them.

        Parameters
        ----------
        lives : Histories
            The rows, grouped by life and in order of time.
        life_columns : LifeColumns
            How the columns of a data frame became the values of the lives.
        most : str, default="trees"
            The richest family to try.

        Returns
        -------
        RULRegressor
            The fitted estimator.
        """
        options, names = self._fit_options(lives, life_columns.cap), self._candidates(lives, most)
        self.life_columns_, self.horizon_ = life_columns, options.horizon
        self.leaderboard_: list[dict[str, Any]] = []
        self.ranges_: Ranges | None = None
        self.validation_ = np.empty((0, 4))
        choice = choose(names, lives, options) if lives.failed.sum() >= FAILURES_TO_VALIDATE else None
        design = choice.design if choice else Design(names[-1], staged=names[-1] != "age")
        self.fitted_ = fitted = Families([design], lives, options)
        reads_sensors = (fitted.onset or fitted.late_stage) if design.family == "trend" else fitted.curve
        self.family_ = design.family if reads_sensors else "trend" if fitted.late_stage else "age"
        self.sensors_ = list(dict.fromkeys(sensor for part in fitted.readers for sensor in part.sensors))
        self.conditions_ = [found.column for part in fitted.readers[:1] for found in part.conditions]
        # Stated levels say what the indicator's values mean, though no machine has shown them yet.
        self.seen_ = SeenRange().fit(lives, options.scale, None if self.failure_level is None else self.indicator)
        ranges_by_age: RangesByAge = []
        if choice:
            self.leaderboard_ = choice.leaderboard
            if self.family_ != "age":
                self.ranges_ = Ranges().fit(choice.estimates, choice.sample, options.horizon)
                if not life_columns.time_is_age:
                    (estimates,), copies = predict_held_out(choice.folds, [choice.design], truncate_starts(lives))
                    ranges_by_age = fit_ranges_by_age(estimates, copies, options.horizon)
            self._keep_sample(choice.estimates, choice.sample)
        self.unknown_age_ranges_ = ranges_by_age
        return self

    def forecast(self, lives: Histories, state: Floats | None = None, *, coverage: float = 0.9) -> Forecast:
        """Estimate every row of the lives, going on from where earlier rows ended.

        Parameters
        ----------
        lives : Histories
            The rows, grouped by life and in order of time.
        state : ndarray of shape (lives, `fitted_.state_size`), optional
            All zero for a life that is new. It is updated in place.
        coverage : float, default=0.9
            The share of true lives that the range should hold.

        Returns
        -------
        Forecast
            Each row's estimate and range, with what they rest on.
        """
        levels = tails(coverage)
        if state is None:
            state = np.zeros((len(lives.ends), self.fitted_.state_size))
        found, life, unseen = np.empty((4, len(lives))), lives.life, np.full(len(lives), -1)
        for start in range(0, len(lives), _BLOCK_ROWS):
            rows = slice(start, start + _BLOCK_ROWS)
            inside = np.zeros(len(lives), dtype=bool)
            inside[rows] = True
            block, memory = lives.take(inside), state[life[start] : life[rows][-1] + 1]
            (estimate,), trend, late = self.fitted_.follow([Design(self.family_)], block, inside[rows], memory)
            low, high = (self._quantile(estimate, trend, block.age, level) for level in levels)
            if self.unknown_age_ranges_ is not None and not block.from_new.all():
                bounds = [self._quantile_of_unknown_age(estimate, trend, block.age, level) for level in levels]
                low = np.where(block.from_new[block.life], low, np.minimum(low, bounds[0]))
                high = np.where(block.from_new[block.life], high, np.maximum(high, bounds[1]))
            if self.seen_:
                unseen[rows] = self.seen_.outside(block, estimate >= LASTING * self.horizon_)
            # Nothing bounds the life of a machine unlike all others, or a late stage too rarely seen to validate.
            low = np.where((unseen[rows] >= 0) | (late & (self.ranges_ is None)), 0, np.minimum(low, estimate))
            found[:, rows] = estimate, low, np.maximum(high, estimate), late | ~np.isnan(trend.median)
        return Forecast(found[0], found[1], found[2], found[3] > 0, unseen)

    def _quantile(self, estimate: Floats, trend: TrendFit | None, age: Floats, level: float) -> Floats:
        if self.ranges_:
            return self.ranges_.quantile(estimate, level)
        by_age = self.fitted_.survival.quantile(age, level) if self.fitted_.survival else estimate
        if self.family_ == "age" or trend is None:
            return by_age
        return np.where(np.isnan(trend.median), by_age, trend.quantile(level))

    def _quantile_of_unknown_age(self, estimate: Floats, trend: TrendFit, age: Floats, level: float) -> Floats:
        if self.unknown_age_ranges_ or not self.fitted_.survival:
            return compute_quantiles_by_age(self.unknown_age_ranges_ or [], estimate, age, level)
        by_age = self.fitted_.survival.compute_residual_quantile(age, level)
        return by_age if self.family_ == "age" else np.where(np.isnan(trend.median), by_age, estimate)

    def _keep_sample(self, estimates: Floats, lives: Histories) -> None:
        shown = lives.known(self.horizon_) & lives.thinned(300)
        estimates, lives = estimates[shown], lives.take(shown)
        ends = [self._quantile(estimates, None, lives.age, level) for level in tails(0.9)]
        self.validation_ = np.minimum(np.column_stack([lives.remaining, estimates, *ends]), self.horizon_)

    def _read(self, X: Any) -> Histories:
        check_is_fitted(self)
        return self.life_columns_.read(X)

    def _fit_options(self, lives: Histories, cap: float | None) -> FitOptions:
        if self.horizon is not None and not 0 < self.horizon < np.inf:
            raise ValueError(f"horizon must be a positive number; got {self.horizon}.")
        if self.indicator is None and (self.onset_level, self.failure_level) != (None, None):
            raise ValueError("onset_level and failure_level need indicator=, the column that they are levels of.")
        reach = 2 / 3 * np.median(lives.ends[lives.failed]) if lives.failed.any() else lives.ends.max()
        usual = float(f"{reach:.2g}") or 1.0
        horizon = float(self.horizon or cap or usual)
        seed = np.random.default_rng(self.random_state).integers(2**31 - 1)
        # Wear is sought over much of a life even when the planner looks only a little way ahead.
        scale = float(np.clip(horizon, usual / 2, usual))
        return FitOptions(horizon, scale, self.indicator, self.onset_level, self.failure_level, int(seed))

    def _candidates(self, lives: Histories, most: str) -> list[str]:
        failures, names = int(lives.failed.sum()), list(FAILURES_NEEDED)
        if not failures and self.failure_level is None:
            raise ValueError("No life has failed. Give the remaining life of one, or indicator= and failure_level=.")
        if self.family is None:
            return [name for name in names[: names.index(most) + 1] if failures >= FAILURES_NEEDED[name]]
        if self.family not in names:
            raise ValueError(f"family must be one of {names}; got {self.family!r}.")
        if failures < FAILURES_NEEDED[self.family]:
            raise ValueError(f"{self.family} needs {FAILURES_NEEDED[self.family]} failures; there are {failures}.")
        return [self.family]
