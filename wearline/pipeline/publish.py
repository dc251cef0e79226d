"""Publishing a challenger with the gate's decision, against the champion of that very moment."""

import uuid
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from wearline.data.catalog.ledger import SCHEMA, DataHead
from wearline.data.dataset import Dataset
from wearline.data.recipe import recipe_of, with_recipe
from wearline.data.workspace import Fleet
from wearline.errors import RegistryError
from wearline.evaluation.decision import Decision
from wearline.models.training import Challenger, Champion
from wearline.pipeline.recipes import remeasured
from wearline.registry import codec
from wearline.registry.card import model_card
from wearline.registry.index import Index, Version, now
from wearline.registry.probe import make_probe
from wearline.registry.versions import (
    CARD,
    LINEAGE,
    MODEL,
    PROBE,
    decision_of,
    library_releases,
    load_model,
    read_manifest,
    write_version,
)
from wearline.store import Conflict

_SUMS = pa.schema([SCHEMA.field(name) for name in ("entry", "file", "sha256")])


def publish(
    fleet: Fleet, kind: str, challenger: Challenger, data: Dataset, head: DataHead, inputs: int, known: int
) -> Version | None:
    """Judge and store a challenger, and promote it if it may be.

    Gives None if, since the index had `known` versions, another run has published one from the same inputs.
    """
    sources = _sources(data, head)
    files = {LINEAGE: sources.to_parquet(compression="zstd")}
    if challenger.model is not None:
        files |= {
            MODEL: codec.dumps(challenger.model),
            PROBE: codec.dumps(make_probe(challenger.model, data)),
        }
    lineage = {
        "readings": len(data),
        "files": int(sources["file"].nunique()),
        "labelled": int(data.readings["label"].notna().sum()),
        "presumed": int(data.readings["presumed"].sum()),
        "settings": fleet.settings.model_dump(mode="json"),
        "libraries": library_releases(),
    }
    folder = None
    while True:
        index = Index.load(fleet, kind)
        if same := [each for each in index.versions[known:] if each.inputs == inputs]:
            return same[0] if same[0].folder == folder else None
        version = _stage(index, challenger, files, lineage, inputs)
        folder = version.folder
        with suppress(Conflict):
            index.commit()
            return version


def current_champion(index: Index) -> Champion | None:
    """Give the champion as the gate sees it: with no model if that cannot serve."""
    if (version := index.champion) is None:
        return None
    try:
        loaded, decision = load_model(index, version), decision_of(read_manifest(index, version))
        with_recipe(index.fleet.settings, loaded.recipe)
    except RegistryError as error:
        decision = Decision(version.decision, str(error), metrics=version.metrics)
        return Champion(version.version, None, not version.proven, decision)
    outdated = loaded.recipe != recipe_of(index.fleet.settings)
    remeasure = partial(remeasured, index.fleet, loaded) if outdated else None
    return Champion(version.version, loaded.model, not version.proven, decision, remeasure)


def _stage(
    index: Index, challenger: Challenger, files: dict[str, bytes], lineage: dict[str, Any], inputs: int
) -> Version:
    """Write the version's folder, and change the index in memory."""
    fleet, champion, number = index.fleet, current_champion(index), len(index.versions) + 1
    decision = challenger.judge(champion)
    manifest = {
        "fleet": fleet.name,
        "kind": index.kind,
        "version": number,
        "created": now(),
        "decision": asdict(decision),
        "recipe": recipe_of(fleet.settings),
        "lineage": lineage,
    }
    folder = f"v{number}-{uuid.uuid4().hex[:8]}"
    passed = decision.outcome in ("promoted", "provisional")
    waits = passed and (index.frozen or fleet.settings.promotion == "manual")
    version = Version(
        version=number,
        folder=folder,
        sha256=write_version(index, folder, manifest, files | {CARD: model_card(manifest).encode()}),
        created=now(),
        decision="awaiting_approval" if waits else decision.outcome,
        reason=decision.reason,
        proven=decision.outcome == "promoted",
        judged_against=champion.version if champion else None,
        inputs=inputs,
        metrics=decision.metrics,
    )
    index.versions.append(version)
    if passed and not waits:
        load_model(index, version)  # What serves is what was stored, so that is what must load.
        index.served.append(number)
        index.record("promote", "gate", decision.reason)
    return version


def _sources(data: Dataset, head: DataHead) -> pd.DataFrame:
    """Count the readings by file and label. The sums name the bytes even after the inbox has lost them."""
    keys = ["file", "asset", "label", "presumed"]
    counts = (
        data.readings.groupby(keys, dropna=False)["time"].agg(readings="size", first="min", last="max").reset_index()
    )
    lines = head.read("ledger", _SUMS, {"file": pa.array(counts["file"].unique(), pa.string())}).to_pandas()
    sums = lines.sort_values("entry").drop_duplicates("file", keep="last").set_index("file")["sha256"]
    return counts.assign(sha256=counts["file"].map(sums))
