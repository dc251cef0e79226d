"""What a person may choose for a backtest. The command and the dashboard check it alike, before any work is done."""

import math
import re
from typing import NamedTuple, Self

from wearline.errors import UsageError
from wearline.settings.monitoring import SECONDS_BY_UNIT


class Length(NamedTuple):
    """A length of time as an option gave it: a number of days or of the fleet's own units, or one with a suffix."""

    option: str
    number: float
    suffix: str

    @classmethod
    def parse(cls, option: str, text: str) -> Self:
        """Read a text such as `30` or `12h`."""
        number, suffix = re.findall(rf"(?s)^(.*?)({'|'.join(SECONDS_BY_UNIT)}|)$", text.strip())[0]
        if not 0 < _number(number) < math.inf:
            raise UsageError(
                f"--{option} is {text!r}. Give a number above 0, of days or of the fleet's own units. "
                "A fleet with dates also takes a length such as 30min, 12h or 2w."
            )
        return cls(option, float(number), suffix)

    def in_moments(self, unit: str) -> float:
        """Give it on the clock of a fleet that counts in this unit, which is in seconds where there are dates."""
        if unit == "days":
            return self.number * SECONDS_BY_UNIT[self.suffix or "d"]
        if self.suffix:
            raise UsageError(f"--{self.option} ends in {self.suffix!r}, but the fleet has no dates. Count in {unit}.")
        return self.number


class Costs(NamedTuple):
    """What a breakdown, a planned repair and a visit to a machine with a case each cost, in any one currency."""

    breakdown: float
    repair: float
    visit: float

    def of(self, *, missed: int, caught: int, cases: int) -> float:
        """Add up: a caught failure becomes a planned repair, and every case gets a visit."""
        return missed * self.breakdown + caught * self.repair + cases * self.visit


class Options(NamedTuple):
    """The choices, each None for its default.

    Attributes
    ----------
    every
        The time between retrainings.
    horizon
        How long before a failure or fault a case may be raised, and still be a warning of it.
    notice
        The least warning with which a failure counts as caught.
    inject
        Whether to add simulated faults.
    """

    every: Length | None = None
    horizon: Length | None = None
    notice: Length | None = None
    costs: Costs | None = None
    inject: bool = False

    @classmethod
    def parse(cls, *, inject: bool = False, **given: str | None) -> Self:
        """Read the texts of `every`, `horizon`, `notice`, `breakdown_cost`, `repair_cost` and `visit_cost`."""
        texts = {name: text for name, text in given.items() if text is not None}
        lengths = {name: Length.parse(name, texts[name]) for name in ("every", "horizon", "notice") if name in texts}
        costs = {name: _cost(name, texts[f"{name}_cost"]) for name in Costs._fields if f"{name}_cost" in texts}
        if costs and (lacking := [f"--{name}-cost" for name in Costs._fields if name not in costs]):
            raise UsageError(f"A cost estimate needs all three costs. Give {' and '.join(lacking)} too.")
        return cls(**lengths, costs=Costs(**costs) if costs else None, inject=inject)


def _cost(name: str, text: str) -> float:
    if not 0 <= _number(text) < 1e18:
        raise UsageError(f"--{name}-cost is {text!r}. Give a plain number that is not negative, such as 12000.")
    return float(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
