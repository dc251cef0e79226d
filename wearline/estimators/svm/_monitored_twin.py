"""Detect with a PCA monitor, then name the fault with a twin SVM."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from wearline.arrays import Floats
from wearline.estimators.anomaly import PCAMonitor
from wearline.estimators.base import Classifier, Count, Positive, Seed, Share
from wearline.estimators.svm._twin_svc import TwinSVC

_FOLDS = 5
_MIN_ROWS_TO_CALIBRATE = 20


@dataclass(eq=False, repr=False, kw_only=True)
class MonitoredTwinSVC(Classifier):
    """Call a row healthy unless a `PCAMonitor` raises an alarm; then a `TwinSVC` names the fault.

    The monitor learns only the healthy rows, and the twin SVM only the faults, with balanced classes. The
    SVM sees every feature, since the healthy components can hide a fault. A fault that lies within the
    healthy rows' spread is never detected, however well it is labelled.

    Parameters
    ----------
    normal : label, optional
        The healthy label; by default the largest class.
    n_components, rule
        As in `PCAMonitor`.
    confidence : float, default=0.99
        The share of healthy rows to leave without an alarm. With 20 healthy rows or more, the theoretical
        limits are raised until that holds in five contiguous folds, each left out in turn.
    C, gamma
        As in `TwinSVC`.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    monitor_ : PCAMonitor
        The monitor of the healthy rows.
    namer_ : TwinSVC or None
        None when there is only one fault to name.
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Zhu Zhenjie, Du Fuxin and Yang Wanggong, on fault monitoring with PCA and a twin SVM (in Chinese).

    Examples
    --------
    >>> from wearline.estimators import MonitoredTwinSVC
    >>> X, y = [[bar] for bar in range(20)] + [[40], [42], [45]], ["ok"] * 20 + ["blocked"] * 3
    >>> MonitoredTwinSVC(normal="ok", random_state=0).fit(X, y).predict([[10], [43]]).tolist()
    ['ok', 'blocked']
    """

    normal: Any = None
    n_components: Count | Share | None = 0.9
    confidence: Share = 0.99
    rule: Literal["either", "both"] = "either"
    C: Positive = 2.0
    gamma: Positive | None = None
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the monitor to the healthy rows and the twin SVM to the others.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The training rows.
        y : array-like of shape (rows,)
            Each row's label.

        Returns
        -------
        MonitoredTwinSVC
            The fitted estimator.
        """
        rows, codes = self._training_rows(X, y)
        labels = self.classes_.tolist()
        if self.normal is not None and self.normal not in labels:
            raise ValueError(f"The healthy label {self.normal!r} is none of the classes {labels}.")
        self.normal_code_ = int(np.bincount(codes).argmax()) if self.normal is None else labels.index(self.normal)
        faulty = codes != self.normal_code_
        healthy = rows[~faulty]
        if len(healthy) < 2:
            raise ValueError(f"The monitor needs two healthy rows or more; {labels[self.normal_code_]!r} has one.")
        self.monitor_ = self._monitor(healthy)
        if len(healthy) >= _MIN_ROWS_TO_CALIBRATE:
            folds = np.array_split(np.arange(len(healthy)), _FOLDS)
            ratios = [-self._monitor(np.delete(healthy, f, axis=0)).score_samples(healthy[f]) for f in folds]
            self.monitor_.limits_ *= max(np.quantile(np.concatenate(ratios), self.confidence), 1)
        self.namer_ = None
        if len(labels) > 2:
            namer = TwinSVC(C=self.C, gamma=self.gamma, class_weight="balanced", random_state=self.random_state)
            self.namer_ = namer.fit(rows[faulty], codes[faulty])
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give shares in which the likeliest fault passes the healthy class exactly at an alarm.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The rows to judge.

        Returns
        -------
        ndarray of shape (rows, classes)
            Shares that sum to 1, in the order of `classes_`.
        """
        rows = self._rows(X)
        names = np.ones((len(rows), 1)) if self.namer_ is None else self.namer_.predict_proba(rows)
        odds = np.minimum(-self.monitor_.score_samples(rows), 1e6) ** 4
        faults = odds[:, None] * names / names.max(axis=1, keepdims=True)
        shares = np.insert(faults, self.normal_code_, 1.0, axis=1)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on classes that overlap the healthy one
        return tags

    def _monitor(self, healthy: Floats) -> PCAMonitor:
        return PCAMonitor(self.n_components, confidence=self.confidence, rule=self.rule).fit(healthy)
