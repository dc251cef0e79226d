"""Diagnosis from a fingerprint chart, for machines that have no labelled faults."""

from dataclasses import dataclass
from itertools import product
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import NonNegativeInt
from sklearn.utils.validation import check_is_fitted

from wearline.arrays import Codes, Floats, Mask
from wearline.estimators.base import Classifier, Count, Scaler, Seed, Share, class_members, generator, softmax
from wearline.estimators.fingerprints._chart import ENCODINGS, Chart
from wearline.estimators.svm import BoostedSVC

_NOISE_KINDS = ("deltas", "encoded")
_SEVERITIES = (0.5, 2.0)  # drawn rows are between these multiples of their chart row
_QUIET_CONFIDENCE = 0.999
_C = 100.0  # a chart's faults can lie very close together


class EncodedSVC(BoostedSVC):
    """The model of one encoding."""

    def _scaler(self, X: Floats) -> Scaler:
        """Scale all columns alike. Standardising each would blow up those that hold little but noise."""
        return Scaler(X.mean(axis=0), np.full(X.shape[1], np.sqrt(X.var(axis=0).mean()) or 1.0))

    def _votes(self, scores: Floats) -> Floats:
        """Split a vote by the margins, so that a near miss becomes the runner-up."""
        return softmax(2 * scores)


@dataclass(eq=False, repr=False, kw_only=True)
class FingerprintDiagnoser(Classifier):
    """Name the fault whose row of a fingerprint chart, at some severity, explains the deltas.

    Noisy multiples of the chart's rows are encoded so that severity drops out, and a `BoostedSVC` is fitted
    for each encoding and kind of noise. Each model is then tried on fresh rows, and its vote counts for the
    faults that were really behind that answer. Thus a model that cannot tell two faults apart, as ratios
    cannot a fault from its opposite, gives each a half.

    Deltas that do not fit the winner's row are none of the chart's faults: `predict` calls them "unusual", or
    -2 among numbered faults. The probabilities only share out the chart's classes, so see `unexplained` too.

    Parameters
    ----------
    normal : label, optional
        The class of deltas near zero. Without it they have no class: `predict` calls them "no fault", or
        -1 among numbered faults, and their probabilities are even.
    encodings : sequence of {"ratio", "correlation", "unit", "unit_ratio"}, default=all
        Ratios to the reference column; Pearson's correlation with every chart row; the unit vector; the
        unit vector with the ratio of the largest other column.
    noise_on : {"both", "deltas", "encoded"}, default="both"
        Add noise to the deltas, or in proportion to the encoded values, or fit a model for each.
    noise : float, default=0.1
        The standard deviation, as a share of the chart column's root mean square or of the encoded value.
    reference : int or str, optional
        The column that ratios divide by; by default the one that stays furthest from zero.
    rows_per_fault : int, default=200
        The noisy rows that are simulated for each fault.
    n_estimators : int, default=10
        The most boosting rounds of each model.
    random_state : int, optional
        Makes the result repeatable.

    Attributes
    ----------
    quiet_radius_ : float
        Deltas are no fault when their length, in units of the columns' root mean squares, is under this:
        the length that noise alone passes once in 1,000, or half the shortest chart row if that is less.
    accuracies_ : dict of (encoding, kind of noise) to float
        Each model's accuracy on fresh rows with noise on the deltas.
    classes_ : ndarray of shape (classes,)
        The labels, sorted.

    References
    ----------
    Cao Huiling, Gao Sheng and Xue Peng, on diagnosing aero engines with AdaBoost and SVMs (in Chinese).

    Examples
    --------
    >>> from wearline.estimators import FingerprintDiagnoser
    >>> chart, faults = [[12.0, 1.6, 0.0], [-2.0, -2.1, 0.7]], ["compressor", "turbine"]
    >>> diagnoser = FingerprintDiagnoser(normal="ok", random_state=0).fit(chart, faults)
    >>> diagnoser.predict([[22.0, 2.8, 0.1], [0.2, 0.0, 0.0], [0.0, 9.0, 9.0]]).tolist()
    ['compressor', 'ok', 'unusual']
    """

    normal: Any = None
    encodings: tuple[str, ...] | list[str] = ENCODINGS
    noise_on: Literal["both", "deltas", "encoded"] = "both"
    noise: Share = 0.1
    reference: NonNegativeInt | str | None = None
    rows_per_fault: Count = 200
    n_estimators: Count = 10
    random_state: Seed = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn a chart: a row of deltas for each fault, or several, and the faults' names.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The chart.
        y : array-like of shape (rows,)
            The fault of each row.

        Returns
        -------
        FingerprintDiagnoser
            The fitted estimator.
        """
        rows, codes = self._training_rows(X, y)
        if not self.encodings or not set(self.encodings) <= set(ENCODINGS):
            raise ValueError(f"encodings must be some of {ENCODINGS}; got {self.encodings}.")
        self._read_chart(rows, codes)
        lengths = np.linalg.norm(self.chart_.rows / self.chart_.sizes, axis=1)
        self.quiet_radius_ = float(min(self._noise_radius(), lengths.min() / 2))
        rng = generator(self.random_state)
        kinds = _NOISE_KINDS if self.noise_on == "both" else [self.noise_on]
        self.models_, self.truth_given_answer_, self.accuracies_ = {}, {}, {}
        if len(self.fault_codes_) > 1:
            for key in product(self.encodings, kinds):
                self.models_[key], confusion = self._fit_model(*key, rng)
                self.accuracies_[key] = float(np.trace(confusion) / confusion.sum())
                confusion += 1 / len(confusion)
                self.truth_given_answer_[key] = confusion / confusion.sum(axis=1, keepdims=True)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Give each class's share of the combined vote.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Deltas from the baseline, in the chart's columns and units.

        Returns
        -------
        ndarray of shape (rows, classes)
            Shares that sum to 1, in the order of `classes_`.
        """
        return self._shares(self._rows(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give the likeliest fault of each row of deltas, the healthy label, or that of no known fault.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Deltas from the baseline, in the chart's columns and units.

        Returns
        -------
        ndarray of shape (rows,)
            A label for each row.
        """
        rows = self._rows(X)
        shares = self._shares(rows)
        return self._relabelled(self._ranked(rows, shares, 0), self._unexplained(rows, shares), "unusual", -2)

    def unexplained(self, X: ArrayLike) -> Mask:
        """Tell which rows of deltas are neither near zero nor like the chart's row for their likeliest fault.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Deltas from the baseline, in the chart's columns and units.

        Returns
        -------
        ndarray of shape (rows,)
            True where no fault of the chart fits.
        """
        rows = self._rows(X)
        return self._unexplained(rows, self._shares(rows))

    def runner_up(self, X: ArrayLike) -> NDArray[Any]:
        """Give the second likeliest class of each row of deltas.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            Deltas from the baseline, in the chart's columns and units.

        Returns
        -------
        ndarray of shape (rows,)
            A label for each row.
        """
        rows = self._rows(X)
        return self._ranked(rows, self._shares(rows), 1)

    def sample(self, rows_per_class: int = 100, *, random_state: int | None = None) -> tuple[Floats, NDArray[Any]]:
        """Simulate fresh deltas and their labels: noisy multiples of the chart's rows, and of 0 for `normal`.

        Parameters
        ----------
        rows_per_class : int, default=100
            How many rows to simulate of each class.
        random_state : int, optional
            Makes the result repeatable.

        Returns
        -------
        X : ndarray of shape (rows, features)
            The deltas.
        y : ndarray of shape (rows,)
            Their labels.
        """
        check_is_fitted(self)
        rng = generator(random_state)
        rows, faults = self._multiples(rows_per_class, rng)
        codes = self.fault_codes_[faults]
        if self.normal is not None:
            rows = np.vstack([rows, np.zeros((rows_per_class, rows.shape[1]))])
            codes = np.append(codes, np.full(rows_per_class, self.classes_.tolist().index(self.normal)))
        return self._noisy(rows, rng), self.classes_[codes]

    def _read_chart(self, rows: Floats, codes: Codes) -> None:
        """Set `chart_`, the fault of each of its rows, and each fault's place in `classes_`."""
        names = self.classes_.tolist()
        faults = [name for name in names if name != self.normal]
        usable = rows.any(axis=1) & np.array([name != self.normal for name in names])[codes]
        present, self.row_faults_ = np.unique(codes[usable], return_inverse=True)
        if blank := [name for name in faults if names.index(name) not in present]:
            raise ValueError(f"The chart's deltas for {blank} are all zero, which is what no fault looks like.")
        if self.normal is not None and self.normal not in names:
            mixed = isinstance(self.normal, str) != isinstance(names[0], str)
            labels = [*names, self.normal]
            self.classes_ = np.array(labels, dtype=object) if mixed else np.array(sorted(labels))
        self.fault_codes_ = np.array([self.classes_.tolist().index(name) for name in faults])
        columns = list(
            getattr(self, "feature_names_in_", []) if isinstance(self.reference, str) else range(rows.shape[1])
        )
        if self.reference is not None and self.reference not in columns:
            raise ValueError(f"reference must be one of the chart's columns {columns}; got {self.reference!r}.")
        self.chart_ = Chart.of(rows[usable], None if self.reference is None else columns.index(self.reference))

    def _fit_model(self, encoding: str, kind: str, rng: np.random.Generator) -> tuple[BoostedSVC, Floats]:
        """Give a model, and how often it names each fault (rows) when each (columns) is the truth."""
        rows, faults = self._multiples(self.rows_per_fault, rng)
        encoded = self.chart_.encode(self._noisy(rows, rng) if kind == "deltas" else rows, encoding)
        if kind == "encoded":
            encoded *= 1 + self.noise * rng.standard_normal(encoded.shape)
        model = EncodedSVC(self.n_estimators, C=_C, random_state=int(rng.integers(2**31))).fit(encoded, faults)
        rows, faults = self._multiples(self.rows_per_fault, rng)
        trial = self.chart_.encode(self._noisy(rows, rng), encoding)
        said = model.predict_proba(trial).argmax(axis=1)
        confusion = np.zeros((len(self.fault_codes_),) * 2)
        np.add.at(confusion, (said, faults), 1)
        return model, confusion

    def _multiples(self, count: int, rng: np.random.Generator) -> tuple[Floats, Codes]:
        drawn = np.concatenate([rng.choice(member, count) for member in class_members(self.row_faults_)])
        return self.chart_.rows[drawn] * rng.uniform(*_SEVERITIES, (len(drawn), 1)), self.row_faults_[drawn]

    def _noisy(self, rows: Floats, rng: np.random.Generator) -> Floats:
        return rows + self.noise * self.chart_.sizes * rng.standard_normal(rows.shape)

    def _noise_radius(self) -> float:
        """Give the length, in units of the columns' sizes, that noise alone passes once in 1,000."""
        from scipy.special import chdtri

        return float(self.noise * np.sqrt(chdtri(len(self.chart_.sizes), 1 - _QUIET_CONFIDENCE)))

    def _relative_size(self, rows: Floats) -> Floats:
        return np.asarray(np.linalg.norm(rows / self.chart_.sizes, axis=1) / self.quiet_radius_)

    def _shares(self, rows: Floats) -> Floats:
        # A geometric mean: a model with no opinion between two faults leaves the choice to the others.
        log_votes = np.zeros((len(rows), len(self.fault_codes_)))
        for key, model in self.models_.items():
            log_votes += np.log(model.predict_proba(self.chart_.encode(rows, key[0])) @ self.truth_given_answer_[key])
        votes = np.exp((log_votes - log_votes.max(axis=1, keepdims=True)) / max(len(self.models_), 1))
        # An SVM's margin against a distant fault is no wider than against a close one, so the losers are
        # also ranked by whether they point the way of the deltas.
        cosines = self.chart_.cosines(rows)
        nearest = np.column_stack([cosines[:, own].max(axis=1) for own in class_members(self.row_faults_)])
        votes *= np.where(votes < 1, np.clip((1 + nearest) / 2, 0.01, 1) ** 8, 1)
        size = self._relative_size(rows)[:, None]
        if self.normal is None:
            shares = np.where(size < 1, 1.0, votes)
        else:
            shares = np.ones((len(rows), len(self.classes_)))
            shares[:, self.fault_codes_] = votes * np.minimum(size, 1e6) ** 8
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _unexplained(self, rows: Floats, shares: Floats) -> Mask:
        named = self.fault_codes_[self.row_faults_] == shares.argmax(axis=1)[:, None]
        fits = (self.chart_.fits(rows, self._noise_radius()) & named).any(axis=1)
        return np.asarray(~fits & (self._relative_size(rows) > 1))

    def _ranked(self, rows: Floats, shares: Floats, rank: int) -> NDArray[Any]:
        labels = self.classes_[(-shares).argsort(axis=1, kind="stable")[:, rank]]
        return self._relabelled(labels, (self._relative_size(rows) < 1) & (self.normal is None), "no fault", -1)

    def _relabelled(self, labels: NDArray[Any], rows: Mask, word: str, number: int) -> NDArray[Any]:
        """Give these rows a label that is no class: the word or, among numbered faults, a number below them all."""
        if not rows.any():
            return labels
        if any(isinstance(label, str) for label in self.classes_):
            return np.where(rows, word, labels)
        return np.where(rows, min(int(self.classes_[0]), 0) + number, labels.astype(np.result_type(labels, np.int8)))
