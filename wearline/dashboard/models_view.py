"""One kind of model: its versions, whether they can serve, and what a fleet with none needs first."""

from contextlib import suppress
from typing import Any

from fastapi import HTTPException

from wearline.data.catalog.ledger import data_head
from wearline.data.workspace import Fleet
from wearline.errors import BadFileError, RegistryError, UsageError
from wearline.ingest.plan import IngestPlan
from wearline.registry.eligibility import damage, holds_model, objection
from wearline.registry.index import Index
from wearline.registry.versions import read_manifest


def describe_models(index: Index, version: int | None) -> dict[str, Any]:
    champion_damage = damage(index, index.champion)
    return {
        "fleet": index.fleet.name,
        "kind": index.kind,
        "frozen": index.frozen,
        "served": index.served,
        "revision": len(index.history),
        "champion_damage": champion_damage,
        "versions": index.listing(),
        "history": index.history,
        "shown": _describe_version(index, version, champion_damage) if index.versions or version is not None else None,
    }


def next_flow(fleet: Fleet) -> str | None:
    """Give the flow that brings a fleet nearer to a model: `ingest`, `retrain`, or None if it needs files."""
    with suppress(BadFileError):  # The Data page names a suite that cannot be read.
        if next(IngestPlan(fleet, thorough=False).rounds(), None):
            return "ingest"
    return "retrain" if data_head(fleet).state.rows else None


def _describe_version(index: Index, number: int | None, champion_damage: str | None) -> dict[str, Any]:
    try:
        version = index.version(number)
    except UsageError as error:
        raise HTTPException(404, str(error)) from None
    shown = index.listing()[version.version - 1] | {"sha256": version.sha256, "objection": objection(index, version)}
    if problem := champion_damage if version is index.champion else damage(index, version):
        shown["damage"] = problem
    with suppress(RegistryError):  # This page is where a damaged champion is rolled back.
        manifest = read_manifest(index, version)
        shown |= {"gate": manifest["decision"], "lineage": manifest["lineage"]}
        shown["holds_model"] = holds_model(index, version)
    return shown
