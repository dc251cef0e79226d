"""Remaining life from one indicator's trend, such as the RMS of vibration."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from wearline.arrays import Floats
from wearline.estimators.base import Histories
from wearline.estimators.life._columns import LifeColumns, indicator_of
from wearline.estimators.life._onset_curve import OnsetCurve, TrendFit
from wearline.estimators.life._ranges import tails


@dataclass(eq=False, repr=False, kw_only=True)
class DegradationTrend(BaseEstimator):
    """Finds the onset of wear, fits a curve from there, and extends it to the failure level.

    The curve is level + slope (exp(k t) - 1) / k. Its rate k is averaged over its fit to the readings, so it
    runs from a straight line to a steep exponential. Each row's answer comes from that row's past only. With
    no onset, or no trend towards the failure level, there is no estimate, and the answer is NaN.

    Parameters
    ----------
    asset, time : column names, optional
        As in `RULRegressor`.
    indicator : column name, optional
        What to follow; it may rise or fall. By default, the only other numeric column.
    onset_level : float, optional
        Wear starts when the smoothed indicator passes this. By default it starts when the indicator has left
        the asset's own baseline by more than its noise, and by a tenth of the way to the failure level.
    failure_level : float, optional
        By default, the median last level of the lives that failed.

    Attributes
    ----------
    failure_level_ : float
        The failure level, given or learned.

    References
    ----------
    Chen Yang, Liu Qinming and Zheng Yihan, on predicting a machine's state and life from small, imbalanced
    samples (in Chinese).

    Gebraeel, Lawley, Li and Ryan, "Residual-life distributions from component degradation signals: a Bayesian
    approach", IIE Transactions 37, 2005.

    Examples
    --------
    >>> import pandas as pd
    >>> from wearline.estimators import DegradationTrend
    >>> pump = pd.DataFrame({"time": range(61), "rms": [2 + 0.1 * max(t - 30, 0) for t in range(61)]})
    >>> DegradationTrend(failure_level=7).fit(pump).predict(pump)[[10, 60]].round()
    array([nan, 18.])
    """

    asset: Any = None
    time: Any = None
    indicator: Any = None
    onset_level: float | None = None
    failure_level: float | None = None

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learn the failure level, unless it is given.

        Parameters
        ----------
        X : data frame
            Each asset's whole history, in any order of rows.
        y : array-like of shape (rows,), optional
            The life that each row had left, or NaN for a life that has not failed.

        Returns
        -------
        DegradationTrend
            The fitted estimator.
        """
        self.life_columns_ = LifeColumns(self.asset, self.time)
        lives = self.life_columns_.learn(X, y)
        self.indicator_ = self.indicator
        if self.indicator is None:
            numeric = lives.numeric
            if len(numeric) != 1:
                raise ValueError(f"Name the column to follow with indicator=; the frame has {numeric[:20]}.")
            (self.indicator_,) = numeric
        values = indicator_of(lives, self.indicator_)
        self.curve_ = OnsetCurve().fit(values, lives, self.onset_level, self.failure_level)
        self.failure_level_ = self.curve_.failure_level
        return self

    def predict(self, X: Any) -> Floats:
        """Give each row's time to the failure level, in the unit of `y`, or else of time (days for dates).

        Parameters
        ----------
        X : data frame
            Each asset's whole history, in any order of rows.

        Returns
        -------
        ndarray of shape (rows,)
            The life that each row has left.
        """
        lives, trend = self._follow(X)
        return lives.in_frame_order(trend.median)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Give (low, high) for each row, from the uncertainty of the curve, widened to hold on the past failures.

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
        lives, trend = self._follow(X)
        return lives.in_frame_order(np.column_stack([trend.quantile(level) for level in tails(coverage)]))

    def describe(self, X: Any) -> pd.DataFrame:
        """Describe the curve that is fitted up to each row.

        Parameters
        ----------
        X : data frame
            Each asset's whole history, in any order of rows.

        Returns
        -------
        data frame
            Each row's `since_onset`, and the curve's `level` and `slope`.
        """
        lives, trend = self._follow(X)
        table = np.column_stack([lives.age - trend.onset, trend.level, trend.slope])
        columns = ["since_onset", "level", "slope"]
        return pd.DataFrame(lives.in_frame_order(table), index=lives.frame.index, columns=columns)

    def _follow(self, X: Any) -> tuple[Histories, TrendFit]:
        check_is_fitted(self)
        lives = self.life_columns_.read(X)
        state = np.zeros((len(lives.ends), self.curve_.state_size))
        everything = np.ones(len(lives), dtype=bool)
        return lives, self.curve_.follow(indicator_of(lives, self.indicator_), lives, everything, state)
