"""Counting a fleet's readings. Only a fleet with corrections pays for loading them, and for importing pandas."""

from wearline.data.catalog.ledger import DataHead, count_readings
from wearline.data.workspace import CORRECTIONS, Fleet


def count_standing(fleet: Fleet, head: DataHead) -> int:
    """Count each reading once, and none that is withdrawn."""
    if not any(entry.key.startswith(fleet.records + CORRECTIONS) for entry in fleet.store.entries(fleet.records)):
        return count_readings(head)
    from wearline.data import slices
    from wearline.data.readings import load_readings
    from wearline.data.sheets import load_records

    parts = slices.by_asset(head, load_records(fleet).corrections, {})
    return sum(len(load_readings(fleet, head, where, features=())) for where in parts)
