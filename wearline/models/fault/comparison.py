"""A `fault` challenger against the champion, on the fairest evidence that there is."""

from dataclasses import replace
from typing import Any

import numpy as np

from wearline.arrays import Labels, Mask, finite_or_none
from wearline.data.dataset import Dataset
from wearline.evaluation.budget import matching_limit
from wearline.evaluation.comparison import (
    CANNOT_BE_RUN,
    CANNOT_SERVE,
    OTHER_SPLIT,
    OUTDATED,
    OVER_BUDGET,
    PROVISIONAL,
    Comparison,
    cases_rule,
    waiver_sentence,
)
from wearline.evaluation.decision import Rule
from wearline.evaluation.rules import failed_rules, not_applied, sentences
from wearline.models.fault.gate import Evaluation, scores_in_words
from wearline.models.fault.ground_truth import GroundTruth
from wearline.models.fault.leaks import leak_rule
from wearline.models.fault.model import FaultModel
from wearline.models.fault.record import record_rule, shown_classes
from wearline.models.training import Champion

RELATIVE_RULES = ["better", "no_class_worse", "keeps_cases"]
_CHANGES_SHOWN = 50
_FAILINGS = {"gmean": "is now under the floor on G-mean", "recall": "misses a fault outright"}


class Contest:
    """Compares a challenger, whose verdicts are in `evaluation`, with the champion.

    Parameters
    ----------
    history
        All of today's readings.
    same_split
        Whether the champion was trained under today's split.
    unproven
        Whether the challenger could serve only as provisional. Nothing excuses it from beating a sound champion.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        challenger: FaultModel,
        champion: Champion,
        history: Dataset,
        *,
        same_split: bool,
        unproven: bool,
    ) -> None:
        self.evaluation, self.challenger, self.champion, self.history = evaluation, challenger, champion, history
        self.same_split, self.unproven = same_split, unproven

    def compare(self, leaks: dict[str, str]) -> Comparison:
        champion = self.champion
        if not isinstance(champion.model, FaultModel):
            return Comparison(self._waived({}, CANNOT_SERVE))
        if not leak_rule(leaks, champion.model.columns).passed:
            return Comparison(self._waived({}, "reads a column that gives the label away"))
        if (found := champion.on(self.evaluation.data, FaultModel)) is None:
            comparison = self._by_record({}, CANNOT_BE_RUN, proven=not champion.provisional)
        else:
            comparison = self._side_by_side(*found)
        return replace(comparison, rules=comparison.rules + self._keeps_classes(champion.model))

    def _side_by_side(self, serving: FaultModel, own_data: Dataset, available: Mask) -> Comparison:
        """Score both on the readings that the champion has not seen or, if those cannot judge every class, on all."""
        evaluation, champion = self.evaluation, self.champion
        ours, theirs = evaluation.verdicts, evaluation.verdicts.copy()
        theirs[available] = serving.labels(own_data)
        labels = [*self.challenger.classes, *serving.classes, *{*ours, *theirs}]
        seen, everything = self._remembered(serving), evaluation.make_ground_truth(evaluation.labelled, labels)
        for rows in (available & ~seen, available):
            judged = rows & evaluation.labelled
            truth = evaluation.make_ground_truth(judged, labels)
            if enough := bool(truth.evidence_rule().passed and (truth.counted == everything.counted).all()):
                break
        seen &= evaluation.labelled
        figures, alarms = truth.metrics(theirs[judged]), truth.false_alarms(theirs[judged])
        failings = [_FAILINGS[rule.name] for rule in failed_rules(truth.absolute_rules(theirs[judged])[:-1])]
        failings += [OVER_BUDGET] * alarms.shown_over + [PROVISIONAL] * champion.provisional
        excuses = failings + [OTHER_SPLIT] * (not self.same_split) + [OUTDATED] * champion.outdated
        excuses += [OVER_BUDGET] * (alarms.over and not truth.false_alarms(ours[judged]).over)
        excuse = excuses[0] if excuses and (failings or not self.unproven) else None
        if not enough:
            comparison = self._by_record(figures, excuse or CANNOT_BE_RUN, proven=not failings)
        else:
            held = theirs if not alarms.over else self._matched(serving, own_data, available, judged, theirs)
            rules = self._paired_rules(
                serving, truth, rows, held, excuse=excuse, figures=figures, allowed=alarms.excess
            )
            comparison = Comparison(rules, not failings)
            if excuse and (seen & judged).any() and failed_rules(rules):  # It may only remember these readings.
                comparison = self._by_record(figures, excuse, proven=not failings)
        evidence = {
            "changed": _changes(evaluation, theirs),
            "seen_by_champion": {"readings": int(seen.sum()), "left_out": int((seen & ~judged).sum())},
        }
        return replace(comparison, metrics={"champion_gmean": figures["minority_gmean"]}, evidence=evidence)

    def _paired_rules(
        self,
        serving: FaultModel,
        truth: GroundTruth,
        rows: Mask,
        theirs: Labels,
        *,
        excuse: str | None,
        figures: dict[str, float | None],
        allowed: float,
    ) -> list[Rule]:
        evaluation, version = self.evaluation, self.champion.version
        ours, judged, settings = evaluation.verdicts, rows & evaluation.labelled, evaluation.settings
        learned = sorted(set(self.challenger.classes) - set(serving.classes))
        overall, by_class = truth.relative_rules(
            ours[judged],
            theirs[judged],
            version,
            waiver=self._waived(figures, excuse)[0].detail if excuse else "",
            improvement=f"It has learned {', '.join(learned)}." if learned else "",
            allowed=allowed,
        )
        held = "That version's least sure alarms were dropped, to match the false alarms." if allowed else ""
        overall = replace(overall, detail=sentences(overall.detail, held))
        grades = evaluation.grades(ours), evaluation.grades(theirs)
        cases = cases_rule(
            evaluation.cases(rows), *grades, version=version, gate=settings.gate, seed=settings.seed, allowed=allowed
        )
        return [overall, by_class, cases]

    def _remembered(self, serving: FaultModel) -> Mask:
        """Mark the readings that it trained on and, if it had another split, the rest of their faults."""
        seen, episodes = np.isin(self.evaluation.data.readings["reading"], serving.trained_on), self.evaluation.episodes
        return seen if self.same_split else seen | np.isin(episodes, episodes[seen & (episodes >= 0)])

    def _matched(self, serving: FaultModel, own_data: Dataset, available: Mask, judged: Mask, theirs: Labels) -> Labels:
        """Turn its least sure alarms into healthy verdicts, until it has no more false ones than the challenger."""
        settings = self.evaluation.settings
        if settings.normal not in serving.classes:
            return theirs
        scores = np.full(len(theirs), -np.inf)
        scores[available] = -serving.probabilities(own_data)[:, serving.classes.index(settings.normal)]
        scores[theirs == settings.normal] = -np.inf
        healthy = judged & (self.evaluation.data.readings["label"] == settings.normal).to_numpy(bool)
        ours = self.evaluation.ground_truth().false_alarms(self.evaluation.verdicts[self.evaluation.labelled])
        return np.where(scores > matching_limit(scores[healthy], ours), theirs, settings.normal)

    def _by_record(self, today: dict[str, float | None], why: str, *, proven: bool) -> Comparison:
        """Hold the challenger to the figures that the champion was published with."""
        record = record_rule(self.evaluation, self.challenger, self.champion)
        rules = [*self._waived(today, why), record]
        if proven and self.unproven:
            rules[0] = Rule("better", False, f"It cannot be shown to beat version {self.champion.version}.")
        return Comparison(rules, proven)

    def _keeps_classes(self, serving: FaultModel) -> list[Rule]:
        """Refuse to give up a fault whose examples did not survive a change of the feature settings."""
        if not self.champion.outdated or np.isin(serving.trained_on, self.history.readings["reading"]).all():
            return []
        truth, version = self.evaluation.ground_truth(), self.champion.version
        lost = sorted(set(shown_classes(self.champion)) - set(np.array(truth.labels)[truth.counted]))
        if not lost:
            return [Rule("keeps_classes", True, f"It is judged on every fault that version {version} was judged on.")]
        detail = (
            f"Version {version} was shown to catch {', '.join(lost)}, and too few of those readings have today's "
            "features to show it of this model. Put their files back in the inbox, or restore the feature settings."
        )
        return [Rule("keeps_classes", False, detail)]

    def _waived(self, today: dict[str, float | None], why: str) -> list[Rule]:
        """List the rules as not applied, with the champion's figures of today or else those of its publication."""
        now, then = scores_in_words(today), scores_in_words(self.champion.decision.metrics)
        figures = f"reaches {now} on the hold-out" if now else then and f"had {then} when it was published"
        return not_applied(RELATIVE_RULES, waiver_sentence(self.champion.version, figures, why))


def _changes(evaluation: Evaluation, theirs: Labels) -> dict[str, Any]:
    changed = np.flatnonzero((theirs != evaluation.verdicts) & evaluation.labelled)
    shown = changed[:_CHANGES_SHOWN]
    rows = evaluation.data.readings.iloc[shown][["asset", "time", "file", "row", "label"]].assign(
        champion=theirs[shown], challenger=evaluation.verdicts[shown]
    )
    return {
        "count": len(changed),
        "rows": [row | {"time": finite_or_none(row["time"])} for row in rows.to_dict("records")],
    }
