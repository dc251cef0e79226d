"""The result of a check."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from wearline.errors import WearlineError


class Finding(NamedTuple):
    """The result of one check. A `warning` needs a look, and a `fault` stops some part of the pipeline."""

    check: str
    state: Literal["ok", "warning", "fault"]
    detail: str
    remedy: str = ""


def attempt(check: str, remedy: str, test: Callable[[], str | Finding]) -> Finding:
    """Run a test that gives what it saw, or raises a fault."""
    try:
        found = test()
    except (WearlineError, OSError) as error:
        return Finding(check, "fault", str(error), remedy)
    return found if isinstance(found, Finding) else Finding(check, "ok", found)
