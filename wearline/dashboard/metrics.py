"""For monitoring systems: `/healthz`, and `/metrics` in Prometheus's text format."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from wearline.dashboard.api import overview
from wearline.dashboard.context import TheWorkspace
from wearline.data.catalog.ledger import count_files, data_head
from wearline.monitoring.drift import read_drift
from wearline.registry.index import Index

router = APIRouter()

_HELP = {
    "pipeline_up": "1 while runs score on time and no stage is failing.",
    "last_run_timestamp_seconds": "When the last run ended.",
    "newest_reading_timestamp_seconds": "The time of the fleet's newest reading.",
    "assets": "Assets in each state.",
    "open_cases": "Open cases, by level and status.",
    "unsent_alerts": "Alerts that the webhook has not yet taken.",
    "files": "Files, by what became of them.",
    "drifted_features": "Features that have drifted across the fleet.",
    "champion_version": "The version that serves.",
    "champion_proven": "1 if it passed the gate on held-out data.",
}


@router.get("/healthz")
def healthz() -> dict[str, str]:
    """That the dashboard itself answers. It needs no password, and says nothing of the plant."""
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(workspace: TheWorkspace) -> PlainTextResponse:
    """Gauges for Prometheus: the pipeline, states, cases, files, drift and champions."""
    registry = CollectorRegistry()
    gauges: dict[str, Gauge] = {}

    def gauge(name: str, value: float | None, **labels: str) -> None:
        if value is None:
            return
        if name not in gauges:
            gauges[name] = Gauge(name, _HELP[name], labels, namespace="wearline", registry=registry)
        (gauges[name].labels(**labels) if labels else gauges[name]).set(value)

    plant = overview(workspace)
    gauge("pipeline_up", plant["pipeline"]["state"] == "ok")
    gauge("last_run_timestamp_seconds", plant["pipeline"]["last_run"])
    for fleet, shown in zip(workspace.fleets(), plant["fleets"], strict=True):
        gauge("newest_reading_timestamp_seconds", shown["newest"], fleet=fleet.name)
        gauge("unsent_alerts", shown["unsent_alerts"], fleet=fleet.name)
        gauge("drifted_features", read_drift(fleet).get("drifted"), fleet=fleet.name)
        for state, count in shown["states"].items():
            gauge("assets", count, fleet=fleet.name, state=state)
        cases = [(case["level"], case["status"]) for case in plant["cases"] if case["fleet"] == fleet.name]
        for level in ("alarm", "watch"):
            for status in ("new", "acknowledged", "shelved"):
                gauge("open_cases", cases.count((level, status)), fleet=fleet.name, level=level, status=status)
        for state, count in count_files(data_head(fleet)).items():
            gauge("files", count, fleet=fleet.name, state=state)
        for index in Index.load_all(fleet):
            if champion := index.champion:
                gauge("champion_version", champion.version, fleet=fleet.name, kind=index.kind)
                gauge("champion_proven", champion.proven, fleet=fleet.name, kind=index.kind)
    return PlainTextResponse(generate_latest(registry), media_type="text/plain; version=0.0.4")
