"""A `fault` model from a fingerprint chart, which needs no labelled fault."""

import numpy as np
import pandas as pd

from wearline.arrays import Mask
from wearline.data.dataset import Dataset
from wearline.data.hashing import hash_value
from wearline.estimators.base import TableEncoder
from wearline.models.fault.classifier import DIAGNOSER, new_classifier, reporting_bad_options
from wearline.models.fault.gate import SIMULATED, Evaluation
from wearline.models.fault.ground_truth import GroundTruth
from wearline.models.fault.model import EncodedClassifier, FaultModel
from wearline.settings.fleet import FleetSettings

_NO_FAULT = "no fault"
_CASES_A_CLASS = 100


def fit_chart(chart: pd.DataFrame, settings: FleetSettings) -> FaultModel:
    """Learn the chart. `model_options` apply when the fleet names the diagnoser as its model."""
    options = settings.model_options if settings.model == DIAGNOSER else {}
    settings = settings.model_copy(
        update={"model": DIAGNOSER, "model_options": options, "normal": settings.normal or _NO_FAULT}
    )
    with reporting_bad_options(settings):
        diagnoser = new_classifier(settings).fit(chart, chart.index.to_numpy(object))
    deltas, labels = diagnoser.sample(_CASES_A_CLASS, random_state=settings.seed)
    examples = pd.DataFrame(deltas, columns=chart.columns)
    encoder = TableEncoder().fit(pd.concat([examples, -examples]))  # a gap becomes the median: no delta
    model = FaultModel(
        EncodedClassifier(encoder, diagnoser),
        examples,
        labels,
        normal=settings.normal,
        basis=f"chart {hash_value(chart.to_csv(), options, settings.normal, settings.seed)}",
        trained_on=np.empty(0, dtype=np.int64),
    )
    model.healthy = [0.0] * chart.shape[1]
    return model


def simulated_evaluation(model: FaultModel, settings: FleetSettings) -> Evaluation:
    """Try the model on fresh noisy multiples of the chart's rows, which shows whether they can be told apart."""
    deltas, labels = model.estimator.classifier.sample(_CASES_A_CLASS, random_state=settings.seed + 1)
    cases = np.arange(len(labels))
    data = Dataset(pd.DataFrame({"label": labels, "time": np.nan}), pd.DataFrame(deltas, columns=model.columns))

    def make_ground_truth(mask: Mask, named: list[str]) -> GroundTruth:
        return GroundTruth(
            labels[mask],
            cases[mask],
            unit=SIMULATED,
            labels=named,
            normal=model.normal,
            gate=settings.gate,
            health="simulated healthy cases",
        )

    return Evaluation(data, np.full_like(cases, -1), cases, model.labels(data), make_ground_truth, settings)
