"""Cases as they are stored. `wearline.monitoring` opens and ends them."""

from typing import Any, Literal

import pandas as pd
from pydantic import Field

from wearline.arrays import Floats
from wearline.data.documents import Document
from wearline.data.indicators import IndicatorRow
from wearline.data.order import ReadingReference, number_of
from wearline.data.people import PIPELINE

Level = Literal["watch", "alarm"]
Ending = Literal["cleared", "repaired", "failed", "closed"]

HEALTHY = "healthy"
"""The finding that nothing was wrong, in a fleet that has no healthy label of its own."""

_POSITIONS = ("start", "last_bad", "anchor", "last_over_limit", "end", "recovered")


class Case(Document):
    """One episode of trouble of one asset, with its number and what people did about it.

    Positions are those of `wearline.monitoring.positions`, and are times if the case is `timed`.

    Attributes
    ----------
    first_name
        The name that its asset had when it opened, if that has changed.
    violations, point, diagnosis
        Of its last reading that is as severe as the case: the abnormal indicator rows, the measurement point, and the
        physical diagnosis. That is no label until a person gives it as the `finding`.
    start, last_bad, end
        The positions of its first and last bad readings, and of its end.
    sources
        If it is not `timed`, the readings at its positions, by which it moves when a late file changes their numbers.
    numbered
        Its positions are numbers in a fleet with no times, where they can stand for times.
    last_over_limit
        The position of its last reading over a vibration limit.
    anchor
        A position within the episode as it was first seen, by which the case is known again after a replay.
    withdrawn
        Its episode is gone, because readings, limits or settings were corrected. It is kept for its history.
    alerted_level
        The highest level that an alert was sent for.
    finding_span
        The first and last positions that the finding labels, if the episode has changed since it was given.
    recovered
        For a closed case, the position at which a repair was recorded or the readings became clear.
    repaired, repair_event
        A person said that the fault was repaired, and the (time, is a date) of the `replacement` event that results.
    log
        Who did what, when and why. Every finding stays here, and the last one counts.
    """

    number: int
    asset: str
    level: Level
    violations: list[IndicatorRow]
    first_name: str | None = None
    point: str = ""
    diagnosis: list[dict[str, Any]] = []
    opened: float
    timed: bool
    start: float
    last_bad: float
    anchor: float = Field(alias="known_until")
    sources: list[ReadingReference] = []
    numbered: bool = False
    last_over_limit: float | None = None
    end: float | None = None
    ending: Ending | None = None
    withdrawn: bool = False
    alerted_level: Level | None = Field(None, alias="told")
    acknowledged_by: str | None = None
    shelved_until: float | None = None
    finding: str | None = None
    finding_span: tuple[float, float] | None = None
    recovered: float | None = None
    repaired: bool = False
    repair_event: tuple[float, bool] | None = None
    log: list[dict[str, Any]] = []

    @property
    def is_public(self) -> bool:
        """Whether a person has touched it or an alert has announced it, so that it must keep its number."""
        return self.alerted_level is not None or any(entry["who"] != PIPELINE for entry in self.log)

    @property
    def positions(self) -> set[float]:
        """All the positions that it names."""
        return {getattr(self, name) for name in _POSITIONS} - {None} | set(self.finding_span or ())

    def renumber(self, readings: pd.DataFrame, numbers: Floats) -> None:
        """Move it to the numbers that its asset's readings now have. A position with no source follows the nearest."""
        found = [(source, number_of(source, readings, numbers)) for source in self.sources]
        shifts = {source.position: number - source.position for source, number in found if number is not None}

        def moved(position: float) -> float:
            return position + shifts[min(shifts, key=lambda known: abs(known - position))]

        if any(shifts.values()):
            for name in _POSITIONS:
                setattr(self, name, None if (position := getattr(self, name)) is None else moved(position))
            self.finding_span = self.finding_span and (moved(self.finding_span[0]), moved(self.finding_span[1]))
            self.sources = [source._replace(position=moved(source.position)) for source in self.sources]

    def follow_names(self, names: dict[str, str]) -> None:
        """Take the asset's name of today, given that of each earlier one."""
        first = self.asset if self.first_name is None else self.first_name
        self.asset = names.get(first, first)
        self.first_name = None if self.asset == first else first

    def status(self, now: float) -> str:
        """Give `new`, `acknowledged` or `shelved` while it is open, and then how it ended."""
        if self.ending:
            return self.ending
        if self.shelved_until and now < self.shelved_until:
            return "shelved"
        return "acknowledged" if self.acknowledged_by else "new"

    def confirms_fault(self, normal: str | None) -> bool:
        """Say whether a person closed it with a fault as the finding, and did not say that it was repaired."""
        return self.ending == "closed" and self.finding not in (None, normal, HEALTHY) and not self.repaired

    def record(self, when: float, who: str, action: str, note: str = "", **facts: object) -> None:
        """Add an entry to the log."""
        self.log.append({"when": when, "who": who, "action": action, "note": note, **facts})
