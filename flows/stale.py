"""After downtime, Prefect starts every run that it had planned. Only the last of them has anything to do."""

from datetime import UTC, datetime, timedelta
from typing import Any

from prefect import State, get_client
from prefect.client.schemas import filters
from prefect.context import FlowRunContext
from prefect.states import Completed

_WILL_NOT_DO_IT = ("CANCELLED", "CANCELLING", "CRASHED", "FAILED")


def skipped_as_stale() -> State[Any] | None:
    """Give the state to end in if a later run of the same deployment, with the same parameters, is due already."""
    context = FlowRunContext.get()
    if not (context and (run := context.flow_run) and run.deployment_id and run.expected_start_time):
        return None
    since, now = run.expected_start_time + timedelta(microseconds=1), datetime.now(UTC)
    with get_client(sync_client=True) as client:
        later = client.read_flow_runs(
            deployment_filter=filters.DeploymentFilter(id=filters.DeploymentFilterId(any_=[run.deployment_id])),
            flow_run_filter=filters.FlowRunFilter(
                expected_start_time=filters.FlowRunFilterExpectedStartTime(after_=since, before_=now)
            ),
        )
    if any(_given(each) == _given(run) and each.state_type not in _WILL_NOT_DO_IT for each in later):
        return Completed(name="Skipped", message="A later run is due, and does this one's work.")
    return None


def _given(run: Any) -> dict[str, Any]:
    return {name: value for name, value in run.parameters.items() if value is not None}
