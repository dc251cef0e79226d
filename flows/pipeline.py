"""The flows, which commands, schedules and the worker all run."""

from typing import cast

from prefect import flow

from wearline.flows.locks import fleet_lock
from wearline.flows.run_log import record_crash, run_log
from wearline.flows.stages import ingest_fleet, retrain_fleet, score_fleet
from wearline.flows.stale import skipped_as_stale
from wearline.monitoring.runs import Run, Step

_LONGEST_MONITOR_SECONDS = 3600  # A hung run must release its lock.
PATIENCE_SECONDS = 20
"""How long a scheduled run waits for another that is at work on its fleet."""


@flow(name="wearline-ingest", persist_result=False, on_crashed=[record_crash])
def ingest(workspace: str | None = None, fleet: str | None = None, retry: bool = False) -> Run:
    """Read, validate and measure every new or changed file.

    Parameters
    ----------
    workspace : str, optional
        The workspace's folder; by default `WEARLINE_WORKSPACE`, or else the current one.
    fleet : str, optional
        One fleet; by default all.
    retry : bool, default=False
        Try the quarantined files again too.

    Returns
    -------
    Run
        What each stage did, in its `steps`.
    """
    with run_log(workspace, fleet) as log:
        for each in log.fleets:
            ingest_fleet(log, each, thorough=True, retry=retry)
    return log.run


@flow(name="wearline-retrain", persist_result=False, on_crashed=[record_crash])
def retrain(workspace: str | None = None, fleet: str | None = None) -> Run:
    """Train challengers on what is stored, and put them to the gate.

    Parameters
    ----------
    workspace : str, optional
        The workspace's folder; by default `WEARLINE_WORKSPACE`, or else the current one.
    fleet : str, optional
        One fleet; by default all.

    Returns
    -------
    Run
        What each stage did, in its `steps`.
    """
    with run_log(workspace, fleet) as log:
        for each in log.fleets:
            retrain_fleet(log, each)
    return log.run


@flow(name="wearline-score", persist_result=False, on_crashed=[record_crash])
def score(workspace: str | None = None, fleet: str | None = None) -> Run:
    """Give every new reading its champions' verdicts.

    Parameters
    ----------
    workspace : str, optional
        The workspace's folder; by default `WEARLINE_WORKSPACE`, or else the current one.
    fleet : str, optional
        One fleet; by default all.

    Returns
    -------
    Run
        What each stage did, in its `steps`.
    """
    with run_log(workspace, fleet) as log:
        for each in log.fleets:
            score_fleet(log, each)
    return log.run


@flow(
    name="wearline-monitor", persist_result=False, on_crashed=[record_crash], timeout_seconds=_LONGEST_MONITOR_SECONDS
)
def monitor(workspace: str | None = None, fleet: str | None = None, files: list[str] | None = None) -> Run:
    """Ingest and score what is new, at a cost that does not grow with the inbox.

    Parameters
    ----------
    workspace : str, optional
        The workspace's folder; by default `WEARLINE_WORKSPACE`, or else the current one.
    fleet : str, optional
        One fleet; by default all.
    files : list of str, optional
        Read only these, which are named by their paths in the fleet's inbox.

    Returns
    -------
    Run
        What each stage did, in its `steps`.
    """
    if skipped := skipped_as_stale():
        return cast(Run, skipped)
    with run_log(workspace, fleet, heartbeat=files is None) as log:
        for each in log.fleets:
            with fleet_lock(each, "monitor", PATIENCE_SECONDS if files is None else None) as locked:
                if locked:
                    ingest_fleet(log, each, thorough=False, files=files)
                    score_fleet(log, each, with_drift=files is None)
                else:
                    log.run.steps.append(Step(each.name, "skipped", "an earlier run is still at work"))
    return log.run


@flow(name="wearline-run", persist_result=False, on_crashed=[record_crash])
def run(workspace: str | None = None, fleet: str | None = None) -> Run:
    """Ingest, retrain and score.

    Parameters
    ----------
    workspace : str, optional
        The workspace's folder; by default `WEARLINE_WORKSPACE`, or else the current one.
    fleet : str, optional
        One fleet; by default all.

    Returns
    -------
    Run
        What each stage did, in its `steps`.
    """
    if skipped := skipped_as_stale():
        return cast(Run, skipped)
    with run_log(workspace, fleet) as log:
        for each in log.fleets:
            ingest_fleet(log, each, thorough=True)
            retrain_fleet(log, each)
            score_fleet(log, each)
    return log.run
