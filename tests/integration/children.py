"""Flows in processes of their own, forked from one that has done the imports."""

import gc
import multiprocessing
import os
import signal
import sys
from contextlib import nullcontext

from tests.integration.servers import PATIENCE_SECONDS
from wearline.data.workspace import Workspace
from wearline.flows import pipeline, stages

forks = multiprocessing.get_context("forkserver")
_SLOW_IMPORTS = ("wearline.", "prefect.", "great_expectations", "sklearn", "imblearn", "pyarrow", "scipy", "boto3")


def start(flow, plant, meddle, *arguments):
    """Start a flow, once `meddle(store, *arguments)` has been at its store."""
    forks.set_forkserver_preload([name for name in sys.modules if name.startswith(_SLOW_IMPORTS)])
    child = forks.Process(target=_run, args=(flow, str(plant.folder), dict(os.environ), meddle, arguments), daemon=True)
    child.start()
    return child


def exit_status(child):
    child.join(PATIENCE_SECONDS)
    return child.exitcode


def _run(flow, folder, environment, meddle, arguments):
    gc.disable()  # It would copy every page that is shared with the other children.
    os.environ.update(environment)
    meddle(Workspace.open(folder).store, *arguments)
    getattr(pipeline, flow)(folder)


def before_first_swap(store, ending, act):
    honest = store.swap

    def swap(key, data, expect):
        if key.endswith(ending):
            store.swap = honest
            act()
        return honest(key, data, expect)

    store.swap = swap


def die_at(store, ending):
    """End by SIGKILL just before a conditional write; in a folder, while holding its lock."""
    if store.location.startswith("s3://"):
        before_first_swap(store, ending, lambda: os.kill(os.getpid(), signal.SIGKILL))
        return
    honest = os.replace
    os.replace = lambda old, new: (
        os.kill(os.getpid(), signal.SIGKILL) if str(new).endswith(ending) else honest(old, new)
    )


def meet_at(store, ending, barrier, times=1):
    """Wait for the others just before a conditional write, so that all have read the same state."""
    before_first_swap(store, ending, lambda: [barrier.wait(PATIENCE_SECONDS) for _ in range(times)])


def meet_from_elsewhere(store, ending, barrier):
    """Meet as runs on different machines would, which do not see each other's locks."""
    stages.fleet_lock = lambda *_: nullcontext()
    meet_at(store, ending, barrier)
