"""A run's record: a step that fails is noted while the others go on, and the run then fails as a whole."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from prefect import Flow, State, get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.client.schemas import FlowRun
from prefect.exceptions import TerminationSignal
from prefect.runtime import flow_run
from prefect.settings import get_current_settings

from wearline import progress
from wearline.data.workspace import Fleet, Workspace
from wearline.errors import StoreError, UsageError, WearlineError
from wearline.monitoring.last_store import remember_store, workspace_for_records
from wearline.monitoring.pipeline_status import report_run
from wearline.monitoring.runs import (
    WORKSPACE,
    Run,
    Step,
    as_killed,
    is_alive,
    is_recorded,
    save_run,
    under_way,
    unfinished_runs,
)
from wearline.monitoring.summaries import run_table
from wearline.store import prepare, probe


class RunFailed(WearlineError):
    """Some step of a run failed. `wrong_settings` says that a change to `wearline.toml` is the remedy."""

    def __init__(self, run: Run, wrong_settings: bool) -> None:
        super().__init__(run, wrong_settings)
        self.run, self.wrong_settings = run, wrong_settings

    def __str__(self) -> str:
        return "; ".join(f"{step.fleet}, {step.stage}: {step.summary}" for step in self.run.steps if step.failed)


@dataclass
class RunLog:
    """The workspace and fleets of a flow run, with its record so far."""

    workspace: Workspace
    fleets: list[Fleet]
    run: Run
    errors: list[Exception] = field(default_factory=list)

    @contextmanager
    def step(self, fleet: Fleet, stage: str) -> Iterator[Step]:
        """Run a stage. One that leaves its summary empty had nothing to say, and is not recorded."""
        step, started = Step(fleet.name, stage), time.perf_counter()
        progress.report(f"{fleet.name}: {stage}")
        try:
            yield step
        except Exception as error:
            expected = isinstance(error, WearlineError)
            get_run_logger().error("%s, %s: %s", fleet.name, stage, error, exc_info=not expected)
            step.failed, step.summary = True, str(error) if expected else f"unexpected {error!r}"
            self.errors.append(error)
        step.seconds = round(time.perf_counter() - started, 3)
        if step.summary:
            self.run.steps.append(step)


@contextmanager
def run_log(folder: str | None, fleet_name: str | None, *, heartbeat: bool = True) -> Iterator[RunLog]:
    """Open the workspace for a flow run, and leave its record in Prefect and in the store."""
    run = Run(flow_run.id, flow_run.flow_name, flow_run.ui_url, time.time())
    try:
        workspace = Workspace.open(folder)
        remember_store(get_current_settings().home, workspace)
        log = RunLog(workspace, workspace.fleets(fleet_name), run)
        prepare(workspace.store)
        for other in unfinished_runs(workspace.store):
            if not is_alive(other):
                _record_failure(folder, as_killed(other))
        with under_way(workspace.store, run):
            yield log
    except BaseException as error:  # No stage could start, the run's time ran out, or it was told to stop.
        by_hand = isinstance(error, KeyboardInterrupt)
        stopped = by_hand or isinstance(error, TerminationSignal)
        cause = "It was stopped before its end." if stopped else str(error) or type(error).__name__
        run.steps.append(Step(WORKSPACE, "run", cause, failed=True))
        run.finished = time.time()
        _record_failure(folder, run, alert=not by_hand)
        raise
    run.finished = time.time()
    _report(workspace, run, heartbeat=heartbeat)
    save_run(workspace.store, run)
    create_markdown_artifact(run_table(run), key=run.flow)
    if log.errors:
        raise RunFailed(log.run, all(isinstance(error, UsageError) for error in log.errors))


def outcome_of(run_flow: Callable[[], object]) -> dict[str, Any] | None:
    """Give a run's record as plain data, with the `status` that a command ends with; None if it was skipped."""
    try:
        run, status = run_flow(), 0
    except RunFailed as failure:
        run, status = failure.run, 2 if failure.wrong_settings else 1
    return asdict(run) | {"failed": run.failed, "status": status} if isinstance(run, Run) else None


def record_crash(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Record a run whose process died. Prefect or the worker calls this in another."""
    folder, now = flow_run.parameters.get("workspace"), time.time()
    run = Run(str(flow_run.id), flow.name, None, now)
    with suppress(StoreError):
        if workspace := workspace_for_records(get_current_settings().home, folder):
            if is_recorded(workspace.store, run):
                return
            run = next((each for each in unfinished_runs(workspace.store) if each.id == run.id), run)
    cause = (state.message or "Its process died").partition(". ")[0].partition(";")[0].rstrip(".")
    _record_failure(folder, as_killed(replace(run, finished=now), f"{cause}."))


def _record_failure(folder: str | None, run: Run, *, alert: bool = True) -> None:
    """Report and store a run that did not reach its end, as far as the settings and the store allow."""
    workspace = None
    with suppress(StoreError):
        if found := workspace_for_records(get_current_settings().home, folder):
            probe(found.store)
            workspace = found
    if alert:
        _report(workspace, run)
    if workspace:
        with suppress(StoreError):
            save_run(workspace.store, run)


def _report(workspace: Workspace | None, run: Run, *, heartbeat: bool = True) -> None:
    """Send the alerts and the heartbeat. An error in that is noted, and does not fail the run."""
    run.steps += [Step(WORKSPACE, "alerts", error) for error in report_run(workspace, run, heartbeat=heartbeat)]
