"""The indicators that need no model: the velocity limit, the RMS baseline, physical diagnosis and clipping."""

import json
from typing import Any

import numpy as np
import pandas as pd

from wearline.alarms.indicators import IndicatorContext, IndicatorResult, Reading, classify_ratios
from wearline.arrays import Codes
from wearline.data.conditions import decode_condition
from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.data.machines import Limits
from wearline.features import DEFECTS

_DAMAGE = (*DEFECTS, "gear")


def check_velocity(rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Compare the velocity with the asset's warning and alarm limits."""

    def build_row(reading: Reading) -> IndicatorRow:
        limits = Limits(*(reading[name] for name in Limits._fields))
        velocity = reading["velocity_mm_s"]
        is_alarm = limits.alarm_mm_s is not None and velocity > limits.alarm_mm_s
        return IndicatorRow(
            reason=Reason.VELOCITY,
            signal="velocity",
            value=velocity,
            threshold=limits.alarm_mm_s if is_alarm else limits.warning_mm_s,
            unit="mm/s",
            point=reading["velocity_point"] or "",
            label=limits.severity(velocity) or "",
        )

    warnings = _classify_levels(rows, rows["velocity_mm_s"] / rows["warning_mm_s"], Status.WATCH)
    alarms = _classify_levels(rows, rows["velocity_mm_s"] / rows["alarm_mm_s"], Status.OVER_LIMIT)
    return IndicatorResult(np.maximum(warnings, alarms), build_row)


def check_rms(rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Compare the RMS with `alarm_rms_ratio` times its baseline."""
    alarm_ratio = context.fleet.settings.cases.alarm_rms_ratio

    def build_row(reading: Reading) -> IndicatorRow:
        threshold = alarm_ratio * reading["rms"] / reading["rms_ratio"]
        return IndicatorRow(reason=Reason.RMS, threshold=threshold, **_get_rms_fields(reading, context))

    return IndicatorResult(_classify_levels(rows, rows["rms_ratio"] / alarm_ratio, Status.OVER_LIMIT), build_row)


def check_diagnosis(rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Report diagnosed damage as `WATCH`, since a diagnosis does not measure severity."""

    def build_row(reading: Reading) -> IndicatorRow:
        finding = find_damage(reading["findings"])
        assert finding
        return IndicatorRow(
            reason=Reason.DIAGNOSIS,
            label=finding["fault"],
            confidence=finding["confidence"],
            point=finding["point"],
            **_get_rms_fields(reading, context),
        )

    return IndicatorResult(_classify_recordings(rows, has_damage(rows["findings"])), build_row)


def check_clipping(rows: pd.DataFrame, context: IndicatorContext) -> IndicatorResult:
    """Report a clipped channel as `WATCH`: the vibration exceeds the sensor's range."""
    clipped_channels = {
        condition: ", ".join(name for name, fault in decode_condition(condition).items() if fault == Reason.CLIPPED)
        for condition in rows["condition"].unique()
    }
    return IndicatorResult(
        _classify_recordings(rows, rows["condition"].map(clipped_channels) != ""),
        lambda reading: IndicatorRow(reason=Reason.CLIPPED, signal=clipped_channels[reading["condition"]]),
    )


def find_damage(findings: str | None) -> dict[str, Any] | None:
    """Return the most confident bearing or gear defect in a reading's stored findings, unless its confidence is low.

    Rotor faults are not damage: whether they matter depends on the vibration level that the plant allows.
    """
    candidates = (finding for finding in json.loads(findings or "[]") if finding["confidence"] != "low")
    return next((finding for finding in candidates if finding["fault"] in _DAMAGE), None)


def has_damage(findings: pd.Series[Any]) -> pd.Series[bool]:
    return findings.astype(object).map(find_damage, na_action="ignore").notna()


def _classify_levels(rows: pd.DataFrame, ratios: pd.Series, violation_status: Status) -> Codes:
    """Classify level / threshold ratios. A low level counts only if the machine runs and its sensors work.

    A machine over an alarm limit cannot be stopped, whatever its tachometer says.
    """
    can_violate = (rows["condition"] != "stopped") | (violation_status == Status.OVER_LIMIT)
    is_valid = (rows["condition"] == "ok") | ((ratios > 1) & can_violate)
    return classify_ratios(ratios.where(is_valid).to_numpy(float), violation_status)


def _classify_recordings(rows: pd.DataFrame, is_abnormal: pd.Series) -> Codes:
    return np.select([is_abnormal, rows["condition"] == "ok"], [Status.WATCH, Status.NORMAL], Status.UNKNOWN)


def _get_rms_fields(reading: Reading, context: IndicatorContext) -> dict[str, Any]:
    if reading["rms_ratio"] is None:
        return {}
    return {
        "signal": reading["rms_channel"],
        "value": reading["rms"],
        "expected": reading["rms"] / reading["rms_ratio"],
        "unit": getattr(context.fleet.settings, "acceleration_unit", None) or "",
        "speed_rpm": reading["speed_rpm"],
    }
