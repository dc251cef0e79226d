"""The pages: the API's answers, put into templates."""

import time
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from wearline.dashboard import api, models_view
from wearline.dashboard.asset_view import ReadingNotFoundError
from wearline.dashboard.context import AnyWorkspace, TheBacktests, TheFleet, TheIndex, TheLauncher, TheWorkspace
from wearline.dashboard.templating import templates
from wearline.dashboard.wording import asset_url
from wearline.data.catalog.ledger import data_head
from wearline.data.workspace import Workspace
from wearline.models import kinds_by_rank
from wearline.monitoring.pipeline_status import read_pipeline_status
from wearline.monitoring.states import STATES, urgency
from wearline.registry.eligibility import damage
from wearline.registry.index import Index

router = APIRouter(include_in_schema=False)

_CASES_A_PAGE = 100


@router.get("/")
def overview(workspace: TheWorkspace, state: str | None = None) -> HTMLResponse:
    found = api.overview(workspace)
    listed = sorted(found["cases"] + found["awaiting_repair"], key=urgency)
    return _page("overview", workspace, only=state if state in STATES else None, listed=listed, **found)


@router.get("/cases")
def cases(workspace: TheWorkspace, page: Annotated[int, Query(ge=1)] = 1) -> HTMLResponse:
    every, end = api.cases(workspace), page * _CASES_A_PAGE
    return _page("cases", workspace, cases=every[end - _CASES_A_PAGE : end], page=page, more=len(every) > end)


@router.get("/fleets/{fleet}/asset")
def asset(workspace: TheWorkspace, fleet: TheFleet, name: str = "", reading: api.ReadingId = None) -> Response:
    tomorrow = datetime.now(UTC).date() + timedelta(days=1)
    try:
        found = api.asset(fleet, name, reading)
    except ReadingNotFoundError:  # The asset's own page has the newest reading, and can undo a withdrawal.
        return RedirectResponse(asset_url({"fleet": fleet.name, "asset": name}))
    past = reading is not None and str(reading) not in [point["reading"] for point in found["points"]]
    return _page("asset", workspace, asset=found, past=past, tomorrow=tomorrow)


@router.get("/models", response_model=None)
@router.get("/data", response_model=None)
@router.get("/backtest", response_model=None)
def first_fleet(request: Request, workspace: TheWorkspace) -> HTMLResponse | RedirectResponse:
    names = list(workspace.settings.fleets)
    return RedirectResponse(f"/fleets/{names[0]}{request.url.path}") if names else overview(workspace)


@router.get("/fleets/{fleet}/models")
def first_kind(fleet: TheFleet) -> RedirectResponse:
    indexes = sorted(
        (Index.load(fleet, kind) for kind in kinds_by_rank()), key=lambda each: (not each.served, not each.versions)
    )
    return RedirectResponse(f"/fleets/{fleet.name}/models/{indexes[0].kind}")


@router.get("/fleets/{fleet}/models/{kind}")
def models(workspace: TheWorkspace, index: TheIndex, version: int | None = None) -> HTMLResponse:
    fleet, found = index.fleet, api.models(index, version)
    kinds = [Index.load(fleet, kind) for kind in kinds_by_rank()]
    others = {each.kind: damage(each, each.champion) for each in kinds if each.kind != index.kind}
    return _page(
        "models",
        workspace,
        kinds=kinds,
        damaged=others | {index.kind: found["champion_damage"]},
        dated=data_head(fleet).state.dated,
        gate=fleet.settings.gate,
        next_flow=None if index.versions else models_view.next_flow(fleet),
        **found,
    )


@router.get("/fleets/{fleet}/models/{kind}/compare")
def compare(workspace: TheWorkspace, index: TheIndex, first: int, second: int) -> HTMLResponse:
    return _page("compare", workspace, section="models", fleet=index.fleet.name, **api.compare(index, first, second))


@router.get("/fleets/{fleet}/data")
def data(workspace: TheWorkspace, fleet: TheFleet) -> HTMLResponse:
    return _page("data", workspace, **api.data(fleet))


@router.get("/fleets/{fleet}/backtest")
def backtest(workspace: TheWorkspace, fleet: TheFleet, backtests: TheBacktests) -> HTMLResponse:
    return _page("backtest", workspace, fleet=fleet.name, **api.backtest(fleet, backtests))


@router.get("/runs")
def runs(
    workspace: AnyWorkspace, launcher: TheLauncher, count: Annotated[int, Query(ge=1, le=2000)] = 30
) -> HTMLResponse:
    return _page("runs", workspace, count=count, **api.runs(workspace, launcher, count))


@router.get("/api")
def reference(request: Request, workspace: TheWorkspace) -> HTMLResponse:
    return _page("api", workspace, schema=request.app.openapi())


def error_page(status: int, message: str) -> HTMLResponse:
    """Explain an error without the workspace, which may be what failed."""
    return HTMLResponse(templates.get_template("error.html").render(status=status, message=message), status)


def _page(name: str, workspace: Workspace, **values: Any) -> HTMLResponse:
    pipeline = values.pop("pipeline", None) or read_pipeline_status(workspace, time.time())
    common = {"section": name, "pipeline": pipeline, "fleet_names": list(workspace.settings.fleets)}
    return HTMLResponse(templates.get_template(f"{name}.html").render(common | values))
