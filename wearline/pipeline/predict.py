"""Verdicts on files that are not in the store."""

import hashlib
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline import readers
from wearline.data.catalog.ledger import data_head
from wearline.data.catalog.segments import Between
from wearline.data.dataset import Dataset
from wearline.data.hashing import hash_value
from wearline.data.readings import load_readings
from wearline.data.recipe import Recipe, recipe_of, with_recipe
from wearline.data.sheets import facts_of, load_records
from wearline.data.workspace import Fleet
from wearline.errors import BadFileError, RegistryError
from wearline.ingest.batch import Batch, SourceFile
from wearline.ingest.diagnosing import FAMILY_FEATURES
from wearline.ingest.extract import describe
from wearline.models import KINDS
from wearline.models.model import Memory
from wearline.pipeline.batches import verdicts_on
from wearline.pipeline.recipes import batch_dataset
from wearline.pipeline.score import current_memories
from wearline.pipeline.verdicts import join_verdicts, with_keys
from wearline.registry.index import Index
from wearline.registry.versions import Loaded, load_model


class InputFile(NamedTuple):
    """A file's name as the user gave it, its bytes, and the folder that it is in, which may name its asset."""

    name: str
    data: bytes
    folder: str = ""

    @classmethod
    def read(cls, path: Path) -> InputFile:
        return cls(str(path), readers.read_file(path), path.absolute().parent.name)


def local_source(fleet: Fleet, file: InputFile, number: int = 0, **given: Any) -> SourceFile:
    """Give a file the facts that the sheets have for it, and any that are `given`."""
    path, data, folder, records = Path(file.name), file.data, file.folder, load_records(fleet)
    if broken := records.unreadable("recordings", "assets"):
        raise broken[0]
    name = f"{given.get('asset') or folder}/{path.name}"
    known = {*records.assets, *(name.rstrip("/") for name in data_head(fleet).state.folders)}
    if not (given.get("asset") or folder in known or name in records.recordings):
        name = path.name
    facts = facts_of(fleet, records, name)._replace(
        **{fact: value for fact, value in given.items() if value is not None}
    )
    facts = facts._replace(asset=records.corrections.name(facts.asset))
    return SourceFile(name, facts, data, hashlib.sha256(data).hexdigest(), number)


def predict(
    fleet: Fleet,
    files: list[InputFile],
    *,
    versions: dict[str, int] | None = None,
    most_readings: float = np.inf,
    **given: Any,
) -> tuple[pd.DataFrame, bool]:
    """Give a row of verdicts for each reading, in the order of the input, and whether its times are dates.

    A table is taken to hold its assets' whole history. A recording follows its asset's stored history, and has the
    `findings` of its diagnosis even while there is no champion. `versions`, by kind, serve in the champions' place.
    """
    paths, versions = [file.name for file in files], versions or {}
    champions = {
        index.kind: load_model(index, index.version(versions.get(index.kind)))
        for index in Index.load_all(fleet)
        if index.champion or index.kind in versions
    }
    no_champion = RegistryError(f"{fleet.name} has no champion yet. `wearline models list {fleet.name}` says why.")
    if not champions and fleet.settings.kind == "table":
        raise no_champion
    sources = [local_source(fleet, file, number, **given) for number, file in enumerate(files)]
    if not champions:
        data = _read(fleet, sources, paths, recipe_of(fleet.settings))
        if FAMILY_FEATURES[0] not in data.features and data.readings["findings"].isna().all():
            raise no_champion
        return _joined(fleet, data, {}, paths), data.dated
    frames, dated = [], False
    for group in [sources] if fleet.settings.kind == "waveform" else [[source] for source in sources]:
        by_recipe: dict[int, Dataset] = {}
        verdicts = {}
        for kind, loaded in champions.items():
            if (recipe := hash_value(loaded.recipe)) not in by_recipe:
                by_recipe[recipe] = _read(fleet, group, paths, loaded.recipe)
            data = by_recipe[recipe]
            if len(data) > most_readings:
                raise BadFileError(paths[0], f"has {len(data):,} readings, and the limit is {most_readings:,}")
            _check_columns(fleet, data, loaded, paths)
            answers = loaded.model.verdicts(data, _past(fleet, data, kind, loaded) if KINDS[kind].remembers else {})
            verdicts[kind] = with_keys(data.usable().readings, answers, loaded.version)
        frames.append(_joined(fleet, data, verdicts, paths))
        dated = data.dated
    return pd.concat(frames, ignore_index=True), dated


def _joined(fleet: Fleet, data: Dataset, verdicts: dict[str, pd.DataFrame], paths: list[str]) -> pd.DataFrame:
    readings = data.readings.sort_values("reading")
    joined = join_verdicts(readings, verdicts, fleet.normal)
    return joined.assign(file=[paths[number] for number in readings["file_id"]])


def _read(fleet: Fleet, sources: list[SourceFile], paths: list[str], recipe: Recipe) -> Dataset:
    batch = describe(with_recipe(fleet.settings, recipe), sources, every_row=True)
    for summary in batch.summaries:
        if summary.error or not summary.readings:
            empty = (
                "has no rows"
                if fleet.settings.kind == "table"
                else f"is shorter than one window of {recipe['window']} samples"
            )
            raise BadFileError(paths[summary.file_id], summary.error or empty)

    # The same reading may be given twice, so here each is known by its place in the input.
    def numbered(rows: pa.Table, numbers: pa.Array) -> pa.Table:
        return rows.set_column(rows.column_names.index("reading"), "reading", numbers)

    if fleet.settings.kind == "table":
        batch = batch._replace(readings=numbered(batch.readings, pa.array(np.arange(len(batch.readings)))))
    else:
        batch = Batch(batch.summaries, *(numbered(rows, rows["file_id"]) for rows in (batch.readings, batch.windows)))
    data = batch_dataset(batch, any(each.schema and each.schema.time_kind == "dates" for each in batch.summaries))
    data = replace(data, readings=data.readings.assign(digest=0))
    return replace(data, events=load_records(fleet).events) if fleet.settings.kind == "waveform" else data


def _check_columns(fleet: Fleet, data: Dataset, loaded: Loaded, paths: list[str]) -> None:
    """Refuse a file that lacks a column or a channel, for which a model would have to guess."""
    usable = data.usable()
    known = usable.features.reindex(columns=loaded.model.columns).notna()
    if fleet.settings.kind == "waveform":
        known = known.filter(regex=r"\.rms_db$").rename(columns=lambda level: level.removesuffix(".rms_db"))
    for number, has in known.groupby(usable.readings["file_id"]).any().iterrows():
        if not has.all():
            raise BadFileError(paths[number], f"has no values of {', '.join(has.index[~has])}, which the model needs")


def _past(fleet: Fleet, data: Dataset, kind: str, loaded: Loaded) -> Memory:
    """Give the model's memory of each asset's stored recordings from before the given ones."""
    timed = data.readings[data.readings["time"].notna()]
    if fleet.settings.kind != "waveform" or not len(timed):
        return {}
    starts, stored = timed.groupby("asset")["time"].min(), data_head(fleet)
    memories = current_memories(fleet, kind, loaded.version.version, stored)
    memories.recall(set(starts.index))
    for asset, start in starts.items():
        if start <= memories.until.get(asset, np.inf):
            memories.forget({asset})
            before = {"asset": [asset], "time": Between(-np.inf, np.nextafter(start, -np.inf))}
            verdicts_on(fleet, loaded, load_readings(fleet, stored, before), memories.of_model)
    return memories.of_model
