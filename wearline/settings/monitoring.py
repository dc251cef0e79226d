"""Settings of asset states, cases and alerts."""

import re
from typing import Annotated

from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, field_validator

from wearline.settings.section import Section

SECONDS_BY_UNIT = {"min": 60.0, "s": 1.0, "h": 3600.0, "d": 86_400.0, "w": 604_800.0}


def parse_duration(text: str) -> float:
    """Return the seconds of a duration such as `90min`, or raise `ValueError`."""
    match = re.fullmatch(rf"\s*(\d{{1,9}}(?:\.\d+)?)\s*({'|'.join(SECONDS_BY_UNIT)})\s*", text)
    if not match or not float(match[1]):
        raise ValueError(
            f'expected a count, or a duration above 0 such as "30s", "10min", "6h", "2d" or "1w"; got {text!r}'
        )
    return float(match[1]) * SECONDS_BY_UNIT[match[2]]


class Cases(Section):
    """When a fleet's cases open and clear."""

    open_after: Annotated[int, Field(ge=1, le=100)] | str | None = None
    """How long readings must be abnormal to open a case: a duration such as `"6h"`, or a count, where 3 means 3 of the
    last 5. By default, [up to an hour and at least 3 readings](operating.md#evidence)."""
    clear_after: Annotated[int, Field(ge=1, le=200)] | str | None = None
    """How long readings must stay a tenth or more inside their limit to clear it: a duration or a count. By default,
    up to five hours and at least 5 readings."""
    alarm_rms_ratio: float = Field(4, gt=1, allow_inf_nan=False)
    """A recording is an alarm at once when a channel's RMS is over this many times its baseline at like speed."""
    lead_time: float | None = Field(None, ge=0, allow_inf_nan=False)
    """A reading is bad when the low end of its remaining life is under this: days, or the fleet's time unit.
    By default, a quarter of the life model's horizon, and at most 14 days."""
    silent_after_hours: float | None = Field(None, gt=0)
    """An asset has no recent data after this long. By default, three of its usual intervals, and at least an hour."""

    @field_validator("open_after", "clear_after", mode="wrap")
    @classmethod
    def _check_evidence(cls, value: object, handler: ValidatorFunctionWrapHandler) -> object:
        """Validate by the value's type, so that an error names one problem and not each member of the union."""
        if isinstance(value, str) and not value.isdigit():
            parse_duration(value)
            return value
        try:
            return handler(int(value) if isinstance(value, str) else value)
        except ValidationError as error:
            raise ValueError(f"{error.errors()[0]['msg']}; got {value!r}") from None


class Alerts(Section):
    """How alerts are sent. The addresses are secrets: set WEARLINE_WEBHOOK_URL and WEARLINE_HEARTBEAT_URL."""

    dashboard_url: str | None = Field(None, pattern=r"^https?://[^\s<>|@]+$")
    """The dashboard's address as people reach it, for links in alerts."""
    late_after_minutes: float = Field(30, gt=0)
    """The dashboard calls the pipeline late when no run has scored for this long."""
