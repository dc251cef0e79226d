"""The base of every table in `wearline.toml`."""

from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

_FORMAT_1_KEYS = {
    "asset", "channels", "columns", "confidence", "corrections", "date_order", "decimal", "denoise", "encoding",
    "epoch", "failure_level", "gate", "holdout", "horizon", "ignore", "indicator", "keep", "kind", "label",
    "label_if_none", "level", "life", "margin", "max_false_alarm_rate", "min_gmean", "min_units", "model",
    "model_options", "normal", "onset_level", "repeated_hour", "running_above", "sample_rate_hz", "seed", "split_by",
    "stopped_below", "tag", "time", "timezone", "unit", "value", "wavelet", "window", "worksheet",
}  # fmt: skip
"""The keys that stored hashes include even at their defaults. Never add to this set."""


class Section(BaseModel):
    """Frozen settings that refuse an unknown key. A field's docstring is its entry in the manual."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                (nearest,) = get_close_matches(key, cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}; the nearest known one is {nearest!r}")
        return given

    def dump_for_hash(self, keys: Collection[str]) -> dict[str, Any]:
        """Return the JSON values of `keys`, omitting any key newer than store format 1 that has its default.

        Adding a settings field therefore changes no stored hash until a user sets the field.
        """
        values = {}
        for key, dumped in self.model_dump(mode="json", include=set(keys)).items():
            value = getattr(self, key)
            if key in _FORMAT_1_KEYS or value != type(self).model_fields[key].default:
                values[key] = value.dump_for_hash(dumped) if isinstance(value, Section) else dumped
        return values
