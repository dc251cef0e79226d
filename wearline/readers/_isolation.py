"""Readers that a damaged file can crash or hang run in a child process, which is kept for the next file."""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

from wearline.readers._guards import EXPORT_AGAIN, UnreadableError, cause_of

_INSTALL = 'in the checkout, run `pip install ".[formats]"`; `wearline ingest --retry` then reads what was refused'


TIME_LIMIT_S = 10.0
_TIME_LIMIT_S_PER_BYTE = 2e-6
_MEMORY_BYTES = 2**30
_MEMORY_PER_BYTE = 400


class _Child:
    """A process that runs `serve`. It is no `multiprocessing.Process`, since a Dask worker may not start one."""

    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        path = os.pathsep.join(filter(None, sys.path))
        try:
            with theirs:
                self.process = subprocess.Popen(
                    # -P keeps the current folder, which may be full of uploads, off the import path.
                    [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
                    stdin=theirs.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    env=os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", "HDF5_PLUGIN_PRELOAD": "::"},
                    start_new_session=True,  # Ctrl-C must not look like a crash.
                )
            self.connection.recv()
        except (EOFError, OSError) as error:
            # No fault of the file, so not an error that is held against it.
            raise ImportError(f"cannot start a reader with {sys.executable}") from error

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()


_idle: list[_Child] = []
if hasattr(os, "register_at_fork"):  # A forked process must not talk to its parent's children.
    os.register_at_fork(after_in_child=_idle.clear)


def read_isolated[R](reader: Callable[[bytes], R], data: bytes) -> R:
    """Call a function of `_libraries` on the data in a child process, and give its result."""
    child = _take_child()
    try:
        child.connection.send((reader, data))
        # The child limits its own CPU time. The clock allows more, so that a busy machine gets no file refused.
        if not child.connection.poll(6 * _time_limit(len(data))):
            raise TimeoutError
        result: R | UnreadableError = child.connection.recv()
    except BaseException as error:
        child.stop()
        if isinstance(error, EOFError | OSError):
            raise UnreadableError(f"it is damaged: its reader crashed or hung; {EXPORT_AGAIN}") from None
        raise
    _idle.append(child)
    if isinstance(result, UnreadableError):
        raise result
    return result


def _take_child() -> _Child:
    with suppress(IndexError):
        while (child := _idle.pop()).process.poll() is not None:
            child.stop()
        return child
    return _Child()


@atexit.register
def stop_idle_children() -> None:
    """End the child processes that wait for a file."""
    while _idle:
        _idle.pop().stop()


def serve() -> None:
    """In the child, answer requests on standard input until the parent goes."""
    connection: Connection[Any, Any] = Connection(sys.stdin.fileno())
    connection.send("ready")
    while True:
        reader, data = connection.recv()
        _limit_resources(len(data))
        try:
            connection.send(reader(data))
        except ModuleNotFoundError as error:
            connection.send(UnreadableError(f"reading it needs {error.name}; {_INSTALL}"))
        except BaseException as error:  # A panic in Rust is no Exception.
            connection.send(UnreadableError(cause_of(error)))


def _time_limit(size_bytes: int) -> float:
    return TIME_LIMIT_S + _TIME_LIMIT_S_PER_BYTE * size_bytes


def _limit_resources(size_bytes: int) -> None:
    """Make an absurd allocation fail at once, and a hang end even if the parent is killed."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        cpu_s = int(sum(os.times()[:2]) + _time_limit(size_bytes)) + 1
        memory = _MEMORY_BYTES + _MEMORY_PER_BYTE * size_bytes
        for kind, limit in (
            (resource.RLIMIT_CORE, 0),
            (resource.RLIMIT_CPU, cpu_s),
            (resource.RLIMIT_DATA, memory),
        ):
            resource.setrlimit(kind, (limit, resource.getrlimit(kind)[1]))
