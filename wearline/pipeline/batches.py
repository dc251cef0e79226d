"""Running a model over many readings: in batches of bounded size, and on all cores."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from wearline.arrays import Codes
from wearline.data.dataset import Dataset
from wearline.data.workspace import Fleet
from wearline.models import KINDS
from wearline.models.model import Memory
from wearline.pipeline.recipes import in_recipe
from wearline.pipeline.verdicts import KEYS, with_keys
from wearline.registry.versions import Loaded

_AT_ONCE = {"waveform": 8_000, "table": 50_000}
_MOST_THREADS = 4


def verdicts_on(fleet: Fleet, loaded: Loaded, data: Dataset, memory: Memory | None) -> pd.DataFrame:
    """Give the verdicts on the usable readings, beside their keys. `memory` is None for a model that keeps none."""
    size = max(len(data), 1) if KINDS[loaded.kind].compares_assets else _AT_ONCE[fleet.settings.kind]

    def judge(share: Codes) -> list[pd.DataFrame]:
        found = []
        for start in range(0, len(share), size):
            if len(batch := _for_model(fleet, data.take(np.sort(share[start : start + size])), loaded)):
                verdicts = loaded.model.verdicts(batch, {} if memory is None else memory)
                found.append(with_keys(batch.readings[batch.readings["condition"] == "ok"], verdicts, loaded.version))
        return found

    if len(data) <= size:
        with threadpool_limits(1) if len(data) > _AT_ONCE[fleet.settings.kind] else nullcontext():
            frames = judge(np.arange(len(data)))
    else:
        threads = min(cpu_count(), _MOST_THREADS)
        with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
            shares = _shares(data.readings, threads, whole_assets=memory is not None)
            frames = [frame for found in pool.map(judge, shares) for frame in found]
    return pd.concat(frames, ignore_index=True) if frames else KEYS.empty_table().to_pandas()


def prefetch[Item](items: Iterator[Item]) -> Iterator[Item]:
    """Yield the items, none of which is None, while another thread computes the next one."""
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(next, items, None)
        while (item := future.result()) is not None:
            future = pool.submit(next, items, None)
            yield item


def _shares(readings: pd.DataFrame, count: int, *, whole_assets: bool) -> list[Codes]:
    """Divide readings among threads: by asset, or else by file, which is the order that windows are stored in."""
    if not whole_assets:
        return np.array_split(np.argsort(readings["file_id"].to_numpy(), kind="stable"), count)
    assets = pd.factorize(readings["asset"])[0]
    cuts = np.arange(1, count) * len(assets) // count
    return np.split(np.arange(len(assets)), assets.searchsorted(assets[cuts]))


def _for_model(fleet: Fleet, data: Dataset, loaded: Loaded) -> Dataset:
    """Give readings with a model's features. Those that are measured again keep their order and their numbers."""
    again = in_recipe(fleet, data, loaded.recipe)
    if again is data or "number" not in data.readings:
        return again
    places = pd.Index(data.readings["reading"]).get_indexer(again.readings["reading"])
    numbers = {name: data.readings[name].to_numpy()[places] for name in ("number", "in_history")}
    return replace(again, readings=again.readings.assign(**numbers)).take(np.argsort(places))
