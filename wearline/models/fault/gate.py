"""A `fault` model's verdicts on readings that it did not train on, with the figures and rules that follow from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from wearline.arrays import Codes, Labels, Mask
from wearline.data.dataset import Dataset
from wearline.data.indicators import Status
from wearline.evaluation.cases import CaseCounter
from wearline.evaluation.decision import Rule
from wearline.evaluation.episodes import alarms_per_asset_month, caught_episodes
from wearline.models.fault.ground_truth import GroundTruth
from wearline.settings.fleet import FleetSettings

SIMULATED = "simulated case"


@dataclass(frozen=True)
class Evaluation:
    """A challenger's verdicts on readings that it did not train on.

    Attributes
    ----------
    data
        The labelled readings, and the suspect ones that led up to their faults.
    make_ground_truth
        Gives the ground truth of the readings under a mask, all of them labelled.
    stretches
        A number for each run of readings that followed each other in one life.
    """

    data: Dataset
    episodes: Codes
    stretches: Codes
    verdicts: Labels
    make_ground_truth: Callable[[Mask, list[str]], GroundTruth]
    settings: FleetSettings

    @property
    def labelled(self) -> Mask:
        return np.asarray(self.data.readings["label"].notna())

    def ground_truth(self) -> GroundTruth:
        return self.make_ground_truth(self.labelled, list(set(self.verdicts)))

    def rules(self) -> list[Rule]:
        """Apply the absolute rules that concern verdicts."""
        ground_truth = self.ground_truth()
        return [ground_truth.evidence_rule(), *ground_truth.absolute_rules(self.verdicts[self.labelled])]

    def doubts(self) -> list[str]:
        """Name the rules that are missed by so little that the model may serve as unproven."""
        return [] if self.ground_truth().false_alarms(self.verdicts[self.labelled]).shown_over else ["false_alarms"]

    def cases(self, rows: Mask) -> CaseCounter:
        """Count cases among these readings. With no healthy label, verdicts open none."""
        rows = rows & (self.settings.normal is not None)
        healthy = rows & (self.data.readings["label"] == self.settings.normal).to_numpy(bool)
        return CaseCounter(self.data, self.stretches, healthy, np.where(rows, self.episodes, -1), self.settings.cases)

    def grades(self, verdicts: Labels) -> Codes:
        return np.where(verdicts == self.settings.normal, Status.NORMAL, Status.ALARM)

    def report(self, history: Dataset) -> tuple[dict[str, float | None], dict[str, Any]]:
        """Give the metrics and the evidence of a decision."""
        ground_truth, verdicts = self.ground_truth(), self.verdicts[self.labelled]
        metrics = ground_truth.metrics(verdicts) | caught_episodes(self.data, self.episodes, self.verdicts)
        metrics |= self.cases(np.ones(len(self.data), dtype=bool)).figures(self.grades(self.verdicts))
        metrics["false_alarms_per_asset_month"] = alarms_per_asset_month(history, metrics["false_alarm_rate"])
        faults = "simulated cases" if ground_truth.unit == SIMULATED else "labelled faults"
        rests_on = {name: ground_truth.health for name in metrics if "false_" in name}
        rests_on |= dict.fromkeys(["minority_gmean", "faults_with_a_case"], faults)
        return metrics | {"champion_gmean": None}, ground_truth.evidence(verdicts) | {"rests_on": rests_on}


def scores_in_words(metrics: dict[str, float | None]) -> str:
    """Write a model's Ga and false-alarm rate; nothing if it has no Ga."""
    gmean, rate = metrics.get("minority_gmean"), metrics.get("false_alarm_rate")
    if gmean is None:
        return ""
    return f"a G-mean of {gmean:.3f}" + ("" if rate is None else f" with {rate:.1%} false alarms")
