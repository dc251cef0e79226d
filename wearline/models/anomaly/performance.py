"""What one `anomaly` model does on the hold-out."""

from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from wearline.alarms.indicators import classify_ratios
from wearline.arrays import Codes, Mask
from wearline.data.dataset import Dataset
from wearline.data.indicators import Status
from wearline.data.lives import find_boundaries, find_lives
from wearline.estimators.score_levels import CLEAR_SCORE
from wearline.evaluation.budget import FalseAlarms
from wearline.evaluation.cases import CaseCounter
from wearline.evaluation.episodes import alarms_per_asset_month
from wearline.models.anomaly.model import AnomalyModel
from wearline.models.anomaly.released import ReleasedAnomalyModel
from wearline.models.anomaly.shifts import CLEAR_SHIFT, GROSS_SHIFT, ShiftTest
from wearline.settings.fleet import FleetSettings


@dataclass(frozen=True)
class Holdout:
    """The held-out readings and the labelled faults, within the histories that their scores depend on.

    There is a value for each reading in each array.

    Attributes
    ----------
    units
        Readings of one unit are not independent of each other.
    is_held_out, is_confirmed
        The healthy readings that were not learned, and those that a person has labelled healthy.
    episodes
        A number for each fault, with the suspect readings that led up to it; -1 outside any.
    """

    data: Dataset
    units: Codes
    is_held_out: Mask
    is_confirmed: Mask
    episodes: Codes

    def take(self, rows: Mask) -> Self:
        arrays = {field.name: getattr(self, field.name)[rows] for field in fields(self) if field.name != "data"}
        return replace(self, data=self.data.take(rows), **arrays)


class Performance:
    """A model's flags on the hold-out.

    Attributes
    ----------
    is_standing
        Unconfirmed readings whose alarm lasts until the end of their series. It may be a fault, so it is not false.
    gross_detections, fault_detections
        Whether each injected gross shift is flagged, and whether each reading that is labelled as a fault is.
    """

    def __init__(self, model: AnomalyModel | ReleasedAnomalyModel, holdout: Holdout, settings: FleetSettings) -> None:
        data, readings = holdout.data, holdout.data.readings
        is_ok = (readings["condition"] == "ok").to_numpy()
        scores = np.full(len(data), np.nan)
        scores[is_ok] = model.compute_scores(data)
        self.statuses = classify_ratios(scores, Status.WATCH, CLEAR_SCORE)
        self.is_flagged = scores > 1

        is_timed = readings["time"].notna().to_numpy()
        is_normal = pd.Series((self.statuses == Status.NORMAL) | ~is_timed)
        self.is_standing = (
            ~is_normal[::-1].groupby(holdout.units[::-1]).cummax()[::-1].to_numpy() & ~holdout.is_confirmed
        )
        self.is_healthy = holdout.is_held_out & ~self.is_standing & ~np.isnan(scores)
        self.false_alarms = FalseAlarms.count(
            self.is_flagged[self.is_healthy], holdout.units[self.is_healthy], settings.gate
        )
        lives = find_lives(readings, find_boundaries(data.events)).ids
        self.cases = CaseCounter(data, lives, self.is_healthy, holdout.episodes, settings.cases)

        is_fault = is_ok & (holdout.episodes >= 0) & readings["label"].notna().to_numpy()
        context = getattr(model.estimator, "context", None) or ()
        columns = [name for name in model.columns if name not in context]
        is_valid = is_ok & (holdout.episodes < 0) & ~readings["suspect"].to_numpy(bool)
        self._find_detected = partial(
            ShiftTest(data, is_valid, columns, settings.seed).find_detected, model.compute_scores
        )
        self.gross_detections = self._find_detected(GROSS_SHIFT)
        self.fault_detections = self.is_flagged[is_fault]
        self._fault_units = np.where(is_timed, holdout.episodes, holdout.units)[is_fault]
        self._data = data

    def find_detected_faults(self) -> Mask:
        """Return for each labelled fault whether a tenth of its readings are flagged."""
        return np.asarray(pd.Series(self.fault_detections).groupby(self._fault_units).mean() >= 0.1)

    def get_metrics(self) -> dict[str, float | None]:
        shift_rate = float(self._find_detected(CLEAR_SHIFT).mean())
        fault_rate = float(self.fault_detections.mean()) if len(self.fault_detections) else None
        return {
            "detection_rate": shift_rate if fault_rate is None else fault_rate,
            "fault_detection_rate": fault_rate,
            "shift_detection_rate": shift_rate,
            **self.false_alarms.figures,
            "false_alarms_per_asset_month": alarms_per_asset_month(self._data, self.false_alarms.rate),
            **self.cases.figures(self.statuses),
        }
