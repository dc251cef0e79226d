"""Settings that say how a fleet's files are read. A change to most of them has the files read again."""

from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import PositiveFloat, field_validator, model_validator

from wearline.settings.section import Section
from wearline.settings.units import Sensitivity
from wearline.settings.work_orders import WorkOrders


class Reading(Section):
    """Settings for the files of either kind of fleet, and for its sheets."""

    encoding: str = "utf-8"
    """The encoding of text files, such as `cp1252` or `gb18030`."""
    timezone: str = "UTC"
    """The zone of times that carry none, such as `Europe/Berlin`."""
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year in dates such as `01/02/2024`, where a file leaves it open."""
    repeated_hour: Literal["first", "second", "in_order"] | None = None
    """Which is meant when clocks go back. `in_order` is the first until an asset's times step back."""
    epoch: Literal["s", "ms", "us", "ns", "excel"] | None = None
    """Read times that are numbers as dates: `s`, `ms`, `us` or `ns` since 1970, or `excel` for Excel's days."""
    missing_values: list[float] | None = None
    """Numbers that stand for no value. By default, codes such as -999 and -9999 where no measurement is near them."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark in numbers such as `1,234`, where a file leaves it open."""
    columns: list[str] | None = None
    """Column names for files that have no header."""
    exclude: list[str] = []
    """Patterns of file names to leave out, such as `temp_*.csv`. A bare ending, such as `*.csv`, spares the sheets."""
    worksheet: str | None = None
    """The worksheet to read, where several of a workbook hold data."""
    work_orders: list[WorkOrders] = []
    """A maintenance system's exports, each as a table `[[fleets.NAME.work_orders]]`."""
    bearings: dict[str, str] = {}
    """The plant's own bearings, for the assets sheet: name = geometry or orders, as in `{ X1 = "8,6.7,28.5" }`."""

    def work_orders_for(self, name: str) -> WorkOrders | None:
        """Give the settings for a file that is an export of work orders."""
        return next((each for each in self.work_orders if each.is_for(name)), None)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except LookupError:
            raise ValueError(f"{encoding!r} is not an encoding, such as 'utf-8' or 'cp1252'") from None
        return encoding

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, zone: str) -> str:
        try:
            ZoneInfo(zone)
        except KeyError, ValueError, OSError:
            raise ValueError(f"{zone!r} is not a time zone, such as 'UTC' or 'Europe/Berlin'") from None
        return zone


class WaveformReading(Reading):
    """How recordings are read."""

    sample_rate_hz: PositiveFloat
    """Recordings at another rate are resampled to this one. One that states no rate is taken to have it."""
    channels: dict[str, str] = {}
    """Channel name = column, variable or pattern. By default, all numeric ones."""
    unit: Literal["g", "m/s2", "mm/s", "in/s", "m/s", "um", "mm", "mil"] | None = None
    """The unit of samples that state none. All become accelerations: in m/s2 if that is the unit, and else in g."""
    sensitivity: str | dict[str, str] = {}
    """For channels in volts or counts, such as `"100 mV/g"`; or a table of channel or pattern = sensitivity."""
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    """The unit of a recording's time column that states none, where the fleet's rate does not settle it."""

    @property
    def acceleration_unit(self) -> str | None:
        """The unit of the signals once they are read, if it is known."""
        return self.unit and ("m/s2" if self.unit == "m/s2" else "g")

    @model_validator(mode="after")
    def _sensitivities_can_be_used(self) -> Self:
        for text in [self.sensitivity] if isinstance(self.sensitivity, str) else self.sensitivity.values():
            Sensitivity.parse(text)
            if not self.unit:
                raise ValueError('`sensitivity` needs `unit`, such as "g"')
        return self


class TableReading(Reading):
    """How tables are read."""

    label: str | list[str] | None = None
    """The column of fault labels, or a list of one-hot columns, each named after its fault."""
    label_if_none: str | None = None
    """The label of a row in which no one-hot column is set. By default it is unlabelled."""
    asset: str | None = None
    """The column that names the machine."""
    time: str | None = None
    """The column of times: dates, or a number such as cycles. `row` counts the rows of a file that has none."""
    ignore: list[str] = []
    """Columns that are not features."""
    tag: str | None = None
    """In a historian's long form, with one value a row: the column that names the measurement."""
    value: str = "value"
    """In the long form: the column of values."""

    @model_validator(mode="after")
    def _long_form_has_times(self) -> Self:
        if self.tag and not self.time:
            raise ValueError("`tag` needs `time`, which says which values make one reading")
        return self
