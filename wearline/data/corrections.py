"""Renamed assets and withdrawn readings. Both apply when data is read, so nothing is lost and both can be undone."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline.arrays import Mask
from wearline.data.catalog.segments import Where
from wearline.data.documents import Document
from wearline.data.hashing import hash_rows, hash_value
from wearline.data.repeats import once_each


class Correction(Document):
    """One thing that a person did, stored as a file of its own among the records.

    Attributes
    ----------
    asset, new_name
        Whom it concerns, by the name of that day.
    files, start, end
        What is withdrawn: the readings that meet all that is given. Both ends are included.
    before_entry
        The ledger's next entry on that day. What arrives later is not withdrawn, so good data can follow.
    recordings
        By asset, the recordings that were withdrawn. They stay so if they come again in a renamed folder.
    undoes
        The number of an earlier correction, counted from 1.
    """

    action: Literal["rename", "withdraw", "undo"]
    who: str
    when: float
    why: str
    asset: str | None = None
    new_name: str | None = None
    files: list[str] = []
    start: float | None = None
    end: float | None = None
    before_entry: int = 0
    recordings: dict[str, list[str]] = {}
    undoes: int | None = None


@dataclass
class Corrections:
    """All of a fleet's corrections, oldest first."""

    made: list[Correction] = field(default_factory=list)

    @cached_property
    def standing(self) -> dict[int, Correction]:
        """The renamings and withdrawals that have not been undone, by number."""
        undone = {each.undoes for each in self.made}
        return {n: each for n, each in enumerate(self.made, 1) if n not in undone and each.action != "undo"}

    @cached_property
    def names(self) -> dict[str, str]:
        """Today's name for each earlier one."""
        names: dict[str, str] = {}
        for each in self.standing.values():
            if each.asset is not None and each.new_name is not None:
                names = {old: each.new_name if new == each.asset else new for old, new in names.items()}
                names[each.asset] = each.new_name
        return {old: new for old, new in names.items() if old != new}

    @cached_property
    def first_names(self) -> dict[str, str]:
        """The first name of each asset that has been renamed, by today's."""
        first: dict[str, str] = {}
        for each in self.standing.values():
            if each.asset is not None and each.new_name is not None:
                first[each.new_name] = first.pop(each.asset, each.asset)
        return first

    @cached_property
    def token(self) -> int:
        """A number that changes with every correction; 0 if there is none."""
        return hash_value([each.as_json() for each in self.made]) if self.made else 0

    def name(self, asset: str) -> str:
        return self.names.get(asset, asset)

    def renamed(self, assets: pd.Series) -> pd.Series:
        return assets.map(self.names).fillna(assets).astype(assets.dtype) if self.names else assets

    def earlier_names(self, asset: str) -> list[str]:
        return [old for old, new in self.names.items() if new == self.name(asset)]

    def under_any_name(self, where: Where) -> Where:
        """Widen a search for assets to every name that they may have been stored under."""
        if "asset" not in where or not self.made:
            return where
        names = set(where["asset"])
        for _ in self.made:  # Each pass follows a chain of names one step further.
            pairs = ({each.asset, each.new_name} for each in self.made if each.action == "rename")
            names = names.union(*(pair for pair in pairs if pair & names))
        return {**where, "asset": sorted(names)}

    def withdrawn(self, rows: pd.DataFrame, withdrawals: Iterable[Correction] | None = None) -> Mask:
        """Mark stored rows, which have `asset`, `time`, `file` and `arrival`."""
        found, assets = np.zeros(len(rows), bool), self.renamed(rows["asset"])
        for each in self.standing.values() if withdrawals is None else withdrawals:
            if each.action == "withdraw":
                meets = rows["arrival"] < each.before_entry
                meets &= each.asset is None or assets == self.name(each.asset)
                meets &= not each.files or rows["file"].isin(each.files)
                meets &= each.start is None or rows["time"] >= each.start
                meets &= each.end is None or rows["time"] <= each.end
                found |= meets.to_numpy(bool)
            for asset, files in each.recordings.items() if self.names else ():
                is_same = _within_folder(rows["file"]).isin(_within_folder(pd.Series(files)))
                found |= (is_same & ~rows["file"].isin(files) & (assets == self.name(asset))).to_numpy(bool)
        return found

    def apply(self, rows: pa.Table, kind: str) -> pa.Table:
        """Give stored readings without the withdrawn ones and under today's names.

        A reading that was stored under two names, since its folder was renamed, counts once.
        """
        if not self.standing:
            return rows
        keys = rows.select(["reading", "asset", "time", "file", "row", "arrival"]).to_pandas()
        kept = ~self.withdrawn(keys)
        rows, keys = rows.filter(kept), keys[kept].reset_index(drop=True)
        if not self.names:
            return rows
        assets = self.renamed(keys["asset"])
        rows = rows.set_column(rows.column_names.index("asset"), "asset", pa.array(assets, pa.string()))
        place = keys[["time"]].assign(asset=assets, file=_within_folder(keys["file"]), row=keys["row"])
        if kind == "table":
            place.loc[keys["time"].notna(), ["file", "row"]] = "", 0
        places = pd.Series(hash_rows(place))
        return once_each(rows, places.where(keys["asset"].groupby(places).transform("nunique") > 1, keys["reading"]))


def _within_folder(files: pd.Series) -> pd.Series:
    return files.str.replace("^[^/]*/", "", regex=True)
