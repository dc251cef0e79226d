"""What format 1 did not store about readings, and about the cases of assets with no timestamps."""

import json
import re
from collections.abc import Collection

import numpy as np
import pandas as pd


def recover_rms(stored_rms: pd.Series, rms_db: pd.Series, is_denoised: pd.Series) -> pd.Series:
    """Fill a missing RMS from the `rms_db` feature, unless noise was removed before that was computed."""
    return stored_rms.fillna(10 ** (rms_db.mask(is_denoised) / 20))


def recover_case_references(
    positions: Collection[float], readings: pd.DataFrame, arrivals: pd.Series
) -> list[tuple[float, str, int, int]]:
    """Return (position, file, row, content) of the reading at each position, which format 1 gave as an arrival.

    A position that precedes every arrival gets a reference that matches no reading, so it sorts before them all.
    """
    arrivals = arrivals.sort_values()
    references = []
    for position in sorted(positions):
        index = int(np.searchsorted(arrivals, position, side="right")) - 1
        reading = readings.loc[arrivals.index[index]] if index >= 0 else readings.iloc[0]
        references.append((position, reading["file"], int(reading["row"]), int(reading["content"]) * (index >= 0)))
    return references


def restore_channel_names(channels: tuple[str, ...], expected: tuple[str, ...]) -> tuple[str, ...]:
    """Spell `channels` as the fleet's `expected` ones, in which format 1 kept some units, such as `x_mv`."""
    by_stem = {re.sub(r"_?[\[(].*|_(mv|volts?)$", "", name): name for name in expected if name not in channels}
    return tuple(name if name in expected else by_stem.get(name, name) for name in channels)


def recover_ledger_assets(readings: pd.DataFrame) -> dict[int, str]:
    """Return, by `file_id`, the `assets` field that the ledger lines of format 1 lack."""
    return {file_id: json.dumps(sorted(set(assets))) for file_id, assets in readings.groupby("file_id")["asset"]}
