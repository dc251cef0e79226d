"""A Dask cluster that someone else runs: the checks before it is used, and carrying on when a worker dies."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from typing import Any

from distributed import KilledWorker
from joblib.parallel import ParallelBackendBase
from prefect import Task
from prefect.settings import get_current_settings
from prefect.utilities.annotations import quote
from prefect_dask.task_runners import DaskTaskRunner

from wearline.errors import StoreError, UsageError, WearlineError
from wearline.monitoring.prefect_api import is_up
from wearline.store import open_store

CONNECT_SECONDS = 30.0
WORKERLESS_SECONDS = 60.0

_MUST_MATCH = ("wearline", "prefect", "numpy", "scipy", "pandas", "scikit-learn", "lightgbm", "pywavelets")


@dataclass(frozen=True)
class Cluster:
    """A connection to a scheduler whose workers have this machine's releases."""

    runner: DaskTaskRunner
    client: Any

    def check_store(self, location: str) -> None:
        """Refuse workers that do not see this very store, since they would find every file gone."""
        store, key = open_store(location), f"scratch/dask-{uuid.uuid4().hex}"
        store.put(key, b"")
        try:
            faults = self.ask_workers(_error_reading, location, key)
        finally:
            store.delete(key)
        for worker, fault in faults.items():
            if fault and location.startswith("s3://"):
                raise UsageError(f"The Dask worker {worker} needs this machine's AWS settings: {fault}")
            if fault:
                raise UsageError(
                    f"The Dask worker {worker} does not see the folder {location}. "
                    'Give workers on other machines a store = "s3://bucket/prefix".'
                )

    def ask_workers(self, question: Callable[..., Any], *arguments: str) -> dict[str, Any]:
        """Give every worker's answer, leaving out one that has just died."""
        answers = self.client.run(question, *arguments, on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise UsageError(f"The Dask worker {worker} cannot run wearline ({answer!r}). Install it there.")
        return {worker: answer for worker, answer in answers.items() if not isinstance(answer, Exception)}

    @cached_property
    def _reports(self) -> bool:
        """Whether the workers can reach Prefect. A command's own server, on loopback, is out of their reach."""
        url = get_current_settings().api.url
        return bool(url) and all(self.ask_workers(is_up, str(url)).values())

    def submit(self, task: Task[..., Any], parameters: dict[str, Any]) -> Any:
        """Start a task on a worker: as a task run in Prefect if that can be, and else needing only the store."""
        # Dask would turn Prefect's annotation into a bare tuple.
        plain = {name: value.unwrap() if isinstance(value, quote) else value for name, value in parameters.items()}
        if self._reports:
            return self.runner.submit(task, plain)
        return self.client.submit(
            partial(task.fn, **plain), key=f"{task.name}-{uuid.uuid4().hex}", retries=task.retries
        )

    def joblib_backend(self) -> ParallelBackendBase:
        return _Resubmitting(self.client)


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Connect, check the workers, and end the work with a message if the cluster goes away under it."""
    with ExitStack() as stack:
        runner = stack.enter_context(DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS}))
        try:
            cluster = Cluster(runner, runner.client)
        except (OSError, ValueError) as error:
            raise WearlineError(
                f"The Dask scheduler at {address} does not answer ({error}). Start it, or remove `dask` from "
                "wearline.toml."
            ) from None
        try:
            cluster.client.wait_for_workers(1, timeout=WORKERLESS_SECONDS)
        except TimeoutError:
            raise WearlineError(f"The Dask scheduler at {address} has no worker. Start one.") from None
        here = _releases()
        for worker, there in cluster.ask_workers(_prepare_worker).items():
            if other := [f"{name} {there[name]} instead of {here[name]}" for name in here if there[name] != here[name]]:
                raise UsageError(f"The Dask worker {worker} has {', '.join(other)}. Install the same releases there.")
        done = threading.Event()
        stack.callback(done.set)
        threading.Thread(target=_close_without_workers, args=(cluster.client, done), daemon=True).start()
        with _explaining_failures():
            yield cluster


@contextmanager
def _explaining_failures() -> Iterator[None]:
    try:
        yield
    except KilledWorker:
        raise WearlineError("One task ended several Dask workers in turn. Give them more memory.") from None
    except CancelledError:
        raise WearlineError("The Dask cluster lost its scheduler or all its workers. Restart it.") from None


def _close_without_workers(client: Any, done: threading.Event) -> None:
    """Cancel the waiting tasks, which a scheduler with no workers would hold for ever."""
    seen = time.monotonic()
    while not done.wait(1):
        try:
            if client.nthreads():
                seen = time.monotonic()
        except Exception:  # The client itself cancels everything once it has lost the scheduler.
            return
        if time.monotonic() - seen > WORKERLESS_SECONDS:
            client.close()
            return


def _releases() -> dict[str, str]:
    return {name: version(name) for name in _MUST_MATCH}


def _prepare_worker() -> dict[str, str]:
    """Keep BLAS to one thread for good, as it is in a single process: its sums vary with the count."""
    import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS)
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
    return _releases()


def _error_reading(location: str, key: str) -> str:
    try:
        open_store(location).get(key)
    except StoreError as error:
        return str(error)
    return ""


class _Resubmitting(ParallelBackendBase):  # type: ignore[misc]
    """Sends each task with its arguments, so that the scheduler can give a dead worker's tasks to another.

    joblib's own backend for Dask leaves arrays on the workers, where they die with them.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any) -> None:
        super().__init__(nesting_level=0)
        self._client = client

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # joblib runs a single job in this process, which is right only where one was asked for.
        return 1 if n_jobs == 1 else max(sum(self._client.nthreads().values()), 2)

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        with _explaining_failures():
            future = self._client.submit(func, key=f"search-{uuid.uuid4().hex}")
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Any) -> Any:
        with _explaining_failures():
            return out.result()
