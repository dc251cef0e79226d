"""Settings of the `life` model."""

from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from wearline.settings.section import Section


class Life(Section):
    """Remaining life. Times are in days where the fleet has dates, and otherwise in its own unit."""

    horizon: float | None = Field(None, gt=0, allow_inf_nan=False)
    """Estimates beyond this read "more than". By default, two thirds of the median life."""
    indicator: str | None = None
    """The feature whose trend is extended to a failure level. By default, a learned health index."""
    failure_level: FiniteFloat | None = None
    """The indicator's value at failure. With it, a fleet that has had no failure gets a `life` model."""
    onset_level: FiniteFloat | None = None
    """The indicator's value when wear starts. By default, a clear rise over each asset's own baseline."""

    @model_validator(mode="after")
    def _levels_have_an_indicator(self) -> Self:
        if self.indicator is None and (self.failure_level, self.onset_level) != (None, None):
            raise ValueError("failure_level and onset_level need `indicator`, the feature that they are levels of")
        if self.onset_level is not None and self.onset_level == self.failure_level:
            raise ValueError("onset_level and failure_level must differ")
        return self
