"""What an indicator reports about one reading. These rows are stored with cases and series states."""

from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from wearline.data.documents import Document


class SeriesKey(NamedTuple):
    """Identifies the readings of one asset, from one source, at one measurement point. Unnamed parts are empty."""

    asset: str
    source: str
    point: str


class Status(IntEnum):
    """The severity of one reading for one indicator."""

    UNKNOWN = -1
    NORMAL = 0
    MARGINAL = 1
    """Inside the threshold, but within its hysteresis band: evidence neither to open nor to clear an alarm."""
    WATCH = 2
    ALARM = 3
    OVER_LIMIT = 4
    """Over an alarm limit, which needs no further evidence."""


class Reason(StrEnum):
    """What an indicator found."""

    VELOCITY = auto()
    RMS = auto()
    DIAGNOSIS = auto()
    FAULT = auto()
    SHORT_LIFE = auto()
    ANOMALY = auto()
    UNKNOWN_FAULT = auto()

    CLIPPED = auto()
    FLAT = auto()
    MISSING = auto()
    DEAD = auto()
    FROZEN = auto()

    NO_TIMESTAMP = auto()
    FUTURE_TIMESTAMP = auto()
    CLOCK_RESET = auto()


class IndicatorRow(Document):
    """One indicator's result for one reading.

    Attributes
    ----------
    position, timestamp
        The reading's sort key in its asset's history, and its stated time.
    value, expected, threshold, unit
        The measured value of `signal`, its value on a healthy machine, and the limit that it passed.
    point
        The measurement point that shows the violation. A recording of several points has none in its `series`.
    label, confidence
        The fault class and the confidence of a diagnosis; for a velocity, its severity zone.
    is_provisional
        The row comes from a model that has not passed the gate.
    text
        The message that store format 1 or 2 kept instead of these fields.
    """

    reason: Reason
    status: Status = Status.UNKNOWN
    series: SeriesKey | None = None
    position: float | None = None
    timestamp: float | None = None
    signal: str = ""
    value: float | str | None = None
    expected: float | str | None = None
    threshold: float | None = None
    unit: str = ""
    point: str = ""
    label: str = ""
    confidence: str = ""
    speed_rpm: float | None = None
    is_new_speed: bool = False
    is_provisional: bool = False
    text: str = ""
