"""Retraining a fleet: what each kind's trainer is given, and when it need not run at all."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline import readers
from wearline.data import slices
from wearline.data.catalog.ledger import data_head
from wearline.data.catalog.segments import Where
from wearline.data.corrections import Corrections
from wearline.data.dataset import Dataset
from wearline.data.hashing import hash_rows, hash_value
from wearline.data.lives import measure_history
from wearline.data.readings import load_readings, with_labels
from wearline.data.recipe import recipe_id
from wearline.data.sheets import check_records, load_records
from wearline.data.workspace import Fleet
from wearline.errors import RegistryError
from wearline.evaluation.sides import SIDES
from wearline.models import KINDS
from wearline.models.training import TrainingJob
from wearline.pipeline.publish import publish
from wearline.pipeline.thinning import course_of_lives, quota, thinned
from wearline.registry.eligibility import objection
from wearline.registry.index import Index, Version
from wearline.registry.versions import verify_version
from wearline.store import Conflict, read_json, write_json

_KNOWN_SHARE = 0.9


class Retraining:
    """One snapshot of a fleet's readings and labels, which all its kinds of model are trained on."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self.head, self.records = fleet, data_head(fleet), load_records(fleet)
        counts = slices.count_by_asset(self.head, self.records.corrections, {})
        self._quota = quota(counts.values(), slices.readings_at_once(self.head))
        self._sum, self._stored, self._current = 0, 0, 0
        self._label_sum = 0
        self._assets: set[str] = set()
        parts = [self._load_keys(where) for where in slices.by_asset(self.head, self.records.corrections, {})]
        self._keys = pd.concat(parts, ignore_index=True)
        self._only_for_wear = self._keys.pop("only_for_wear").to_numpy(bool)
        self._loaded: dict[bool, Dataset] = {}
        self.notes = []
        if outdated := self._stored - self._current:
            self.notes.append(
                f"{outdated:,} readings have features of earlier settings and have not been rebuilt from their files"
            )
        if len(self._keys) < self._current:
            self.notes.append(f"old healthy history was thinned, to {len(self._keys):,} of {self._current:,} readings")
        if unknown := sorted(set(self.records.events["asset"]) - self._assets):
            self.notes.append(f"events name assets that have no readings: {', '.join(unknown[:5])}")

    def _load_keys(self, where: Where) -> pd.DataFrame:
        """Label some assets' whole histories, add them to the counts and the hash, and give the readings to keep.

        Presumed labels are not hashed. They also follow the cases, which a run changes after its own retraining.
        """
        fleet, stored = self.fleet, load_readings(self.fleet, self.head, where, features=())
        check_records(fleet, self.records, stored)
        data = with_labels(fleet, stored.take((stored.readings["recipe"] == recipe_id(fleet.settings)).to_numpy()))
        keys = data.readings
        self._assets.update(stored.readings["asset"].unique())
        self._stored, self._current = self._stored + len(stored), self._current + len(keys)
        given = keys[["reading", "digest", "condition"]].assign(label=keys["label"].mask(keys["presumed"]))
        self._sum = int(np.sum([self._sum, _sum_of(given)]))
        faults = given[given["label"].notna() & (given["label"] != fleet.normal)]
        self._label_sum = int(np.sum([self._label_sum, _sum_of(faults)]))
        if self._quota is None or not len(keys):
            return keys.assign(only_for_wear=False)
        drawn = thinned(fleet, data, self._quota)
        return keys.assign(only_for_wear=~drawn)[drawn | course_of_lives(fleet, data)]

    def retrain(self, kind: str) -> Version | None:
        """Train, judge and publish a challenger. Gives None when there is nothing new, or no use for the kind."""
        fleet, index = self.fleet, Index.load(self.fleet, kind)
        if not len(self._keys) or self._is_current(index):
            return None
        keep = [readers.canonical(name) for name in fleet.settings.keep]
        settings = fleet.settings.model_copy(update={"keep": keep, "normal": fleet.normal})
        data = self._data(with_wear=KINDS[kind].learns_wear or not self._only_for_wear.any())
        while True:
            before, token = read_json(fleet.store, f"{fleet.source.key_prefix}{SIDES}")
            sides = _with_todays_names(before, self.records.corrections)
            load_histories = None if self._quota is None else self._load_histories
            first_names = self.records.corrections.first_names
            job = TrainingJob(data, settings, sides, self.records.fingerprints, first_names, load_histories)
            challenger = KINDS[kind].train(job)
            if challenger is None:
                return None
            with suppress(Conflict):  # Another run may have put units on the other side; then train again.
                if sides != before:
                    write_json(fleet.store, f"{fleet.source.key_prefix}{SIDES}", sides, token)
                return publish(fleet, kind, challenger, data, self.head, self._hash_inputs(kind), len(index.versions))

    def _is_current(self, index: Index) -> bool:
        if not index.versions or index.versions[-1].inputs != self._hash_inputs(index.kind):
            return False
        latest = index.versions[-1]
        is_waiting = latest.decision == "awaiting_approval"
        if is_waiting and objection(index, latest):  # It was judged against an earlier champion.
            return False
        try:
            if relied_on := latest if is_waiting else index.champion:
                verify_version(index, relied_on)
        except RegistryError:
            return False
        return True

    def _hash_inputs(self, kind: str) -> int:
        """Hash what people and machines have supplied. A refresh key stands for the healthy readings."""
        chart = self.records.fingerprints
        sums = [self._sum, _sum_of(self.records.events), *([] if chart is None else [_sum_of(chart.reset_index())])]
        if get_refresh_key := KINDS[kind].get_refresh_key:
            span = measure_history(self._keys["time"].to_numpy())[1] * self.head.state.dated
            sums[:1] = [self._label_sum, self.records.corrections.token, *get_refresh_key(self._current, span)]
        keys = type(self.fleet.settings).model_fields.keys() - {"cases", "exclude", "promotion", "trust"}
        settings = self.fleet.settings.dump_for_hash(keys)
        names = sorted(self.records.corrections.names.items())
        return hash_value(sums, settings, recipe_id(self.fleet.settings), *names)

    def _load_histories(self) -> Iterator[Dataset]:
        """Yield whole assets with their labels. Of one that is too long to hold, yield every n-th reading."""
        for where in slices.by_asset(self.head, self.records.corrections, {}):
            where = {**where, "recipe": [recipe_id(self.fleet.settings)]}
            if len(where.get("asset", ())) == 1:
                ids = load_readings(self.fleet, self.head, where, features=()).readings["reading"]
                where["reading"] = pa.array(ids[:: len(ids) // slices.readings_at_once(self.head) + 1])
            yield with_labels(self.fleet, load_readings(self.fleet, self.head, where))

    def _data(self, *, with_wear: bool) -> Dataset:
        if with_wear not in self._loaded:
            self._loaded.clear()
            keys = self._keys if with_wear else self._keys[~self._only_for_wear].reset_index(drop=True)
            self._loaded[with_wear] = self._with_features(keys)
        return self._loaded[with_wear]

    def _with_features(self, keys: pd.DataFrame) -> Dataset:
        where: dict[str, Any] = {"recipe": [recipe_id(self.fleet.settings)]}
        where |= {} if self._quota is None else {"reading": pa.array(keys["reading"])}
        data = load_readings(self.fleet, self.head, where)
        # A later file with another recipe may have replaced some of these readings.
        if not data.readings["reading"].equals(keys["reading"]):
            data = data.take(pd.Index(data.readings["reading"]).get_indexer(keys["reading"]))
        data = replace(data, readings=keys)
        if self.fleet.settings.kind == "table":
            return data
        # A feature that needs a speed or a geometry must not let a model learn which files came with one.
        usable = data.readings["condition"] == "ok"
        gaps = data.features[[name for name, column in data.features.items() if column.hasnans]]
        known = gaps[usable].notna().groupby(data.readings["label"].fillna("")).mean().min()
        return replace(data, features=data.features.drop(columns=known.index[known < _KNOWN_SHARE]))


def _sum_of(frame: pd.DataFrame) -> int:
    """Hash a frame in any order of rows. Each is hashed twice, so that two readings cannot trade labels unnoticed."""
    return int(hash_rows(frame[[]].assign(row=hash_rows(frame))).sum())


def _with_todays_names(sides: dict[str, Any], corrections: Corrections) -> dict[str, Any]:
    """Give a copy of `sides.json` in which the sides of lives are also under each asset's new name."""
    copy = deepcopy(sides)
    lives = copy.get("life", {})
    lives |= {new: lives[old] for old, new in corrections.names.items() if old in lives} | lives
    return copy
