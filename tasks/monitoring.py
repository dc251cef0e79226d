"""The tasks that follow scoring."""

from typing import Any

from wearline.data.workspace import Fleet
from wearline.monitoring import drift, update
from wearline.tasks import stage


@stage
def update_cases(fleet: Fleet) -> dict[str, int]:
    """Bring the assets' states and cases up to date."""
    return update.update(fleet)


@stage
def measure_drift(fleet: Fleet) -> dict[str, Any]:
    """Compare the fleet's newest readings with its champion's training data."""
    return drift.measure_drift(fleet)
