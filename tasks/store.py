"""The tasks that look after the store."""

from wearline.data.workspace import Fleet
from wearline.monitoring.runs import delete_old_runs
from wearline.pipeline import housekeeping
from wearline.tasks import stage


@stage
def tidy(fleet: Fleet, thorough: bool) -> None:
    """Merge small segments and, if thorough, delete leftovers."""
    housekeeping.tidy(fleet, thorough=thorough)
    if thorough:
        delete_old_runs(fleet.store)
