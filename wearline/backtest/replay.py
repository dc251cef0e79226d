"""Running the pipeline's own stages over a history, in a scratch store."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from wearline import progress
from wearline.alarms.episodes import Episode
from wearline.arrays import Codes
from wearline.backtest.history import History
from wearline.backtest.knowledge import Knowledge
from wearline.backtest.scratch import ScratchFleet
from wearline.backtest.shown_cases import CaseLog
from wearline.data.indicators import Status
from wearline.errors import StoreError, WearlineError
from wearline.models import KINDS
from wearline.monitoring.evaluation import Evaluation
from wearline.monitoring.fleet_state import FleetState
from wearline.monitoring.messages import format_violation
from wearline.monitoring.update import update
from wearline.pipeline.housekeeping import tidy
from wearline.pipeline.retrain import Retraining
from wearline.pipeline.score import Scoring


@dataclass
class Replayed:
    """What a plant would have seen.

    Attributes
    ----------
    grades
        Of each reading of the history, when it arrived.
    versions
        Each challenger's `time`, `kind`, `version`, `decision` and `reason`.
    errors
        What each stage that failed said. As in a scheduled run, the others went on.
    """

    grades: Codes
    log: CaseLog = field(default_factory=CaseLog)
    versions: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def replay(history: History, knowledge: Knowledge, retrainings: list[float], refreshes: list[float]) -> Replayed:
    """Score each reading with the champions of its day, and retrain or only refresh at the given moments."""
    last = history.moments.max()
    # Readings that came before such news must be judged without it, so a batch ends just before it too.
    news = np.array([moment for moment in knowledge.late_news() if moment <= last])
    moments = np.unique([*retrainings, *refreshes, *news, *np.nextafter(news, -np.inf), last])
    with tempfile.TemporaryDirectory(prefix="wearline-backtest-") as folder:
        run = _Replay(history, ScratchFleet(history, knowledge, moments, folder))
        for batch, moment in enumerate(moments.tolist()):
            progress.report(f"{history.fleet.name}: backtest", batch, len(moments))
            run.monitor(moment, run.scratch.feed(batch))
            if moment in retrainings:
                run.retrain(moment, list(KINDS))
            elif moment in refreshes:
                run.retrain(moment, [name for name, kind in KINDS.items() if kind.get_refresh_key])
    # A failure or repair after the last reading, or one that was recorded after it, still ends its case.
    for asset, case in list(run.result.log.open.items()):
        if later := [stop for stop in history.stops(asset) if stop.position >= case.opened]:
            run.result.log.end(asset, *later[0])
    return run.result


class _Replay:
    """The stages of one backtest, in the order of the `monitor` and `run` flows."""

    def __init__(self, history: History, scratch: ScratchFleet) -> None:
        self.history, self.scratch = history, scratch
        self.result = Replayed(np.full(len(history.readings), Status.UNKNOWN))
        self._reading_ids = pd.Index(history.readings["reading"])
        self._is_new = np.zeros(len(history.readings), bool)

    def monitor(self, moment: float, new: Codes) -> None:
        """Score what is new, and bring the cases up to date."""
        fleet = self.scratch.fleet
        with closing(Scoring(fleet)) as scoring:
            for kind in KINDS:
                with self._stage(f"score {kind}"):
                    scoring.score(kind)
        self._is_new[:] = False
        self._is_new[new] = True
        update(fleet, self._observe_asset)
        self.result.log.agree_with(FleetState.load(fleet), moment)
        tidy(fleet, thorough=False)

    def retrain(self, moment: float, kinds: list[str]) -> None:
        """Put challengers of these kinds to the gate, and let any new champion score what has no verdict yet."""
        with self._stage("retrain"), self.scratch.labels_as_known(moment):
            snapshot = Retraining(self.scratch.fleet)
            for kind in kinds:
                with self._stage(f"retrain {kind}"):
                    if version := snapshot.retrain(kind):
                        facts = {name: getattr(version, name) for name in ("version", "decision", "reason")}
                        self.result.versions.append({"time": moment, "kind": kind, **facts})
        self.monitor(moment, np.empty(0, np.intp))

    def _observe_asset(self, asset: str, evaluation: Evaluation, indices: Codes, episodes: list[Episode]) -> None:
        """Record the statuses of the batch's readings, and the transitions that they caused."""
        rows = self._reading_ids.get_indexer(evaluation.get_column("reading")[indices])
        is_new = self._is_new[rows]
        self.result.grades[rows[is_new]] = evaluation.statuses[indices[is_new]]
        positions = evaluation.get_column("position")[indices]

        def describe(position: float) -> tuple[float, str]:
            matches = np.flatnonzero(positions == position)
            index = matches[evaluation.statuses[indices[matches]].argmax()]
            violations = evaluation.get_violations(indices[index])
            return float(self.history.moments[rows[index]]), format_violation(violations[0]) if violations else ""

        # An incremental update has only new readings, and continues the episode that was open.
        since = positions[~is_new].max(initial=-np.inf) if not is_new.all() else np.nextafter(positions[0], -np.inf)
        self.result.log.record_episodes(asset, episodes, since, describe)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except Exception as error:
            self.result.errors.append(f"{name}: {error if isinstance(error, WearlineError) else repr(error)}")
