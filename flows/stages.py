"""The order of the tasks within each stage, for one fleet."""

from contextlib import closing

from wearline.data.workspace import Fleet
from wearline.flows.locks import fleet_lock
from wearline.flows.run_log import RunLog
from wearline.flows.runner import ChunkRunner, search_backend
from wearline.ingest.plan import IngestPlan
from wearline.integrations.mlflow import mirror
from wearline.models import KINDS
from wearline.monitoring import summaries
from wearline.pipeline.score import Scoring
from wearline.registry.index import Index
from wearline.tasks import ingest, models, monitoring, opaque, store


def ingest_fleet(
    log: RunLog, fleet: Fleet, *, thorough: bool, retry: bool = False, files: list[str] | None = None
) -> None:
    """Read the inbox, in more passes if another run commits first or other files must be read again."""
    with log.step(fleet, "ingest") as step, ChunkRunner(fleet, log.workspace.settings.dask) as runner:
        tally = summaries.IngestTally()
        plan: IngestPlan | None = IngestPlan(fleet, thorough=thorough, retry=retry, files=files)
        while plan:
            plan = _ingest_pass(plan, runner, tally)
        summaries.describe_ingest(step, tally)
    with log.step(fleet, "tidy"):
        store.tidy(fleet, thorough)


def _ingest_pass(plan: IngestPlan, runner: ChunkRunner, tally: summaries.IngestTally) -> IngestPlan | None:
    """Extract, validate and commit each round of a plan. Gives the plan of the next pass, if one is needed."""
    tally.reasons |= plan.records.errors
    more_to_read, unseen = False, summaries.IngestTally()
    for chunks in plan.rounds(runner.workers):
        results = runner.extract(chunks, plan.found)
        ingest.validate(plan, opaque(chunks), opaque(results))
        committed = ingest.commit(plan, opaque(chunks), opaque(results))
        if committed is None:
            break
        (unseen if plan.rereading else tally).add(committed.lines)
        more_to_read |= committed.more_to_read
    else:
        if plan.finish():
            tally.merge(unseen)
            return IngestPlan(plan.fleet, thorough=True) if more_to_read else None
    return IngestPlan(plan.fleet, thorough=plan.thorough or more_to_read, retry=plan.retry, files=plan.files)


def retrain_fleet(log: RunLog, fleet: Fleet) -> None:
    """Train a challenger of each kind on one snapshot, after any other retraining of the fleet has ended."""
    with log.step(fleet, "retrain") as whole, fleet_lock(fleet, "retrain"), search_backend(log.workspace.settings.dask):
        snapshot, before = models.load_labelled_readings(fleet), len(log.run.steps)
        for kind in KINDS:
            with log.step(fleet, f"retrain {kind}") as step:
                if version := models.retrain(snapshot, kind):
                    summaries.describe_version(step, kind, version)
        summaries.describe_retraining(whole, snapshot.notes, trained=len(log.run.steps) > before)
    _mirror(log, fleet, thorough=True)


def score_fleet(log: RunLog, fleet: Fleet, *, with_drift: bool = True) -> None:
    """Score with each champion, and then bring the cases and the drift up to date."""
    with log.step(fleet, "score") as step:
        serving, counts = [index.kind for index in Index.load_all(fleet) if index.champion], {}
        with closing(Scoring(fleet)) as scoring:
            for kind in serving:
                with log.step(fleet, f"score {kind}"):
                    counts[kind] = models.score(scoring, kind)
        summaries.describe_scoring(step, counts, has_champion=bool(serving))
    with log.step(fleet, "watch") as step:
        summaries.describe_cases(step, monitoring.update_cases(fleet))
    if with_drift:
        with log.step(fleet, "drift"):
            summaries.describe_drift(step, monitoring.measure_drift(fleet))
    _mirror(log, fleet, thorough=False)


def _mirror(log: RunLog, fleet: Fleet, *, thorough: bool) -> None:
    """Bring MLflow up to date, unless this run has found it down. That is noted, and fails nothing."""
    if not any(step.stage == "mirror" for step in log.run.steps):
        with log.step(fleet, "mirror") as step:
            step.summary = mirror(fleet, log.workspace.settings.mlflow, thorough=thorough)
