"""What the `anomaly` model's verdicts mean for a reading's label and for an asset's state."""

import numpy as np
import pandas as pd

from wearline.alarms.indicators import CLEAR_RATIO, UNUSUAL, IndicatorContext, IndicatorResult, Reading, classify_ratios
from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.estimators.score_levels import CLEAR_SCORE

STRONG = 10.0
"""The score of a strong anomaly. Scores are squared distances, so it lies about three times as far out as the limit."""


def relabel(rows: pd.DataFrame, normal: str | None) -> pd.Series:
    """Label a reading `unusual` where a proven model finds it unlike healthy data and unlike every known fault.

    A reading under the limit that no `fault` model has labelled gets the healthy label.
    """
    unusual = (rows["anomalous"] & rows["unfamiliar"] & rows["anomaly_proven"]).fillna(False)
    healthy = rows["label"].isna() & ~rows["anomalous"].fillna(True) & rows["anomaly_score"].notna()
    return rows["label"].mask(healthy, normal or "normal").mask(unusual, UNUSUAL)


def check_predictions(rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Report a score above 1 as `WATCH`, and one above `STRONG` as `ALARM`.

    A `new_speed` makes any machine unlike what the model knows, so there the status is at most `WATCH`.
    """
    scores = rows["anomaly_score"].to_numpy(float)
    is_strong = (scores > STRONG) & ~rows["new_speed"].to_numpy()
    # Models of formats 1 and 2 state no clear score. Only the versions for which it matters are looked up.
    versions = rows["anomaly_version"][(scores > CLEAR_SCORE) & (scores <= CLEAR_RATIO)].unique()
    has_clear_score = rows["anomaly_version"].isin(
        [version for version in versions if "clear_score" in context.get_evidence(version)]
    )
    statuses = classify_ratios(scores, Status.WATCH, np.where(has_clear_score, CLEAR_SCORE, CLEAR_RATIO))
    # A shared change can mask the asset's own fault, so it is no evidence that an alarm has ended.
    statuses[(statuses == Status.NORMAL) & rows["anomaly_shared"].notna().to_numpy()] = Status.MARGINAL
    return IndicatorResult(np.where(is_strong, Status.ALARM, statuses), _build_row)


def _build_row(reading: Reading) -> IndicatorRow:
    return IndicatorRow(
        reason=Reason.UNKNOWN_FAULT if reading["label"] == UNUSUAL else Reason.ANOMALY,
        signal="anomaly_score",
        value=reading["anomaly_score"],
        threshold=1,
        is_new_speed=reading["new_speed"],
    )
