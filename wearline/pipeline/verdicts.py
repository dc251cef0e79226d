"""Stored verdicts: one table for each kind of model, joined to readings when they are read."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
from pydantic import model_validator

from wearline.data.catalog.head import Head, concat
from wearline.data.catalog.segments import Where
from wearline.data.documents import Document
from wearline.data.readings import OF_RECORDINGS
from wearline.data.workspace import Fleet
from wearline.models import KINDS
from wearline.registry.index import Version
from wearline.store.migrations.predictions import add_life_columns, migrate_scoring_progress

KEYS = pa.schema(
    {
        "reading": pa.int64(),
        "digest": pa.int64(),
        "entry": pa.int64(),  # the commit's number: the latest verdict on a reading stands
        "asset": pa.string(),
        "time": pa.float64(),
    }
)

_READING_COLUMNS = [
    "reading",
    "digest",
    "asset",
    "time",
    "file",
    "row",
    "condition",
    "speed_rpm",
    "velocity_mm_s",
    *OF_RECORDINGS,
]


class ScoringProgress(Document):
    """How far one kind of model has scored.

    Attributes
    ----------
    scored
        The ledger entry before which every reading has been given to the model.
    events
        By asset, a hash of the failures and replacements that it was scored with.
    memories, version
        The `files` of `wearline.pipeline.memories`, and the version that wrote them.
    corrections
        The token of the renamings and withdrawals that it was scored with.
    """

    scored: int = 0
    events: dict[str, int] = {}
    memories: dict[str, list[str]] = {}
    version: int | None = None
    corrections: int = 0

    _migrate = model_validator(mode="before")(migrate_scoring_progress)


class VerdictState(Document):
    """What scoring commits with the tables: the number of its next commit, and each kind's progress."""

    next_entry: int = 0
    kinds: dict[str, ScoringProgress] = {}


VerdictHead = Head[VerdictState]


def verdicts_head(fleet: Fleet) -> VerdictHead:
    """Give the head of the fleet's verdict tables."""
    return Head.load(fleet.store, f"{fleet.source.key_prefix}verdicts/", VerdictState)


def memory_keys(head: VerdictHead) -> list[str]:
    """Give the keys of the models' memories, which the head keeps beside its tables."""
    return [key for progress in head.state.kinds.values() for key in progress.memories]


def with_keys(readings: pd.DataFrame, verdicts: pd.DataFrame, version: Version) -> pd.DataFrame:
    """Put a model's verdicts beside their readings' keys and the version that gave them."""
    keys = readings[["reading", "digest", "asset", "time"]].reset_index(drop=True)
    return pd.concat([keys, verdicts.reset_index(drop=True)], axis=1).assign(
        version=version.version, proven=version.proven
    )


def reasons_columns() -> list[str]:
    """Name the columns that hold reasons as JSON. They are most of a verdict's bytes."""
    return [kind.reasons_column for kind in KINDS.values() if kind.reasons_column]


def load_verdicts(head: VerdictHead, where: Where, *, without: Collection[str] = ()) -> dict[str, pd.DataFrame]:
    """Give the stored verdicts of each kind, oldest first. `where` may ask for any column of `KEYS`."""
    verdicts = {}
    for name, kind in KINDS.items():
        columns = [column for column in (*KEYS.names, *kind.columns, "version", "proven") if column not in without]
        verdicts[name] = concat([KEYS.empty_table(), *head.scan(name, columns, where)]).sort_by("entry").to_pandas()
    return verdicts | {"life": add_life_columns(verdicts["life"])}


def join_verdicts(readings: pd.DataFrame, verdicts: dict[str, pd.DataFrame], normal: str | None) -> pd.DataFrame:
    """Give each reading its latest verdicts, with `<kind>_version` and `<kind>_proven`; missing where it has none."""
    joined = readings[_READING_COLUMNS]
    for name, kind in KINDS.items():
        types = {"reading": "int64", "digest": "int64", **kind.columns, "version": "Int64", "proven": "boolean"}
        own = verdicts.get(name, pd.DataFrame()).reindex(columns=list(types)).astype(types)
        own = own.drop_duplicates(["reading", "digest"], keep="last")
        own = own.rename(columns={"version": f"{name}_version", "proven": f"{name}_proven"})
        joined = joined.merge(own, how="left", on=["reading", "digest"])
    joined = joined.assign(condition=joined["condition"].mask(joined["anomaly_skipped"] == "stopped", "stopped"))
    for kind in KINDS.values():
        if kind.relabel:
            joined = joined.assign(label=kind.relabel(joined, normal))
    return joined
