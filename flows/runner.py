"""Where the heavy work runs: on this machine's cores, or on a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import joblib
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from threadpoolctl import threadpool_limits

from wearline import progress
from wearline.data.workspace import Fleet
from wearline.errors import UsageError
from wearline.ingest.extract import Extracted
from wearline.ingest.plan import Chunk
from wearline.ingest.processes import is_backlog, worker_processes
from wearline.tasks import ingest, opaque

if TYPE_CHECKING:
    from wearline.integrations.dask import Cluster


_CLUSTER_TASKS = 64


class ChunkRunner(ExitStack):
    """Runs the tasks that read chunks of files: on a Dask cluster, on threads, or for a backlog in processes.

    Each is started when it is first needed, and stopped when the context ends.
    """

    def __init__(self, fleet: Fleet, dask: str | None) -> None:
        super().__init__()
        self._fleet, self._dask, self._done = fleet, dask, 0
        self._pool: Executor | None = None
        self.workers: int = _CLUSTER_TASKS if dask else joblib.cpu_count()

    def extract(self, chunks: list[Chunk], found: int) -> list[Extracted]:
        """Read one round of chunks side by side, and report progress against the files `found` so far."""
        runner = self._runner
        if not (self._pool or self._dask) and is_backlog(chunks):
            self._pool = self.enter_context(worker_processes())
        futures = [
            runner.submit(ingest.extract, {"fleet": self._fleet, "chunk": opaque(chunk), "pool": opaque(self._pool)})
            for chunk in chunks
        ]
        if self._pool:
            import_module("wearline.expectations.run")  # It takes seconds, and this process has only to wait.
        results = []
        for chunk, future in zip(chunks, futures, strict=True):
            progress.report(f"{self._fleet.name}: ingest", min(self._done, found), found)
            results.append(future.result())
            self._done += len(chunk.files)
        return results

    @cached_property
    def _runner(self) -> TaskRunner[Any] | Cluster:
        if self._dask:
            cluster = self.enter_context(cluster_at(self._dask))
            cluster.check_store(self._fleet.location)
            return cluster
        self.enter_context(threadpool_limits(1))
        return self.enter_context(ThreadPoolTaskRunner[Any](max_workers=self.workers))


@contextmanager
def search_backend(dask: str | None) -> Iterator[None]:
    """Send the model search's joblib work to the cluster, if there is one."""
    if dask:
        with cluster_at(dask) as cluster, joblib.parallel_config(backend=cluster.joblib_backend()):
            yield
    else:
        yield


@contextmanager
def cluster_at(address: str) -> Iterator[Cluster]:
    """Connect to a Dask scheduler that has workers, or say why not."""
    if not find_spec("prefect_dask"):
        raise UsageError('wearline.toml sets `dask`, which needs an extra: in the checkout, `pip install ".[dask]"`.')
    from wearline.integrations.dask import connect

    with connect(address) as cluster:
        yield cluster
