"""A fleet in a store of its own, into which stored readings are fed as ingest would have put them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearline.arrays import Codes, Floats
from wearline.backtest.history import History
from wearline.backtest.knowledge import Finding, Knowledge
from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import append_lines, data_head, read_lines
from wearline.data.readings import NUMBER
from wearline.data.sheets import FleetWithRecords
from wearline.monitoring.fleet_state import FleetState


class ScratchFleet:
    """Feeds a history in batches, one for each of `moments`. The part of a file that is in a batch gets a ledger line.

    Attributes
    ----------
    fleet
        The fleet in its scratch store, with the records of the latest batch. Nobody is there to approve a model, so
        the gate's decisions take effect at once.
    """

    def __init__(self, history: History, knowledge: Knowledge, moments: Floats, folder: str) -> None:
        self._history, self._knowledge, self._moments = history, knowledge, moments
        settings = history.fleet.settings.model_copy(update={"promotion": "automatic"})
        self.fleet = FleetWithRecords(history.fleet.name, settings, folder, knowledge.records_at(-np.inf))

        keys = history.readings.assign(batch=moments.searchsorted(history.moments))
        keys = keys.sort_values("moment", kind="stable")
        self._keys = keys.assign(entry=keys.groupby(["batch", "file_id"], sort=False).ngroup())
        self._rows = self._stored_rows()
        self._lines = read_lines(history.head)
        self._findings, self._case_numbers = list(knowledge.findings), dict[int, int]()

        head = data_head(self.fleet)
        head.state.dated = history.head.state.dated
        entries = self._keys.drop_duplicates("file_id").set_index("file_id")["entry"]
        for windows in history.head.scan("windows"):
            windows = windows.filter(pc.is_in(windows["file_id"], pa.array(entries.index)))
            head.append("windows", _with(windows, file_id=entries[windows["file_id"].to_numpy()]))
        head.commit()

    def feed(self, batch: int) -> Codes:
        """Store a batch with all else that had become known by its moment. Gives its rows of the history."""
        moment = self._moments[batch]
        self.fleet = replace(self.fleet, given=self._knowledge.records_at(moment))
        while self._findings and self._findings[0].known <= moment:
            self._give(self._findings.pop(0))
        first, end = self._keys["batch"].searchsorted([batch, batch + 1])
        keys = self._keys.iloc[first:end]
        if len(keys):
            head = data_head(self.fleet)
            parts = keys.groupby("entry").agg(file=("file", "first"), size=("file", "size"), assets=("asset", "unique"))
            lines = [
                self._lines[file]._replace(
                    entry=entry, arrival=entry, rows_id=entry, state="accepted", readings=size,
                    assets=json.dumps(sorted(assets)), replaces=None,
                )
                for entry, file, size, assets in parts.itertuples()
            ]  # fmt: skip
            append_lines(head, lines, [])
            head.append("readings", self._rows[first:end])
            head.state.next_entry = lines[-1].entry + 1
            head.commit()
        return np.sort(np.asarray(keys.index))

    @contextmanager
    def labels_as_known(self, moment: float) -> Iterator[None]:
        """Meanwhile, leave the readings of a fault that is not yet over unlabelled."""
        end = self._keys["moment"].searchsorted(moment, "right")
        labels = self._knowledge.labels_at(moment).iloc[self._keys.index[:end]]
        head = data_head(self.fleet)
        as_fed = head.tables.pop("readings")
        head.append("readings", _with(self._rows[:end], label=labels))
        head.commit()
        try:
            yield
        finally:
            (held_back,), head.tables["readings"] = head.tables["readings"], as_fed
            head.commit()
            head.store.delete(held_back.key)

    def _stored_rows(self) -> pa.Table:
        """Give the readings with their features, in the order in which they are fed and under their new entries.

        Each carries its label from the recordings sheet, which can then be held back like one from a table.
        """
        rows, ids = concat(self._history.head.scan("readings")), ["reading", "file_id"]
        stored = pd.MultiIndex.from_frame(rows.select(ids).to_pandas())
        rows = rows.take(stored.get_indexer(pd.MultiIndex.from_frame(self._keys[ids])))
        rows = _with(rows, asset=self._keys["asset"])  # It may have been renamed.
        for signal, offsets in self._history.compute_injected_offsets().items():
            rows = _with(rows, **{NUMBER + signal: rows[NUMBER + signal].to_numpy() + offsets[self._keys.index]})
        return _with(rows, file_id=self._keys["entry"], arrival=self._keys["entry"], label=self._keys["given"])

    def _give(self, finding: Finding) -> None:
        """Add the case that a person dealt with, in the place of what they had said of it before."""

        def add(state: FleetState) -> None:
            if finding.case.number not in self._case_numbers:
                state.opened += 1
            number = self._case_numbers.setdefault(finding.case.number, state.opened)
            others = [case for case in state.cases if case.number != number]
            state.cases = [*others, finding.case.model_copy(update={"number": number}, deep=True)]

        FleetState.edit(self.fleet, add)


def _with(rows: pa.Table, **columns: pd.Series) -> pa.Table:
    for name, values in columns.items():
        rows = rows.set_column(
            rows.column_names.index(name), name, pa.array(values, from_pandas=True).cast(rows[name].type)
        )
    return rows
