"""The units in which vibration is measured, however files and people spell them."""

import re
import unicodedata
from typing import NamedTuple


class Motion(NamedTuple):
    """A unit's size in metres and seconds, and how often its quantity is differentiated to give an acceleration."""

    in_si: float
    derivatives: int


_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "in": 0.0254, "ft": 0.3048, "mil": 2.54e-5}
MOTIONS = {"g": Motion(9.80665, 0), "mg": Motion(9.80665e-3, 0), "ug": Motion(9.80665e-6, 0)} | {
    length + per: Motion(metres, derivatives)
    for length, metres in _METRES.items()
    for derivatives, per in enumerate(("/s2", "/s", ""))
}
QUANTITIES = ("acceleration", "velocity", "displacement")
VOLTS = {"v": 1.0, "mv": 1e-3, "uv": 1e-6}

_SPELLINGS = {
    "gs": "g", "gn": "g", "ms2": "m/s2", "mps2": "m/s2", "mms": "mm/s", "ips": "in/s", "mils": "mil", "micron": "um",
    "microns": "um", "volt": "v", "volts": "v", "millivolt": "mv", "millivolts": "mv", "count": "counts",
    "lsb": "counts",
}  # fmt: skip
_NO_UNIT = ("none", "-", "eu", "unitless", "unknown", "undefined")


def unit_name(text: str) -> str:
    """Give a unit's one spelling, or nothing for a placeholder.

    Examples
    --------
    >>> unit_name("m/s²"), unit_name("ft/sec^2"), unit_name("µm"), unit_name("Volts"), unit_name("NONE")
    ('m/s2', 'ft/s2', 'um', 'v', '')
    """
    unit = re.sub(r"[\s^*_'\[\]()·]|â", "", unicodedata.normalize("NFKC", text).casefold())
    unit = re.sub(r"inch(es)?", "in", re.sub(r"sec(onds?)?", "s", unit)).replace("\N{MINUS SIGN}", "-")
    # Libraries put a replacement character for the ² and the µ of a Windows code page.
    unit = re.sub(r"(/s/s|/s\ufffd|\.?s-2)$", "/s2", re.sub("^[μ\ufffd]", "u", unit))
    return "" if unit in _NO_UNIT else _SPELLINGS.get(unit, unit)


def is_acceleration(unit: str) -> bool:
    return unit in MOTIONS and not MOTIONS[unit].derivatives


class Sensitivity(NamedTuple):
    """What a sensor gives, in its `output` unit, for one of a unit of `motion`."""

    size: float
    output: str
    motion: str

    @classmethod
    def parse(cls, text: str) -> Sensitivity:
        """Read a text such as `100 mV/g`. Raises `ValueError` if it is none."""
        parts = re.fullmatch(r"\s*(\d*\.?\d+(?:[eE][-+]?\d+)?)\s*([^/\d][^/]*)/(.+)", text)
        if not parts or not float(parts[1]) or unit_name(parts[3]) not in MOTIONS:
            raise ValueError(f"{text!r} is no sensitivity, such as '100 mV/g', '4 mV/(mm/s)' or '16384 counts/g'")
        return cls(float(parts[1]), unit_name(parts[2]), unit_name(parts[3]))

    def per(self, unit: str) -> float | None:
        """Give the motion for one of a channel's unit; None if that is not the sensor's output. No unit means volts."""
        if self.output in VOLTS and (unit or "v") in VOLTS:
            return VOLTS[unit or "v"] / VOLTS[self.output] / self.size
        return 1 / self.size if unit in ("", self.output) else None
