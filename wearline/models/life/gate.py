"""The gate of a `life` model: better than age alone and than the champion, with ranges that hold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from wearline.arrays import Floats, Mask
from wearline.data.dataset import Dataset
from wearline.estimators.base import Histories
from wearline.estimators.life import AgeSurvival, errors_by_life
from wearline.evaluation.comparison import (
    CANNOT_BE_RUN,
    CANNOT_SERVE,
    OUTDATED,
    PROVISIONAL,
    Comparison,
    compare_with_champion,
    first_model,
    not_worse_rule,
    waiver_sentence,
)
from wearline.evaluation.decision import Decision, Rule
from wearline.evaluation.rules import conclude, failed_rules, sentences
from wearline.evaluation.statistics import Effect, Gain, bootstrap_mean
from wearline.formatting import counted
from wearline.metrics import late_share, nasa_score
from wearline.models.life.model import LifeModel
from wearline.models.training import Champion
from wearline.settings.training import Gate

# A 90% range holds when its coverage is at least the floor, and is not shown to be under the goal.
_COVERAGE_FLOOR, _COVERAGE_GOAL = 0.70, 0.85
_LARGE_LOSS = 0.25
"""An error that is larger by this share counts as worse, however few the lives that show it."""
_PLOTTED = 300
_METRICS = ("rmse", "rmse_age_only", "nasa_score", "coverage", "late_share", "low_held_share", "interval_width")
_NAMES = {"age": "age-only", "trend": "trend", "fleet_curve": "fleet-curve", "trees": "boosted-tree"}


@dataclass(frozen=True)
class Holdout:
    """The held-out lives and the mask of their readings, beside the lives that the challenger trained on."""

    data: Dataset
    readings: Mask
    lives: Histories
    training: Histories

    def answers(self, model: LifeModel) -> Floats:
        """Give (estimate, low, high) for each row of the lives, by the very call that scoring makes."""
        part = self.data.take(self.readings)
        return np.asarray(model.verdicts(part, {})[["rul", "rul_low", "rul_high"]].to_numpy())

    def age_errors(self, horizon: float) -> Floats:
        survival = AgeSurvival().fit(self.training.ends, self.training.failed, horizon)
        return errors_by_life(survival.estimate(self.lives.age), self.lives, horizon)


@dataclass(frozen=True)
class LifeGate:
    """Judges one challenger. It has no `holdout` when there are too few failures to fill one."""

    model: LifeModel
    holdout: Holdout | None
    held_failures: int
    leaks: list[str]
    settings: Gate
    seed: int

    def decide(self, champion: Champion | None) -> Decision:
        """Decide whether the challenger may replace this champion."""
        family, leak = self.model.estimator.family_, "No feature gives the answer away."
        if self.leaks:
            leak = f"{self.leaks[0]} counts down to failure exactly. List it in `ignore` or, if it is real, in `keep`."
        held = f"The hold-out has {counted(self.held_failures, 'failure')}"
        if self.holdout is None:
            held += f"; it needs {self.settings.min_units}, with others left to train on"
        rules = [Rule("evidence", self.holdout is not None, f"{held}."), Rule("leaks", not self.leaks, leak)]
        meanwhile = f"The {_NAMES[family]} model can serve meanwhile, unproven."
        comparison = self._against(champion)
        if self.holdout is None:
            if self.leaks or comparison.proven:
                return self._with_figures(conclude(rules, "provisional", ""))
            if failed := failed_rules(comparison.rules):
                return self._with_figures(Decision("rejected", failed[0].detail, rules + comparison.rules))
            reason = sentences(f"{held}.", meanwhile, comparison.summary)
            return self._with_figures(Decision("provisional", reason, rules + comparison.rules))

        beats_age, ranges = self._absolute(self.holdout, self.model, self._answers)
        rules += [ranges, beats_age, *comparison.rules]
        may_serve_unproven = not comparison.proven and family != "trees" and not self._worse_than_age(self.holdout)
        if failed_rules(rules) == [beats_age] and may_serve_unproven:
            reason = sentences(beats_age.detail, meanwhile, comparison.summary)
            return self._with_figures(Decision("provisional", reason, rules))
        summary = sentences(beats_age.detail, ranges.detail, comparison.summary)
        return self._with_figures(conclude(rules, "promoted", summary))

    @cached_property
    def _answers(self) -> Floats:
        return self.holdout.answers(self.model) if self.holdout else np.empty((0, 3))

    def _absolute(self, holdout: Holdout, model: LifeModel, answers: Floats) -> tuple[Rule, Rule]:
        horizon = model.horizon
        errors = errors_by_life(answers[:, 0], holdout.lives, horizon)
        beats_age = self._compare("beats_age", errors, holdout.age_errors(horizon), "from age alone")
        if model.estimator.family_ == "age":
            beats_age = Rule("beats_age", False, "The sensors told no more than age does.")

        lives = holdout.lives
        truth, known = np.minimum(lives.remaining, horizon), lives.known(horizon)
        inside = (answers[:, 1] <= truth) & (truth <= answers[:, 2])
        # "More than the horizon" is easy to be right about, so the estimates inside it must hold by themselves.
        shares = [lives.means(inside, rows) for rows in (known, known & (answers[:, 0] < horizon))]
        holds = all(
            share.mean() >= _COVERAGE_FLOOR and self._bootstrap(share).high >= _COVERAGE_GOAL
            for share in shares
            if len(share)
        )
        detail = f"The 90% range held for {shares[0].mean():.0%} of held-out readings"
        if len(shares[1]):
            detail += f", and for {shares[1].mean():.0%} of those with an estimate inside the horizon"
        return beats_age, Rule("ranges_hold", holds, detail + ("." if holds else ", which is too few."))

    def _against(self, champion: Champion | None) -> Comparison:
        """Ask for a smaller error than the champion's or, where there is an excuse, for no larger one."""
        if champion is None:
            return first_model(["beats_champion"])
        if champion.model is None:
            return Comparison([self._waived(champion, CANNOT_SERVE)])
        holdout = self.holdout
        found = champion.on(holdout.data.take(holdout.readings), LifeModel) if holdout else None
        # An estimate depends on all of a life so far, so the champion needs every reading.
        if holdout is None or found is None or not found[2].all():
            waived = self._waived(champion, PROVISIONAL if champion.provisional else CANNOT_BE_RUN)
            record = [self._against_record(champion)] if champion.outdated else []
            return Comparison([waived, *record], proven=not champion.provisional)

        serving, own_data, everything = found
        theirs = replace(holdout, data=own_data, readings=everything).answers(serving)
        horizon, version = min(self.model.horizon, serving.horizon), champion.version
        ours, others = (
            errors_by_life(np.minimum(each[:, 0], horizon), holdout.lives, horizon) for each in (self._answers, theirs)
        )
        beats_age, ranges = self._absolute(holdout, serving, theirs)
        failings = [PROVISIONAL] * champion.provisional + ["no longer beats age alone"] * (not beats_age.passed)
        failings += ["has ranges that no longer hold"] * (not ranges.passed)
        excuses = failings + [OUTDATED] * champion.outdated
        is_large_loss = np.sqrt(ours.mean()) > (1 + _LARGE_LOSS) * np.sqrt(others.mean())
        waiver = waiver_sentence(version, "", excuses[0]) if excuses and not is_large_loss else ""
        rule = self._compare("beats_champion", ours, others, f"for version {version}", waiver)
        return Comparison([rule], proven=not failings)

    def _against_record(self, champion: Champion) -> Rule:
        """Compare errors as shares of that from age alone, which carry over from one set of lives to another."""
        now, then, version = self._figures[0], champion.decision.metrics, champion.version
        if self.holdout is None and self.held_failures < (then.get("held_out_failures") or 0):
            lost = f"Fewer failures have readings with today's features than version {version} learned from."
            return Rule("keeps_error", False, f"{lost} Put their files back in the inbox, or restore the settings.")
        ours, theirs = _share_of_age_error(now), _share_of_age_error(then)
        if ours is None or theirs is None:
            return Rule("keeps_error", None, f"It and version {version} have not both had their error measured.")
        scores = f"Its error is {ours:.0%} of that from age alone, against {theirs:.0%} for version {version}"
        return not_worse_rule(
            "keeps_error", f"{scores} when that was published", worse=ours > (1 + _LARGE_LOSS) * theirs
        )

    def _waived(self, champion: Champion, why: str) -> Rule:
        rmse = champion.decision.metrics.get("rmse")
        figures = "" if rmse is None else f"had an error (RMSE) of {self._error(rmse)} when it was published"
        return Rule("beats_champion", None, waiver_sentence(champion.version, figures, why))

    def _error(self, rmse: float) -> str:
        return f"{rmse:.4g}{' days' if self.model.dated else ''}"

    def _compare(self, name: str, errors: Floats, others: Floats, whose: str, waiver: str = "") -> Rule:
        scores = (
            f"On {len(errors)} held-out lives the error (RMSE) is {self._error(np.sqrt(errors.mean()))}, against "
            f"{np.sqrt(others.mean()):.4g} {whose}"
        )
        return compare_with_champion(name, self._test_effect(errors, others), scores, waiver=waiver)

    def _worse_than_age(self, holdout: Holdout) -> bool:
        errors = errors_by_life(self._answers[:, 0], holdout.lives, self.model.horizon)
        effect = self._test_effect(errors, holdout.age_errors(self.model.horizon))
        return self.model.estimator.family_ != "age" and effect == Effect.WORSE

    def _test_effect(self, errors: Floats, others: Floats) -> Effect:
        gain = self._bootstrap(others - errors)
        return Effect.from_tests(is_better=gain.low > 0, is_worse=gain.high < 0)

    def _bootstrap(self, by_life: Floats) -> Gain:
        return bootstrap_mean(by_life, confidence=self.settings.confidence, seed=self.seed)

    @cached_property
    def _figures(self) -> tuple[dict[str, float | None], Floats]:
        """The metrics and the points to plot, from the hold-out or else from cross-validation."""
        if self.holdout:
            return _scores(self.holdout, self._answers, self.model.horizon)
        estimator = self.model.estimator
        crossed = {row["name"]: row["rmse"] for row in estimator.leaderboard_}
        errors = {"rmse": crossed.get(estimator.family_), "rmse_age_only": crossed.get("age")}
        return dict.fromkeys(_METRICS) | errors, estimator.validation_

    def _with_figures(self, decision: Decision) -> Decision:
        estimator, horizon, (metrics, points) = self.model.estimator, self.model.horizon, self._figures
        evidence: dict[str, Any] = {
            "scatter": dict(zip(("true", "predicted", "low", "high"), points.T.tolist(), strict=True)),
            "judged_on": "held-out lives" if self.holdout else "cross-validation over lives" if len(points) else "",
            "family": estimator.family_,
            "leaderboard": estimator.leaderboard_,
            "sensors": estimator.sensors_,
            "conditions": estimator.conditions_,
            "time_unit": "days" if self.model.dated else "",
            "horizon": horizon,
        }
        return replace(decision, metrics=metrics | {"held_out_failures": self.held_failures}, evidence=evidence)


def _share_of_age_error(metrics: dict[str, float | None]) -> float | None:
    rmse, age_only = metrics.get("rmse"), metrics.get("rmse_age_only")
    return rmse / age_only if rmse is not None and age_only else None


def _scores(holdout: Holdout, answers: Floats, horizon: float) -> tuple[dict[str, float | None], Floats]:
    """Give the headline figures, and points to plot as (true, predicted, low, high)."""
    lives, known = holdout.lives, holdout.lives.known(horizon)
    truth, (estimate, low, high) = np.minimum(lives.remaining, horizon), answers.T
    soon = known & (truth < horizon)
    # The score's constants are for a horizon of 125 cycles, and it is usually summed over 100 engines.
    nasa = nasa_score(truth[known] * 125 / horizon, estimate[known] * 125 / horizon) * 100 / known.sum()
    metrics: dict[str, float | None] = {
        "rmse": float(np.sqrt(errors_by_life(estimate, lives, horizon).mean())),
        "rmse_age_only": float(np.sqrt(holdout.age_errors(horizon).mean())),
        "nasa_score": float(nasa),
        "coverage": float(lives.means((low <= truth) & (truth <= high), known).mean()),
        "late_share": late_share(truth[soon], estimate[soon]) if soon.any() else None,
        "low_held_share": float(lives.means(low <= truth, known).mean()),
        "interval_width": float(lives.means(high - low, known).mean()),
    }
    shown = soon | (known & (estimate < horizon))
    return metrics, np.column_stack([truth, answers])[shown][:: shown.sum() // _PLOTTED + 1]
