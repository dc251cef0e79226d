"""Keeping a fleet's part of the store small."""

from wearline.data.catalog.compaction import clear, compact, delete_unused
from wearline.data.catalog.ledger import data_head
from wearline.data.workspace import Fleet
from wearline.pipeline.verdicts import memory_keys, verdicts_head
from wearline.registry.index import Index
from wearline.registry.versions import FILES


def tidy(fleet: Fleet, *, thorough: bool) -> None:
    """Merge small segments. If `thorough`, also delete what killed runs left and what is no longer used."""
    compact(data_head(fleet), thorough=thorough)
    compact(verdicts_head(fleet), thorough=thorough)
    if not thorough:
        return
    clear(data_head(fleet))
    verdicts = verdicts_head(fleet)
    clear(verdicts, memory_keys(verdicts))
    for index in Index.load_all(fleet):
        if index.token:
            used = {f"{index.prefix}{version.folder}/{name}" for version in index.versions for name in FILES}
            delete_unused(fleet.store, index.prefix, {index.key, *used})
    delete_unused(fleet.store, "scratch/")
