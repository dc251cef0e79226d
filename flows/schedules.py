"""The deployments of the worker, which are those of `prefect.yaml`."""

from typing import Any

from prefect.schedules import Cron, Interval
from prefect.types.entrypoint import EntrypointType

from wearline.flows import pipeline


def deployments(every_seconds: int | None = None) -> list[Any]:
    """Give the deployments. `every_seconds` replaces the five minutes between runs of `monitor`."""
    often = Interval(every_seconds) if every_seconds else Cron("*/5 * * * *", timezone="UTC")
    table: list[tuple[Any, str, Any]] = [
        (pipeline.ingest, "on-demand", None),
        (pipeline.retrain, "on-demand", None),
        (pipeline.score, "on-demand", None),
        (pipeline.run, "nightly", Cron("2 2 * * *", timezone="UTC")),
        (pipeline.monitor, "every-5-minutes", often),
    ]
    return [
        flow.to_deployment(name, schedule=schedule, entrypoint_type=EntrypointType.MODULE_PATH)
        for flow, name, schedule in table
    ]
