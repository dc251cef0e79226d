"""The tasks of ingest."""

from concurrent.futures import Executor

from wearline.data.workspace import Fleet
from wearline.ingest import commit as committing
from wearline.ingest import extract as extracting
from wearline.ingest import validate as validating
from wearline.ingest.extract import Extracted
from wearline.ingest.plan import Chunk, IngestPlan
from wearline.tasks import stage


@stage
def extract(fleet: Fleet, chunk: Chunk, pool: Executor | None) -> Extracted:
    """Read a chunk of files and take their features, here or in a worker process."""
    return pool.submit(extracting.extract, fleet, chunk).result() if pool else extracting.extract(fleet, chunk)


@stage
def validate(plan: IngestPlan, chunks: list[Chunk], results: list[Extracted]) -> None:
    """Check a round's files with Great Expectations, and mark those that fail."""
    validating.validate_round(plan, chunks, results)


@stage
def commit(plan: IngestPlan, chunks: list[Chunk], results: list[Extracted]) -> committing.Committed | None:
    """Make a round visible. Gives None if another run has committed since it was planned."""
    return committing.commit(plan, chunks, results)
