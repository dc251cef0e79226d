"""Noticing files: by the system's or the bucket's notifications where there are any, and by listing in any case."""

import logging
import os
import threading
from collections.abc import Callable
from itertools import chain, islice

import watchfiles

from wearline.errors import StoreError
from wearline.store import open_store, queued_keys
from wearline.worker.arrivals import Arrivals

LIST_SECONDS = 5.0
_KEYS_A_PAUSE, _MOST_LISTED = 2500, 50_000
_AFTER_TOO_MANY_SECONDS, _AFTER_A_FAULT_SECONDS = 3600, 10

log = logging.getLogger(__name__)


class Watch:
    """Watches one store, and the SQS `queue` of its bucket if it has one, until it is stopped."""

    def __init__(self, location: str, queue: str | None, arrivals: Arrivals) -> None:
        self.location, self.queue, self._arrivals = location, queue, arrivals
        self._stopped, self.has_listed = threading.Event(), threading.Event()
        self._listed: set[int] | None = None
        self._repeat(self._list)
        if not location.startswith("s3://"):
            self._repeat(self._follow_folder)
        elif queue:
            self._repeat(lambda: self._arrivals.note(queued_keys(queue, location)))

    def stop(self) -> None:
        self._stopped.set()

    def _repeat(self, look: Callable[[], float | None]) -> None:
        """Look again and again, with the pause that each look gives. A lasting fault is logged once."""

        def repeat() -> None:
            pause, last_fault = 0.0, ""
            while not self._stopped.wait(pause):
                try:
                    pause, last_fault = look() or 0.0, ""
                except (StoreError, OSError, RuntimeError) as fault:
                    if str(fault) != last_fault:
                        log.warning("New files may wait for the next scheduled run: %s", fault)
                    pause, last_fault = _AFTER_A_FAULT_SECONDS, str(fault)
                    self.has_listed.set()

        threading.Thread(target=repeat, daemon=True).start()

    def _list(self) -> float:
        """Compare the listing with the last. The pause grows with it, so that requests cost the same at any size."""
        store = open_store(self.location)
        entries = list(islice(chain(store.entries("records/"), store.entries("inbox/")), _MOST_LISTED))
        before, tags = self._listed, {hash((entry.key, entry.tag)): entry.key for entry in entries}
        self._listed = set(tags) if len(entries) < _MOST_LISTED else None
        self._arrivals.note_listed([] if before is None else [tags[tag] for tag in tags.keys() - before])
        self.has_listed.set()
        return _AFTER_TOO_MANY_SECONDS if self._listed is None else LIST_SECONDS * max(len(entries) / _KEYS_A_PAUSE, 1)

    def _follow_folder(self) -> float:
        if not os.path.isdir(self.location):  # The first run makes it.
            return 1.0
        store, folders = open_store(self.location), (f"{self.location}/inbox", f"{self.location}/records")
        changes = watchfiles.watch(
            self.location,
            watch_filter=lambda _, path: path.startswith(folders),
            debounce=200,
            stop_event=self._stopped,
            ignore_permission_denied=True,
        )
        for change, path in chain.from_iterable(changes):
            key = os.path.relpath(path, self.location)
            if not os.path.isdir(path):
                self._arrivals.note([key] if change != watchfiles.Change.deleted else [])
            elif change == watchfiles.Change.added:  # The files of a folder that is moved in are not announced.
                self._arrivals.note([entry.key for entry in store.entries(f"{key}/")])
        return 0.0
