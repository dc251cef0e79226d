"""The order of readings that have no times: each asset's are numbered from 1, by their files and rows.

Files whose names are alike up to their first digit are a series, and go in natural order: `acc_2` before `acc_10`,
whichever came first. Names say nothing of the order between series, so those go by their first arrival.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from wearline.arrays import Floats
from wearline.data.catalog.ledger import DataHead, FileSchema
from wearline.readers import natural_order

_DIGIT = re.compile(r"\d")
_RANDOM_NAME = re.compile(r"(?=[0-9a-f-]{16})[0-9][0-9-]*[a-f]", re.IGNORECASE)  # a UUID or a hash


class ReadingReference(NamedTuple):
    """The reading that was at a position. `content` is a recording's `reading`, or a row's `digest`, if known."""

    position: float
    file: str
    row: int
    content: int | None


def is_history(asset: str, kind: str) -> bool:
    """Say whether an asset's readings can be numbered. Rows of a table that name no asset are no machine's history."""
    return bool(asset) or kind != "table"


def has_no_times(head: DataHead) -> bool:
    """Say whether the fleet has readings, and none of them has a time."""
    return {FileSchema.loads(layout).time_kind for layout in head.state.layouts} == {""}


def reading_numbers(readings: pd.DataFrame, kind: str) -> Floats:
    """Number each asset's readings, taking its points in turn. Those that are no history get NaN."""
    file_of = readings.groupby(["asset", "file"], sort=False).ngroup().to_numpy()
    files = readings[["asset", "file", "arrival"]].groupby(file_of).first()
    names = list(zip(files["asset"].tolist(), files["file"].tolist(), strict=True))
    series = pd.Series([_series(asset, file) or file for asset, file in names], dtype="str")
    began = files["arrival"].groupby([files["asset"], series]).transform("min").tolist()
    in_order = sorted(range(len(names)), key=lambda at: (began[at], natural_order(names[at][1])))
    order = np.lexsort((readings["row"].to_numpy(), np.argsort(in_order)[file_of]))
    points, names_of_points = pd.factorize(readings["point"].fillna(""), sort=True)
    if len(names_of_points) > 1:
        turns = readings.iloc[order].groupby(["asset", points[order]]).cumcount().to_numpy()
        order = order[np.lexsort((points[order], turns))]
    numbers = np.empty(len(readings))
    numbers[order] = readings.iloc[order].groupby("asset").cumcount().to_numpy() + 1
    return numbers if is_history("", kind) else np.where(readings["asset"] == "", np.nan, numbers)


def number_of(source: ReadingReference, readings: pd.DataFrame, numbers: Floats) -> float | None:
    """Give the number that a reading now has among its asset's, or None if its file is gone.

    If other values have replaced it, its whole file is new, so it goes before that file.
    """
    in_file = (readings["file"] == source.file).to_numpy()
    if not in_file.any():
        return None
    same = in_file & (readings["row"] == source.row).to_numpy()
    if source.content is not None:
        same &= (readings[["reading", "digest"]] == source.content).any(axis=1).to_numpy()
    return float(numbers[same][0] if same.any() else numbers[in_file].min() - 1)


def come_after(asset: str, files: Collection[str], last: str, *, has_points: bool) -> bool:
    """Say whether new files surely follow an asset's `last` one, so that no earlier reading changes its number."""
    if has_points:  # One point's file goes before those of another that is further on.
        return False
    series = {_series(asset, file) for file in files}
    if series == {None}:
        return last not in files
    return series == {_series(asset, last)} and min(map(natural_order, files)) > natural_order(last)


def _series(asset: str, file: str) -> str | None:
    """Give a name up to its first digit outside the asset's own folder, or None if it is not numbered."""
    name = file.removeprefix(f"{asset}/")
    digit = _DIGIT.search(name)
    return name[: digit.start()] + "#" if digit and not _RANDOM_NAME.search(name) else None
