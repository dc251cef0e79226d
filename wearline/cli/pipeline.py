"""Commands that run a flow: `run`, `ingest`, `retrain` and `score`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from wearline.cli.options import AsJson, OneFleetOrAll, open_workspace
from wearline.cli.output import print_json, progress_bar, say
from wearline.errors import UsageError

if TYPE_CHECKING:
    from wearline.data.workspace import Workspace


def run(fleet: OneFleetOrAll = None, as_json: AsJson = False) -> None:
    """Ingest, retrain and score."""
    _run_flow("run", fleet, as_json)


def ingest(
    fleet: OneFleetOrAll = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try quarantined files again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Read, validate and measure new and changed files."""
    _run_flow("ingest", fleet, as_json, retry=retry)


def retrain(fleet: OneFleetOrAll = None, as_json: AsJson = False) -> None:
    """Train challengers and put them to the gate."""
    _run_flow("retrain", fleet, as_json)


def score(fleet: OneFleetOrAll = None, as_json: AsJson = False) -> None:
    """Give new readings the champions' verdicts."""
    _run_flow("score", fleet, as_json)


def print_steps(steps: list[dict[str, Any]]) -> None:
    for step in steps:
        stage = f"{step['stage']} FAILED" if step["failed"] else step["stage"]
        say(f"{step['fleet']}: {stage}: {step['summary']}", error=step["failed"])
        for detail in step["details"]:
            say(f"    {detail}")


def _run_flow(name: str, fleet: str | None, as_json: bool, **options: bool) -> None:
    from wearline.worker.handover import Job, hand_over

    workspace, parameters = open_workspace(), {"fleet": fleet, **options}
    if not workspace.fleets(fleet):
        raise UsageError("There is no fleet yet. Describe one in wearline.toml.")
    with progress_bar("starting Prefect"):
        done: Any = hand_over(workspace.folder, Job(name, parameters)) or _run_here(workspace, name, parameters)
    status = done.pop("status")
    if as_json:
        print_json(done)
    else:
        print_steps(done["steps"])
    raise typer.Exit(status)


def _run_here(workspace: Workspace, name: str, parameters: dict[str, Any]) -> dict[str, Any] | None:
    from wearline.cli.orchestrator import orchestrator

    with orchestrator(workspace):
        from wearline.flows import pipeline
        from wearline.flows.run_log import outcome_of

        return outcome_of(lambda: getattr(pipeline, name)(str(workspace.folder), **parameters))
