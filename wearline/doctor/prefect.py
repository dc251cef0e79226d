"""Checks of the Prefect server, or of the database that commands start their own on."""

import sqlite3
from contextlib import closing
from pathlib import Path

import httpx

from wearline.doctor.findings import Finding
from wearline.monitoring.prefect_api import prefect_client


def examine_prefect(url: str | None, home: Path) -> Finding:
    """Check the Prefect server at `url`, or else the database in `home` that commands start their own on."""
    if url is None:
        return _own_database(home / "prefect.db")
    try:
        shown = httpx.URL(url).copy_with(userinfo=b"")
        with prefect_client(url) as client:
            reply = client.post("/deployments/filter", json={"flows": {"name": {"like_": "wearline-"}}})
        deployments = reply.json() if reply.is_success else None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        return Finding("Prefect", "fault", f"no API answers ({error})", "Start the server, or mend PREFECT_API_URL.")
    if deployments is None:
        locked = reply.status_code in (401, 403)
        remedy = (
            "Set PREFECT_API_AUTH_STRING."
            if locked
            else "Check that PREFECT_API_URL ends in /api, and see the server's log."
        )
        return Finding("Prefect", "fault", f"{shown} answers {reply.status_code}", remedy)
    scheduled = [each for each in deployments if not each["paused"] and any(s["active"] for s in each["schedules"])]
    if not scheduled:
        remedy = "Start `wearline worker`, and resume any deployment that is paused."
        return Finding("Prefect", "warning", f"{shown} has no active schedule of wearline's", remedy)
    if idle := [each["name"] for each in scheduled if each["status"] != "READY"]:
        remedy = "Start `wearline worker`, or a Prefect worker for their pool."
        return Finding("Prefect", "fault", f"no worker is polling for {', '.join(idle)}", remedy)
    return Finding("Prefect", "ok", f"{shown} has a worker for {', '.join(each['name'] for each in scheduled)}")


def _own_database(path: Path) -> Finding:
    try:
        if path.exists():
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
                if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(verdict)
    except sqlite3.DatabaseError as error:
        return Finding("Prefect", "fault", f"{path}: {error}", f"Delete {path.parent}; only the history of runs goes.")
    return Finding("Prefect", "ok", "each command starts its own server; nothing is scheduled")
