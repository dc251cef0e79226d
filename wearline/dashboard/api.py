"""The JSON API for reading. The pages show these same answers. Each docstring is the route's documentation."""

import time
from collections import Counter
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from wearline.dashboard import asset_view, data_view, models_view, runs_view, signal_view
from wearline.dashboard.context import AnyWorkspace, TheBacktests, TheFleet, TheIndex, TheLauncher, TheWorkspace
from wearline.data.workspace import Fleet
from wearline.monitoring import states
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.pipeline_status import read_pipeline_status
from wearline.monitoring.shared_change import format_shared_change
from wearline.pipeline.compare import compare as compare_versions
from wearline.registry.versions import LINEAGE, read_file

router = APIRouter(prefix="/api")
Json = dict[str, Any]
ReadingId = Annotated[int | None, Query(ge=-(2**63), lt=2**63)]
_GONE: Json = {"state": "no_recent_data", "verdict": {}, "last_seen": None}
"""What the overview adds to a case about its asset, here for one whose readings have all been replaced."""


@router.get("/overview")
def overview(workspace: TheWorkspace) -> Json:
    """The pipeline's state, the open cases in order of urgency, those awaiting repair, and each asset's state."""
    now, described, cases = time.time(), [], []
    for fleet in workspace.fleets():
        fleet_state = FleetState.load(fleet)
        assets = states.list_assets(fleet, fleet_state, now)
        by_name, counts = {asset["asset"]: asset for asset in assets}, Counter(asset["state"] for asset in assets)
        for case in _cases_of(fleet, fleet_state, now):
            if states.needs_attention(case):
                asset = by_name.get(case["asset"], _GONE)
                cases.append(case | {name: asset[name] for name in _GONE})
        described.append(
            {
                "fleet": fleet.name,
                "dated": fleet_state.dated,
                "newest": max(filter(None, (asset["last_seen"] for asset in assets)), default=None),
                "states": {state: counts[state] for state in states.STATES},
                "unsent_alerts": sum("claim" in alert for alert in fleet_state.outbox),
                "notice": format_shared_change(fleet_state) or None,
                "assets": assets,
            }
        )
    cases.sort(key=states.urgency)
    return {
        "pipeline": read_pipeline_status(workspace, now),
        "cases": [case for case in cases if case["open"]],
        "awaiting_repair": [case for case in cases if not case["open"]],
        "fleets": described,
    }


@router.get("/cases")
def cases(workspace: TheWorkspace) -> list[Json]:
    """Every case with its history: the open ones in order of urgency, and then the ended ones, newest first."""
    found = (_cases_of(fleet, FleetState.load(fleet), time.time()) for fleet in workspace.fleets())
    return sorted((case for own in found for case in own), key=states.urgency)


@router.get("/fleets/{fleet}/asset")
def asset(fleet: TheFleet, name: str = "", reading: ReadingId = None) -> Json:
    """An asset's state and cases, and one reading with its verdicts, reasons and source: by default the newest."""
    return asset_view.describe_asset(fleet, name, reading)


@router.get("/fleets/{fleet}/trends")
def trends(
    fleet: TheFleet, name: str = "", feature: str | None = None, since: float | None = None, point: str | None = None
) -> Json:
    """An asset's history at one point, with its events and one feature. A long one keeps its worst readings."""
    return asset_view.trends(fleet, name, feature, since, point)


@router.get("/fleets/{fleet}/signals")
def signals(fleet: TheFleet, name: str = "", reading: ReadingId = None, channel: str | None = None) -> Json:
    """A recording's waveform and spectra beside a healthy one's, and the frequencies to mark."""
    return signal_view.SignalView(fleet, name, reading, channel).signals()


@router.get("/fleets/{fleet}/waterfall")
def waterfall(fleet: TheFleet, name: str = "", reading: ReadingId = None, channel: str | None = None) -> Json:
    """The spectra of up to 20 recordings of one point that lead up to this one, oldest first."""
    return signal_view.SignalView(fleet, name, reading, channel).waterfall()


@router.get("/fleets/{fleet}/models/{kind}")
def models(index: TheIndex, version: int | None = None) -> Json:
    """The versions and their history, and one version's gate decision and lineage: by default the champion's."""
    return models_view.describe_models(index, version)


@router.get("/fleets/{fleet}/models/{kind}/compare")
def compare(index: TheIndex, first: int, second: int) -> Json:
    """Two versions' figures on the stored readings that neither was trained on."""
    return compare_versions(index, first, second)


@router.get("/fleets/{fleet}/models/{kind}/lineage.parquet", response_class=Response)
def lineage(index: TheIndex, version: int | None = None) -> Response:
    """The files and labels that a version was made from, as Parquet."""
    return Response(read_file(index, index.version(version), LINEAGE), media_type="application/vnd.apache.parquet")


@router.get("/fleets/{fleet}/data")
def data(fleet: TheFleet) -> Json:
    """The counts of files, the newest quarantined ones and warnings, the checks in force, sensor health and drift."""
    return data_view.describe_data(fleet)


@router.get("/fleets/{fleet}/backtest")
def backtest(fleet: TheFleet, backtests: TheBacktests) -> Json:
    """How the last backtest that was started here stands, and the report of the last that finished."""
    return backtests.describe(fleet.name)


@router.get("/runs")
def runs(workspace: AnyWorkspace, launcher: TheLauncher, count: Annotated[int, Query(ge=1, le=2000)] = 50) -> Json:
    """The latest runs, newest first, those that are queued or running, and this dashboard's own last process."""
    return runs_view.describe_runs(workspace.store, launcher, count)


def _cases_of(fleet: Fleet, fleet_state: FleetState, now: float) -> list[Json]:
    return [case | {"dated": fleet_state.dated} for case in states.list_cases(fleet, fleet_state, now)]
