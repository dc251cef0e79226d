"""Following assets that have no times, whose positions are numbers that a late or replaced file can change."""

import numpy as np
import pandas as pd

from wearline.data.cases import Case
from wearline.data.order import ReadingReference, come_after, is_history, number_of
from wearline.monitoring.fleet_state import AssetState
from wearline.monitoring.positions import arrival_order
from wearline.store.migrations.readings import recover_case_references


def numbered_on(new: pd.DataFrame, assets: dict[str, AssetState], kind: str) -> pd.DataFrame:
    """Number new readings on from their assets' last. Where they may not follow it, they get a position before it."""
    pointed = {
        *new.loc[new["point"] != "", "asset"],
        *(name for name, asset in assets.items() if any(series.key.point for series in asset.series)),
    }
    counts = {
        name: assets[name].newest.position
        if come_after(name, set(files), assets[name].newest.file, has_points=name in pointed)
        else -np.inf
        for name, files in new[~new["timed"]].groupby("asset")["file"].unique().items()
        if name in assets and is_history(name, kind)
    }
    return new.assign(position=new["position"] + new["asset"].map(counts).astype(float).fillna(0)) if counts else new


def renumber(cases: list[Case], past: AssetState | None, rows: pd.DataFrame) -> None:
    """Move an asset's cases, and the newest reading that it had, to their numbers in its whole history."""
    numbers = rows["position"].to_numpy()
    if past and (number := number_of(past.newest.reference, rows, numbers)) is not None:
        past.newest.position = number
    for case in cases:
        if not case.timed:
            references = case.sources or recover_case_references(case.positions, rows, arrival_order(rows))
            case.sources = list(map(ReadingReference._make, references))
            case.renumber(rows, numbers)


def note_sources(cases: list[Case], rows: pd.DataFrame, past: AssetState | None, *, numbered: bool) -> None:
    """Record which readings are at the cases' positions, from an asset's new rows and what was known before."""
    for case in cases:
        if not case.timed:
            new = _sources(rows[rows["position"].isin(case.positions)])
            known = {
                source.position: source for source in (*case.sources, *([past.newest.reference] if past else []), *new)
            }
            case.sources = [known[position] for position in sorted(case.positions & known.keys())]
            case.numbered = numbered


def _sources(rows: pd.DataFrame) -> list[ReadingReference]:
    return list(map(ReadingReference, *(rows[name].tolist() for name in ReadingReference._fields), strict=True))
