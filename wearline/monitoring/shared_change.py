"""The one notice for a change that most of a fleet's assets share, which opens no case on any of them."""

from wearline.data.workspace import Fleet
from wearline.formatting import split_unit
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.silence import SilenceLimits


def update_shared_change(fleet: Fleet, state: FleetState, now: float) -> None:
    """Begin the notice when half of the scored series show a shared change, and end it when none does."""
    scored = [series for asset in state.assets.values() for series in asset.series if "anomaly_score" in series.verdict]
    silence = SilenceLimits(fleet, state)
    newest = max((series.position for series in scored), default=0)
    scored = [series for series in scored if newest - series.position <= silence.allowed(series)]
    signals = [series.verdict["anomaly_shared"] for series in scored if "anomaly_shared" in series.verdict]
    if state.shared_change and scored and not signals:
        state.shared_change = []
    elif not state.shared_change and signals and 2 * len(signals) >= len(scored):
        state.shared_change = sorted(set(signals))
        alert = {
            "id": f"fleet-{fleet.name}-{newest:.0f}",
            "event": "fleet_changed",
            "text": f"NOTICE: {fleet.name}. {format_shared_change(state)}",
            "page": "/",
            "queued": now,
            "facts": {"fleet": fleet.name, "signals": state.shared_change},
        }
        state.outbox.append(alert)


def format_shared_change(state: FleetState) -> str:
    """Return the text of the notice, or an empty one if there is no shared change."""
    if not state.shared_change:
        return ""
    names = ", ".join(split_unit(signal)[0] for signal in state.shared_change)
    return (
        f"Most assets show the same change in {names}, so it opens no case. Look for a common cause, such as the "
        "weather, the cooling, the process or the data collection."
    )
