"""Prefect tasks: coarse, thin calls into the library. Prefect neither hashes nor stores their arguments."""

from collections.abc import Callable
from typing import Any, cast

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.utilities.annotations import quote

from wearline.errors import StoreError


def stage[**P, R](function: Callable[P, R]) -> Task[P, R]:
    """Make a task that is retried when the store fails. Prefect neither hashes its inputs nor keeps its result."""
    return Task(
        function,
        cache_policy=NO_CACHE,
        persist_result=False,
        retries=2,
        retry_delay_seconds=[1, 3],
        retry_condition_fn=_store_failed,
    )


def opaque[R](argument: R) -> R:
    """Keep Prefect from walking through every item of a task's argument, in search of futures."""
    return cast(R, quote(argument))


def _store_failed(_task: Any, _run: Any, state: Any) -> bool:
    return isinstance(state.data, StoreError)
