"""The step after scoring: bringing a fleet's state up to date, at a cost proportional to what is new.

The state is a function of the readings, the predictions, the records, the settings and the action log. An asset is
updated incrementally only while all that is new follows its newest reading. Otherwise its history is replayed.
"""

import json
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline.alarms.episodes import AssetAlarms, Episode
from wearline.alarms.persistence import DEFAULT, get_persistence
from wearline.arrays import Codes
from wearline.data import slices
from wearline.data.actions import Action
from wearline.data.cases import Case
from wearline.data.catalog.ledger import SCHEMA, data_head
from wearline.data.catalog.segments import Between, Where
from wearline.data.dataset import Dataset
from wearline.data.indicators import SeriesKey
from wearline.data.levels import load_levels
from wearline.data.machines import Limits
from wearline.data.order import has_no_times, is_history
from wearline.data.readings import load_readings
from wearline.data.recipe import recipe_id
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.monitoring.alerts import queue_case_alerts
from wearline.monitoring.baseline import compare_with_baselines
from wearline.monitoring.case_tracker import CaseTracker, describe_episode
from wearline.monitoring.evaluation import DEFAULT_PERSISTENCE, Evaluation
from wearline.monitoring.fleet_state import AssetState, FleetState
from wearline.monitoring.history import add_reasons, with_verdicts
from wearline.monitoring.known_facts import KnownFacts
from wearline.monitoring.numbering import note_sources, numbered_on, renumber
from wearline.monitoring.positions import place
from wearline.monitoring.refusals import latest_refusals
from wearline.monitoring.series_state import update_series
from wearline.monitoring.shared_change import update_shared_change
from wearline.pipeline.verdicts import load_verdicts, reasons_columns, verdicts_head

type Observer = Callable[[str, Evaluation, Codes, list[Episode]], None]
"""Receives an asset's name, the evaluation, the indices of the asset's readings in it, and its episodes."""

_RECEIVED = pa.schema([SCHEMA.field("entry"), SCHEMA.field("ingested_at")])
_LEDGER = pa.schema([SCHEMA.field(name) for name in ("assets", "replaces")])


def update(fleet: Fleet, observer: Observer | None = None) -> dict[str, int]:
    """Process the new readings and predictions. Return the numbers of cases `opened`, `ended` and now `open`."""
    counts, announced = FleetState.edit(fleet, lambda state: _Update(fleet, state, observer).apply())
    if announced:  # These keep their numbers if the state is rebuilt.
        FleetState.append_actions(
            fleet, lambda state: [Action(case=case) for case in state.cases if case.number in announced]
        )
    return counts


class _Update:
    """One attempt to process what is new."""

    def __init__(self, fleet: Fleet, state: FleetState, observer: Observer | None) -> None:
        self.fleet = fleet
        self.state = state
        self.observer = observer
        self.now = time.time()
        self.verdicts = verdicts_head(fleet)
        self.stored = data_head(fleet)  # Loaded second, so that it holds the reading of every prediction.
        state.dated = self.stored.state.dated
        self.kind = self.stored.state.kind or fleet.settings.kind  # A mistake in the settings must end no case.
        self.features = None if self.kind == "table" else ()
        self.numbered = has_no_times(self.stored)
        self.corrections = load_records(fleet).corrections
        if state.seen.get("corrections", 0) != self.corrections.token:  # Replay everything.
            state.seen |= {"corrections": self.corrections.token, "files": 0, "verdicts": 0}
            for case in state.cases:
                case.follow_names(self.corrections.names)
        self.known = KnownFacts(fleet, state, serving=self.verdicts.tables, numbered=self.numbered, now=self.now)
        self.before = dict(state.assets)
        self.cases: dict[str, list[Case]] = defaultdict(list)
        for case in state.cases:
            self.cases[case.asset].append(case)
        self.trackers: list[CaseTracker] = []

    def apply(self) -> tuple[dict[str, int], set[int]]:
        """Return the counts of `update`, and the numbers of the cases that were announced."""
        state = self.state
        opened_before = state.opened
        open_before = len(state.open_cases())
        seen = {"files": self.stored.state.next_entry, "verdicts": self.verdicts.state.next_entry}
        replayed = {name for name, asset in state.assets.items() if asset.basis != self.known.basis(name, asset.timed)}
        announced = set[int]()
        if replayed or not seen.items() <= state.seen.items():
            self._process_new(seen, replayed)
            state.seen |= seen
            state.cases = sorted(chain.from_iterable(self.cases.values()), key=lambda case: case.number)
            state.refused = latest_refusals(self.fleet, self.stored, state.assets)
            announced = queue_case_alerts(self.fleet, state, self.trackers, self.before, self.now)
            update_shared_change(self.fleet, state, self.now)
        counts = {"opened": state.opened - opened_before, "open": len(state.open_cases())}
        return counts | {"ended": open_before + counts["opened"] - counts["open"]}, announced

    def _process_new(self, seen: dict[str, int], replayed: set[str]) -> None:
        files = Between(self.state.seen.get("files", 0), seen["files"] - 1)
        is_backlog = len(slices.by_asset(self.stored, self.corrections, {"file_id": files})) > 1
        selection: Where = {}
        if files.low == 0 or is_backlog or replayed >= set(self.before):
            replayed = set(self.before)
        else:
            entries = Between(self.state.seen.get("verdicts", 0), seen["verdicts"] - 1)
            if not (replayed := self._update_incrementally(files, entries, replayed)):
                return
            selection = {"asset": list(replayed)}
        for where in slices.by_asset(self.stored, self.corrections, selection):
            history = load_readings(self.fleet, self.stored, where, self.features)
            verdicts = load_verdicts(self.verdicts, self.corrections.under_any_name(where), without=reasons_columns())
            self._update_assets(self._build_rows(history.readings, verdicts), history, is_replay=True)
            replayed -= set(history.readings["asset"].unique())
        for name in replayed:  # It has no readings left.
            self.state.assets.pop(name, None)
            self._create_tracker(name).follow([], lambda _: None, whole=True)

    def _update_incrementally(self, files: Between, entries: Between, replayed: set[str]) -> set[str]:
        """Update assets from the new `files` and prediction `entries`. Return those that need a replay instead."""
        data = load_readings(self.fleet, self.stored, {"file_id": files}, self.features)
        verdicts = load_verdicts(self.verdicts, {"entry": entries}, without=reasons_columns())
        for frame in verdicts.values():  # Predictions for readings that were processed before
            replayed |= set(frame.loc[~frame["reading"].isin(data.readings["reading"]), "asset"].unique())
        replayed = set(map(self.corrections.name, replayed | self._find_assets_that_lost_rows(files)))
        rows = numbered_on(self._build_rows(data.readings, verdicts), self.before, self.kind)
        replayed |= self._find_out_of_order_assets(rows)
        self._update_assets(rows[~rows["asset"].isin(replayed)], data, is_replay=False)
        return replayed

    def _find_assets_that_lost_rows(self, files: Between) -> set[str]:
        replaced = self.stored.read("ledger", _LEDGER, {"entry": files})["replaces"].drop_null().to_pylist()
        lists = self.stored.read("ledger", _LEDGER, {"entry": replaced})["assets"].to_pylist() if replaced else []
        return set(self.before) if None in lists else {name for names in lists for name in json.loads(names)}

    def _find_out_of_order_assets(self, rows: pd.DataFrame) -> set[str]:
        names = set(rows.loc[rows["clock_fault"].notna(), "asset"])
        for name, position, timed in rows.drop_duplicates("asset")[["asset", "position", "timed"]].itertuples(False):
            asset = self.before.get(name)
            if asset and not (position > asset.newest.position and asset.is_current(position) and timed == asset.timed):
                names.add(name)
        return names

    def _build_rows(self, readings: pd.DataFrame, verdicts: dict[str, pd.DataFrame]) -> pd.DataFrame:
        """Join predictions, limits and arrival times to `readings`, and sort them by asset and position."""
        rows = self.known.with_limits(
            add_reasons(self.fleet, self.verdicts, with_verdicts(self.fleet, readings, verdicts))
        )
        entries = Between(rows["arrival"].min(), rows["arrival"].max()) if len(rows) else []
        lines = self.stored.read("ledger", _RECEIVED, {"entry": entries}).to_pandas()
        rows = rows.assign(
            received=rows["arrival"].map(lines.set_index("entry")["ingested_at"]).fillna(self.now),
            content=rows["digest" if self.kind == "table" else "reading"],
            data_index=np.arange(len(rows)),
        )
        repairs = {name: [reset.position for reset in resets] for name, resets in self.known.repairs.items()}
        return place(rows, repairs, kind=self.kind, dated=self.state.dated)

    def _update_assets(self, rows: pd.DataFrame, data: Dataset, *, is_replay: bool) -> None:
        """Evaluate `rows`, and update each of their assets: from its first reading if `is_replay`."""
        if not len(rows):
            return
        previous = {} if is_replay else self.before
        timed = rows.groupby("asset")["timed"].first()
        rows, baselines = compare_with_baselines(
            rows,
            self._load_levels(rows),
            {(name, series.key.point): series.baseline for name in previous for series in previous[name].series},
            {name: self.known.placed_repairs(name, is_timed) for name, is_timed in timed.items()},
            self.fleet.settings.cases.alarm_rms_ratio,
        )
        # Readings of earlier feature settings may have columns that are now ignored.
        features = data.features.where(data.readings["recipe"] == recipe_id(self.fleet.settings), axis=0)
        evaluation = Evaluation(
            self.fleet, rows, features.iloc[rows["data_index"]], dated=self.state.dated, serving=self.verdicts.tables
        )
        for name, indices in rows.groupby("asset").indices.items():
            is_timed = bool(timed[name])
            is_numbered = not is_timed and is_history(name, self.kind)
            if is_replay and is_numbered and (self.cases[name] or name in self.before):
                renumber(self.cases[name], self.before.get(name), rows.iloc[indices])
            alarms = self._update_alarms(name, evaluation, indices, previous.get(name), is_timed=is_timed)
            for series in self.state.assets[name].series:
                series.baseline = baselines.get((name, series.key.point), series.baseline)
            if alarms.episodes or self.cases[name]:
                tracker = self._create_tracker(name)
                describe = partial(describe_episode, evaluation, indices, self.known.parts.get(name, ()))
                tracker.follow(alarms.episodes, describe, whole=name not in previous)
                tracker.note_recoveries(alarms.recoveries, self.state.assets[name].repairs, whole=name not in previous)
                if is_numbered:
                    note_sources(self.cases[name], rows.iloc[indices], previous.get(name), numbered=self.numbered)
            if self.observer:
                self.observer(name, evaluation, indices, alarms.episodes)

    def _update_alarms(
        self, name: str, evaluation: Evaluation, indices: Codes, previous: AssetState | None, *, is_timed: bool
    ) -> AssetAlarms[tuple[SeriesKey, str]]:
        """Update an asset's series and their alarm states from its readings at `indices`, and store its new state."""
        dated = self.state.dated and is_timed
        series = {state.key: state for state in previous.series} if previous else {}
        alarms = AssetAlarms(
            {(key, indicator): state for key in series for indicator, state in series[key].alarms.items()}
        )
        if previous:
            alarms.episodes = [Episode.from_case(case) for case in self.cases[name] if not case.ending]
        inputs = {}
        points = evaluation.get_column("point")[indices]
        for point in set(points):
            key = SeriesKey(name, self.fleet.source.name, point)
            series[key], samples = update_series(
                key, series.get(key), evaluation, indices[points == point], dated=dated
            )
            for indicator in samples:
                default = DEFAULT_PERSISTENCE.get(indicator, DEFAULT)
                inputs[key, indicator] = (
                    samples[indicator],
                    get_persistence(self.fleet.settings.cases, default, dated=dated),
                )
        resets = self.known.stops(name, is_timed)
        alarms.update(inputs, [] if previous else resets)
        for (key, indicator), state in alarms.states.items():
            series[key].alarms[indicator] = state
        self.state.assets[name] = AssetState(
            timed=is_timed,
            series=[series[key] for key in sorted(series)],
            limits=self.known.limits.get(name, Limits()),
            basis=self.known.basis(name, is_timed),
            repairs=self.known.placed_repairs(name, is_timed),
            counts_after=resets[-1].position if resets else None,
        )
        return alarms

    def _load_levels(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.kind != "waveform":
            return pd.DataFrame()
        files = Between(rows["file_id"].min(), rows["file_id"].max())
        where = self.corrections.under_any_name({"asset": list(rows["asset"].unique()), "file_id": files})
        return load_levels(self.fleet.settings, self.stored, where)

    def _create_tracker(self, name: str) -> CaseTracker:
        self.trackers.append(CaseTracker(self.state, name, self.cases[name], self.now))
        return self.trackers[-1]
