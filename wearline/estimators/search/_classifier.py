"""The classifier that retraining uses: a search, a calibrated blend and a decision rule."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from wearline.arrays import Codes, Floats
from wearline.estimators.base import Seed, ShareOrAll, TableEncoder, check_parameters, class_codes, generator
from wearline.estimators.search._blend import Calibration, blend
from wearline.estimators.search._decision_rule import set_rule
from wearline.estimators.search._folds import Folds
from wearline.importing import import_lock

_BLOCK_ROWS = 4096


@dataclass(eq=False, repr=False)
class FaultClassifier(ClassifierMixin, BaseEstimator):
    """Name the fault, with no tuning, from few faults and many healthy rows.

    Trees, kernel machines, linear models and the published methods are cross-validated by unit. The weak
    ones are dropped after two folds of five, and the rest are calibrated and blended. The verdict is not
    the most probable class, but the one that does most for Ga within the false-alarm budget.

    Parameters
    ----------
    normal : label, optional
        The healthy label. By default the largest class stands in for it in the decision rule, and no
        false-alarm rate is reported unless there is a budget.
    max_false_alarm_rate : float, optional
        The share of healthy readings that may be flagged. The rule is set so that new data keeps to it
        with 90% confidence, where there are enough healthy readings to show that. It settles for less
        confidence where a few odd readings or machines would otherwise hide the faults. By default no limit.
    random_state : int, optional
        Makes the result repeatable.
    n_jobs : int, default=-1
        Workers for the search; -1 is every core. They are threads unless `joblib.parallel_config` names
        a backend. The result depends on neither.
    evidence_columns : sequence of sequences of str or int, default=()
        Groups of columns, by name or position, that hold a physical diagnosis as shares which sum to 1, such as
        `wearline.features.evidence_columns` finds. Where a group singles out a class, the candidate that reads it
        starts with most of the blend's weight, since such evidence also holds on a machine that was never seen.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted.
    leaderboard_ : list of dict
        For each candidate, heaviest first: `name`; its cross-validated `minority_gmean` and
        `false_alarm_rate` under a rule of its own (None where no reading tells); its `weight` in the
        blend; whether it was `dropped_early`; and any `fallback`, as a sentence.
    cross_validation_ : dict
        The blend's `minority_gmean` and `false_alarm_rate`. The weights and the rule were chosen on the
        same rows, so they flatter a little.
    payoffs_ : ndarray of shape (classes, classes)
        The decision rule: what each verdict (column) earns for each true class (row).

    References
    ----------
    Chen, Liaw and Breiman, "Using random forest to learn imbalanced data", University of California, Berkeley,
    2004.

    Van der Laan, Polley and Hubbard, "Super learner", Statistical Applications in Genetics and Molecular
    Biology 6, 2007.

    Examples
    --------
    >>> from wearline.estimators import FaultClassifier
    >>> X = [[bar] for bar in range(40)] + [[70], [75], [80]]
    >>> model = FaultClassifier("ok", 0.02, random_state=0).fit(X, ["ok"] * 40 + ["blocked"] * 3)
    >>> model.predict([[20], [78]]).tolist()
    ['ok', 'blocked']
    """

    normal: Any = None
    max_false_alarm_rate: ShareOrAll | None = None
    random_state: Seed = None
    _: KW_ONLY
    n_jobs: int | None = -1
    evidence_columns: Sequence[Sequence[Any]] = ()

    geometric_ = False  # how the members are averaged; models that were stored without it take the arithmetic mean

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, readings: ArrayLike | None = None) -> Self:
        """Run the search.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
            In time order. It may have gaps, and a data frame may have text and category columns.
        y : array-like of shape (rows,)
            Each row's label.
        groups : array-like of shape (rows,), optional
            The unit of each row, such as its machine; by default its reading. No unit is split between
            folds, except that a class with one unit is cut into contiguous blocks.
        readings : array-like of shape (rows,), optional
            The reading of each row, where windows share one verdict. The rule is then set on each reading's
            mean probabilities, which is what `decide` should be given.

        Returns
        -------
        FaultClassifier
            The fitted estimator.
        """
        with import_lock:
            from wearline.estimators.search._candidates import CANDIDATES
            from wearline.estimators.search._search import Search, leaderboard, one_thread

        check_parameters(self)
        X = X if isinstance(X, pd.DataFrame) else check_array(X, ensure_all_finite=False)
        rng, budget = generator(self.random_state), self.max_false_alarm_rate
        codes, normal = self._labels(X, y)
        rows, folds = Folds.draw(codes, normal, groups, readings, budget=budget, rng=rng)
        X = X.take(rows, axis=0)
        self.encoder_ = TableEncoder().fit(X)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update({name: value for name, value in vars(self.encoder_).items() if name.endswith("_in_")})
        with one_thread(), Parallel(self.n_jobs, prefer="threads") as parallel:
            seed = int(rng.integers(2**30))
            search = Search(self.encoder_.transform(X), folds, budget, seed, parallel, self._evidence_groups())
            results = search.cross_validate(CANDIDATES)
            chosen = [result for result in results if result.weight]
            self.views_, self.members_ = search.refit(chosen)
            # In a geometric mean, members that are sure and wrong on a new machine would overrule the evidence.
            self.geometric_ = budget is not None and not search.trusts_evidence
            blended = blend(self.members_, (result.scores for result in chosen), geometric=self.geometric_)
            self.calibration_ = Calibration.fit(blended, folds.codes, folds.sizes, folds.rows_per_unit)
            self.payoffs_, self.cross_validation_ = set_rule(self.calibration_(blended), folds, budget)
            self.leaderboard_ = leaderboard(results, folds, budget, self.classes_.tolist())
        if self.normal is None and budget is None:  # No class is known to be healthy, so no alarm is false.
            for figures in (self.cross_validation_, *self.leaderboard_):
                figures["false_alarm_rate"] = None
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Give calibrated probabilities, for a fleet whose classes are as common as they were in training.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
            The rows to judge, with the columns of the training.

        Returns
        -------
        ndarray of shape (rows, classes)
            Shares that sum to 1, in the order of `classes_`.
        """
        check_is_fitted(self, "payoffs_")
        rows, parts = self.encoder_.transform(X), []
        for start in range(0, len(rows), _BLOCK_ROWS):
            views = self.views_(rows[start : start + _BLOCK_ROWS])
            scores = (member.scorer.scores(views[member.view]) for member in self.members_)
            parts.append(blend(self.members_, scores, geometric=self.geometric_))
        return self.calibration_(np.vstack(parts)) if parts else np.empty((0, len(self.classes_)))

    def decide(self, probabilities: ArrayLike) -> NDArray[Any]:
        """Give the verdict for each row of probabilities, such as the mean over a recording's windows.

        Parameters
        ----------
        probabilities : array-like of shape (rows, classes)
            As `predict_proba` gives them.

        Returns
        -------
        ndarray of shape (rows,)
            A label for each row.
        """
        check_is_fitted(self, "payoffs_")
        chances = np.asarray(probabilities, dtype=np.float64)
        if chances.ndim != 2 or chances.shape[1] != len(self.classes_) or not np.isfinite(chances).all():
            raise ValueError(
                f"decide needs finite values of shape (n, {len(self.classes_)}); got shape {chances.shape}."
            )
        return np.asarray(self.classes_[(chances @ self.payoffs_).argmax(axis=1)])

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the verdict for each row.

        Parameters
        ----------
        X : array or data frame of shape (rows, columns)
            The rows to judge, with the columns of the training.

        Returns
        -------
        ndarray of shape (rows,)
            A label for each row.
        """
        return self.decide(self.predict_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _evidence_groups(self) -> list[Codes]:
        """Give the positions of `evidence_columns` among the encoded columns."""
        columns, numeric = self.encoder_.columns_, self.encoder_.numeric_
        positions: dict[Any, int] = {name: at for at, name in enumerate(numeric)}
        positions |= {at: positions[name] for at, name in enumerate(columns) if name in positions}
        if unknown := [column for group in self.evidence_columns for column in group if column not in positions]:
            raise ValueError(f"evidence_columns names {unknown}, which are not numeric columns of X.")
        return [np.array([positions[column] for column in group]) for group in self.evidence_columns]

    def _labels(self, X: Any, y: ArrayLike) -> tuple[Codes, int]:
        """Set `classes_`, and give each row's place in it and that of the healthy class."""
        labels = column_or_1d(y, warn=True)
        check_consistent_length(X, labels)
        if missing := pd.isna(labels).sum():
            raise ValueError(f"y is NaN or missing for {missing} rows; leave unlabelled rows out.")
        self.classes_, codes = class_codes(labels)
        names = self.classes_.tolist()
        if len(names) < 2:
            raise ValueError(f"FaultClassifier needs two classes or more; got one class or none: {names}.")
        if self.normal is not None and self.normal not in names:
            raise ValueError(f"No row has the healthy label {self.normal!r}; the labels are {names}.")
        return codes, int(np.bincount(codes).argmax()) if self.normal is None else names.index(self.normal)
