"""Retraining of the `fault` model: split, fit, and put the result before the gate."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Labels, Mask, compute_ages
from wearline.data.labels import too_recent
from wearline.data.lives import find_boundaries, find_lives
from wearline.evaluation.budget import health_in_words
from wearline.evaluation.cases import cases_in_words, consecutive
from wearline.evaluation.comparison import Comparison, first_model
from wearline.evaluation.decision import Decision, Rule
from wearline.evaluation.episodes import fault_episodes
from wearline.evaluation.rules import conclude, failed_rules, sentences
from wearline.evaluation.sampling import sample_readings, windows_each
from wearline.evaluation.splits import folds
from wearline.formatting import counted, plural
from wearline.models.fault.classifier import fit_classifier, new_classifier
from wearline.models.fault.comparison import RELATIVE_RULES, Contest
from wearline.models.fault.fingerprints import fit_chart, simulated_evaluation
from wearline.models.fault.gate import Evaluation, scores_in_words
from wearline.models.fault.ground_truth import GroundTruth
from wearline.models.fault.leaks import find_leaks, leak_rule
from wearline.models.fault.model import FaultModel
from wearline.models.training import Challenger, Champion, TrainingJob

_JUDGED_WINDOWS = 400_000
_LEAK_ROWS = 100_000
_STRETCH = 32
_FOLDS = 3
_PROVISIONAL_UNITS = 2
_WHY_STRETCHES = (
    "The rows look like a time series whose sensors drift, so each stretch of a label is kept whole. "
    'Name its `time` column or, if the rows are independent, set split_by = "row".'
)


def train(job: TrainingJob) -> Challenger | None:
    """Train a challenger. A fleet with neither labels nor a fingerprint chart has no use for one."""
    new_classifier(job.settings)  # wrong settings are told at once, labels or none
    data, chart = job.data.usable(), job.fingerprints if job.settings.kind == "table" else None
    if not len(data) or (chart is None and data.readings["label"].isna().all()):
        return None
    training = _FaultTraining(replace(job, data=data, fingerprints=chart))
    return Challenger(training.model, training.judge)


class _FaultTraining:
    """Trains one challenger, and keeps all that is needed to judge it against any champion."""

    def __init__(self, job: TrainingJob) -> None:
        self.data, self.settings, self.chart = job.data, job.settings, job.fingerprints
        self.split = job.split(self.data)
        self.basis = f"{self.split.basis}, healthy label {self.settings.normal}"
        if self.chart is not None:  # It trains on no reading, so all of them can judge it.
            self.split = replace(self.split, held=np.ones_like(self.split.held))
        self.labels = self.data.readings["label"]
        self.labelled = self.labels.notna().to_numpy()
        self.unit_counts = pd.Series(self.split.units).groupby(self.labels).nunique()
        self.timed = self.data.readings["time"].notna().to_numpy()
        self.lives = find_lives(self.data.readings, find_boundaries(self.data.events)).ids
        episodes = fault_episodes(self.data.readings, self.settings.normal)
        # Readings with no time have no order, so each unit of them counts as one episode.
        self.episodes = np.where(self.timed | (episodes < 0), episodes, len(episodes) + 1 + self.split.units)

        self.held_out = self._sample(self.split.held)
        unseen = self.held_out[self.labelled[self.held_out]]
        self.evidence = self._ground_truth(unseen, self.split.held, [], self.settings.gate.min_units).evidence_rule()
        self.provisional = not self.evidence.passed
        self.model: FaultModel | None = None
        if not self._shortage:
            side = self.provisional | ~self.split.held
            self.model = self._fit(side) if self.chart is None else fit_chart(self.chart, self.settings)

    def judge(self, champion: Champion | None) -> Decision:
        """Decide whether the challenger may replace this champion."""
        decision = self._decide(champion)
        if self.split.unit != "stretch" or decision.outcome == "promoted":
            return decision
        return replace(decision, reason=sentences(decision.reason, _WHY_STRETCHES))

    def _decide(self, champion: Champion | None) -> Decision:
        leaks = leak_rule(self._leaks, self.data.features.columns if self.model is None else self.model.columns)
        if self.model is None:
            return self._without_evaluation(leaks, self._shortage)
        if self.provisional and not leaks.passed:
            return self._without_evaluation(leaks, self.evidence.detail)
        evaluation = self._cross_validation if self.provisional and self.chart is None else self._hold_out_evaluation
        comparison = self._compare(champion, self.model, evaluation)
        if champion and self.provisional and comparison.proven and failed_rules(comparison.rules):
            return self._without_evaluation(leaks, f"{self.evidence.detail} Version {champion.version} stays.")
        own_rules, doubts = evaluation.rules(), evaluation.doubts()
        if self.provisional and self.chart is not None:
            evaluation = simulated_evaluation(self.model, self.settings)
            own_rules = [*evaluation.rules(), replace(own_rules[-1], name="real_false_alarms")]
            doubts = [f"real_{name}" for name in doubts] + evaluation.doubts()
        rules = [leaks, *own_rules, *comparison.rules]
        if not self.provisional and {rule.name for rule in failed_rules(rules)} <= {*doubts}:
            rules += self._confirmation
        metrics, evidence = evaluation.report(self.data)
        summary = self._summary(metrics, evidence["rests_on"]["false_alarm_rate"], comparison)
        decision = conclude(
            rules, "provisional" if self.provisional else "promoted", summary, [] if comparison.proven else doubts
        )
        evidence |= self._training_evidence() | comparison.evidence
        return replace(decision, metrics=metrics | comparison.metrics, evidence=evidence)

    def _without_evaluation(self, leaks: Rule, shortage: str) -> Decision:
        decision = conclude([leaks, Rule("evidence", False, shortage)], "provisional", "")
        return replace(decision, metrics={"minority_gmean": None}, evidence=self._training_evidence())

    def _summary(self, metrics: dict[str, Any], health: str, comparison: Comparison) -> str:
        score = scores_in_words(metrics)
        summary = f"It reaches {score} on held-out {plural(self.split.unit)}."
        if self.provisional:
            how = f"in cross-validation by {self.split.unit}" if self.chart is None else "on simulated cases"
            summary = f"Unproven: it reaches {score} {how}. {self.evidence.detail}"
        presumed = f"Its false alarms are among {health}." if "presumed" in health else ""
        return sentences(summary, presumed, cases_in_words(metrics), comparison.summary)

    def _compare(self, champion: Champion | None, model: FaultModel, evaluation: Evaluation) -> Comparison:
        if champion is None:
            return first_model(RELATIVE_RULES)
        basis = champion.model.basis if isinstance(champion.model, FaultModel) else None
        if self.provisional and self.chart is not None and basis == model.basis and not champion.outdated:
            return Comparison([Rule("better", False, "The same chart gives the same model.")], proven=True)
        same_split = basis in (self.basis, model.basis)
        contest = Contest(evaluation, model, champion, self.data, same_split=same_split, unproven=self.provisional)
        return contest.compare(self._leaks)

    @cached_property
    def _confirmation(self) -> list[Rule]:
        """Where the hold-out is so small that luck could pass it, cross-validation must agree."""
        evaluation = self._hold_out_evaluation
        if self.chart is not None or not evaluation.ground_truth().could_be_chance(
            evaluation.verdicts[evaluation.labelled]
        ):
            return []
        crossed = self._cross_validation
        failed = [rule for rule in failed_rules(crossed.rules()) if rule.name not in crossed.doubts()]
        verdict = f"does not bear it out. {failed[0].detail}" if failed else "bears it out."
        return [
            Rule(
                "confirmed", not failed, f"So small a hold-out could be passed by luck, and cross-validation {verdict}"
            )
        ]

    @cached_property
    def _shortage(self) -> str:
        """Say what is lacking to train and judge even a provisional model; nothing if there is enough."""
        if self.chart is not None:
            absent = [name for name in self.chart if name not in self.data.features]
            return f"The readings lack the fingerprint chart's {', '.join(absent)}." if absent else ""
        normal, unit = self.settings.normal, self.split.unit
        enough = self.unit_counts.index[self.unit_counts >= _PROVISIONAL_UNITS]
        trainable = self.labels[self.provisional | ~self.split.held].dropna().unique()
        if self._trainable(enough) and self._trainable(trainable):
            return ""
        counts = self.unit_counts.to_dict() if normal is None else {normal: 0} | self.unit_counts.to_dict()
        readings = self.labels.value_counts()
        have = "; ".join(
            f"{label} has {counted(units, unit)}"
            + (f" ({counted(readings[label], 'reading')})" if readings.get(label, 0) != units else "")
            for label, units in counts.items()
        )
        classes = "two classes" if normal is None else "the healthy class and of a fault"
        return f"A model needs {counted(_PROVISIONAL_UNITS, unit)} each of {classes}: {have}."

    @cached_property
    def _leaks(self) -> dict[str, str]:
        if self.settings.kind != "table" or len(self.unit_counts) < 2:
            return {}
        readings = self.data.readings[self.labelled].sort_values(["file", "row"])
        # Every n-th row is taken, and not a random sample, so that a counter's steps stay even.
        sampled = np.arange(len(readings)) % math.ceil(len(readings) / _LEAK_ROWS) == 0
        rare = readings.groupby("label")["label"].transform("size") < _LEAK_ROWS / 100
        rows = readings.index[sampled | rare]
        features = self.data.features.drop(columns=self.settings.keep, errors="ignore")
        return find_leaks(
            features.iloc[rows], self.labels.iloc[rows], self.split.units[rows], normal=self.settings.normal
        )

    @cached_property
    def _hold_out_evaluation(self) -> Evaluation:
        assert self.model is not None
        verdicts = self.model.labels(self.data.take(self.held_out))
        return self._evaluate(self.held_out, self.split.held, verdicts, self.settings.gate.min_units)

    @cached_property
    def _cross_validation(self) -> Evaluation:
        """Judge every unit by a model that was searched for and fitted without it."""
        fold = folds(self.split.units, self.labels, count=_FOLDS, seed=self.settings.seed)
        rows = self._sample(fold >= 0)
        verdicts = np.empty(len(rows), dtype=object)
        for left_out in np.unique(fold[rows]):
            asked = fold[rows] == left_out
            known = self.labels[fold != left_out].dropna().unique()
            if self._trainable(known):
                verdicts[asked] = self._fit(fold != left_out).labels(self.data.take(rows[asked]))
            else:  # Units that show several classes have put all of one into this fold.
                verdicts[asked] = known[0]
        return self._evaluate(rows, fold >= 0, verdicts, _PROVISIONAL_UNITS)

    def _trainable(self, classes: Collection[str]) -> bool:
        return len(classes) >= 2 and (self.settings.normal is None or self.settings.normal in classes)

    def _fit(self, side: Mask) -> FaultModel:
        # A fault that is growing now has no work order yet, and must not be learned as health.
        rows = (
            side & self.labelled & ~too_recent(self.data.readings, margin=self.settings.margin, dated=self.data.dated)
        )
        if not self._trainable(self.labels[rows].unique()):
            rows = side & self.labelled
        return fit_classifier(self.data.take(rows), self.split.units[rows], self.settings, self.basis)

    def _sample(self, side: Mask) -> Codes:
        rows = np.flatnonzero(side & (self.labelled | (self.episodes >= 0)))
        limit = int(_JUDGED_WINDOWS / windows_each(self.data))
        # Readings with times are taken in stretches, so that the cases that they would open can be counted.
        first = np.where(self.timed[rows], rows - compute_ages(self.lives)[rows] % _STRETCH, rows)
        drawn = self.data.readings[["label"]].iloc[rows].assign(reading=self.data.readings["reading"].to_numpy()[first])
        return rows[sample_readings(drawn, limit, seed=self.settings.seed)]

    def _ground_truth(self, rows: Codes, side: Mask, labels: list[str], min_units: int) -> GroundTruth:
        readings = self.data.readings[["label", "presumed"]].iloc[rows]
        return GroundTruth(
            self.labels.iloc[rows].to_numpy(object),
            self.split.units[rows],
            unit=self.split.unit,
            labels=[*labels, *self.unit_counts.index],
            normal=self.settings.normal,
            gate=self.settings.gate.model_copy(update={"min_units": min_units}),
            seed=self.settings.seed,
            sizes=self.labels[side].value_counts().to_dict(),
            health=health_in_words(readings[readings["label"] == self.settings.normal]),
        )

    def _evaluate(self, rows: Codes, side: Mask, verdicts: Labels, min_units: int) -> Evaluation:
        def make_ground_truth(mask: Mask, labels: list[str]) -> GroundTruth:
            return self._ground_truth(rows[mask], side, labels, min_units)

        stretches = consecutive(rows, self.lives)
        return Evaluation(
            self.data.take(rows), self.episodes[rows], stretches, verdicts, make_ground_truth, self.settings
        )

    def _training_evidence(self) -> dict[str, Any]:
        presumed = self.data.readings["presumed"].to_numpy(bool)
        leaderboard = getattr(self.model and self.model.estimator, "leaderboard_", [])
        undefined = ["false_alarm_rate"] if self.settings.normal is None else []
        return self.split.evidence(self.data) | {
            "changed": None,
            "presumed": {"labels": int(presumed.sum()), "held_out": int(presumed[self.split.held].sum())},
            "leaderboard": [
                {key: None if pd.isna(value) else value for key, value in entry.items() if key not in undefined}
                for entry in leaderboard
            ],
        }
