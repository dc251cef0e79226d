"""Requests to a Prefect server's REST API, without the seconds that importing Prefect takes."""

import os
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

from wearline.monitoring.addresses import is_loopback
from wearline.monitoring.runs import Run

_LISTING_SECONDS, _MOST_LISTED = 3, 20
_TRIES = 5
START_SECONDS = 180
"""How long a server may take to answer while it starts."""
KEPT_DAYS = 7
"""How long Prefect keeps a run under `wearline up`."""
_LONGEST_START = timedelta(minutes=10)


def prefect_client(url: str, timeout: float = 30) -> httpx.Client:
    """Make a client with the credentials that Prefect's own would use. A server on loopback needs no proxy."""
    name, _, password = os.environ.get("PREFECT_API_AUTH_STRING", "").partition(":")
    key = os.environ.get("PREFECT_API_KEY")
    return httpx.Client(
        base_url=url,
        auth=(name, password) if name else None,
        headers={"Authorization": f"Bearer {key}"} if key else {},
        trust_env=not is_loopback(httpx.URL(url).host),
        timeout=timeout,
    )


def is_up(url: str, seconds: float = 10) -> bool:
    """Say whether the server answers within this time, and accepts the credentials."""
    with suppress(httpx.HTTPError), prefect_client(url, seconds) as client:
        return client.get("/hello").is_success
    return False


def request_run(url: str, deployment: str, parameters: dict[str, Any]) -> bool:
    """Ask for a run of `flow/deployment`. Gives False if the server has none, or raises `httpx.HTTPError`."""
    with prefect_client(url) as client:
        found = client.get(f"/deployments/name/{deployment}")
        if found.status_code == 404:
            return False
        address = f"/deployments/{found.raise_for_status().json()['id']}/create_flow_run"
        run = {"parameters": parameters, "state": {"type": "SCHEDULED"}, "idempotency_key": uuid.uuid4().hex}
        for _ in range(_TRIES):  # Prefect answers 503 while its database is busy, and expects to be asked again.
            if not (answer := client.post(address, json=run)).is_server_error:
                break
            time.sleep(0.5)
        answer.raise_for_status()
    return True


def queued_runs(url: str) -> list[Run]:
    """Give the deployments' runs that are due and have not begun, with when they were due; or raise `HTTPError`."""
    now = datetime.now(UTC)
    with prefect_client(url, _LISTING_SECONDS) as client:
        ours = {"flows": {"name": {"like_": "wearline-"}}}
        flows = {flow["id"]: flow["name"] for flow in client.post("/flows/filter", json=ours).raise_for_status().json()}
        waiting = {
            "state": {"type": {"any_": ["SCHEDULED", "PENDING"]}},
            "expected_start_time": {"before_": now.isoformat()},
            "deployment_id": {"is_null_": False},
        }
        query = ours | {"flow_runs": waiting, "sort": "EXPECTED_START_TIME_DESC", "limit": _MOST_LISTED}
        found = client.post("/flow_runs/filter", json=query).raise_for_status().json()
    return [
        Run(run["id"], flows[run["flow_id"]], None, datetime.fromisoformat(run["expected_start_time"]).timestamp())
        for run in found
        # A run stays pending for good if its worker dies while it starts.
        if run["flow_id"] in flows
        and (run["state_type"] == "SCHEDULED" or now - datetime.fromisoformat(run["updated"]) < _LONGEST_START)
    ]
