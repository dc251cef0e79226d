"""The error rates of the gate's comparison, by simulation.

There are four fault classes, with 20 readings a unit. A reading is right when a standard normal score is under
the model's threshold, and otherwise names another class at random. Of the score's variance, 64% is the unit's,
16% the unit's for that model and 20% the reading's.
"""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import ndtri

from benchmarks.report import publish
from wearline.evaluation.rules import failed_rules
from wearline.models.fault.ground_truth import GroundTruth
from wearline.settings.training import Gate

LABELS = np.array(["ok", "a", "b", "c", "d"], dtype=object)
FAULTS, READINGS, CHAMPION_RECALL = 4, 20, 0.75


def true_gmean(recall):
    """A fault's errors fall evenly on the four other labels, and as many healthy readings are all right."""
    return np.sqrt(recall * (1 - 3 * (1 - recall) / 4 / 4))


def recall_for(gain):
    return brentq(lambda recall: true_gmean(recall) - true_gmean(CHAMPION_RECALL) - gain, 0.1, 1)


class Holdout:
    def __init__(self, units, rng):
        self.rng, self.units = rng, np.arange((FAULTS + 1) * units).repeat(READINGS)
        self.truth, self.shared = self.units // units, 0.8 * self._by_unit()
        self.ground_truth = GroundTruth(
            LABELS[self.truth], self.units, unit="unit", labels=[], normal="ok", gate=Gate()
        )

    def _by_unit(self):
        return self.rng.normal(size=self.units[-1] + 1)[self.units]

    def verdicts(self, recall):
        score = self.shared + 0.4 * self._by_unit() + np.sqrt(0.2) * self.rng.normal(size=len(self.units))
        wrong = (score >= ndtri(recall)) & (self.truth > 0)
        return LABELS[(self.truth + wrong * self.rng.integers(1, FAULTS + 1, len(wrong))) % (FAULTS + 1)]

    def gate(self, challenger, champion):
        """The whole gate: a champion that fails an absolute rule on this hold-out need only be matched."""
        if failed_rules(self.ground_truth.absolute_rules(challenger)):
            return False
        unsound = bool(failed_rules(self.ground_truth.absolute_rules(champion)))
        return not failed_rules(
            self.ground_truth.relative_rules(
                challenger, champion, version=1, waiver="It is unsound." if unsound else ""
            )
        )

    def bare_scores(self, challenger, champion):
        return self.ground_truth.gmean(challenger) > self.ground_truth.gmean(champion)


def promotions(gain, units, *, repeats, seed=0):
    """Give the share of challengers that the gate promotes, and that comparing bare scores would."""
    rng, recall, outcomes = np.random.default_rng(seed), recall_for(gain), []
    for _ in range(repeats):
        holdout = Holdout(units, rng)
        pair = holdout.verdicts(recall), holdout.verdicts(CHAMPION_RECALL)
        outcomes.append([holdout.gate(*pair), holdout.bare_scores(*pair)])
    return np.mean(outcomes, axis=0)


def successive(gain, units, rule, *, repeats, retrainings=30, seed=0):
    """Retrain on one lasting hold-out. Every challenger has the same true Ga, against the first champion's."""
    rng, recall, counts = np.random.default_rng(seed), recall_for(gain), np.zeros(repeats)
    for run in range(repeats):
        holdout = Holdout(units, rng)
        champion = holdout.verdicts(CHAMPION_RECALL)
        for _ in range(retrainings):
            challenger = holdout.verdicts(recall)
            if rule(holdout, challenger, champion):
                champion, counts[run] = challenger, counts[run] + 1
    return f"{counts.mean():.2f} ({(counts > 0).mean():.0%})"


def main():
    cases = [(-0.03, 5, "at most 5%"), (0.05, 5, ""), (-0.03, 15, ""), (0.05, 15, "at least 85%")]
    rows = [
        [f"{gain:+.2f}", units, *(f"{share:.1%}" for share in promotions(gain, units, repeats=1000)), goal]
        for gain, units, goal in cases
    ]
    columns = ["Challenger's true gain in Ga", "Held-out units a class", "Gate", "Bare scores"]
    publish("gate.md", "error-rates", pd.DataFrame(rows, columns=[*columns, "Goal"]))
    rows = [
        [
            f"{gain:+.2f}",
            units,
            *(successive(gain, units, rule, repeats=200) for rule in (Holdout.gate, Holdout.bare_scores)),
        ]
        for gain in (-0.03, 0)
        for units in (5, 15)
    ]
    publish("gate.md", "retrainings", pd.DataFrame(rows, columns=columns))


if __name__ == "__main__":
    main()
