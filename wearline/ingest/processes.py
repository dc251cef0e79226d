"""Processes for a backlog, on which threads would lose much to the GIL."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager
from pathlib import Path

from joblib import cpu_count
from joblib.externals import loky
from threadpoolctl import threadpool_limits

from wearline.ingest.plan import Chunk

_MANY_FILES, _MANY_BYTES = 2000, 2**27
_SOONER_IF_FORKED = 4
_IDLE_SECONDS = 60  # after which the processes of a killed run end too
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

_forked: list[futures.ProcessPoolExecutor] = []


def fork_processes(workspace: Path) -> None:
    """Make the processes now, as copies of this one, so that no backlog waits for their imports.

    Only a process that has started no thread of its own and opened no connection may do this.
    """
    if sys.platform == "linux" and cpu_count() > 1:
        pool = futures.ProcessPoolExecutor(
            cpu_count(), multiprocessing.get_context("fork"), _prepare_copy, (workspace,)
        )
        pool.submit(int).result()
        _forked.append(pool)


def is_backlog(chunks: list[Chunk]) -> bool:
    """Say whether a round is worth sending to processes, which take a second to start unless they are there."""
    sizes, factor = [file.size for chunk in chunks for file in chunk.files], _SOONER_IF_FORKED if _forked else 1
    is_large = factor * len(sizes) >= _MANY_FILES or factor * sum(sizes) >= _MANY_BYTES
    return len(chunks) > 1 and cpu_count() > 1 and is_large


@contextmanager
def worker_processes() -> Iterator[futures.Executor]:
    """Give the forked processes, or else new ones. After any failure, the forked ones are killed."""
    if _forked:
        pool = _forked.pop()
        try:
            yield pool
        except BaseException:
            pool.kill_workers()
            raise
        _forked.append(pool)
        return
    # Unlike the standard pool, loky does not import the caller's `__main__` again in each process.
    new = loky.ProcessPoolExecutor(cpu_count(), timeout=_IDLE_SECONDS, initializer=_prepare, env=_ONE_THREAD)
    try:
        yield new
    finally:
        new.shutdown(kill_workers=True)


def _prepare() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run answers Ctrl-C, and ends its processes.
    gc.set_threshold(200_000)


def _prepare_copy(workspace: Path) -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    sys.path.append(str(workspace))  # Later settings may name a module there.
    threadpool_limits(1)
