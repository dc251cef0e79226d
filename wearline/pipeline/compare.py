"""Two versions of a model on the same readings."""

from typing import Any

import numpy as np

from wearline.data.catalog.ledger import data_head
from wearline.data.dataset import Dataset
from wearline.data.readings import load_readings, with_labels
from wearline.errors import RegistryError
from wearline.models import KINDS
from wearline.pipeline.batches import verdicts_on
from wearline.pipeline.hindsight import was_trained_on
from wearline.registry.index import Index
from wearline.registry.versions import load_model


def compare(index: Index, first: int, second: int) -> dict[str, Any]:
    """Give two versions' `figures` on the stored readings that neither was trained on, with today's labels."""
    fleet, kind, head = index.fleet, KINDS[index.kind], data_head(index.fleet)
    if kind.measure is None:
        raise RegistryError(f"Versions of the {index.kind} model cannot be compared.")
    models = [load_model(index, index.version(number)) for number in (first, second)]
    data = with_labels(fleet, load_readings(fleet, head))
    ids = data.readings["reading"]
    unseen = (data.readings["condition"] == "ok").to_numpy(copy=True)
    for loaded in models:
        unseen &= ~was_trained_on(index, loaded.version, head, data.readings)
    given = data if kind.remembers else data.take(unseen)
    verdicts = [verdicts_on(fleet, each, given, {} if kind.remembers else None).set_index("reading") for each in models]
    shared = data.take(unseen & ids.isin(verdicts[0].index).to_numpy() & ids.isin(verdicts[1].index).to_numpy())
    if not len(shared):
        raise RegistryError(f"No stored reading is new to both version {first} and version {second}.")
    figures = [
        kind.measure(shared, each.loc[shared.readings["reading"]].reset_index(), fleet.normal) for each in verdicts
    ]
    return {
        "kind": index.kind,
        "versions": [first, second],
        "readings": len(shared),
        "basis": _basis(shared),
        "figures": [
            {"name": name, "values": [float(each[name]) if np.isfinite(each[name]) else None for each in figures]}
            for name in figures[0]
        ],
    }


def _basis(data: Dataset) -> str:
    readings = data.readings
    presumed = int(readings["presumed"].sum())
    return (
        f"On {len(readings):,} readings that neither was trained on, of which "
        f"{int(readings['label'].notna().sum()) - presumed:,} are labelled and {presumed:,} are presumed healthy."
    )
