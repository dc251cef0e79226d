"""A mirror of the registry in MLflow. The store stays the truth: the mirror is made to match it, and never read."""

import logging
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import httpx

from wearline.data.hashing import hash_value
from wearline.data.workspace import Fleet
from wearline.importing import import_lock, turn_off_telemetry
from wearline.registry.index import Index, Version
from wearline.registry.versions import CARD, MODEL, read_file, read_manifest
from wearline.store import Missing

if TYPE_CHECKING:
    from mlflow import MlflowClient

_FOLDER_TAG = "wearline_folder"
_QUICK_TO_GIVE_UP = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}


def mirror(fleet: Fleet, address: str | None, *, thorough: bool = False) -> str:
    """Bring MLflow up to date, and never raise. Gives a sentence if that failed; the next run then tries again.

    Unless it is `thorough`, MLflow is not asked while the registry is as it was when it was last mirrored.
    """
    if not address:
        return ""
    try:
        indexes, key = (
            [index for index in Index.load_all(fleet) if index.versions],
            f"{fleet.source.key_prefix}mirrored",
        )
        wanted = str(hash_value(address, [[index.listing(), index.served] for index in indexes])).encode()
        if indexes and (thorough or _last_mirrored(fleet, key) != wanted):
            httpx.get(f"{address.rstrip('/')}/health", timeout=3)
            client = _client(address)
            for index in indexes:
                _mirror_kind(client, index)
            fleet.store.put(key, wanted)
    except ImportError:
        return "MLflow is not updated, since wearline's `mlflow` extra is not installed."
    except Exception as error:
        return f"MLflow is not up to date, and the next run tries again: {type(error).__name__}: {error}"[:400]
    return ""


def _last_mirrored(fleet: Fleet, key: str) -> bytes:
    try:
        return fleet.store.get(key)
    except Missing:
        return b""


def _client(address: str) -> MlflowClient:
    turn_off_telemetry()
    os.environ.update(_QUICK_TO_GIVE_UP | {"MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"} | os.environ)
    with import_lock:
        import mlflow

    logging.getLogger("mlflow").setLevel(logging.ERROR)
    mlflow.set_tracking_uri(address)  # Artifacts that the server proxies are found by this one.
    return mlflow.MlflowClient(address, address)


def _mirror_kind(client: MlflowClient, index: Index) -> None:
    name = f"wearline-{index.fleet.name}-{index.kind}"
    if not client.search_registered_models(f"name = '{name}'"):
        client.create_registered_model(name, description="A mirror. Promote and roll back in wearline.")
    found = client.get_experiment_by_name(name)
    experiment = found.experiment_id if found else client.create_experiment(name)
    mirrored = {each.tags.get(_FOLDER_TAG): each for each in client.search_model_versions(f"name = '{name}'")}
    finished = client.search_runs([experiment], "attributes.status = 'FINISHED'", max_results=50_000)
    runs = {run.data.tags.get(_FOLDER_TAG): run.info.run_id for run in finished}
    for version in index.versions:
        run = runs.get(version.folder) or _log_run(client, experiment, index, version)
        tags = {_FOLDER_TAG: version.folder, "wearline_version": str(version.version), "decision": version.decision}
        if own := mirrored.get(version.folder):
            if own.tags.get("decision") != version.decision:
                client.set_model_version_tag(name, own.version, "decision", version.decision)
        elif MODEL in read_manifest(index, version)["sha256"]:
            source = f"{client.get_run(run).info.artifact_uri}/model"
            mirrored[version.folder] = client.create_model_version(name, source, run, tags, description=version.reason)
    if index.champion:
        client.set_registered_model_alias(name, "champion", mirrored[index.champion.folder].version)


def _log_run(client: MlflowClient, experiment: str, index: Index, version: Version) -> str:
    """Log a version's metrics and card and, if it has one, its model."""
    import mlflow.pyfunc

    from wearline.integrations import mlflow_model

    run: str = client.create_run(experiment, run_name=version.title, tags={_FOLDER_TAG: version.folder}).info.run_id
    for metric, value in version.metrics.items():
        if value is not None:
            client.log_metric(run, metric, value)
    with tempfile.TemporaryDirectory() as scratch:
        data, artifacts = Path(scratch, "wearline"), Path(scratch, "artifacts")
        artifacts.mkdir()
        (artifacts / CARD).write_bytes(read_file(index, version, CARD))
        if MODEL in (manifest := read_manifest(index, version))["sha256"]:
            mlflow_model.save(data, read_file(index, version, MODEL), manifest["lineage"]["settings"])
            mlflow.pyfunc.save_model(
                artifacts / "model", mlflow_model.__name__, str(data), pip_requirements=["wearline"]
            )
        client.log_artifacts(run, str(artifacts))
    client.set_terminated(run)
    return run
