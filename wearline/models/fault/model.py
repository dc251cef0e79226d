"""The `fault` model: a classifier of windows, and the reasons for its verdicts on readings."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import softmax

from wearline.alarms.indicators import UNUSUAL
from wearline.arrays import Codes, Floats, Labels, Mask
from wearline.data.dataset import Dataset
from wearline.data.features import aligned, text_columns, window_batches
from wearline.models.model import Memory
from wearline.models.reasons import REASONS, reasons, strongest

_CANDIDATE_REASONS = 6
"""The features of a fault verdict that are put back to their healthy values, to see which mattered."""


class FaultModel:
    """Names the fault of each reading.

    Parameters
    ----------
    estimator
        A fitted classifier that takes the fleet's feature frame.
    examples, labels
        Training readings, from which the healthy values are learned. In a fleet with no healthy label these
        are the usual values of all classes together.
    basis
        The split that it was trained under.
    trained_on
        The ids of the readings that it was trained on.
    """

    def __init__(
        self,
        estimator: Any,
        examples: pd.DataFrame,
        labels: NDArray[Any],
        *,
        normal: str | None,
        basis: str,
        trained_on: NDArray[np.int64],
    ) -> None:
        self.estimator, self.normal, self.basis, self.trained_on = estimator, normal, basis, trained_on
        self.columns: list[str] = list(examples.columns)
        self.text = text_columns(examples)
        self.classes: list[str] = [str(label) for label in estimator.classes_]

        is_healthy = labels == normal if normal in labels else np.ones(len(labels), dtype=bool)
        self.healthy = [_typical_value(column) for _, column in examples[is_healthy].items()]
        distances = self._distances(examples)
        spread = np.nan_to_num(pd.DataFrame(distances[is_healthy]).quantile(0.9).to_numpy())
        overall = np.nan_to_num(pd.DataFrame(distances).mean().to_numpy())
        self.spread = np.maximum(spread, 0.05 * overall) + np.finfo(float).tiny
        self.spread[[name in self.text for name in self.columns]] = 0.5
        departures = self._departures(examples)
        class_departures = pd.DataFrame(departures).groupby(labels).mean().reindex(self.classes) - departures[
            is_healthy
        ].mean(axis=0)
        self.class_departures = np.fmax(class_departures.to_numpy(), 0.01)
        """By class and feature, how far the class strays from the healthy value."""
        if normal in self.classes:
            self.class_departures[self.classes.index(normal)] = self.class_departures.max(axis=0)

    def verdicts(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """Give `label`, its `probability`, `fault_probability` and `why` for each usable reading."""
        data = data.usable()
        probabilities = self.probabilities(data)
        codes = self._decide(probabilities)
        healthy = probabilities[:, self.classes.index(self.normal)] if self.normal in self.classes else np.nan
        return pd.DataFrame(
            {
                "label": pd.array(self._names(data, codes), dtype="str"),
                "probability": probabilities[np.arange(len(codes)), codes],
                "fault_probability": 1 - healthy,
                "why": self._why(self._aligned(data.features), codes),
            }
        )

    def labels(self, data: Dataset) -> Labels:
        """Give the label of each reading, with no reasons."""
        return self._names(data, self._decide(self.probabilities(data)))

    def probabilities(self, data: Dataset) -> Floats:
        """Give each reading's class probabilities: the mean of its windows'."""
        totals = np.zeros((len(data), len(self.classes)))
        for windows, owner in window_batches(data):
            if len(owner):
                np.add.at(totals, owner, self.estimator.predict_proba(self._aligned(windows)))
        if (windowless := ~totals.any(axis=1)).any():
            totals[windowless] = self.estimator.predict_proba(self._aligned(data.features[windowless]))
        return np.asarray(totals / totals.sum(axis=1, keepdims=True))

    def _aligned(self, features: pd.DataFrame) -> pd.DataFrame:
        return aligned(features, self.columns, self.text)

    def _decide(self, probabilities: Floats) -> Codes:
        if len(probabilities) and hasattr(self.estimator, "decide"):
            return np.asarray(pd.Index(self.classes).get_indexer(self.estimator.decide(probabilities)))
        return np.asarray(probabilities.argmax(axis=1))

    def _names(self, data: Dataset, codes: Codes) -> Labels:
        """Name the classes, but not where the classifier says that a reading is none of them."""
        names = np.array(self.classes, dtype=object)[codes]
        if len(names) and isinstance(self.estimator, EncodedClassifier):
            names[self.estimator.unexplained(self._aligned(data.features))] = UNUSUAL
        return names

    def _distances(self, features: pd.DataFrame) -> Floats:
        """Give each value's distance from the healthy one, which for text is 0 or 1."""
        levels = np.array([0.0 if name in self.text else self.healthy[i] for i, name in enumerate(self.columns)])
        differs = {name: features[name] != self.healthy[self.columns.index(name)] for name in self.text}
        distances = np.abs(features.assign(**differs).to_numpy(np.float64) - levels)
        return np.where(np.isfinite(distances), distances, np.nan)

    def _departures(self, features: pd.DataFrame) -> Floats:
        return np.asarray(np.log1p(np.nan_to_num(self._distances(features) / self.spread)))

    def _why(self, features: pd.DataFrame, codes: Codes) -> Any:
        """Choose features that stray as the verdict's class does; for a fault, those that influence the model most."""
        scores = self._departures(features) * self.class_departures[codes]
        faulty = np.array([label != self.normal for label in self.classes])[codes]
        scores[~faulty] = self.class_departures[codes[~faulty]]
        chosen = strongest(scores, _CANDIDATE_REASONS)
        if faulty.any():
            influence = self._influence(features[faulty], codes[faulty], chosen[faulty])
            chosen[faulty] = np.take_along_axis(chosen[faulty], np.argsort(-influence, axis=1, kind="stable"), axis=1)
        healthy = np.array(self.healthy, dtype=object if self.text else np.float64)
        return reasons(self.columns, chosen[:, :REASONS], features.to_numpy(), healthy)

    def _influence(self, features: pd.DataFrame, codes: Codes, candidates: Codes) -> Floats:
        """Give the probability that the verdict loses when each candidate feature alone is set to its healthy value."""
        rows, trials = np.arange(len(features)), candidates.shape[1] + 1
        values = np.repeat(features.to_numpy()[:, None, :], trials, axis=1)
        healthy = np.array(self.healthy, dtype=values.dtype)
        values[rows[:, None], np.arange(1, trials), candidates] = healthy[candidates]
        changed = self._aligned(pd.DataFrame(values.reshape(-1, len(self.columns)), columns=self.columns))
        kept = self.estimator.predict_proba(changed).reshape(len(rows), trials, -1)[rows, :, codes]
        return np.asarray(np.round(kept[:, :1] - kept[:, 1:], 2).clip(0))


class EncodedClassifier:
    """A classifier of finite numbers, behind the encoder that makes them from a fleet's features."""

    def __init__(self, encoder: Any, classifier: Any) -> None:
        self.encoder, self.classifier, self.classes_ = encoder, classifier, classifier.classes_

    def predict_proba(self, X: pd.DataFrame) -> Floats:
        """Give the probability of each of `classes_` or, if the classifier has none, shares that keep its choice."""
        rows = self._encoded(X)
        if hasattr(self.classifier, "predict_proba"):
            return np.asarray(self.classifier.predict_proba(rows))
        if not hasattr(self.classifier, "decision_function"):
            return np.asarray(self.classifier.predict(rows)[:, None] == self.classes_, float)
        margins = self.classifier.decision_function(rows)
        return np.asarray(softmax(np.c_[np.zeros(len(margins)), margins] if margins.ndim == 1 else margins, axis=1))

    def unexplained(self, X: pd.DataFrame) -> Mask:
        """Tell which rows are like none of the classes, if the classifier can say."""
        if not hasattr(self.classifier, "unexplained"):
            return np.zeros(len(X), dtype=bool)
        return np.asarray(self.classifier.unexplained(self._encoded(X)))

    def predict(self, X: pd.DataFrame) -> NDArray[Any]:
        """Give the likeliest class."""
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def _encoded(self, X: pd.DataFrame) -> Any:
        rows = self.encoder.transform(X)
        if hasattr(self.classifier, "feature_names_in_"):
            return pd.DataFrame(rows, columns=self.classifier.feature_names_in_)
        return rows


def _typical_value(column: pd.Series) -> float | str:
    known = column.dropna()
    if known.empty:
        return float("nan")
    return float(known.median()) if known.dtype.kind in "biuf" else str(known.mode().iloc[0])
