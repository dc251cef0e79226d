"""Giving every new reading its champions' verdicts, a slice of the history at a time."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline.arrays import Mask
from wearline.data import slices
from wearline.data.catalog.ledger import DataHead, data_head
from wearline.data.catalog.segments import Between, Where
from wearline.data.dataset import Dataset
from wearline.data.hashing import hash_rows
from wearline.data.lives import REPAIR_EVENTS
from wearline.data.order import come_after
from wearline.data.readings import load_readings
from wearline.data.sheets import load_records
from wearline.data.workspace import Fleet
from wearline.models import KINDS
from wearline.models.model import SHARED_MEMORY
from wearline.pipeline.batches import prefetch, verdicts_on
from wearline.pipeline.memories import Memories
from wearline.pipeline.verdicts import KEYS, ScoringProgress, VerdictHead, verdicts_head
from wearline.registry.index import Index
from wearline.registry.versions import Loaded, load_model, verify_version
from wearline.store import Conflict


class Scoring:
    """Scores one fleet. New readings that fit in one slice are loaded once for all kinds of model."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._loaded: dict[tuple[str | None, int], Dataset] = {}

    def score(self, kind: str) -> int:
        """Store the champion's verdict on each reading that has none of this kind, and count them.

        A verdict stays, with its version, until the reading's own values change.
        """
        while True:
            with suppress(Conflict):  # Another run scored first, and perhaps left something.
                return self._score_once(kind)

    def close(self) -> None:
        """Free the readings that were loaded."""
        self._loaded.clear()

    def _score_once(self, kind: str) -> int:
        fleet = self.fleet
        index, head, stored = Index.load(fleet, kind), verdicts_head(fleet), data_head(fleet)
        if index.champion is None:
            return 0
        if head.token is None:  # Verdicts that are started again must count as new to whatever followed the lost ones.
            head.state.next_entry = time.time_ns() // 1000
        before = head.state.kinds.get(kind) or ScoringProgress()
        corrections = load_records(fleet).corrections.token
        if before.corrections != corrections:  # What the model remembers no longer holds, and readings may be back.
            before = before.model_copy(update={"scored": 0, "version": None})
        after = ScoringProgress(
            scored=stored.state.next_entry, events=_life_event_hashes(fleet, kind, before), corrections=corrections
        )
        repaired = {asset for asset, _ in before.events.items() ^ after.events.items()}
        if before.scored >= after.scored and not repaired:
            verify_version(index, index.champion)
            return 0

        new_readings = partial(self._readings_from, stored, before.scored)
        work = _Pass(fleet, kind, load_model(index, index.champion), stored, head.copy(), new_readings)
        memories = Memories(fleet.store, before.memories if before.version == index.champion.version else {})
        count = 0
        batches = work.in_order(memories, before.scored, repaired) if KINDS[kind].remembers else work.each_alone()
        for verdicts in prefetch(batches):
            head.append(kind, pa.Table.from_pandas(verdicts.assign(entry=head.state.next_entry), preserve_index=False))
            count += len(verdicts)
        if KINDS[kind].remembers:
            after.memories, after.version = memories.save(head.prefix), index.champion.version
        head.state.kinds[kind] = after
        head.state.next_entry += 1
        head.commit()
        fleet.store.each(fleet.store.delete, before.memories.keys() - after.memories.keys())
        return count

    def _readings_from(self, stored: DataHead, entry: int, features: Collection[str] | None) -> Iterator[Dataset]:
        """Give the readings of the files from this ledger entry on, in slices that have at least these features."""
        records = load_records(self.fleet)
        if (stored.token, entry) not in self._loaded:
            self._loaded.clear()
            parts = slices.by_time(stored, records.corrections, {"file_id": Between(entry, stored.state.next_entry)})
            if len(parts) > 1:
                yield from prefetch(load_readings(self.fleet, stored, where, features) for where in parts)
                return
            self._loaded[stored.token, entry] = load_readings(self.fleet, stored, parts[0])
        yield replace(self._loaded[stored.token, entry], events=records.events)


def current_memories(fleet: Fleet, kind: str, version: int, stored: DataHead) -> Memories:
    """Give what a version remembers, if it has followed all that is stored and recorded; and otherwise nothing."""
    progress = verdicts_head(fleet).state.kinds.get(kind) or ScoringProgress()
    now = (
        version,
        stored.state.next_entry,
        load_records(fleet).corrections.token,
        _life_event_hashes(fleet, kind, progress),
    )
    is_current = (progress.version, progress.scored, progress.corrections, progress.events) == now
    return Memories(fleet.store, progress.memories if is_current else {})


class _Pass:
    """One champion's way through the new readings, given the verdicts that there were `earlier`."""

    def __init__(
        self,
        fleet: Fleet,
        kind: str,
        loaded: Loaded,
        stored: DataHead,
        earlier: VerdictHead,
        new_readings: Callable[[Collection[str] | None], Iterator[Dataset]],
    ) -> None:
        self.fleet, self.kind, self.loaded = fleet, kind, loaded
        self.stored, self.earlier, self.new_readings = stored, earlier, new_readings

    def each_alone(self) -> Iterator[pd.DataFrame]:
        """Give the verdicts of a model that judges a reading by itself."""
        for new in self.new_readings(None):
            yield verdicts_on(self.fleet, self.loaded, new.take(self._unscored(new.readings)), None)

    def in_order(self, memories: Memories, first_entry: int, repaired: set[str]) -> Iterator[pd.DataFrame]:
        """Give the verdicts of a model that remembers. An asset goes on from its memory, or is followed again."""
        going_on, replayed, first_time = self._sort_assets(memories)
        warmup_starts = {} if repaired else getattr(self.loaded.model, "warmup_starts", {})
        since = min((warmup_starts.get(asset, -np.inf) for asset in replayed), default=-np.inf)
        replayed |= repaired
        memories.forget(replayed)
        memories.recall({SHARED_MEMORY})
        for new in self.new_readings(None) if going_on - replayed else ():
            new = _numbered_on(new, memories)
            new = new.take(self._unscored(new.readings) & ~new.readings["asset"].isin(replayed).to_numpy())
            memories.note_newest(new.readings)
            yield verdicts_on(self.fleet, self.loaded, new, memories.of_model)

        newest = []  # A changed event changes the verdict on the asset's newest reading.
        for history in (
            self._histories(replayed, first_entry, since if since < first_time else -np.inf) if replayed else ()
        ):
            memories.note_newest(readings := history.readings)
            verdicts = verdicts_on(self.fleet, self.loaded, history, memories.of_model)
            unscored = readings.loc[readings["file_id"] >= first_entry]
            verdicts["is_new"] = verdicts["reading"].isin(unscored.loc[self._unscored(unscored), "reading"])
            newest.append(verdicts[verdicts["asset"].isin(repaired)].drop_duplicates("asset", keep="last"))
            yield verdicts[verdicts["is_new"]].drop(columns="is_new")
        if newest := [each for each in newest if len(each)]:
            last = pd.concat(newest).drop_duplicates("asset", keep="last")
            yield last[~last["is_new"]].drop(columns="is_new")

    def _sort_assets(self, memories: Memories) -> tuple[set[str], set[str], float]:
        """Return the assets to score, those of them whose readings do not simply follow on, and the earliest time."""
        found, late = set[str](), set[str]()
        first_time = np.inf
        for new in self.new_readings(()):
            unscored = new.readings[self._unscored(new.readings)]
            assets = set(unscored["asset"].unique())
            memories.recall(assets)
            starts = unscored.groupby("asset")["time"].min().dropna()
            late |= {name for name, start in starts.items() if start <= memories.until.get(name, np.inf)}
            late |= _out_of_number(new.readings, memories) & assets
            found |= assets
            first_time = unscored["time"].fillna(-np.inf).to_numpy().min(initial=first_time)
        return found, late, first_time

    def _histories(self, assets: set[str], first_entry: int, since: float) -> Iterator[Dataset]:
        """Give the readings of these assets from `since` on. At a fleet's first scoring, all are among the new ones."""
        if first_entry == 0:
            return (new.take(new.readings["asset"].isin(assets).to_numpy()) for new in self.new_readings(None))
        where: Where = {"asset": assets} | ({"time": Between(since, np.inf)} if since > -np.inf else {})
        parts = slices.by_time(self.stored, load_records(self.fleet).corrections, where)
        return (load_readings(self.fleet, self.stored, part) for part in parts)

    def _unscored(self, readings: pd.DataFrame) -> Mask:
        """Mark the readings that have no verdict of this kind."""
        if not len(readings):
            return np.zeros(0, dtype=bool)
        times, schema = readings["time"], pa.schema([KEYS.field("reading"), KEYS.field("digest")])
        where = (
            {"reading": readings["reading"].to_numpy()}
            if times.hasnans
            else {"time": Between(times.min(), times.max())}
        )
        given = self.earlier.read(self.kind, schema, where).to_pandas()
        return np.asarray(~pd.Index(hash_rows(readings[schema.names])).isin(hash_rows(given)))


def _out_of_number(readings: pd.DataFrame, memories: Memories) -> set[str]:
    """Name the assets with no times whose new readings may not all come after the remembered ones."""
    if "number" not in readings:
        return set()
    files, last = readings[readings["number"].notna()].groupby("asset")["file"].unique(), memories.numbered
    pointed = set(readings.loc[readings["point"] != "", "asset"])
    return {
        asset
        for asset, own in files.items()
        if asset not in last or not come_after(asset, set(own), last[asset][1], has_points=asset in pointed)
    }


def _numbered_on(new: Dataset, memories: Memories) -> Dataset:
    """Number new readings that have no times on from the remembered ones."""
    if "number" not in new.readings:
        return new
    counts = new.readings["asset"].map({asset: count for asset, (count, _) in memories.numbered.items()})
    return replace(new, readings=new.readings.assign(number=new.readings["number"] + counts.astype(float).fillna(0)))


def _life_event_hashes(fleet: Fleet, kind: str, progress: ScoringProgress) -> dict[str, int]:
    """Hash the events that divide each asset's lives, for a kind whose verdicts depend on them."""
    records = load_records(fleet)
    if records.unreadable("events") or not KINDS[kind].remembers:
        return progress.events
    events = records.events[records.events["event"].isin(REPAIR_EVENTS)]
    hashes = hash_rows(events[["time", "event"]])
    return {asset: int(hashes[own].sum()) for asset, own in events.groupby("asset").indices.items()}
