"""What `sides.json` remembers of a split, so that each unit stays on its side."""

from typing import Any, Literal

from pydantic import Field

from wearline.data.documents import Document

Stage = Literal["unlabelled", "healthy", "fault"]
"""What was known of a unit when it was given its side. A later stage overrules an earlier one."""
STAGES: tuple[Stage, ...] = ("unlabelled", "healthy", "fault")

SIDES = "sides.json"


class SplitRecord(Document):
    """One split of a fleet. Units are named by their keys, as decimal text.

    Attributes
    ----------
    unlabelled, healthy, fault
        Whether each unit that was assigned at that stage is held out.
    by_hash
        The classes that have so many units that a hash decides their sides.
    block_edges
        By asset, the times at which its blocks begin.
    fault_spans
        By asset and key, the first and last time of each fault whose side is fixed.
    """

    unlabelled: dict[str, bool] = Field({})
    healthy: dict[str, bool] = Field({})
    fault: dict[str, bool] = Field({})
    by_hash: list[str] = Field([])
    block_edges: dict[str, list[float]] = Field({}, alias="edges")
    fault_spans: dict[str, dict[str, list[float]]] = Field({}, alias="spans")

    def assigned_at(self, stage: Stage) -> dict[str, bool]:
        return {"unlabelled": self.unlabelled, "healthy": self.healthy, "fault": self.fault}[stage]

    def as_json(self) -> dict[str, Any]:
        """Give the JSON data to store. Only a split by episode has edges and spans."""
        return {name: value for name, value in super().as_json().items() if value or name not in ("edges", "spans")}


class LifeSide(Document):
    """The side of a life that has failed, with the span of time by which it is known again."""

    first: float
    last: float
    held_out: bool
