"""How a command hands its work to the worker of its workspace. Commands import this first, so it imports little."""

import hashlib
import os
import stat
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any, NamedTuple

from wearline import progress
from wearline.errors import WearlineError

_SETTINGS = ("AWS_", "MLFLOW_", "PREFECT_API_", "PYTHONPATH", "WEARLINE_HEARTBEAT_URL", "WEARLINE_WEBHOOK_URL")


class Job(NamedTuple):
    """A function of `wearline.worker.jobs`, and its arguments after the workspace's folder."""

    name: str
    arguments: dict[str, Any]


class Surroundings(NamedTuple):
    """What decides the outcome of a job beside its workspace: the installation, and the environment's settings."""

    installation: tuple[str, int]
    settings: dict[str, str]

    @classmethod
    def here(cls) -> Surroundings:
        settings = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}
        return cls((sys.prefix, os.stat(__file__).st_mtime_ns), settings)

    def cover(self, other: Surroundings) -> bool:
        """Say whether the other's work can be done here with nothing that it has set being ignored."""
        return self.installation == other.installation and self.settings.items() >= other.settings.items()


def socket_of(folder: Path) -> Path:
    """Give the path of a workspace's socket. It is not in the workspace, which may be read-only or have a long path."""
    name = hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    return Path(tempfile.gettempdir(), f"wearline-{os.getuid()}", f"{name}.sock")


def is_private(folder: Path) -> bool:
    """Say whether only this user can enter a folder, and so be at the other end of a socket in it."""
    found = folder.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077


def hand_over(folder: Path, job: Job) -> Any:
    """Have the worker do a job, and give its result. Gives None if there is no worker that can do it."""
    path, connection = socket_of(folder), None
    with suppress(OSError):
        connection = Client(str(path)) if is_private(path.parent) else None
    if connection is None:
        return None
    with connection:  # Closing it, as Ctrl-C does, stops the job.
        try:
            connection.send((Surroundings.here(), job))
            while (message := connection.recv())[0] == "progress":
                progress.report(*message[1])
        except EOFError, OSError:
            raise WearlineError("The worker stopped before the work was done. Nothing is lost; run it again.") from None
    if isinstance(result := message[1], Exception):
        raise result
    return result
