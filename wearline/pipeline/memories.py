"""What a champion remembers of each asset. A run reads and writes only that of the assets which sent readings."""

import uuid
import zlib
from collections.abc import Collection
from contextlib import suppress
from typing import Any
from zipfile import BadZipFile

import pandas as pd

from wearline.data.dataset import machine_of
from wearline.models.model import Memory
from wearline.registry import codec
from wearline.store import Missing, Store

_ASSETS_A_FILE = 32


class Memories:
    """The memories of one version. `files` lists, by key, the assets whose latest memory is in that object.

    Attributes
    ----------
    of_model
        What the model itself keeps, by asset or measurement point.
    until
        By asset, the time of the last reading that the model has seen.
    numbered
        Where readings have no times: by asset, the number and the file of that reading.
    """

    def __init__(self, store: Store, files: dict[str, list[str]]) -> None:
        self._store, self._files = store, {key: set(assets) for key, assets in files.items()}
        self.of_model: Memory = {}
        self.until: dict[str, float] = {}
        self.numbered: dict[str, list[Any]] = {}

    def recall(self, assets: Collection[str]) -> None:
        """Load the memories of these assets. One that is lost stays absent, and the readings then rebuild it."""
        wanted = {key: found for key, held in self._files.items() if (found := held.intersection(assets))}
        for (key, names), saved in zip(wanted.items(), self._store.each(self._read, wanted), strict=True):
            self._files[key] -= names
            for part, own in self._parts.items():
                own |= _of(saved.get(part, {}), names)

    def forget(self, assets: set[str]) -> None:
        """Drop all that is known of assets whose history will be followed again."""
        for held in self._files.values():
            held -= assets
        for own in self._parts.values():
            for name in _of(own, assets):
                del own[name]

    def note_newest(self, readings: pd.DataFrame) -> None:
        """Record that the model has seen these readings."""
        self.until |= readings.groupby("asset")["time"].max().dropna().to_dict()
        if "number" in readings:
            newest = readings.dropna(subset="number").sort_values("number").drop_duplicates("asset", keep="last")
            self.numbered |= {row.asset: [row.number, row.file] for row in newest.itertuples()}

    def save(self, prefix: str) -> dict[str, list[str]]:
        """Store all that was recalled or learned in new objects, and give the new `files`."""
        assets = sorted({machine_of(name) for own in self._parts.values() for name in own})
        starts = range(0, len(assets), _ASSETS_A_FILE)
        new = {f"{prefix}memory/{uuid.uuid4().hex}.npz": assets[start : start + _ASSETS_A_FILE] for start in starts}

        def write(key: str) -> None:
            parts = {part: _of(own, set(new[key])) for part, own in self._parts.items()}
            self._store.put(key, codec.dumps(parts, compress=False))

        self._store.each(write, new)
        return {key: sorted(held) for key, held in self._files.items() if held} | new

    @property
    def _parts(self) -> dict[str, dict[str, Any]]:
        return {"assets": self.of_model, "until": self.until, "numbered": self.numbered}

    def _read(self, key: str) -> dict[str, Any]:
        with suppress(Missing, BadZipFile, EOFError, ValueError, zlib.error):
            return dict(codec.loads(self._store.get(key)))
        return {}


def _of(memory: dict[str, Any], assets: set[str]) -> dict[str, Any]:
    return {name: value for name, value in memory.items() if machine_of(name) in assets}
