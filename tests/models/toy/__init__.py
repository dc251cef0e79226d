"""A kind of model that lives outside wearline: how far the pressure is under the lowest that training saw."""

import pandas as pd

from wearline.alarms.indicators import IndicatorResult, classify_ratios
from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.evaluation.decision import Decision
from wearline.models.kind import Figure, ModelKind
from wearline.models.training import Challenger


class ToyModel:
    def __init__(self, lowest):
        self.columns, self.estimator, self.lowest = ["pressure"], None, lowest

    def verdicts(self, data, memory):
        return pd.DataFrame({"pressure_ratio": self.lowest / data.usable().features["pressure"]})


def train(job):
    model = ToyModel(float(job.data.features["pressure"].min()))
    metrics = {"lowest": model.lowest, "readings": len(job.data)}
    return Challenger(model, lambda champion: Decision("promoted", "It has seen the pressure.", metrics=metrics))


def check_predictions(rows, context):
    def build_row(reading):
        return IndicatorRow(
            reason=Reason.ANOMALY, signal="pressure_ratio", value=reading["pressure_ratio"], threshold=1
        )

    return IndicatorResult(classify_ratios(rows["pressure_ratio"].to_numpy(float), Status.ALARM), build_row)


TOY = ModelKind(
    package=__name__,
    train=train,
    needs="It needs a pressure.",
    columns={"pressure_ratio": "float64"},
    state_columns=("pressure_ratio",),
    indicator=check_predictions,
    figures={"lowest": Figure("Lowest pressure", "{:.1f} bar"), "readings": Figure("Readings", "{:,.0f}")},
    headline=("lowest", "readings"),
    rank=0,
)
