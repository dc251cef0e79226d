"""A maintenance system's export as the columns of an events sheet."""

import fnmatch
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wearline.readers._cells import NO_VALUE, Grid, require, text
from wearline.readers._guards import UnreadableError, listing
from wearline.readers._names import canonical
from wearline.settings.work_orders import WorkOrders


def as_events(grid: Grid, orders: WorkOrders) -> Grid:
    """Give the orders that are events. A code that the settings do not know is an error, so that none is lost."""
    named = grid.by_name()
    columns = {
        name: text(require(named, canonical(column), "correct it in `work_orders`"))
        for name, column in orders.columns.items()
    }
    codes = text(columns["event"], canonical).to_pylist() if orders.code else [""] * len(grid.lines)
    meanings = {code: _event_of(code or "", orders) for code in dict.fromkeys(codes)}
    if unknown := [code or "" for code, event in meanings.items() if event is None]:
        raise UnreadableError(
            f"it has the codes {listing(unknown)}, which `work_orders` does not list; add each to its `events`, "
            'as "ignore" if it means nothing'
        )
    events = np.array([meanings[code] for code in codes], dtype=object)
    kept = events != "ignore"
    if "end" in columns:
        ends = text(columns["end"], lambda cell: "" if cell.strip().lower() in NO_VALUE else cell.strip())
        is_repair = np.isin(events, ["replacement", "healthy"])
        kept &= ~(is_repair & ends.is_null().to_numpy(zero_copy_only=False))
        columns["time"] = pc.if_else(is_repair, ends, columns["time"])
        columns["end"] = pc.if_else(events == "fault", ends, None)
    columns["event"] = pa.array(events, pa.large_string())
    cells = [column.filter(kept) for column in columns.values()]
    return replace(grid, headers=list(columns), columns=cells, lines=grid.lines[kept])


def _event_of(code: str, orders: WorkOrders) -> str | None:
    events = {canonical(pattern): event for pattern, event in orders.events.items()}
    return events.get(code) or next((events[each] for each in events if fnmatch.fnmatchcase(code, each)), None)
