"""Labelled readings that a `fault` model did not train on, and the rules that its verdicts must meet."""

from typing import Any

import numpy as np
import pandas as pd

from wearline.alarms.indicators import UNUSUAL
from wearline.arrays import Codes, Floats, Labels, Mask, finite_or_none
from wearline.evaluation.budget import LABELLED_HEALTHY, FalseAlarms
from wearline.evaluation.comparison import compare_with_champion
from wearline.evaluation.decision import Rule
from wearline.evaluation.statistics import DRAWS, Effect, Gain, resampled_confusions
from wearline.formatting import class_name, counted, plural
from wearline.metrics import class_gmeans
from wearline.settings.training import Gate

GMEAN_OF_A_UNIT = 0.6
"""What Ga gains for a gain of 1 in recall, near a recall of 0.7: the slope of the square root there."""
_CHANCE_LEVEL = 0.001
_MOST_SHUFFLED = 100


class GroundTruth:
    """The true labels of readings that a model did not train on, with the gate's rules for verdicts on them.

    Parameters
    ----------
    units
        The unit of each reading, and `unit` the word for one.
    labels
        Every class that a verdict may name.
    sizes
        Readings by class before sampling, so that a thinned class keeps its weight in specificities.
    health
        What the healthy readings are, in words.
    """

    def __init__(
        self,
        truth: Labels,
        units: Codes,
        *,
        unit: str,
        labels: list[str],
        normal: str | None,
        gate: Gate,
        seed: int = 0,
        sizes: dict[str, int] | None = None,
        health: str = LABELLED_HEALTHY,
    ) -> None:
        self.labels = sorted({*labels, *pd.unique(truth)}, key=lambda label: (label != normal, label))
        self.truth, self.units, self.unit = self._codes(truth), units, unit
        self.normal, self.gate, self.seed, self.health = normal, gate, seed, health
        self.readings = np.bincount(self.truth, minlength=len(self.labels))
        whole = self.readings if sizes is None else np.array([sizes.get(label, 0) for label in self.labels])
        self.weights = (whole / np.maximum(self.readings, 1))[:, None]
        self.unit_counts = np.array([len(pd.unique(units[self.truth == c])) for c in range(len(self.labels))])
        self.faults = np.array([label != normal for label in self.labels], dtype=bool)
        self.faults &= (self.readings > 0) | (np.array(self.labels) != UNUSUAL)  # That verdict names no class.
        if normal is None and len(truth):
            self.faults[whole.argmax()] = False
        self.counted = self.faults & (self.unit_counts >= gate.min_units)

    def evidence_rule(self) -> Rule:
        """Say whether there is enough to judge by."""
        few = ", ".join(f"{class_name(self.labels[c])} has {self.unit_counts[c]}" for c in np.flatnonzero(self.faults))
        if not self.counted.any():
            needed = counted(self.gate.min_units, f"held-out {self.unit}")
            return Rule("evidence", False, f"No fault has the {needed} needed to judge it{few and f' ({few})'}.")
        if self.normal is not None and not self.readings[~self.faults].any():
            return Rule("evidence", False, f"No healthy ({self.normal}) reading is held out.")
        detail = f"Enough {plural(self.unit)} are held out to judge {self._names(self.counted)}"
        if (scarce := self.faults & ~self.counted).any():
            detail += f", but too few to judge {self._names(scarce)}"
        return Rule("evidence", True, f"{detail}.")

    def absolute_rules(self, verdicts: Labels) -> list[Rule]:
        """Hold the verdicts to the floor on Ga, some recall of every class and the false-alarm budget."""
        confusion, budget = self.confusion(verdicts), self.false_alarms(verdicts).rule(self.health)
        if not self.evidence_rule().passed:
            return [budget]
        gmean, floor = float(self._gmean(confusion)), self.gate.min_gmean
        missed = self.counted & (np.diag(confusion) == 0)
        recall = f"It never recognises {self._names(missed)}." if missed.any() else "It misses no class outright."
        return [
            Rule("gmean", gmean >= floor, f"Its G-mean on the faults is {gmean:.3f}; {floor:.2f} is needed."),
            Rule("recall", not missed.any(), recall),
            budget,
        ]

    def relative_rules(
        self,
        verdicts: Labels,
        champion: Labels,
        version: int,
        *,
        waiver: str = "",
        improvement: str = "",
        allowed: float = 0.0,
    ) -> list[Rule]:
        """Compare with the champion, which has this `version`, on the same resampled units: on Ga and on recalls.

        A loss of up to `allowed` is not held against the challenger. `compare_with_champion` explains the rest.
        """
        drawn = self._resampled(verdicts, champion)
        ours, theirs = (float(self._gmean(self.confusion(predicted))) for predicted in (verdicts, champion))
        alpha = 1 - self.gate.confidence
        gain = Gain.from_draws(ours - theirs, np.subtract(*self._gmean(drawn)), self.gate.confidence)
        scores = f"Its G-mean is {ours:.3f} against {theirs:.3f} for version {version}"
        units = int(self.unit_counts[self.counted].sum())
        is_better = gain.is_better(units, classes=int(self.counted.sum()), scale=GMEAN_OF_A_UNIT)
        effect = Effect.from_tests(is_better=is_better, is_worse=gain.is_worse(allowed))
        overall = compare_with_champion("better", effect, scores, waiver=waiver, improvement=improvement)

        # The classes share alpha (Bonferroni), or with many of them chance alone would make one look worse.
        recall_gains = np.subtract(*_recalls(drawn))[:, self.counted]
        worse = self.counted.copy()
        worse[self.counted] = np.quantile(recall_gains, 1 - alpha / self.counted.sum(), axis=0) < -allowed
        now, before = (_recalls(self.confusion(predicted)) for predicted in (verdicts, champion))
        falls = [f"{self.labels[c]} ({now[c]:.0%} against {before[c]:.0%})" for c in np.flatnonzero(worse)]
        detail = f"It catches less {', '.join(falls)} than version {version}." if falls else "No class is shown worse."
        return [overall, Rule("no_class_worse", not falls, detail)]

    def could_be_chance(self, verdicts: Labels) -> bool:
        """Say whether one shuffle of the verdicts in a thousand would score as well, as with a handful of readings."""
        if len(verdicts) > _MOST_SHUFFLED:
            return False
        size, predicted = len(self.labels), np.tile(self._codes(verdicts), (DRAWS, 1))
        cells = self.truth * size + np.random.default_rng(self.seed).permuted(predicted, axis=1)
        shuffled = (cells[..., None] == np.arange(size * size)).sum(axis=1).reshape(DRAWS, size, size)
        return bool((self._gmean(shuffled) >= self._gmean(self.confusion(verdicts)) - 1e-9).mean() > _CHANCE_LEVEL)

    def gmean(self, verdicts: Labels) -> float | None:
        """Give Ga over the counted classes."""
        return finite_or_none(float(self._gmean(self.confusion(verdicts)))) if self.counted.any() else None

    def metrics(self, verdicts: Labels) -> dict[str, float | None]:
        """Give Ga between its one-sided bounds, and the false-alarm rate between its own."""
        gmean, low, high = self.gmean(verdicts), None, None
        if gmean is not None:
            shares = [1 - self.gate.confidence, self.gate.confidence]
            low, high = map(finite_or_none, np.quantile(self._gmean(self._resampled(verdicts)), shares))
        return {"minority_gmean": gmean, "gmean_low": low, "gmean_high": high, **self.false_alarms(verdicts).figures}

    def evidence(self, verdicts: Labels) -> dict[str, Any]:
        """Give the figures of each class, and the confusion matrix with true classes as rows."""
        confusion = self.confusion(verdicts)
        recalls, gmeans = _recalls(confusion), class_gmeans(confusion * self.weights)
        classes = [
            {
                "label": label,
                "recall": finite_or_none(recalls[c]),
                "gmean": finite_or_none(gmeans[c]),
                "readings": int(self.readings[c]),
                "units": int(self.unit_counts[c]),
                "counted": bool(self.counted[c]),
            }
            for c, label in enumerate(self.labels)
        ]
        return {
            "classes": classes,
            "confusion": {"labels": self.labels, "counts": confusion.astype(int).tolist()},
        }

    def false_alarms(self, verdicts: Labels) -> FalseAlarms:
        """Count the healthy readings that get any other verdict."""
        healthy = (self.truth == 0) & (self.normal in self.labels)
        return FalseAlarms.count(verdicts[healthy] != self.normal, self.units[healthy], self.gate)

    def confusion(self, verdicts: Labels) -> Floats:
        """Count the readings by true and predicted class."""
        size = len(self.labels)
        counts = np.bincount(self.truth * size + self._codes(verdicts), minlength=size * size)
        return counts.reshape(size, size).astype(np.float64)

    def _codes(self, labels: Labels) -> Codes:
        return np.asarray(pd.Index(self.labels, dtype=object).get_indexer(labels))

    def _names(self, mask: Mask) -> str:
        return ", ".join(class_name(self.labels[c]) for c in np.flatnonzero(mask))

    def _gmean(self, confusion: Floats) -> Floats:
        return np.asarray(class_gmeans(confusion * self.weights)[..., self.counted].mean(axis=-1))

    def _resampled(self, *verdicts: Labels) -> Floats:
        codes = [self._codes(predicted) for predicted in verdicts]
        return resampled_confusions(self.truth, codes, self.units, classes=len(self.labels), seed=self.seed)


def _recalls(confusion: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.diagonal(confusion, axis1=-2, axis2=-1) / confusion.sum(axis=-1))
