"""What the `anomaly` champion expects an asset's signals to read, for plotting beside the measured values."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from wearline.data.catalog.ledger import DataHead
from wearline.data.catalog.segments import Between, Where
from wearline.data.readings import load_readings
from wearline.data.workspace import Fleet
from wearline.errors import RegistryError
from wearline.models.anomaly.model import AnomalyModel
from wearline.registry.index import Index
from wearline.registry.versions import load_model

_MAX_READINGS = 100_000


def compute_expected_values(
    fleet: Fleet, head: DataHead, asset: str, times: pd.Series, signals: Collection[str]
) -> pd.DataFrame:
    """Return the expected `signals` by reading id, for the latest of `times`. Those that have none are left out."""
    index = Index.load(fleet, "anomaly")
    try:
        model = index.champion and load_model(index, index.champion).model
    except RegistryError:  # The Models page reports the damage.
        model = None
    if not isinstance(model, AnomalyModel) or not set(signals) & set(model.columns) or not len(times):
        return pd.DataFrame()
    where: Where = {"asset": [asset]}
    if not times.hasnans:
        since = min(times.iloc[-_MAX_READINGS:].min(), model.warmup_starts.get(asset, np.inf))
        where = {**where, "time": Between(since, np.inf)}
    data = load_readings(fleet, head, where, features=model.columns)
    departures = pd.DataFrame(model.assess(data)[1], columns=model.columns).filter(signals)
    return (data.features.reindex(columns=departures.columns) - departures).set_axis(data.readings["reading"])
