"""The units that a split keeps whole, each under a key that it keeps as the fleet's data grows."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from wearline.arrays import Codes, Floats, Mask
from wearline.data.dataset import Dataset
from wearline.data.hashing import hash_rows, hash_values
from wearline.errors import UsageError
from wearline.evaluation.episodes import fault_episodes
from wearline.evaluation.series import series_stretches
from wearline.evaluation.sides import SplitRecord

Keys = NDArray[np.uint64]

UNITS = ("asset", "episode", "stretch", "recording", "row")
"""From the strongest to the weakest."""
MIN_ASSETS = 5
BLOCKS = 16
"""An asset's time outside faults is cut into blocks, each this fraction of its history when it is cut."""
_SHORTEST_BLOCK = 8


def strongest_unit(data: Dataset, *, asked: str | None, waveform: bool) -> str:
    """Name the unit to split by: the one asked for, or else the strongest that the readings allow."""
    readings = data.readings
    assets = len(set(readings["asset"].unique()) - {""})
    timed = readings["time"].notna()
    if asked == "asset" and not assets:
        raise UsageError('split_by is "asset", but no reading names its asset. Name them, or remove split_by.')
    if asked == "episode" and not timed.any():
        raise UsageError('split_by is "episode", but no reading has a time. Give times, or remove split_by.')
    if asked:
        return asked
    if assets >= MIN_ASSETS:
        return "asset"
    if timed.mean() > 0.5:
        return "episode"
    if waveform:
        return "recording"
    return "row" if series_stretches(data) is None else "stretch"


def unit_keys(data: Dataset, unit: str, normal: str | None, record: SplitRecord) -> Keys:
    """Give the key of each reading's unit. A reading that lacks an asset or a time goes with its file."""
    readings = data.readings
    if unit == "row":
        return hash_rows(data.features).view(np.uint64)
    if unit == "stretch":
        return _stretch_keys(data, normal)
    if unit == "asset":
        keys, unnamed = hash_values(readings["asset"]), (readings["asset"] == "").to_numpy(bool)
        keys[unnamed] = hash_values(readings.loc[unnamed, "file"])
        return keys
    keys = hash_values(readings["file"])
    if unit == "episode":
        times, episodes = readings["time"].to_numpy(), fault_episodes(readings, normal)
        for asset, everything in readings.groupby("asset").indices.items():
            rows = everything[~np.isnan(times[everything])]
            if len(rows):
                starts = _block_starts(times[rows], record.block_edges.setdefault(asset, []))
                keys[rows] = hash_values(starts, salt=f"block of {asset}")
                rows = rows[episodes[rows] >= 0]
                keys[rows] = _episode_keys(asset, times[rows], episodes[rows], record)
    return keys


def remember_episodes(readings: pd.DataFrame, keys: Keys, fixed: Mask, record: SplitRecord) -> None:
    """Note the span of each fault whose side is fixed, so that it is known again after its labels change."""
    faults = readings.loc[fixed, ["asset", "time"]].assign(key=keys[fixed]).dropna()
    spans = record.fault_spans
    for (asset, key), first, last in faults.groupby(["asset", "key"])["time"].agg(["min", "max"]).itertuples():
        before = spans.setdefault(asset, {}).get(str(key), [first, last])
        spans[asset][str(key)] = [min(float(first), before[0]), max(float(last), before[1])]


def unit_names(readings: pd.DataFrame, unit: str, units: Codes, *, dated: bool) -> list[str]:
    """Name the units of these readings as a user would look for them."""

    def moment(time: float) -> str:
        return f"{pd.Timestamp(time, unit='s'):%Y-%m-%d %H:%M}" if dated else f"{time:g}"

    def name(part: pd.DataFrame) -> str:
        asset, time, file, row = part[["asset", "time", "file", "row"]].iloc[0]
        if unit == "asset" and asset:
            return str(asset)
        if unit == "episode" and pd.notna(time):
            return f"{asset} {moment(time)} to {moment(part['time'].max())}".strip()
        if unit == "stretch":
            return f"{file} rows {row} to {part['row'].iloc[-1]}"
        return f"{file} row {row}" if unit == "row" else str(file)

    return [name(part) for _, part in readings.groupby(units, sort=False)]


def _stretch_keys(data: Dataset, normal: str | None) -> Keys:
    """Name each fault's stretch by its first row. The healthy rows, or the largest class, go in blocks of each file."""
    places, labels = data.readings[["file", "row"]], data.readings["label"].ffill().bfill().fillna("")
    common = normal if normal in labels.array else labels.mode()[0]
    # A power of two changes seldom as a file grows.
    rows = places.groupby("file")["row"].transform("size")
    size = 2 ** np.log2((rows / BLOCKS).clip(lower=_SHORTEST_BLOCK)).round().astype(int)
    blocks = hash_rows(places.assign(row=places["row"] // size, size=size))
    stretches = hash_rows(places.groupby(series_stretches(data)).transform("first"))
    return np.where(labels == common, blocks, stretches).view(np.uint64)


def _block_starts(times: Floats, edges: list[float]) -> Floats:
    """Give the start of each time's block, adding edges only where no earlier split had readings."""
    moments = np.unique(times)
    size = math.ceil(len(moments) / BLOCKS)
    if edges:
        edges[:0] = moments[moments < edges[0]][::size].tolist()
        edges += moments[moments >= edges[-1]][size::size].tolist()
    else:
        edges += moments[::size].tolist()
    return np.asarray(edges)[np.searchsorted(edges, times, side="right") - 1]


def _episode_keys(asset: str, times: Floats, episodes: Codes, record: SplitRecord) -> Keys:
    _, first, which, lengths = np.unique(episodes, return_index=True, return_inverse=True, return_counts=True)
    starts, ends = times[first], times[first + lengths - 1]
    keys = hash_values(starts, salt=f"fault of {asset}")
    known = record.fault_spans.get(asset, {})
    # Where a late label joins two faults, the one that was trained on comes last, and wins.
    for key in sorted(known, key=lambda key: (not record.fault[key], key)):
        keys[(starts <= known[key][1]) & (ends >= known[key][0])] = int(key)
    return keys[which]
