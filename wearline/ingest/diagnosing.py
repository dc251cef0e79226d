"""What is taken from a whole recording, point by point: its velocity, and the faults that physics can name."""

import json
from dataclasses import asdict
from typing import NamedTuple

import numpy as np

from wearline import diagnosis, features, readers
from wearline.data.machines import Parts
from wearline.data.sheets import Facts

FAMILY_FEATURES = [f"{fault}_family" for fault in features.DEFECTS]
_USUAL_WARNING_MM_S = 4.5


class Examined(NamedTuple):
    """What a recording shows.

    Attributes
    ----------
    velocity_mm_s, velocity_point
        The RMS velocity of its worst channel, and that channel's point.
    findings
        As JSON, the surest first; None if there is none.
    scores
        The values of `FAMILY_FEATURES`; empty if no bearing could be checked.
    """

    velocity_mm_s: float
    velocity_point: str
    findings: str | None
    scores: list[float]


def examine(
    waveform: readers.Waveform, rate_hz: float, speed_rpm: float | None, unit: str | None, facts: Facts, *, sound: bool
) -> Examined:
    """Measure a recording and, if its machine runs and its sensors are `sound`, diagnose it."""
    waveform, velocities, findings, scores = waveform.without_tachometer(), [], [], []
    warning_mm_s, by_point = facts.warning_mm_s or _USUAL_WARNING_MM_S, dict[Parts, list[int]]()
    for at, channel in enumerate(waveform.channels):
        by_point.setdefault(facts.parts_at(channel), []).append(at)
    for parts, own in by_point.items():
        signals = waveform.signals if len(by_point) == 1 else waveform.signals[own]
        rpm = speed_rpm and speed_rpm * parts.speed_ratio
        by_channel = features.velocity_rms_mm_s(signals, rate_hz, unit, rpm) if unit else np.full(len(own), np.nan)
        velocity = float(by_channel.max())
        velocities.append((velocity, parts.point))
        # With no bearing or gear to look for, nothing is named under the warning level.
        if sound and (parts.orders or parts.gear_teeth or velocity >= warning_mm_s):
            found = diagnosis.diagnose(
                signals,
                rate_hz,
                speed_rpm=rpm,
                bearing=diagnosis.Bearing(*parts.orders) if parts.orders else None,
                unit=unit,
                channels=[waveform.channels[at] for at in own],
                tachometer=waveform.tachometer if parts.speed_ratio == 1 else None,
                vanes=parts.vanes,
                gear_teeth=parts.gear_teeth,
                warning_mm_s=warning_mm_s,
                velocities_mm_s=by_channel,
            )
            findings += [asdict(finding) | {"point": parts.point} for finding in found.findings]
            scores += [[found.scores[fault] for fault in features.DEFECTS]] if found.scores else []
    findings.sort(key=lambda finding: -diagnosis.CONFIDENCES.index(finding["confidence"]))
    return Examined(
        *max(velocities, key=lambda each: np.nan_to_num(each[0], nan=-1)),
        json.dumps(findings) if findings else None,
        np.max(scores, axis=0).tolist() if scores else [],
    )
