"""What the `life` model's verdicts mean for an asset's state."""

import numpy as np
import pandas as pd

from wearline.alarms.indicators import CLEAR_RATIO, IndicatorContext, IndicatorResult, Reading
from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.models.life.reassurance import LifeBasis

_LONGEST_LEAD_DAYS = 14


def check_predictions(rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Report `ALARM` when the asset's own signals show wear, and the lower bound of its life is under the lead time.

    Age is no evidence. Nor is an unseen value, or the trend that a provisional model has learned from a few failures,
    unless the asset also deviates from its own baseline.

    An unknown life gets no status. Its range reaches zero for lack of information, and it is the anomaly model,
    with its maximum false-alarm rate, that decides whether an unfamiliar reading is abnormal.
    """
    low = rows["rul_low"].mask(rows["rul_basis"] == LifeBasis.UNKNOWN).to_numpy(float)
    lead_times = {version: _lead_time(context, version) for version in rows["life_version"].dropna().unique()}
    lead_time = rows["life_version"].map(lead_times).to_numpy(float, na_value=np.nan)
    is_trusted = rows["life_proven"].fillna(False) | (context.fleet.settings.life.failure_level is not None)
    is_deviating = ~(rows["anomaly_score"] <= 1) & rows["anomaly_skipped"].isna()
    has_evidence = (rows["rul_basis"] == LifeBasis.WEAR) & (is_trusted | is_deviating)
    has_evidence |= (rows["rul_basis"] == LifeBasis.OUT_OF_RANGE) & (rows["anomaly_score"] > 1)
    statuses = np.select(
        [np.isnan(low), ~has_evidence.to_numpy(bool), low < lead_time, low * CLEAR_RATIO < lead_time],
        [Status.UNKNOWN, Status.NORMAL, Status.ALARM, Status.MARGINAL],
        Status.NORMAL,
    )

    def build_row(reading: Reading) -> IndicatorRow:
        return IndicatorRow(
            reason=Reason.SHORT_LIFE,
            signal="rul_low",
            value=reading["rul_low"],
            threshold=lead_times[reading["life_version"]],
            unit="day" if context.dated else "time unit",
        )

    return IndicatorResult(statuses, build_row)


def _lead_time(context: IndicatorContext, version: int) -> float:
    horizon, lead = context.get_evidence(version).get("horizon"), context.fleet.settings.cases.lead_time
    if lead is None:
        lead = min((horizon or 0) / 4, _LONGEST_LEAD_DAYS if context.dated else np.inf)
    return float(min(lead, (horizon or np.inf) * CLEAR_RATIO))  # A life at the horizon means "or more".
