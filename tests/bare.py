"""The flows without a Prefect server."""

import logging
import uuid
from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import pytest
from prefect.utilities.annotations import quote


class FlowRunContext:
    """Replaces `prefect.runtime.flow_run`. A run reads `id` once, so each run gets its own."""

    flow_name = "bare"
    ui_url = None

    @property
    def id(self):
        return uuid.uuid4().hex


@contextmanager
def disable_prefect():
    """Run the flows' and tasks' own code in this thread, with no retries and no report to Prefect."""

    def call(self, *arguments, **options):
        return self.fn(*(value.unwrap() if isinstance(value, quote) else value for value in arguments), **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("prefect.Flow.__call__", call)
        patch.setattr("prefect.Task.__call__", call)
        patch.setattr(
            "prefect.task_runners.ThreadPoolTaskRunner.submit",
            lambda _, task, parameters: SimpleNamespace(result=lambda: task(*parameters.values())),
        )
        patch.setattr("wearline.flows.run_log.create_markdown_artifact", lambda *_, **__: None)
        patch.setattr("wearline.flows.run_log.get_run_logger", logging.getLogger)
        patch.setattr("wearline.flows.run_log.flow_run", FlowRunContext())
        patch.setattr("wearline.cli.orchestrator.orchestrator", lambda _: nullcontext())
        yield
