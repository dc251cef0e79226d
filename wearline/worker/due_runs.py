"""Taking the runs that are due from a Prefect server."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import httpx

from wearline.monitoring.prefect_api import prefect_client


class DueRuns:
    """The runs of some deployments, as a worker takes them. `flows` names each deployment's flow, by its id."""

    def __init__(self, url: str) -> None:
        self._client = prefect_client(url)
        self.flows: dict[str, str] = {}

    def has_deployments(self) -> bool:
        """Say whether the server still knows any of them."""
        return bool(self._post("/deployments/count", deployments={"id": {"any_": list(self.flows)}}))

    def claim(self, most: int) -> Iterator[tuple[str, str]]:
        """Give the id and flow of runs that are due, and that no other worker has taken."""
        due = {"deployment_ids": list(self.flows), "scheduled_before": datetime.now(UTC).isoformat()}
        for run in self._post("/deployments/get_scheduled_flow_runs", **due)[: max(most, 0)]:
            if self._post(f"/flow_runs/{run['id']}/set_state", state={"type": "PENDING"})["status"] == "ACCEPT":
                yield run["id"], self.flows[run["deployment_id"]]

    def is_cancelled(self, run_id: str) -> bool:
        """Say whether somebody has asked Prefect to cancel a run."""
        with suppress(httpx.HTTPError):
            state = self._client.get(f"/flow_runs/{run_id}").raise_for_status().json()["state_type"]
            return state in ("CANCELLING", "CANCELLED")
        return False

    def _post(self, path: str, **body: object) -> Any:
        return self._client.post(path, json=body).raise_for_status().json()
