"""Tables that are time series, although they have no `time` column.

Where a sensor drifts and labels come in stretches, a model that has seen some rows of a stretch knows the others by
the sensor's level. A table that is merely sorted by label may also have alike neighbours. But it has one stretch a
class, and its columns jump where the label changes, whereas a drifting sensor carries on.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtri

from wearline.arrays import Codes, Floats, Mask
from wearline.data.dataset import Dataset
from wearline.data.features import text_columns

_SHORTEST_STRETCH = 3
_RECURRING = 3
"""A label that has this many stretches comes and goes, which sorting does not explain."""
_WINDOW = 12
"""The rows that are averaged, so that noise does not hide a slow drift."""
_PERSISTENT = 0.5
"""The correlation between neighbouring windows from which a column counts as drifting."""
_FEWEST_WINDOWS = 12
_JUMP = -2.0
"""The most that one jump says against a series, as a log likelihood ratio, since a true fault makes one too."""
_CHANCE_OF_A_JUMP = 0.005
_RANKS = 1000


def series_stretches(data: Dataset) -> Codes | None:
    """Number the stretches of one label in a table that is a drifting series; give None for any other table."""
    readings = data.readings
    labels = pd.factorize(readings["label"].ffill().bfill())[0]
    new_label, new_file, new_asset = (
        np.diff(codes, prepend=codes[:1]) != 0
        for codes in (labels, pd.factorize(readings["file"])[0], pd.factorize(readings["asset"])[0])
    )
    stretches = np.cumsum(new_label | new_file | new_asset)
    lengths = pd.Series(np.bincount(stretches)[stretches]).groupby(labels)
    lasting = lengths.median().drop(lengths.size().idxmax()) if new_label.any() else lengths.median()
    if not (lasting := lasting[lasting >= _SHORTEST_STRETCH]).size:
        return None

    window = min(lasting.min() // 2, len(data) // (2 * _FEWEST_WINDOWS))
    drift = _Drift(data.features, labels, stretches, int(np.clip(window, 1, _WINDOW)))
    if not drift.drifting:
        return None
    if drift.carries_on(new_file & ~new_asset):  # The files are cuts of one record.
        stretches = np.cumsum(new_label | new_asset)
    recurs = pd.Series(stretches).groupby(labels).nunique()[lasting.index].max() >= _RECURRING
    boundaries = new_label & ~new_asset
    is_one_record = drift.carries_on(boundaries) and not drift.jumps_at_each(boundaries)
    return stretches if recurs or is_one_record or not new_label.any() else None


class _Drift:
    """How alike each column's neighbouring rows are within a stretch. Counters are left to the rule on leaks.

    Attributes
    ----------
    columns
        For each: the squared change at each row from the window before it to the window that it starts, and the usual
        one, both as shares of that between two windows of one class at random.
    """

    def __init__(self, features: pd.DataFrame, labels: Codes, stretches: Codes, window: int) -> None:
        self.columns: list[tuple[Floats, float]] = []
        around = pd.Series(stretches)
        inside = (around.shift(window) == around.shift(1 - window)).to_numpy()
        if inside.sum() < _FEWEST_WINDOWS * window:
            return
        for _, column in features.drop(columns=text_columns(features)).items():
            steps = column.diff()
            if (steps > 0).mean() > 0.95 or (steps < 0).mean() > 0.95 or column.count() < _FEWEST_WINDOWS * window:
                continue
            ends = _ranks(column).rolling(window, min_periods=1).mean().shift(1 - window)
            at_random = 2 * ((ends - ends.where(inside).groupby(labels).transform("mean"))[inside] ** 2).mean()
            changes = ends.diff(window) ** 2 / at_random
            if at_random > 0:
                self.columns.append((changes.to_numpy(np.float32), max(changes[inside].mean(), 0.01)))

    @property
    def drifting(self) -> list[tuple[Floats, float]]:
        return [(changes, usual) for changes, usual in self.columns if usual < 1 - _PERSISTENT]

    def jumps_at_each(self, boundaries: Mask) -> bool:
        """Say whether at each of these rows some column changes by far more than it does within a stretch."""
        limit = chdtri(1, _CHANCE_OF_A_JUMP / len(self.columns))
        return bool(np.any([changes[boundaries] > limit * usual for changes, usual in self.columns], axis=0).all())

    def carries_on(self, boundaries: Mask) -> bool:
        """Say whether the changes at these rows are more like those of neighbours than those of rows at random."""
        ratios = [(-np.log(usual) - changes[boundaries] * (1 / usual - 1)) / 2 for changes, usual in self.drifting]
        return bool(np.nansum(np.maximum(ratios, _JUMP)) > 0)


def _ranks(column: pd.Series) -> pd.Series:
    known = column.dropna().to_numpy(np.float64)
    sample = np.sort(known[:: len(known) // _RANKS + 1])
    return pd.Series(np.searchsorted(sample, column.to_numpy(np.float64))).where(column.notna().to_numpy())
