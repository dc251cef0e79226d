"""The warm processes. Each does one job at a time, and is replaced when it has died, grown or become outdated."""

import gc
import multiprocessing
import os
import resource
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from wearline import progress
from wearline.errors import WearlineError
from wearline.worker.handover import Job

_JOBS = "wearline.worker.jobs"
_MOST_IDLE = 2
_MOST_GROWTH_BYTES = 400 * 2**20
_STOP_SECONDS = 10


class RunnerDied(WearlineError):
    """A warm process ended in the middle of a job."""


class Stopped(WearlineError):
    """A job was stopped because it was no longer wanted, or because the worker is stopping."""


class Runners:
    """Keeps a process ready for the next job. They are forked from one that has done the imports."""

    def __init__(self, folder: Path) -> None:
        # macOS's own libraries do not survive a fork.
        self._context: Any = multiprocessing.get_context("spawn" if sys.platform == "darwin" else "forkserver")
        self._context.set_forkserver_preload([_JOBS])
        self._folder, self._lock = folder, threading.Lock()
        self._idle: list[_Runner] = []
        self._all: set[_Runner] = set()
        self._has_stopped = False

    def do(self, job: Job, is_unwanted: Callable[[], bool] = bool) -> Any:
        """Give a job's result, or raise its error. It is stopped as soon as it `is_unwanted`."""
        while True:
            runner, is_spent = self._take(), True
            try:
                outcome, result = runner.do(job, is_unwanted)
                is_spent = outcome != "done"
            finally:
                self._give_back(runner, is_spent)
            if isinstance(result, Exception):
                raise result
            if outcome != "outdated":
                return result

    def stop(self) -> None:
        """End all processes. One that is at work records that it was stopped."""
        with self._lock:
            runners, self._has_stopped = list(self._all), True
        for runner in runners:
            runner.interrupt()
        for runner in runners:
            runner.end()

    def _take(self) -> _Runner:
        with self._lock:
            if self._has_stopped:
                raise Stopped("The worker is stopping.")
            while self._idle and not self._idle[-1].process.is_alive():
                self._all.discard(self._idle.pop())
            runner = self._idle.pop() if self._idle else self._start()
            if not self._idle:
                self._idle.append(self._start())
            return runner

    def _give_back(self, runner: _Runner, is_spent: bool) -> None:
        with self._lock:
            self._idle += [] if is_spent else [runner]
            ended = [runner] if is_spent else self._idle[:-_MOST_IDLE]
            self._idle = [each for each in self._idle if each not in ended]
            self._all.difference_update(ended)
        for each in ended:
            threading.Thread(target=each.end, daemon=True).start()

    def _start(self) -> _Runner:
        self._all.add(runner := _Runner(self._context, self._folder))
        return runner


class _Runner:
    def __init__(self, context: Any, folder: Path) -> None:
        self._connection, theirs = context.Pipe()
        with theirs:
            self.process = context.Process(target=_serve_and_exit, args=(theirs, folder))
            self.process.start()

    def do(self, job: Job, is_unwanted: Callable[[], bool]) -> tuple[str, Any]:
        """Give `done`, `done and grown` or `outdated`, with the result."""
        try:
            self._connection.send(job)
            while not is_unwanted():
                if self._connection.poll(0.2):
                    outcome, result = self._connection.recv()
                    if outcome != "progress":
                        return outcome, result
                    progress.report(*result)
        except EOFError, OSError:
            self.process.join(_STOP_SECONDS)
            code = self.process.exitcode or 0
            how = f"by {signal.Signals(-code).name}" if code < 0 else f"with status {code}"
            raise RunnerDied(f"Its process ended {how}.") from None
        self.interrupt()
        self.end()
        raise Stopped("It was stopped before its end.")

    def interrupt(self) -> None:
        if self.process.is_alive():
            with suppress(ProcessLookupError):
                os.kill(self.process.pid, signal.SIGUSR1)

    def end(self) -> None:
        with suppress(OSError):
            self._connection.send(None)
        self.process.join(_STOP_SECONDS)
        self.process.kill()


def _serve_and_exit(connection: Connection[Any, Any], folder: Path) -> None:
    _serve(connection, folder)
    os._exit(0)  # An orderly exit would wait for the processes of ingest, which end only when this one has.


def _serve(connection: Connection[Any, Any], folder: Path) -> None:
    """Do jobs until the worker has no more, or this process should make way for a fresh one."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The worker answers Ctrl-C, and passes it on once.
    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    progress.watcher.set(lambda *report: connection.send(("progress", report)))
    with suppress(EOFError, OSError, KeyboardInterrupt):
        jobs, code = import_module(_JOBS), _ImportedCode()
        gc.freeze()
        gc.set_threshold(200_000)
        _attempt(jobs.warm_up, folder, {})
        most_bytes, outcome = _peak_bytes() + _MOST_GROWTH_BYTES, "done"
        code.note_new()
        while outcome == "done" and (job := connection.recv()):
            if code.has_changed():
                outcome, result = "outdated", None
            else:
                result = _attempt(getattr(jobs, job.name), folder, job.arguments)
                outcome = "done" if _peak_bytes() < most_bytes else "done and grown"
            connection.send((outcome, result))
            code.note_new()
    with suppress(KeyboardInterrupt):
        import_module(_JOBS).send_last_logs()


def _attempt(job: Callable[..., Any], folder: Path, arguments: dict[str, Any]) -> Any:
    try:
        return job(folder, **arguments)
    except WearlineError as error:
        return error
    except Exception as error:
        traceback.print_exc()
        return WearlineError(f"unexpected {error!r}; the worker's log has the details")


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


class _ImportedCode:
    """The modules that jobs have imported, a user's own among them, with when each was last changed."""

    def __init__(self) -> None:
        self._known, self._changed = set(sys.modules), dict[str, int | None]()

    def note_new(self) -> None:
        for name in sys.modules.keys() - self._known:
            self._known.add(name)
            if isinstance(path := getattr(sys.modules[name], "__dict__", {}).get("__file__"), str):
                self._changed[path] = _modified(path)

    def has_changed(self) -> bool:
        return any(_modified(path) != when for path, when in self._changed.items())


def _modified(path: str) -> int | None:
    with suppress(OSError):
        return os.stat(path).st_mtime_ns
    return None
