"""The severity zones of ISO 20816-3 and ISO 10816-7, by a machine's class."""

import re
from bisect import bisect_left
from typing import NamedTuple

_MEANINGS = {
    "A": "the level of a new machine",
    "B": "fit for long running",
    "C": "not fit for long running",
    "D": "severe enough to do damage",
}


class Zones(NamedTuple):
    """The RMS velocities, in mm/s, at which zones B, C and D begin, with the standard and the class that give them.

    Attributes
    ----------
    standard, machine : str
        The standard, and the class of machine in words.
    b_mm_s, c_mm_s, d_mm_s : float
        Where each zone begins.

    Examples
    --------
    >>> from wearline.diagnosis import Zones
    >>> Zones.of("Group 2, rigid").describe(3.1)
    'zone C of ISO 20816-3 for a machine of 15 to 300 kW on a rigid support: not fit for long running'
    """

    standard: str
    machine: str
    b_mm_s: float
    c_mm_s: float
    d_mm_s: float

    @staticmethod
    def of(machine_class: str) -> Zones:
        """Look a class up, however it is spaced. Raises `ValueError` if it is unknown.

        Parameters
        ----------
        machine_class : str
            One of `MACHINE_CLASSES`.

        Returns
        -------
        Zones
            The zones of that class.
        """
        name = "_".join(re.findall(r"[a-z]+|\d+", machine_class.lower()))
        if name not in MACHINE_CLASSES:
            raise ValueError(f"the machine class {machine_class!r} is none of {', '.join(MACHINE_CLASSES)}")
        return MACHINE_CLASSES[name]

    def zone(self, velocity_mm_s: float) -> str:
        """Give A, B, C or D. A velocity on a boundary is in the lower zone.

        Parameters
        ----------
        velocity_mm_s : float
            An RMS velocity.

        Returns
        -------
        str
            The zone's letter.
        """
        return "ABCD"[bisect_left([self.b_mm_s, self.c_mm_s, self.d_mm_s], velocity_mm_s)]

    def describe(self, velocity_mm_s: float) -> str:
        """Name the zone with its source and its meaning.

        Parameters
        ----------
        velocity_mm_s : float
            An RMS velocity.

        Returns
        -------
        str
            The words that a case shows.
        """
        zone = self.zone(velocity_mm_s)
        return f"zone {zone} of {self.standard} for {self.machine}: {_MEANINGS[zone]}"


MACHINE_CLASSES = {
    "group_1_rigid": Zones("ISO 20816-3", "a machine of over 300 kW on a rigid support", 2.3, 4.5, 7.1),
    "group_1_flexible": Zones("ISO 20816-3", "a machine of over 300 kW on a flexible support", 3.5, 7.1, 11.0),
    "group_2_rigid": Zones("ISO 20816-3", "a machine of 15 to 300 kW on a rigid support", 1.4, 2.8, 4.5),
    "group_2_flexible": Zones("ISO 20816-3", "a machine of 15 to 300 kW on a flexible support", 2.3, 4.5, 7.1),
    "pump_1_small": Zones("ISO 10816-7", "a category I pump of up to 200 kW", 2.5, 4.0, 6.6),
    "pump_1_large": Zones("ISO 10816-7", "a category I pump of over 200 kW", 3.5, 5.0, 7.6),
    "pump_2_small": Zones("ISO 10816-7", "a category II pump of up to 200 kW", 3.2, 5.1, 8.5),
    "pump_2_large": Zones("ISO 10816-7", "a category II pump of over 200 kW", 4.2, 6.1, 9.5),
}
"""By the name that `machine_class` takes. docs/faults.md gives the sources."""
