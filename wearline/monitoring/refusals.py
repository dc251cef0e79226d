"""The assets whose latest delivery was quarantined, so that nothing is known of how they are now."""

import json

from wearline.data.catalog.ledger import DataHead, LedgerLine, lines_in_state
from wearline.data.sheets import facts_of, load_records
from wearline.data.workspace import Fleet
from wearline.monitoring.fleet_state import AssetState, Refusal


def latest_refusals(fleet: Fleet, head: DataHead, assets: dict[str, AssetState]) -> dict[str, Refusal]:
    """Give each asset's last quarantined file, if no reading of the same series arrived after it."""
    refusals = {}
    records = load_records(fleet)
    for line in sorted(lines_in_state(head, "quarantined"), key=lambda line: line.arrival):
        point = facts_of(fleet, records, line.file).point
        for name in map(records.corrections.name, _assets_of(fleet, line, assets)):
            series = assets[name].series if name in assets else []
            if all(line.arrival > state.latest_arrival for state in series if point in ("", state.key.point)):
                refusals[name] = Refusal(file=line.file, reason=line.reason, received=line.ingested_at)
    return refusals


def _assets_of(fleet: Fleet, line: LedgerLine, assets: dict[str, AssetState]) -> list[str]:
    """Name the assets that a refused file may be from. A table that could not be read at all may be from any."""
    folder = line.file.partition("/")[0]
    if line.assets is not None:
        # A stray file with no asset must not add one to a fleet that names them.
        return [name for name in json.loads(line.assets) if name or "" in assets]
    if folder in assets:
        return [folder]
    return list(assets) if fleet.settings.kind == "table" else []
