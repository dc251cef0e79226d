"""The files that have arrived and wait for a run."""

import re
import threading
import time
from collections import defaultdict
from collections.abc import Iterable

from wearline.data.sheets import is_record_left_out
from wearline.data.workspace import Fleet
from wearline.readers import is_left_out

SETTLE_SECONDS = 1.0
"""A file is read only when it has not changed for this long."""
GAP_SECONDS = 10.0
"""The least time between the starts of a fleet's runs, which bounds their cost however often files come."""
_MOST_NAMED = 1000
_SENT = re.compile(r"(?:inbox|records)(?:/(?!\.\.(?:/|$))[^/]+){2,}")


class Arrivals:
    """Takes keys from any thread, and gives each fleet's files when a run should read them."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._changed: dict[str, dict[str, float]] = defaultdict(dict)
        self._started: dict[str, float] = {}
        self._notified: set[str] = set()

    def note(self, keys: Iterable[str]) -> None:
        """Note objects that a notification named."""
        with self._lock:
            self._notified.update(self._add(keys))

    def note_listed(self, keys: Iterable[str]) -> None:
        """Note objects that have changed between two listings, unless a notification named them meanwhile."""
        with self._lock:
            self._add(set(keys) - self._notified)
            self._notified.clear()

    def keep_only(self, fleets: Iterable[str]) -> None:
        """Forget what arrived in folders that no fleet reads."""
        with self._lock:
            for name in self._changed.keys() - set(fleets):
                del self._changed[name]

    def take(self, fleet: Fleet) -> dict[str, list[str] | None] | None:
        """Give the parameters of the run that is due, if one is. It names no `files` if it must search for them."""
        now = time.monotonic()
        with self._lock:
            changed = self._changed[fleet.name]
            # Waiting twice as long for the first file lets those that came with it settle too.
            if not changed or now < max(min(changed.values()) + 2 * SETTLE_SECONDS, self._started.get(fleet.name, 0)):
                return None
            keys = [key for key, when in changed.items() if now >= when + SETTLE_SECONDS]
            for key in keys:
                del changed[key]
            keys = [key for key in keys if not _is_left_out(key, fleet)]
            if not keys:
                return None
            self._started[fleet.name] = now + GAP_SECONDS
        if len(keys) > _MOST_NAMED or any(key.startswith(fleet.records) for key in keys):
            return {"files": None}
        return {"files": [key.removeprefix(fleet.source.inbox) for key in keys]}

    def _add(self, keys: Iterable[str]) -> list[str]:
        wanted = [key for key in keys if _SENT.fullmatch(key) and key.isprintable()]
        for key in wanted:
            self._changed[key.split("/")[1]][key] = time.monotonic()
        return wanted


def _is_left_out(key: str, fleet: Fleet) -> bool:
    rule = is_record_left_out if key.startswith(fleet.records) else is_left_out
    return rule(key.split("/", 2)[2], fleet.settings)
