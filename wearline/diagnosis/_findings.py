"""What a diagnosis says."""

from dataclasses import dataclass, field
from typing import Literal

Confidence = Literal["low", "medium", "high"]
CONFIDENCES: tuple[Confidence, ...] = ("low", "medium", "high")

NEXT_CHECKS = {
    "outer_race": "Check the lubricant for metal, and record again soon to see how fast it grows. Plan a new bearing.",
    "inner_race": "Plan a new bearing soon, as this damage shows late at the sensor. Check the fit on the shaft.",
    "ball": "Check the lubricant for metal, and record again soon: this damage comes and goes. Plan a new bearing.",
    "cage": "Inspect the bearing at the first stop, as a cage can break with little warning. Check its lubrication.",
    "unbalance": "Look for deposits or lost parts on the rotor, and check the phase for a bent shaft before balancing.",
    "misalignment": "Measure axially on both sides of the coupling, then check the alignment and the soft foot.",
    "looseness": "Check the holding-down bolts, the base and the bearing's fits.",
    "gear": "Check the oil for metal, and inspect the teeth of this shaft's gear for wear or a break.",
    "vane_pass": "Check that the machine runs near its design flow, and inspect the vanes and their clearance.",
}


@dataclass(frozen=True)
class Finding:
    """One fault that a recording shows.

    Attributes
    ----------
    fault : str
        `outer_race`, `inner_race`, `ball`, `cage`, `unbalance`, `misalignment`, `looseness`, `gear` or `vane_pass`.
    evidence : str
        What was seen, in a sentence.
    confidence : {"low", "medium", "high"}
        How sure the finding is. It says nothing of how bad the fault is.
    next_check : str
        What an analyst would do to confirm it.
    channel : str
        The channel that shows it best.
    order : float
        The fault's first line, as a multiple of the shaft's frequency.
    band_hz : (float, float) or None
        The band that was demodulated, for a bearing's fault.
    """

    fault: str
    evidence: str
    confidence: Confidence
    next_check: str
    channel: str
    order: float
    band_hz: tuple[float, float] | None = None


@dataclass(frozen=True)
class Speed:
    """The shaft's speed during a recording.

    Attributes
    ----------
    rpm : float
        The mean.
    source : {"tachometer", "refined", "stated", "estimated"}
        A stated speed is refined where the shaft's harmonics show. With none stated, it is estimated from them.
    range_rpm : (float, float) or None
        The lowest and the highest, where a varying speed was followed.
    """

    rpm: float
    source: Literal["tachometer", "refined", "stated", "estimated"]
    range_rpm: tuple[float, float] | None = None


@dataclass(frozen=True)
class Diagnosis:
    """All that one recording shows.

    Attributes
    ----------
    findings : list of Finding
        The surest first; empty when nothing is found.
    speed : Speed or None
        None if the machine is at rest, or if none was stated and the recording shows none.
    velocity_mm_s : float or None
        The RMS velocity of the worst channel; None with no unit, or if the recording is too short to measure it.
    scores : dict of str to float
        For each of a bearing's faults, how far its family of lines stands out. Noise gives about 1, and a fault is
        named from 4. Empty if the bearing could not be checked.
    notes : list of str
        What could not be checked, and why.
    """

    findings: list[Finding] = field(default_factory=list)
    speed: Speed | None = None
    velocity_mm_s: float | None = None
    scores: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
