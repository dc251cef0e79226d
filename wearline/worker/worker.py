"""Deciding what the warm processes do next: runs that are due in Prefect, files that arrived, and commands."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, Listener
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock, Timeout

from wearline import progress
from wearline.data.workspace import Workspace
from wearline.errors import UsageError, WearlineError
from wearline.store import notified_keys
from wearline.worker.arrivals import Arrivals
from wearline.worker.due_runs import DueRuns
from wearline.worker.handover import Job, Surroundings, is_private, socket_of
from wearline.worker.runners import RunnerDied, Runners, Stopped
from wearline.worker.watching import Watch

_RUNS_AT_ONCE = 4
_TICK_SECONDS, _POLL_SECONDS = 0.25, 2.0

log = logging.getLogger(__name__)


class Worker:
    """Serves one workspace, with the Prefect server at `url`. Commands do not count against the runs at once."""

    def __init__(self, workspace: Workspace, url: str, every_seconds: int | None) -> None:
        self._workspace, self._every_seconds = workspace, every_seconds
        self._runners, self._due, self._arrivals = Runners(workspace.folder), DueRuns(url), Arrivals()
        self._watch = Watch(workspace.settings.store, workspace.settings.queue, self._arrivals)
        self._surroundings = Surroundings.here()
        self._at_work: set[str] = set()
        """The ids of the deployments' runs, and the names of the fleets whose arrivals are being read."""
        self._commands, self._counting = Counter[str](), threading.Lock()
        self._is_polling = False
        self.stopped = threading.Event()

    def is_ready(self) -> bool:
        return self._is_polling

    def notify(self, body: bytes) -> None:
        """Take a notification that an S3 server posted."""
        self._arrivals.note(notified_keys(body, self._workspace.settings.store))

    def serve(self, on_ready: Callable[[], None]) -> None:
        """Work until `stopped` is set."""
        try:
            with _listening(socket_of(self._workspace.folder)) as listener:
                _in_background(self._accept_commands, listener)
                self._deploy()
                self._watch.has_listed.wait()  # Whatever comes after that listing is noticed, and the rest is read now.
                self._start("first run", lambda: self._run_new("monitor", {}))
                _in_background(self._poll_prefect)
                on_ready()
                while not self.stopped.wait(_TICK_SECONDS):
                    self._start_arrivals()
        finally:
            self.stopped.set()
            self._watch.stop()
            self._runners.stop()

    def _deploy(self) -> None:
        self._due.flows = self._runners.do(Job("deploy", {"every_seconds": self._every_seconds}), self.stopped.is_set)

    def _poll_prefect(self) -> None:
        while not self.stopped.is_set():
            try:
                if not self._due.has_deployments():  # Prefect's database is new.
                    self._deploy()
                for run_id, flow in self._due.claim(_RUNS_AT_ONCE - len(self._at_work)):
                    self._start(run_id, self._run, flow, run_id)
                self._is_polling = True
            except (httpx.HTTPError, WearlineError) as error:
                if self._is_polling:
                    log.warning("No scheduled run starts until Prefect answers again: %s", error)
                self._is_polling = False
            self.stopped.wait(_POLL_SECONDS)

    def _start_arrivals(self) -> None:
        with suppress(UsageError):  # While the settings are wrong, the last good ones say which runs to fail.
            self._workspace = Workspace.open(self._workspace.folder, check_store=False)
        settings = self._workspace.settings
        if (settings.store, settings.queue) != (self._watch.location, self._watch.queue):
            self._watch.stop()
            self._watch = Watch(settings.store, settings.queue, self._arrivals)
        self._arrivals.keep_only(settings.fleets)
        if self._commands["ingest"] or self._commands["run"]:  # It is reading those very files.
            return
        for fleet in self._workspace.fleets():
            has_room = fleet.name not in self._at_work and len(self._at_work) < _RUNS_AT_ONCE
            if has_room and (parameters := self._arrivals.take(fleet)):
                self._start(fleet.name, self._run_new, "monitor", {"fleet": fleet.name, **parameters})

    def _start(self, name: str, work: Callable[..., object], *arguments: object) -> None:
        def attempt() -> None:
            try:
                work(*arguments)
            except WearlineError as error:
                log.warning("A run failed: %s", error)
            finally:
                self._at_work.discard(name)

        self._at_work.add(name)
        _in_background(attempt)

    def _run_new(self, flow: str, parameters: dict[str, Any], is_abandoned: Callable[[], bool] = bool) -> Any:
        return self._run(flow, self._runners.do(Job("new_run", {"flow": flow, "parameters": parameters})), is_abandoned)

    def _run(self, flow: str, run_id: str, is_abandoned: Callable[[], bool] = bool) -> Any:
        """Have a run done. If its process dies, or somebody cancels it in Prefect, another process records that."""
        next_look, is_cancelled = time.monotonic() + _POLL_SECONDS, False

        def is_unwanted() -> bool:
            nonlocal next_look, is_cancelled
            if time.monotonic() > next_look:
                is_cancelled, next_look = self._due.is_cancelled(run_id), time.monotonic() + _POLL_SECONDS
            return is_cancelled or is_abandoned()

        try:
            return self._runners.do(Job("run", {"flow": flow, "run_id": run_id}), is_unwanted)
        except RunnerDied as death:
            if not self.stopped.is_set():
                self._runners.do(Job("report_crash", {"flow": flow, "run_id": run_id, "cause": str(death)}))
            raise RunnerDied(f"The run did not reach its end. {death} Nothing is lost; run it again.") from None
        except Stopped:
            self._runners.do(Job("report_cancelled", {"run_id": run_id}))
            raise

    def _accept_commands(self, listener: Listener) -> None:
        with suppress(OSError):
            while True:
                _in_background(self._answer, listener.accept())

    def _answer(self, command: Connection[Any, Any]) -> None:
        def show(*report: object) -> None:
            with suppress(OSError):
                command.send(("progress", report))

        progress.watcher.set(show)
        with command, suppress(EOFError, OSError):
            surroundings, job = command.recv()
            try:
                result = self._do(job, command.poll) if self._surroundings.cover(surroundings) else None
            except WearlineError as error:
                result = error
            command.send(("done", result))

    def _do(self, job: Job, is_abandoned: Callable[[], bool]) -> Any:
        if job.name == "predict":
            return self._runners.do(job, is_abandoned)
        with self._counting:
            self._commands[job.name] += 1
        try:
            return self._run_new(job.name, job.arguments, is_abandoned)
        finally:
            with self._counting:
                self._commands[job.name] -= 1


@contextmanager
def _listening(path: Path) -> Iterator[Listener]:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    if not is_private(path.parent):
        raise UsageError(f"Other users can enter {path.parent}, where commands reach the worker. Remove that folder.")
    try:
        with FileLock(path.with_suffix(".lock"), blocking=False):
            path.unlink(missing_ok=True)
            with Listener(str(path), backlog=64) as listener:
                yield listener
    except Timeout:
        raise UsageError("A worker is already running for this workspace.") from None


def _in_background(work: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()
