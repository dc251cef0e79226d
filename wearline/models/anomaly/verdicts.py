"""The prediction columns that `anomaly` models of every store format give."""

import pandas as pd

from wearline.arrays import Floats
from wearline.models.anomaly.signatures import FaultSignatures
from wearline.models.reasons import REASONS, reasons, strongest


def build_verdicts(
    columns: list[str],
    values: Floats,
    scores: Floats,
    contributions: Floats,
    departures: Floats,
    signatures: FaultSignatures | None,
) -> pd.DataFrame:
    """Return `anomaly_score` (1 is the limit), `anomalous`, `unfamiliar` and `anomaly_why`."""
    top_signals = strongest(contributions, REASONS)
    return pd.DataFrame(
        {
            "anomaly_score": scores,
            "anomalous": scores > 1,
            "unfamiliar": signatures.unfamiliar(departures) if signatures else True,
            "anomaly_why": reasons(columns, top_signals, values, values - departures),
        }
    )
