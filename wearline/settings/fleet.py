"""The settings of a fleet, of either kind."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat

from wearline.settings.life import Life
from wearline.settings.monitoring import Cases
from wearline.settings.reading import TableReading, WaveformReading
from wearline.settings.signal import Signal
from wearline.settings.training import Training


class _Common(Training):
    margin: NonNegativeFloat | None = None
    """Readings this long before a fault or failure are not presumed healthy: days, or the fleet's time unit.
    By default, a fifth of the time since the last repair, and at most 7 days."""
    feature_function: str | None = Field(None, pattern=r"^[\w.]+:[\w.]+$")
    """Your own function, as `module:name`, whose [features](own-models.md#your-own-features) join the others."""
    life: Life = Life()
    cases: Cases = Cases()


class WaveformSettings(_Common, Signal, WaveformReading):
    """Machines that send recordings."""

    kind: Literal["waveform"] = "waveform"
    """`waveform` or `table`."""
    stopped_below: NonNegativeFloat | None = None
    """A recording with an RMS under this on every channel is of a stopped machine, as is one at 0 rpm.
    By default 0.005 g, where `unit` is an acceleration."""


class TableSettings(_Common, TableReading):
    """Machines that send rows of process values."""

    kind: Literal["table"] = "table"
    """`waveform` or `table`."""
    running_above: dict[str, float] = {}
    """Column = level, such as `{ speed = 100 }`. A row at or under the level is of a stopped machine."""
    context: list[str] | None = None
    """Columns that explain the others and open no case, such as load and ambient temperature. By default they are
    [inferred](anomaly.md#context)."""
    corrections: bool = False
    """Let a later file change a row that an earlier one gave, where it would otherwise be quarantined."""


FleetSettings = Annotated[WaveformSettings | TableSettings, Field(discriminator="kind")]
