"""The JSON API for acting. The pages' buttons call it. Each docstring is the route's documentation."""

from datetime import date
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from wearline.dashboard.context import TheBacktests, TheFleet, TheIndex, TheLauncher, TheWorkspace, Who
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet, Workspace
from wearline.errors import UsageError
from wearline.integrations.mlflow import mirror
from wearline.monitoring import cases, correcting
from wearline.registry import actions
from wearline.registry.eligibility import damage
from wearline.registry.index import Index

router = APIRouter(prefix="/api")
Answer = dict[str, str]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, str_max_length=2000)


class _Change(_Body):
    seen: Annotated[int | None, Field(description="The `revision` that was seen. Any other now is refused.")] = None


class Note(_Change):
    note: str = ""


class Shelving(Note):
    until: date


class Closing(Note):
    finding: str | None = None
    new_finding: bool | None = None
    repaired: bool = False


class Reason(_Change):
    reason: Annotated[str, Field(min_length=1)]


class Promotion(Reason):
    version: int
    force: bool = False


class Freezing(Reason):
    frozen: bool = True


class Withdrawal(Reason):
    asset: str
    start: Annotated[str, Field(min_length=1)]
    end: Annotated[str, Field(min_length=1)]


class Start(_Body):
    flow: Literal["ingest", "retrain", "score"]
    fleet: str | None = None
    retry: bool = False


class Backtest(_Body, coerce_numbers_to_str=True):
    every: str = ""
    horizon: str = ""
    notice: str = ""
    breakdown_cost: str = ""
    repair_cost: str = ""
    visit_cost: str = ""
    inject: bool = False


@router.post("/fleets/{fleet}/cases/{number}/acknowledge")
def acknowledge(fleet: TheFleet, number: int, who: Who, body: Note) -> Answer:
    """Say that you have a case in hand."""
    cases.acknowledge(fleet, number, who=who, **body.model_dump())
    return {"message": f"Case {number} is acknowledged."}


@router.post("/fleets/{fleet}/cases/{number}/shelve")
def shelve(fleet: TheFleet, number: int, who: Who, body: Shelving) -> Answer:
    """Put a case aside until a date."""
    cases.shelve(fleet, number, who=who, **body.model_dump())
    return {"message": f"Case {number} is shelved until {body.until}."}


@router.post("/fleets/{fleet}/cases/{number}/close")
def close(fleet: TheFleet, number: int, who: Who, body: Closing) -> Answer:
    """Close a case, or correct an ended one or mark it repaired. The finding is a fault, "healthy" or "unknown"."""
    return {"message": cases.outcome(cases.close(fleet, number, who=who, **body.model_dump()))}


@router.post("/fleets/{fleet}/cases/{number}/reopen")
def reopen(fleet: TheFleet, number: int, who: Who, body: Note) -> Answer:
    """Undo the closing of an asset's latest case, with its finding and its repair."""
    cases.reopen(fleet, number, who=who, **body.model_dump())
    return {"message": f"Case {number} is reopened."}


@router.post("/fleets/{fleet}/withdraw")
def withdraw(fleet: TheFleet, who: Who, body: Withdrawal) -> Answer:
    """Withdraw an asset's readings from one time to another, both written as in the events sheet."""
    _refuse_stale(fleet, body.seen)
    stretch = body.model_dump(include={"asset", "start", "end"})
    return {"message": correcting.withdraw(fleet, files=[], who=who, why=body.reason, **stretch)}


@router.post("/fleets/{fleet}/corrections/{number}/undo")
def undo(fleet: TheFleet, number: int, who: Who, body: Reason) -> Answer:
    """Undo a withdrawal or a renaming."""
    _refuse_stale(fleet, body.seen)
    return {"message": correcting.undo(fleet, number, who=who, why=body.reason)}


@router.post("/fleets/{fleet}/models/{kind}/promote")
def promote(workspace: TheWorkspace, index: TheIndex, who: Who, body: Promotion) -> Answer:
    """Approve a waiting version, or make an earlier one the champion again."""
    return _serving(
        workspace,
        actions.promote(
            index.fleet, index.kind, body.version, who=who, why=body.reason, force=body.force, seen=body.seen
        ),
    )


@router.post("/fleets/{fleet}/models/{kind}/rollback")
def rollback(workspace: TheWorkspace, index: TheIndex, who: Who, body: Reason) -> Answer:
    """Return to the previous champion, and freeze."""
    return _serving(workspace, actions.rollback(index.fleet, index.kind, who=who, why=body.reason, seen=body.seen))


@router.post("/fleets/{fleet}/models/{kind}/freeze")
def freeze(workspace: TheWorkspace, index: TheIndex, who: Who, body: Freezing) -> Answer:
    """Make challengers that pass the gate wait for approval, or stop doing so."""
    return _serving(
        workspace, actions.freeze(index.fleet, index.kind, body.frozen, who=who, why=body.reason, seen=body.seen)
    )


@router.post("/runs", status_code=202)
def start(workspace: TheWorkspace, launcher: TheLauncher, body: Start) -> Answer:
    """Start a run for one fleet or all. An ingest with "retry" reads quarantined files again."""
    workspace.fleets(body.fleet)
    if body.retry and body.flow != "ingest":
        raise UsageError("Only an ingest can retry files.")
    return {"message": launcher.start(body.flow, body.fleet or None, retry=body.retry)}


@router.post("/fleets/{fleet}/backtest", status_code=202)
def backtest(fleet: TheFleet, backtests: TheBacktests, body: Backtest) -> Answer:
    """Start a backtest, with the options of `wearline backtest`. It changes nothing in the store."""
    backtests.start(
        fleet.name,
        {name: text for name, text in body.model_dump(exclude={"inject"}).items() if text},
        inject=body.inject,
    )
    return {"message": "The backtest has started."}


@router.post("/fleets/{fleet}/backtest/stop")
def stop_backtest(fleet: TheFleet, backtests: TheBacktests) -> Answer:
    """Stop the fleet's backtest, if one is running."""
    backtests.stop(fleet.name)
    return {"message": "No backtest of this fleet is running now."}


def _refuse_stale(fleet: Fleet, seen: int | None) -> None:
    if seen not in (None, len(load_records(fleet).corrections.made)):
        raise UsageError("Somebody has corrected this fleet's data since you looked. Nothing was done; look again.")


def _serving(workspace: Workspace, index: Index) -> Answer:
    champion, unmirrored = index.champion, mirror(index.fleet, workspace.settings.mlflow)
    if problem := damage(index, champion):
        return {"message": f"It is done, but no version serves. {problem}"}
    serving = champion.title.capitalize() if champion else "No version"
    return {"message": f"{serving} serves. " + ("Challengers wait for approval. " if index.frozen else "") + unmirrored}
