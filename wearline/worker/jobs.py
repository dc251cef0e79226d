"""What a warm process can be asked to do. Importing this imports all that takes long."""

import io
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from prefect import State, get_client
from prefect.events.worker import EventsWorker
from prefect.flow_engine import run_flow
from prefect.logging.handlers import APILogWorker
from prefect.states import Cancelled, Crashed

from wearline.data.sheets import Facts
from wearline.data.workspace import Workspace
from wearline.errors import WearlineError
from wearline.expectations.run import check_summaries
from wearline.flows import pipeline
from wearline.flows.run_log import outcome_of, record_crash
from wearline.flows.schedules import deployments
from wearline.ingest.batch import SourceFile
from wearline.ingest.extract import describe
from wearline.ingest.processes import fork_processes
from wearline.monitoring.predictions import Predictions, predict_files
from wearline.registry.index import Index
from wearline.registry.versions import load_model
from wearline.settings.file import load_settings

for _module in ("ingest.recordings", "models.anomaly.training", "models.fault.training", "models.life.training"):
    import_module(f"wearline.{_module}")


def warm_up(folder: Path) -> None:
    """Load the kernels, the checks and the champions, so that the first run does not wait for them."""
    with suppress(WearlineError):  # The runs report what is wrong.
        for settings in load_settings(folder).fleets.values():
            if settings.kind == "waveform":
                np.save(noise := io.BytesIO(), np.random.default_rng(0).normal(size=settings.window))
                plain = settings.model_copy(update={"channels": {}, "feature_function": None})
                describe(plain, [SourceFile("noise.npy", Facts(), noise.getvalue(), "")])
    fork_processes(folder)
    with suppress(WearlineError):
        for fleet in Workspace.open(folder).fleets():
            for index in Index.load_all(fleet):
                if index.champion:
                    load_model(index, index.champion)
    summary = {"rows": 1, "features": 1, "filled": 1, "lacks": "", "other_clock": "", "contradiction": ""}
    list(check_summaries("table", pd.DataFrame([summary]), {}))


def deploy(folder: Path, every_seconds: int | None) -> dict[str, str]:
    """Put the deployments on the Prefect server, and give the name of each one's flow by its id."""
    return {str(each.apply()): each.entrypoint.rpartition(".")[2] for each in deployments(every_seconds)}


def new_run(folder: Path, flow: str, parameters: dict[str, Any]) -> str:
    """Make a run in Prefect and give its id, so that its end can be recorded even if its process dies."""
    with get_client(sync_client=True) as client:
        return str(
            client.create_flow_run(getattr(pipeline, flow), parameters={"workspace": str(folder), **parameters}).id
        )


def run(folder: Path, flow: str, run_id: str) -> dict[str, Any] | None:
    """Run a flow as that run. Gives its `outcome_of`."""
    with get_client(sync_client=True) as client:
        flow_run = client.read_flow_run(UUID(run_id))
    return outcome_of(lambda: run_flow(getattr(pipeline, flow), flow_run))


def report_crash(folder: Path, flow: str, run_id: str, cause: str) -> None:
    """Record a run whose process died, in Prefect and in the store, and send the alert."""
    state: State[Any] = Crashed(message=cause)
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(run_id, state, force=True)
        record_crash(getattr(pipeline, flow), client.read_flow_run(UUID(run_id)), state)


def report_cancelled(folder: Path, run_id: str) -> None:
    """Tell Prefect that a run which somebody cancelled has ended."""
    with get_client(sync_client=True) as client:
        client.set_flow_run_state(run_id, Cancelled(), force=True)


def predict(folder: Path, fleet: str, **arguments: Any) -> Predictions:
    """Give the champions' verdicts on files."""
    return predict_files(Workspace.open(folder).fleet(fleet), **arguments)


def send_last_logs() -> None:
    """Wait until Prefect has the logs and events of this process's runs."""
    EventsWorker.drain_all()
    APILogWorker.drain_all()
