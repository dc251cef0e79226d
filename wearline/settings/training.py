"""Settings of splits, the `fault` model and the gate."""

from typing import Any, Literal

from pydantic import Field

from wearline.settings.section import Section


class Gate(Section):
    """What a challenger must show before it serves."""

    min_units: int = Field(3, ge=1)
    """Held-out units that a fault class needs to enter Ga, and held-out failures that a `life` model needs."""
    min_gmean: float = Field(0.70, ge=0, le=1)
    """The floor on Ga."""
    max_false_alarm_rate: float = Field(0.02, gt=0, le=1)
    """The budget: the share of healthy readings that may be flagged."""
    false_cases_per_asset_year: float = Field(1.0, gt=0, allow_inf_nan=False)
    """The rate of false cases that the `anomaly` model's limits are set for, where readings have dates."""
    confidence: float = Field(0.90, ge=0.5, lt=1)
    """The confidence of the bootstrap and of the bounds on false alarms."""


class Training(Section):
    """How a fleet's models are trained and promoted."""

    normal: str | None = None
    """The healthy label. Leave it out where there is none."""
    split_by: Literal["asset", "episode", "recording", "row"] | None = None
    """The unit that is held out whole. By default, the strongest that the data allows."""
    holdout: float = Field(0.3, gt=0, lt=1)
    """The share of units that is held out."""
    seed: int = Field(0, ge=0)
    """The seed of splits and models."""
    model: str = "FaultClassifier"
    """The classifier of the `fault` model, by its name in `wearline.estimators`, or as `module:name`: any scikit-learn
    classifier or pipeline, or a function that makes one."""
    model_options: dict[str, Any] = {}
    """Arguments for that classifier."""
    trust: list[str] = []
    """Packages, or single functions, that a stored model may be built from, beside those of `model`."""
    keep: list[str] = []
    """Features that may stay although they seem to give the label away."""
    promotion: Literal["automatic", "manual"] = "automatic"
    """With `manual`, a challenger that passes waits for a person's approval."""
    gate: Gate = Gate()
