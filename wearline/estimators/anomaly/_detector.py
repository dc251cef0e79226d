"""The scikit-learn interface of the normal-behaviour model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from wearline.arrays import Codes, Floats
from wearline.estimators.anomaly._baseline import Rows, stack_values
from wearline.estimators.anomaly._fleet import Assessment, FleetMonitor

type _Column = ArrayLike | None


@dataclass(eq=False, repr=False)
class AnomalyDetector(OutlierMixin, FleetMonitor):
    """Learn each machine's normal behaviour, and score how far a reading deviates from it.

    Each machine gets a `NormalBehaviorModel`, and a `ResidualChart` for its residuals. A life that the fit has not seen
    starts from the fleet's model, and learns its level and limits from its own earlier rows. Missing values raise no
    alarm. The methods take this optional metadata about the rows of X:

    - `lives`: a name for each row's history. A history's rows are consecutive and in order of time, and a score depends
      only on the rows up to its own. Without it, each row stands alone and is compared with the fleet.
    - `speed`: the shaft speed in any unit; NaN where it is unknown.
    - `times`: in seconds. Without them, rows are equally spaced and have no thermal lag.

    Parameters
    ----------
    false_alarm_rate : float, default=0.01
        The fraction of healthy rows that may score over 1.
    false_cases_per_year : float, optional
        Set the limits of histories for this many false alarms in a year of `times`, instead of by `false_alarm_rate`.
    context : sequence of int or str, optional
        The columns that explain the others and raise no alarm. By default they are inferred.
    use_other_signals : bool, default=True
        Also predict each signal from all others, if there are three rows for each signal.
    relation_margin : float, default=2
        With `false_cases_per_year`, the factor on the limits of those predictions, since relations change over months.
    time_constants : sequence of float
        Of the moving averages, in seconds: by default from 5 seconds to 2 days. Those of under four rows are left out.
    horizon : float, default=21 days
        How many seconds ahead the limits must hold.
    accuracy : float, default=0.1
        The lowest limit of a signal that is constant or varies only slowly, as a fraction of its level.
    min_deviations : sequence of float, optional
        The lowest limit of each signal in any case.
    max_pooling : float, default=2
        A limit under the median of three or more machines is raised to that, by at most this factor.
    behavior_model : NormalBehaviorModel, optional
        The regression, with its parameters.
    chart : ResidualChart, optional
        The control chart. Without `false_cases_per_year`, the default has a `drift_allowance` of 24.

    Attributes
    ----------
    baselines_ : dict
        By machine, its fitted `behavior` and `chart`.

    References
    ----------
    Schlechtingen and Santos, "Comparative analysis of neural network and regression based condition monitoring
    approaches for wind turbine fault detection", Mechanical Systems and Signal Processing 25, 2011.

    Roberts, "Control chart tests based on geometric moving averages", Technometrics 1, 1959.

    Examples
    --------
    >>> import numpy as np
    >>> from wearline.estimators import AnomalyDetector
    >>> rng = np.random.default_rng(0)
    >>> rpm = rng.uniform(900, 1800, 300)
    >>> detector = AnomalyDetector().fit((rpm / 100 + rng.normal(0, 0.2, 300))[:, None], speed=rpm)
    >>> detector.predict([[16.0], [16.0]], speed=[1600, 1000]).tolist()
    [1, -1]
    """

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        *,
        lives: _Column = None,
        speed: _Column = None,
        times: _Column = None,
        groups: _Column = None,
        healthy: _Column = None,
    ) -> Self:
        """Learn what is healthy, and set the limits.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : None
            Ignored.
        lives, speed, times : array-like of shape (rows,), optional
            As the class describes them.
        groups : array-like of shape (rows,), optional
            Each row's machine; by default `lives`.
        healthy : array-like of shape (rows,), optional
            Marks the rows to learn from; by default all. The others are only history.

        Returns
        -------
        AnomalyDetector
            The fitted estimator.
        """
        rows = self._build_rows(X, lives, speed, times, reset=True)
        rows = rows._replace(
            groups=_as_column(groups, rows.lives), is_active=_as_column(healthy, rows.is_active).astype(bool)
        )
        names = getattr(self, "feature_names_in_", [""] * self.n_features_in_)
        order = np.argsort(pd.factorize(rows.groups)[0], kind="stable")
        self.fit_rows(rows.select(order), list(names), is_dated=times is not None)
        self.offset_ = -1.0
        return self

    def calibrate(self, X: ArrayLike, *, lives: _Column = None, speed: _Column = None, times: _Column = None) -> Self:
        """Set the limits anew for `false_alarm_rate`, from at least 10 healthy rows that the fit has not seen.

        Rows with `lives` set the limits of histories, and rows without them those of rows that stand alone.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Healthy rows.
        lives, speed, times : array-like of shape (rows,), optional
            As the class describes them.

        Returns
        -------
        AnomalyDetector
            The detector, with its new limits.
        """
        self._check_rows(self._build_rows(X, lives, speed, times))
        ratios = np.sqrt(self._assess_arrays(X, lives, speed, times).scores)
        if lives is None and times is None:
            self.standalone_threshold_ = self._select_threshold(ratios * self.standalone_threshold_, is_unseen=True)
        else:
            self.threshold_ = self._select_threshold(ratios * self.threshold_, is_unseen=True)
        return self

    def score_samples(
        self, X: ArrayLike, *, lives: _Column = None, speed: _Column = None, times: _Column = None
    ) -> Floats:
        """Return each row's score as a multiple of the limit, negated: under -1 is an alarm.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to score.
        lives, speed, times : array-like of shape (rows,), optional
            As the class describes them.

        Returns
        -------
        ndarray of shape (rows,)
            Lower is more abnormal.
        """
        return -np.nan_to_num(self._assess_arrays(X, lives, speed, times).scores)

    def decision_function(self, X: ArrayLike, **metadata: ArrayLike) -> Floats:
        """Return a score that is negative for an alarm.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to score.
        **metadata
            `lives`, `speed` and `times`, as in `score_samples`.

        Returns
        -------
        ndarray of shape (rows,)
            Lower is more abnormal.
        """
        return self.score_samples(X, **metadata) - self.offset_

    def predict(self, X: ArrayLike, **metadata: ArrayLike) -> Codes:
        """Return -1 for an alarm and 1 otherwise.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to score.
        **metadata
            `lives`, `speed` and `times`, as in `score_samples`.

        Returns
        -------
        ndarray of shape (rows,)
            -1 or 1 for each row.
        """
        return np.where(self.decision_function(X, **metadata) >= 0, 1, -1)

    def fit_predict(self, X: ArrayLike, y: object = None, **metadata: ArrayLike) -> Codes:
        """Fit, and then score the same rows with the same metadata.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : None
            Ignored.
        **metadata
            `lives`, `speed`, `times`, `groups` and `healthy`, as in `fit`.

        Returns
        -------
        ndarray of shape (rows,)
            -1 or 1 for each row.
        """
        known = {name: metadata[name] for name in ("lives", "speed", "times") if name in metadata}
        return self.fit(X, **metadata).predict(X, **known)

    def residuals(self, X: ArrayLike, *, lives: _Column = None, speed: _Column = None, times: _Column = None) -> Floats:
        """Return each value less its expected value.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to score.
        lives, speed, times : array-like of shape (rows,), optional
            As the class describes them.

        Returns
        -------
        ndarray of shape (rows, features)
            The residuals.
        """
        return self._assess_arrays(X, lives, speed, times).departures

    def _assess_arrays(self, X: ArrayLike, lives: _Column, speed: _Column, times: _Column) -> Assessment:
        rows = self._build_rows(X, lives, speed, times)
        machines = {life: group for group, baseline in self.baselines_.items() for life in baseline.lives}
        groups = np.array([machines.get(life, life) for life in rows.lives.tolist()], object)
        return self.assess(rows._replace(groups=groups), {}, {} if self.is_dated_ else None)

    def _build_rows(self, X: ArrayLike, lives: _Column, speed: _Column, times: _Column, *, reset: bool = False) -> Rows:
        if not reset:
            check_is_fitted(self)
            if (lives is not None or times is not None) and self.is_dated_ != (times is not None):
                raise ValueError(
                    f"The detector was fitted {'with' if self.is_dated_ else 'without'} times; do the same."
                )
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite=False, reset=reset)
        missing = np.full(len(values), np.nan)
        names = _as_column(lives, np.zeros(len(values))).astype(object)
        positions = _as_column(times, missing if lives is None else np.arange(len(values))).astype(np.float64)
        is_active = np.ones(len(values), bool)
        return Rows(stack_values(values, _as_column(speed, missing)), positions, names, names, is_active, ~is_active)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _as_column(values: _Column, default: np.ndarray) -> np.ndarray:
    column = default if values is None else np.asarray(values)
    if column.shape != default.shape:
        raise ValueError(
            f"lives, speed, times, groups and healthy need {len(default)} values, one a row; got shape {column.shape}."
        )
    return column
