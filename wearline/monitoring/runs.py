"""What each run did. The store keeps this, so it can be read while Prefect is down."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any

from wearline.data.catalog.compaction import delete_unused
from wearline.errors import StoreError
from wearline.store import Missing, Store

WORKSPACE = "workspace"
"""Stands for the fleet in a step that belongs to none."""
RENEW_SECONDS, SILENT_SECONDS = 30, 300
"""How often a run shows that it is alive, and after how long a silence it is taken to be dead."""

_PREFIX, _UNFINISHED = "runs/", "runs/unfinished/"
_KEPT_SECONDS = 90 * 86_400
_ENDING_TOGETHER = 10


@dataclass
class Step:
    """One stage for one fleet: a line for people, any lines under it, and the same as data."""

    fleet: str
    stage: str
    summary: str = ""
    details: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    failed: bool = False
    seconds: float = 0.0


@dataclass
class Run:
    """A flow run. Times are in seconds since 1970, and `url` is its page in Prefect, if there is one."""

    id: str
    flow: str
    url: str | None
    started: float
    finished: float = 0.0
    steps: list[Step] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(step.failed for step in self.steps)


def save_run(store: Store, run: Run) -> None:
    """Store the record of a run that has ended, in the place of its note of being under way."""
    # Keys count down, because listings only go up and the newest runs are the ones that are asked for.
    _put(store, f"{_PREFIX}{10**14 - int(run.finished * 1000)}-{run.id}.json", run)
    store.delete(f"{_UNFINISHED}{run.id}.json")


def recent_runs(store: Store, count: int) -> list[Run]:
    """Give the latest runs that have ended, newest first."""
    keys = (entry.key for entry in store.entries(_PREFIX) if not entry.key.startswith(_UNFINISHED))
    return _read(store, list(islice(keys, count)))


@contextmanager
def under_way(store: Store, run: Run) -> Iterator[None]:
    """Keep a note in the store that a run is alive. A killed run leaves it, with its last sign of life as its end."""
    ended = threading.Event()

    def note() -> None:
        _put(store, f"{_UNFINISHED}{run.id}.json", replace(run, finished=time.time()))

    def renew() -> None:
        while not ended.wait(RENEW_SECONDS):
            with suppress(StoreError):  # The run's own stages report an outage.
                note()

    note()
    (renewing := threading.Thread(target=renew, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        renewing.join()


def unfinished_runs(store: Store) -> list[Run]:
    """Give the runs that began and have left no record, newest first."""
    runs = _read(store, [entry.key for entry in store.entries(_UNFINISHED)])
    return sorted(runs, key=lambda run: -run.started)


def is_recorded(store: Store, run: Run) -> bool:
    """Say whether a run that ended a moment ago has left its record."""
    return any(each.id == run.id for each in recent_runs(store, _ENDING_TOGETHER))


def is_alive(unfinished: Run) -> bool:
    """Say whether an unfinished run has given a sign of life lately."""
    return time.time() - unfinished.finished < SILENT_SECONDS


def as_killed(unfinished: Run, cause: str = "It stopped without recording a result.") -> Run:
    """Give the record of a run that could not write its own."""
    summary = f"{cause} It may have run out of memory, or been stopped with its machine. The next run does its work."
    return replace(unfinished, steps=[*unfinished.steps, Step(WORKSPACE, "run", summary, failed=True)])


def delete_old_runs(store: Store) -> None:
    """Delete the records of runs that ended over 90 days ago."""
    delete_unused(store, _PREFIX, age=_KEPT_SECONDS)


def _put(store: Store, key: str, run: Run) -> None:
    store.put(key, json.dumps(asdict(run)).encode())


def _read(store: Store, keys: list[str]) -> list[Run]:
    def read(key: str) -> Run | None:
        try:
            saved = json.loads(store.get(key))
        except Missing:  # It was removed after the listing.
            return None
        return Run(**saved | {"steps": [Step(**step) for step in saved["steps"]]})

    return list(filter(None, store.each(read, keys)))
