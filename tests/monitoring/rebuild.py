"""A fleet's states and cases as they would be if no run had ever followed them."""

from wearline.data.actions import get_action_log_key, get_state_key
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.states import list_assets
from wearline.monitoring.update import update


def derived(fleet, now):
    """Give all that does not depend on numbering, or on who has touched a case."""
    state = FleetState.load(fleet)
    cases = sorted(
        (
            (case.asset, case.start, case.last_bad, case.end, case.level, case.ending, case.violations, case.recovered)
            for case in state.cases
            if not case.withdrawn
        ),
        key=lambda case: case[:3],
    )
    # Watches that cleared are kept for longer if somebody knows of them.
    passing = [case for case in cases if case[4:6] == ("watch", "cleared")]
    older = [case for at, case in enumerate(passing) if sum(later[0] == case[0] for later in passing[at:]) > 5]
    return {
        "cases": [case for case in cases if case not in older],
        "assets": [asset | {"case": bool(asset["case"])} for asset in list_assets(fleet, state, now)],
        "cache": {name: asset.as_json() for name, asset in state.assets.items()},
    }


def rebuilt(fleet, now):
    """Delete the state document, and return what the next update makes of the readings and the action log."""
    saved = {key: fleet.store.get(key) for key in (get_state_key(fleet), get_action_log_key(fleet))}
    fleet.store.delete(get_state_key(fleet))
    update(fleet)
    found = derived(fleet, now)
    for key, content in saved.items():
        fleet.store.put(key, content)
    return found
