"""The `anomaly` model of store formats 1 and 2. Its scoring is frozen, and it serves until the next retraining."""

import numpy as np
import pandas as pd

from wearline.arrays import Codes, Floats, Mask, compute_ages
from wearline.data.dataset import Dataset
from wearline.data.features import aligned
from wearline.data.lives import find_boundaries, find_lives
from wearline.estimators.anomaly import BASELINE_ROWS, LOOKBACK_ROWS, ReleasedDetector, average_baselines
from wearline.models.anomaly.signatures import FaultSignatures
from wearline.models.anomaly.verdicts import build_verdicts
from wearline.models.model import Memory

_MAX_BATCH_VALUES = 2**19


class ReleasedAnomalyModel:
    """Scores each reading against the fleet, and against the first readings of its life.

    Attributes
    ----------
    assets
        If it is set, any other asset that starts over the limit is measured from its own first readings.
    """

    estimator: ReleasedDetector
    columns: list[str]
    signatures: FaultSignatures | None
    assets: list[str] | None = None

    def verdicts(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        """Return the columns of `build_verdicts` for each usable reading, and update `memory`."""
        data, order = data.usable().by_point()
        size = max(_MAX_BATCH_VALUES // len(self.columns), 1)
        batches = (data.take(slice(start, start + size)) for start in range(0, max(len(data), 1), size))
        return pd.concat([self._score_batch(batch, memory) for batch in batches]).set_axis(order).sort_index()

    def compute_scores(self, data: Dataset) -> Floats:
        return np.asarray(self.verdicts(data, {})["anomaly_score"])

    def _score_batch(self, data: Dataset, memory: Memory) -> pd.DataFrame:
        values = aligned(data.features, self.columns, []).to_numpy(np.float64)
        if not len(data):
            return build_verdicts(self.columns, values, values[:, 0], values, values, None)
        residuals = self.estimator.compute_residuals(values, data.readings["speed_rpm"])
        lives = find_lives(data.readings, find_boundaries(data.events))
        timed = np.flatnonzero(data.readings["time"].notna())
        assets = data.readings["asset"].iloc[timed]
        rows_by_asset = {asset: timed[own] for asset, own in assets.groupby(assets).indices.items()}

        # Each asset's remembered residuals go before its first row, if that is still of the same life.
        remembered, before_row = [], []
        for asset, rows in rows_by_asset.items():
            if asset in memory and memory[asset]["renewals"] == lives.numbers[rows[0]]:
                remembered.append(memory[asset]["residuals"])
                before_row += [rows[0]] * len(remembered[-1])
        sources = np.concatenate([np.array(before_row, dtype=np.intp), np.arange(len(data))])
        order = np.argsort(sources, kind="stable")
        history = np.vstack([*remembered, residuals])[order]
        ages = compute_ages(lives.ids[sources[order]])
        new = np.flatnonzero(order >= len(before_row))

        for asset, rows in rows_by_asset.items():
            last = new[rows[-1]]
            life = history[last - ages[last] : last + 1]
            kept = np.vstack([life[:BASELINE_ROWS], life[BASELINE_ROWS:][-LOOKBACK_ROWS:]])
            memory[asset] = {"renewals": int(lives.numbers[rows[-1]]), "residuals": kept}
        is_offset = self._find_offset_lives(history, ages, data.readings["asset"].iloc[sources[order]])
        if is_offset.any():
            history = history - is_offset[:, None] * np.nan_to_num(average_baselines(history, ages, "median"))
        results = self.estimator.assess(history, ages)
        for result in results:
            result[is_offset & (ages < BASELINE_ROWS)] = np.nan
        scores, contributions, departures = (result[new] for result in results)
        return build_verdicts(self.columns, values, scores, contributions, departures, self.signatures)

    def _find_offset_lives(self, history: Floats, ages: Codes, assets: pd.Series) -> Mask:
        """Mark all but the first reading of each life that began over the limit, on an asset that is new to it."""
        if self.assets is None:
            return np.zeros(len(ages), dtype=bool)
        is_start = ages == 0
        is_over = self.estimator.assess(history[is_start], ages[is_start])[0] > 1
        return np.asarray(is_over[is_start.cumsum() - 1] & ~is_start & ~assets.isin(self.assets))
