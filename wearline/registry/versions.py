"""A version's folder: the model, its probe, its lineage and its card, each under a SHA-256 sum."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from wearline.data.recipe import Recipe, with_recipe
from wearline.errors import RegistryError
from wearline.evaluation.decision import Decision, Rule
from wearline.models.model import Model
from wearline.registry import codec
from wearline.registry.index import Index, Version
from wearline.registry.probe import check_probe
from wearline.store import Missing

FILES = ("manifest.json", "model.npz", "probe.npz", "lineage.parquet", "card.md")
MANIFEST, MODEL, PROBE, LINEAGE, CARD = FILES
_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = ("wearline", "scikit-learn", "imbalanced-learn", "lightgbm", "numba", "numpy", "pandas", "pywavelets")

_MOST_KEPT = 30
_last_loaded: dict[tuple[str, str], tuple[object, Model]] = {}
"""The model that was last loaded for each fleet and kind, so that a process which lives on probes it only once."""


@dataclass(frozen=True)
class Loaded:
    """A model that has passed its checksums and its probe."""

    kind: str
    version: Version
    model: Model
    recipe: Recipe


def write_version(index: Index, folder: str, manifest: dict[str, Any], files: dict[str, bytes]) -> str:
    """Store a version's files, which nobody sees until the index names them. Gives the manifest's sum."""
    sums = {name: _sha256(data) for name, data in files.items()}
    files = files | {MANIFEST: json.dumps(manifest | {"sha256": sums}, indent=1).encode()}
    store = index.fleet.store
    store.each(lambda name: store.put(f"{index.prefix}{folder}/{name}", files[name]), files)
    return _sha256(files[MANIFEST])


def read_manifest(index: Index, version: Version) -> dict[str, Any]:
    """Give a version's `decision`, `recipe`, `lineage` and the `sha256` of each of its files."""
    manifest: dict[str, Any] = json.loads(_checked(index, version, MANIFEST, version.sha256))
    return manifest


def read_file(index: Index, version: Version, name: str) -> bytes:
    """Give one of a version's files, if it is as it was written."""
    return _checked(index, version, name, read_manifest(index, version)["sha256"][name])


def verify_version(index: Index, version: Version) -> None:
    """Raise `RegistryError` if a version cannot serve. Under the libraries that made it, its sums tell."""
    manifest = read_manifest(index, version)
    if manifest["lineage"]["libraries"] != library_releases():
        load_model(index, version)
    else:
        for name in (MODEL, PROBE):
            _checked(index, version, name, manifest["sha256"][name])


@cache
def library_releases() -> dict[str, str]:
    """Give the libraries' releases. wearline's has a sum of its models' code, which in a checkout changes sooner."""
    releases = {name: metadata.version(name) for name in _LIBRARIES}
    paths = [
        path for part in ("estimators", "evaluation", "models") for path in sorted((_PACKAGE / part).rglob("*.py"))
    ]
    return releases | {"wearline": f"{releases['wearline']}+{_sha256(b''.join(map(Path.read_bytes, paths)))[:8]}"}


def decision_of(manifest: dict[str, Any]) -> Decision:
    saved = manifest["decision"]
    return Decision(**saved | {"rules": [Rule(**rule) for rule in saved["rules"]]})


def load_model(index: Index, version: Version) -> Loaded:
    """Load a version, or raise `RegistryError` if it is damaged or no longer gives the outputs that it gave."""
    manifest = read_manifest(index, version)
    if MODEL not in manifest["sha256"]:
        raise RegistryError(f"{_title(index, version)} holds no model. {version.reason}")
    stored = [_checked(index, version, name, manifest["sha256"][name]) for name in (MODEL, PROBE)]
    identity = version.sha256, index.fleet.settings, library_releases()
    known, model = _last_loaded.get((index.fleet.location, index.prefix), (None, None))
    if known != identity or model is None:
        try:
            model, probe = (codec.loads(data, index.fleet.settings) for data in stored)
            check_probe(model, probe)
        except Exception as error:  # Whatever a changed library raises, the version must not serve.
            raise RegistryError(f"{_title(index, version)} cannot serve: {error}. Roll back, or retrain.") from error
        if len(_last_loaded) >= _MOST_KEPT:
            _last_loaded.clear()
        _last_loaded[index.fleet.location, index.prefix] = identity, model
    return Loaded(index.kind, version, model, manifest["recipe"])


def check_serves(index: Index, version: Version) -> None:
    """Raise `RegistryError` unless a version loads, and the features that it was trained on can still be made."""
    with_recipe(index.fleet.settings, load_model(index, version).recipe)


def _checked(index: Index, version: Version, name: str, expected: str) -> bytes:
    key = f"{index.prefix}{version.folder}/{name}"
    try:
        data = index.fleet.store.get(key)
    except Missing:
        fault = "is missing"
    else:
        if _sha256(data) == expected:
            return data
        fault = "does not match its checksum"
    raise RegistryError(f"{_title(index, version)} is damaged: {key} {fault}. Restore it, roll back, or retrain.")


def _title(index: Index, version: Version) -> str:
    return f"Version {version.version} of the {index.kind} model of {index.fleet.name}"


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
