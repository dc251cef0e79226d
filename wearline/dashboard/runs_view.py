"""The runs that wait, are under way or have ended."""

from dataclasses import asdict
from typing import Any

from wearline.dashboard.launcher import Launcher
from wearline.monitoring.runs import Run, as_killed, is_alive, recent_runs, unfinished_runs
from wearline.store import Store


def describe_runs(store: Store, launcher: Launcher, count: int) -> dict[str, Any]:
    # In this order, a run that moves on between two requests is found twice, and never missed.
    queued, unfinished, ended = launcher.queued(), unfinished_runs(store), recent_runs(store, count)
    ended += [as_killed(run) for run in unfinished if not is_alive(run)]
    shown: set[str] = set()

    def describe(runs: list[Run], state: str | None = None) -> list[dict[str, Any]]:
        rows = []
        for run in runs:
            if run.id not in shown:
                shown.add(run.id)
                row = asdict(run) | {"failed": run.failed, "url": launcher.link(run)}
                outcome = {"state": "failed" if run.failed else "done"}
                rows.append(row | ({"state": state, "finished": None} if state else outcome))
        return rows

    runs = describe(sorted(ended, key=lambda run: -run.finished))[:count]
    running = describe(unfinished, "running")
    return {
        "runs": runs,
        "unfinished": describe(queued or [], "queued") + running,
        "prefect_answers": queued is not None,
        "started_here": launcher.last,
    }
