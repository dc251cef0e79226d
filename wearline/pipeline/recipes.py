"""Readings with the features that a model was trained on, when the fleet's settings have moved on."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from wearline.data.dataset import Dataset
from wearline.data.readings import as_dataset
from wearline.data.recipe import Recipe, recipe_id, recipe_of, with_recipe
from wearline.data.sheets import facts_of, load_records
from wearline.data.workspace import Fleet
from wearline.ingest.batch import Batch, SourceFile
from wearline.ingest.extract import describe
from wearline.registry.versions import Loaded
from wearline.settings.fleet import FleetSettings
from wearline.store import Missing

_RECORDINGS_AT_ONCE = 1000


def in_recipe(fleet: Fleet, data: Dataset, recipe: Recipe) -> Dataset:
    """Keep the readings that are stored with that recipe, and measure the others again from their files.

    One of the others whose file has left the inbox is left out.
    """
    settings = with_recipe(fleet.settings, recipe)
    stored = (data.readings["recipe"] == recipe_id(settings)).to_numpy()
    if stored.all():
        return data
    again = _measured_again(fleet, data.take(~stored), settings)
    return _together(data.readings["reading"], [data.take(stored), again]) if stored.any() else again


def remeasured(fleet: Fleet, loaded: Loaded, data: Dataset) -> Dataset | None:
    """Give these very readings, with today's labels, as a model of other feature settings reads them.

    One whose file has left the inbox is left out. Gives None if the settings have changed what a table's readings are.
    """
    if fleet.settings.kind == "table":
        only_columns = {"ignore": [], "own_code": 0}
        return data if loaded.recipe | only_columns == recipe_of(fleet.settings) | only_columns else None
    ids, parts = data.readings["reading"], [pd.DataFrame(columns=loaded.model.columns, dtype=np.float32)]
    for start in range(0, len(data), _RECORDINGS_AT_ONCE):
        wanted = data.take(np.arange(start, min(start + _RECORDINGS_AT_ONCE, len(data))))
        again = in_recipe(fleet, wanted, loaded.recipe)
        parts.append(again.features.set_index(again.readings["reading"]))

    def windows(wanted: NDArray[np.int64]) -> pd.DataFrame:
        """Measure the files once more, since all their windows together may not fit in memory."""
        again = in_recipe(fleet, data.take(ids.isin(wanted).to_numpy()), loaded.recipe)
        features, owner = again.windows()
        return features.assign(reading=again.readings["reading"].to_numpy()[owner])

    features = pd.concat(parts)
    found = ids.isin(features.index).to_numpy()
    return replace(data.take(found), features=features.loc[ids[found]].reset_index(drop=True), fetch_windows=windows)


def batch_dataset(batch: Batch, dated: bool) -> Dataset:
    """Give files that were just read as a dataset."""
    windows = batch.windows
    if not windows.num_columns:
        return as_dataset(batch.readings, None, dated)
    return as_dataset(
        batch.readings, lambda wanted: windows.filter(pc.is_in(windows["reading"], pa.array(wanted))), dated
    )


def _together(order: pd.Series, parts: list[Dataset]) -> Dataset:
    """Join datasets, with their readings in the order of these ids."""
    parts = [part for part in parts if len(part)]

    def windows(wanted: NDArray[np.int64]) -> pd.DataFrame:
        shares = [(part.fetch_windows, np.intersect1d(wanted, part.readings["reading"])) for part in parts]
        return pd.concat([fetch(ids) for fetch, ids in shares if fetch and len(ids)] or [pd.DataFrame({"reading": []})])

    whole = replace(
        parts[0],
        readings=pd.concat([part.readings for part in parts]),
        features=pd.concat([part.features for part in parts]),
        fetch_windows=parts[0].fetch_windows and windows,
    )
    return whole.take(np.argsort(pd.Index(order).get_indexer(whole.readings["reading"])))


def _measured_again(fleet: Fleet, data: Dataset, settings: FleetSettings) -> Dataset:
    records = load_records(fleet)

    def sources() -> Iterator[SourceFile]:
        for file in data.readings["file"].unique():
            try:
                content = fleet.store.get(fleet.source.inbox + file)
            except Missing:
                continue
            yield SourceFile(file, facts_of(fleet, records, file), content, hashlib.sha256(content).hexdigest())

    batch = describe(settings, sources())
    wanted = data.readings[["reading", "digest", "file"]]
    again = batch_dataset(batch, data.dated)
    digests = again.readings[["reading", "file"]].merge(wanted.astype({"digest": "Int64"}), how="left")["digest"]
    found = digests.notna().to_numpy()
    again = again.take(found)
    return replace(again, readings=again.readings.assign(digest=digests[found].to_numpy("int64")), events=data.events)
