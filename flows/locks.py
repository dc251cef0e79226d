"""The locks by which runs on one machine take turns at a fleet."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout
from prefect.settings import get_current_settings

from wearline.data.hashing import hash_value
from wearline.data.workspace import Fleet


@contextmanager
def fleet_lock(fleet: Fleet, work: str, wait_seconds: float | None = None) -> Iterator[bool]:
    """Wait until no other run on this machine does that work on the fleet, and say whether that came in time.

    This only saves work; the store is safe without it. It is a file lock because that dies with its process. A slot
    in Prefect outlives a killed run by five minutes, and for good if the server restarts in that time.
    """
    path = get_current_settings().home / f"{work}{hash_value(fleet.location, fleet.name):+x}.lock"
    lock = FileLock(path, timeout=-1 if wait_seconds is None else wait_seconds)
    with ExitStack() as stack:
        with suppress(Timeout):
            stack.enter_context(lock)
        yield lock.is_locked
