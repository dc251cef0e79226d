"""How far the fleet as a whole has moved from its champion's training data.

Each asset counts once, by the median of its last few readings, and the fleet's shift is the median over the assets. So
the wear of a minority of assets moves nothing, while new firmware or a change of season moves everything.
"""

import math
import time
from typing import Any

import numpy as np
import pandas as pd

from wearline.data.catalog.ledger import DataHead, data_head
from wearline.data.readings import load_readings, with_labels
from wearline.data.recipe import recipe_id
from wearline.data.workspace import Fleet
from wearline.monitoring.fleet_state import FleetState
from wearline.registry import codec
from wearline.registry.index import Index
from wearline.registry.versions import MODEL, read_file
from wearline.store import read_json, update_json

_MOST_REFERENCE_READINGS = 20_000
_MOST_UNTIMED_READINGS = 200
_FEWEST_ASSETS = 3
_SD_OF_IQR, _ERROR_OF_MEDIAN = 1 / 1.349, math.sqrt(math.pi / 2)  # both for a normal distribution


def read_drift(fleet: Fleet) -> dict[str, Any]:
    """Give the last measurement, with features in order of their shift; empty if there is none."""
    found: dict[str, Any] = read_json(fleet.store, _key(fleet))[0].get("drift", {})
    return found


def measure_drift(fleet: Fleet) -> dict[str, Any]:
    """Measure the drift if readings or the champion have changed, and give it."""
    index = next((each for kind in ("anomaly", "fault") if (each := Index.load(fleet, kind)).champion), None)
    if index is None:
        return {}
    fleet_state, saved = FleetState.load(fleet), read_json(fleet.store, _key(fleet))[0]
    basis = [index.kind, index.version(None).folder, recipe_id(fleet.settings)]
    if [saved.get("basis"), saved.get("files")] != [basis, fleet_state.seen.get("files")]:
        head = data_head(fleet)
        reference = saved["reference"] if saved.get("basis") == basis else _reference(fleet, head, index)
        drift = compare(_asset_medians(fleet, head, fleet_state), reference)
        drift |= {"kind": index.kind, "version": index.served[-1], "measured": time.time()}
        saved = {"basis": basis, "files": fleet_state.seen.get("files"), "reference": reference, "drift": drift}
        update_json(fleet.store, _key(fleet), lambda document: document.update(saved))
    return dict(saved["drift"])


def compare(medians: pd.DataFrame, reference: dict[str, list[float]]) -> dict[str, Any]:
    """Give each feature's shift in standard deviations of the training data, from one row an asset.

    A feature has drifted when its shift is over 1, and over three standard errors of a median of that many assets.
    """
    usual = pd.DataFrame(reference, index=["centre", "spread"], dtype=float)
    shifts = ((medians.reindex(columns=usual.columns) - usual.loc["centre"]) / usual.loc["spread"]).astype(float)
    shifts = shifts.where(np.isfinite(shifts)).dropna(axis=1, how="all")
    middle, counts = shifts.median(), shifts.count()
    limits = np.maximum(3 * _ERROR_OF_MEDIAN / np.sqrt(counts), 1)
    moved = (shifts * np.sign(middle) > 1).sum() / counts
    features = [
        {
            "feature": name,
            "shift": round(float(middle[name]), 3),
            "training": reference[name][0],
            "now": float(reference[name][0] + middle[name] * reference[name][1]),
            "share_moved": float(moved[name]),
            "drifted": bool(abs(middle[name]) > limits[name] and counts[name] >= _FEWEST_ASSETS),
        }
        for name in middle.abs().sort_values(ascending=False).index
    ]
    drifted = sum(each["drifted"] for each in features)
    return {"votes": len(medians), "enough": len(medians) >= _FEWEST_ASSETS, "drifted": drifted, "features": features}


def _asset_medians(fleet: Fleet, head: DataHead, fleet_state: FleetState) -> pd.DataFrame:
    """Give the median of each asset's last readings or, where those have no time, of a sample of their whole files.

    With no time, the last rows of a file are no newer than its first, and the file may be sorted by anything.
    """
    timed = [
        pair
        for asset in fleet_state.assets.values()
        if asset.timed
        for series in asset.series
        for pair in series.sample
    ]
    ids, files = [reading for reading, _ in timed], {file for _, file in timed}
    if untimed := [series for asset in fleet_state.assets.values() if not asset.timed for series in asset.series]:
        sources = {(series.key.asset, file) for series in untimed for _, file in series.sample}
        files |= (whole := {file for _, file in sources})
        keys = load_readings(fleet, head, {"file_id": whole}, features=()).usable().readings
        keys = keys[pd.MultiIndex.from_frame(keys[["asset", "file_id"]]).isin(sources)]
        # Ids are hashes, so the first are a random sample.
        ids += keys.sort_values("reading").groupby("asset").head(_MOST_UNTIMED_READINGS)["reading"].tolist()
    data = load_readings(fleet, head, {"reading": ids, "file_id": files, "recipe": [recipe_id(fleet.settings)]})
    assets = data.readings["asset"]
    # Where no machine is named, each reading counts as one.
    return data.features.select_dtypes("number").groupby([assets, np.where(assets == "", assets.index, -1)]).median()


def _reference(fleet: Fleet, head: DataHead, index: Index) -> dict[str, list[float]]:
    """Give the centre and spread of each feature over the healthy readings that the champion was trained on."""
    model = codec.loads(read_file(index, index.version(None), MODEL))
    ids = np.asarray(model.trained_on)
    if index.kind == "fault" and (normal := fleet.normal):
        keys = with_labels(fleet, load_readings(fleet, head, features=())).readings
        ids = ids[np.isin(ids, keys.loc[keys["label"] == normal, "reading"])]
    ids = np.sort(ids)[:_MOST_REFERENCE_READINGS]  # Ids are hashes, so the first are a random sample.
    where = {"reading": ids.tolist(), "recipe": [recipe_id(fleet.settings)]}
    values = load_readings(fleet, head, where, features=model.columns).features.select_dtypes("number")
    values = values.where(np.isfinite(values)).astype(float)
    # Half the standard deviation keeps a feature that is nearly always the same from shifting without bound.
    spread = np.maximum((values.quantile(0.75) - values.quantile(0.25)) * _SD_OF_IQR, values.std() / 2)
    return {name: [float(values[name].median()), float(spread[name])] for name in values if spread[name] > 0}


def _key(fleet: Fleet) -> str:
    return f"{fleet.home}watch/drift.json"
