"""What the `fault` model's verdicts mean for an asset's state."""

import numpy as np
import pandas as pd

from wearline.alarms.indicators import UNUSUAL, IndicatorContext, IndicatorResult, Reading
from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.estimators.score_levels import TYPICAL_SCORE


def check_predictions(rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Report a predicted fault as `ALARM`. With no healthy label, the model cannot tell normal from abnormal."""
    normal = context.fleet.normal
    is_scored = rows["fault_version"].notna().to_numpy() & (normal is not None)
    is_faulty = ~rows["label"].isin([normal, UNUSUAL]).to_numpy()
    if context.fleet.settings.kind == "table":
        # A provisional model may have learned no more than how its few faulty assets differ from the others.
        is_unchanged = (rows["anomaly_score"] <= TYPICAL_SCORE) | (rows["anomaly_skipped"] == "learning")
        is_faulty &= ~(is_unchanged & rows["time"].notna() & ~rows["fault_proven"].fillna(False)).to_numpy(bool)
    # Where the `anomaly` model has labelled a reading unusual, its own indicator reports that.
    is_unexplained = ((rows["label"] == UNUSUAL) & ~rows["anomalous"].fillna(False)).to_numpy(bool)
    statuses = np.select(
        [~is_scored, is_faulty, is_unexplained], [Status.UNKNOWN, Status.ALARM, Status.WATCH], Status.NORMAL
    )
    return IndicatorResult(statuses, _build_row)


def _build_row(reading: Reading) -> IndicatorRow:
    return IndicatorRow(
        reason=Reason.UNKNOWN_FAULT if reading["label"] == UNUSUAL else Reason.FAULT, label=reading["label"]
    )
