"""From a recording and what is known of its machine to a diagnosis."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from wearline import features
from wearline.arrays import finite_or_none
from wearline.diagnosis._analysis import Analysis, analyse
from wearline.diagnosis._bearings import Bearing
from wearline.diagnosis._families import CLEAR, LIKELY, NAMED, Family
from wearline.diagnosis._findings import CONFIDENCES, NEXT_CHECKS, Confidence, Diagnosis, Finding
from wearline.diagnosis._lines import Spectra, Values
from wearline.diagnosis._tones import Tones

_PARTS = {
    "outer_race": "the outer race's rate",
    "inner_race": "the inner race's rate",
    "ball": "twice the ball's spin",
    "cage": "the cage's rate",
}


def diagnose(
    signals: ArrayLike,
    sample_rate_hz: float,
    *,
    speed_rpm: float | None = None,
    bearing: Bearing | str | None = None,
    unit: str | None = None,
    channels: Sequence[str] | None = None,
    tachometer: ArrayLike | None = None,
    pulses_per_turn: int | None = None,
    vanes: int | None = None,
    gear_teeth: Sequence[int] = (),
    warning_mm_s: float = 4.5,
    velocities_mm_s: ArrayLike | None = None,
) -> Diagnosis:
    """Name the faults that a recording shows, as a vibration analyst would.

    Parameters
    ----------
    signals : array-like of shape (samples,) or (channels, samples)
        Accelerations at one measurement point, as they were recorded.
    sample_rate_hz : float
        The samples a second.
    speed_rpm : float, optional
        The shaft's speed, to within 4%. With neither this nor a tachometer, it is estimated.
    bearing : Bearing or str, optional
        Or a text that `Bearing.parse` reads. Without it, no bearing fault is named.
    unit : {"g", "m/s2"}, optional
        Without it no level is known, so only a bearing's faults are named.
    channels : sequence of str, optional
        The names of the channels; by default `ch1`, `ch2` and so on.
    tachometer : array-like of shape (samples,), optional
        A tachometer's pulses, recorded beside the signals.
    pulses_per_turn : int, optional
        By default, the whole number that suits `speed_rpm`, or else 1.
    vanes : int, optional
        The number of vanes or blades on the shaft.
    gear_teeth : sequence of int, default=()
        The number of teeth of each gear on the shaft.
    warning_mm_s : float, default=4.5
        The overall velocity from which unbalance, misalignment, looseness and vane-pass trouble are named.
    velocities_mm_s : array-like of shape (channels,), optional
        What `velocity_rms_mm_s` gives at `speed_rpm`, if the caller has measured that already.

    Returns
    -------
    Diagnosis
        The findings, the speed and the velocity.

    References
    ----------
    Randall and Antoni, "Rolling element bearing diagnostics: a tutorial", Mechanical Systems and Signal Processing 25,
    2011.

    Examples
    --------
    A simulated resonance at 3 kHz, which is struck 3.585 times a turn:

    >>> import numpy as np
    >>> from wearline.diagnosis import diagnose
    >>> seconds = np.arange(24000) / 12000
    >>> since_strike = seconds % (60 / 1797 / 3.585)
    >>> signal = np.exp(-800 * since_strike) * np.sin(2 * np.pi * 3000 * since_strike)
    >>> signal += np.random.default_rng(0).normal(0, 0.2, len(signal))
    >>> [each.fault for each in diagnose(signal, 12000, speed_rpm=1797, bearing="6205").findings]
    ['outer_race']
    """
    signals = _checked(signals, sample_rate_hz, speed_rpm)
    channels = [f"ch{number + 1}" for number in range(len(signals))] if channels is None else channels
    if len(channels) != len(signals):
        raise ValueError(f"signals has {len(signals)} channels, which need a name each; got {channels!r}")
    pulses = None if tachometer is None else np.asarray(tachometer, np.float64)
    if pulses is not None and pulses.shape != signals.shape[1:]:
        raise ValueError(f"tachometer needs {signals.shape[1]} samples, as the signals have; got shape {pulses.shape}")
    bearing = Bearing.parse(bearing) if isinstance(bearing, str) else bearing

    found, notes = analyse(signals, sample_rate_hz, speed_rpm, bearing, pulses, pulses_per_turn)
    speed, velocities = found and found.speed, np.full(len(signals), np.nan)
    if velocities_mm_s is not None and not (speed and speed.source != "stated" and speed.rpm < features.SLOW_RPM):
        velocities = np.asarray(velocities_mm_s, np.float64)
    elif unit:
        velocities = features.velocity_rms_mm_s(signals, sample_rate_hz, unit, speed.rpm if speed else speed_rpm)
    if np.isnan(velocities).any():
        lack = "The recording is too short to measure its velocity" if unit else "No unit is given"
        notes.append(f"{lack}, so unbalance, misalignment, looseness, gears and vanes are not checked.")
    if bearing is None:
        notes.append("No bearing is given, so its faults are not checked.")
    if found is None:
        return Diagnosis(velocity_mm_s=finite_or_none(velocities.max()), notes=notes)

    findings = [_bearing_finding(family, found, channels) for family in _named(found)]
    if unit and found.is_long_enough:
        by_fault: dict[str, Finding] = {}
        for at in np.argsort(-velocities)[: np.count_nonzero(~np.isnan(velocities))]:
            tones = Tones(_velocities(found, at, unit), found.shaft_hz, channels[at], float(velocities[at]))
            by_fault = {each.fault: each for each in tones.findings(warning_mm_s, vanes, gear_teeth)} | by_fault
        findings += by_fault.values()
    if found.speed.source == "estimated":
        findings = [replace(each, confidence=_less_sure(each.confidence)) for each in findings]
    findings.sort(key=lambda finding: -CONFIDENCES.index(finding.confidence))
    scores = {family.fault: family.score for family in found.families}
    return Diagnosis(findings, found.speed, finite_or_none(velocities.max()), scores, notes)


def _checked(signals: ArrayLike, sample_rate_hz: float, speed_rpm: float | None) -> Values:
    signals = np.atleast_2d(signals)
    if signals.ndim != 2 or signals.dtype.kind not in "fiu" or signals.shape[1] <= len(signals):
        raise ValueError(f"signals must be real, of shape (channels, samples); got {signals.dtype} of {signals.shape}")
    if not np.isfinite(signals).all():
        raise ValueError("signals has gaps or infinite values; fill them, as `wearline.readers.read_waveform` does")
    if not 0 < sample_rate_hz < np.inf or not 0 <= (speed_rpm or 0) < np.inf:
        raise ValueError(
            f"sample_rate_hz must be positive, and speed_rpm 0 or more; got {sample_rate_hz} and {speed_rpm}"
        )
    # An offset goes first, or single precision would be spent on it.
    return np.asarray(signals - signals.mean(axis=1, keepdims=True, dtype=np.float64), np.float32)


def _named(found: Analysis) -> list[Family]:
    """Keep the strongest family, and any other that is clear and not much weaker: one defect gives many lines."""
    if not found.families:
        return []
    first, *others = found.families
    least = CLEAR if found.speed.source == "estimated" else LIKELY if first.fault == "cage" else NAMED
    # Between two weak families it is better to say nothing, except that a damaged ball also excites the races.
    is_close = first.score < CLEAR and first.fault != "ball" and others[0].score > first.score / 2
    if first.score < least or is_close:
        return []
    return [first, *(each for each in others if each.score >= max(CLEAR, first.score / 2))]


def _bearing_finding(family: Family, found: Analysis, channels: Sequence[str]) -> Finding:
    band, beside = found.bands[family.band], "cage" if family.fault == "ball" else "shaft"
    sidebands = f", with {family.sidebands} of 4 sidebands at the {beside}'s rate" if family.sidebands else ""
    harmonics = "one harmonic" if family.harmonics == 1 else f"{family.harmonics} harmonics"
    evidence = (
        f"The envelope of {band.low_hz:,.0f} to {band.high_hz:,.0f} Hz shows {harmonics} of "
        f"{family.order * found.shaft_hz:.1f} Hz, which is {_PARTS[family.fault]} ({family.order:.3f} times the "
        f"shaft's){sidebands}."
    )
    confidence = CONFIDENCES[(family.score >= LIKELY) + (family.score >= CLEAR)]
    band_hz = float(round(band.low_hz)), float(round(band.high_hz))
    next_check, order = NEXT_CHECKS[family.fault], round(family.order, 4)
    return Finding(family.fault, evidence, confidence, next_check, channels[band.channel], order, band_hz)


def _velocities(found: Analysis, channel: int, unit: str) -> Spectra:
    amplitudes = found.amplitudes
    in_mm_s = features.as_velocity(amplitudes.places, amplitudes.values[channel : channel + 1], unit)
    return Spectra(in_mm_s, amplitudes.step).in_orders(found.shaft_hz)


def _less_sure(confidence: Confidence) -> Confidence:
    return CONFIDENCES[max(CONFIDENCES.index(confidence) - 1, 0)]
