"""Telling whoever watches a run how far it has come."""

from collections.abc import Callable
from contextvars import ContextVar

Watcher = Callable[[str, int, int | None], None]
"""Takes what is being done, how much of it is done, and how much there is, if that is known."""

watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


def report(doing: str, done: int = 0, total: int | None = None) -> None:
    if show := watcher.get():
        show(doing, done, total)
