"""A bearing's defect orders, from its designation, its geometry or the orders themselves."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any

from wearline.features import DEFECTS, defect_orders

_SAME_DESIGN = r"(2?RS[HLR1]?|2?RZ|2?Z|ZZ|DDU?|VV|LL[BU]|EE|NR?|C[2-5NM]|JEM|EXPLORER)*"
"""Suffixes for seals, shields, snap rings and clearance."""
_SPELLINGS = {"outer": "outer_race", "bpfo": "outer_race", "inner": "inner_race", "bpfi": "inner_race", "ftf": "cage"}
_FORMS = "a designation (6205), a geometry (9,7.94,39.04) or orders (outer=3.585,inner=5.415,ball=4.714,cage=0.398)"


@dataclass(frozen=True)
class Bearing:
    """The rates at which a rolling bearing's defects strike, as multiples of the shaft's frequency.

    Attributes
    ----------
    outer_race, inner_race, ball, cage : float
        That of the ball is twice its spin, since a defect on it strikes both races in each turn.

    Examples
    --------
    >>> from wearline.diagnosis import Bearing
    >>> round(Bearing.parse("SKF 6205-2RS").outer_race, 3)
    3.585
    >>> Bearing.parse("9,7.94,39.04") == Bearing.from_geometry(9, 7.94, 39.04)
    True
    """

    outer_race: float
    inner_race: float
    ball: float
    cage: float

    def __post_init__(self) -> None:
        if not (0 < self.cage < 1 < self.outer_race <= self.inner_race < 500 and 0.5 < self.ball < 500):
            raise ValueError(
                f"no bearing has the orders {self.orders}: the cage's is under 1, and the outer race's is over 1 and "
                "at most the inner race's. Give them as multiples of the shaft's speed, not in Hz"
            )

    @property
    def orders(self) -> dict[str, float]:
        """The four orders, by fault."""
        return {fault: getattr(self, fault) for fault in DEFECTS}

    @classmethod
    def from_geometry(
        cls, rolling_elements: float, element_diameter: float, pitch_diameter: float, contact_angle_deg: float = 0
    ) -> Bearing:
        """Work the orders out from the geometry.

        Parameters
        ----------
        rolling_elements : int
            The balls or rollers in one row.
        element_diameter, pitch_diameter : float
            In any one unit.
        contact_angle_deg : float, default=0
            0 for a radial bearing.

        Returns
        -------
        Bearing
            Its four orders.
        """
        if rolling_elements % 1:
            raise ValueError(f"a geometry starts with the number of rolling elements; got {rolling_elements:g}")
        return cls(*defect_orders(rolling_elements, element_diameter, pitch_diameter, contact_angle_deg).tolist())

    @classmethod
    def parse(cls, text: str, own: Mapping[str, str] | None = None) -> Bearing:
        """Read a designation, a geometry or orders.

        Parameters
        ----------
        text : str
            Such as `6205`, `9,7.94,39.04` or `outer=3.585,inner=5.415,ball=4.714,cage=0.398`.
        own : mapping of str to str, optional
            A plant's own designations, each with its geometry or orders.

        Returns
        -------
        Bearing
            Its four orders.

        Raises
        ------
        ValueError
            If the text is none of these, or names a bearing that is unknown or has designs that differ.
        """
        named = {_key(name): description for name, description in (own or {}).items()}
        text = named.get(_key(text), text)
        if "=" in text:
            return cls._from_orders(text)
        if re.fullmatch(r"[\d.\s]+([,;])[\d.\s]+(\1[\d.\s]+){1,2}", text):
            return cls.from_geometry(*map(float, re.split("[,;]", text)))
        return _look_up(text)

    @classmethod
    def _from_orders(cls, text: str) -> Bearing:
        parts = [part.partition("=") for part in re.split("[,;]", text.lower())]
        orders = {_SPELLINGS.get(name.strip(), name.strip()): value for name, _, value in parts}
        if set(orders) - {"bsf"} | ({"ball"} if "bsf" in orders else set()) != set(DEFECTS) or len(parts) != 4:
            raise ValueError(f"{text!r} does not give each of four orders once. Give {_FORMS}")
        try:
            values = {name: float(value) for name, value in orders.items()}
        except ValueError:
            raise ValueError(f"{text!r} has an order that is not a number. Give {_FORMS}") from None
        if "bsf" in values:
            # Makers list the ball's spin or twice that under this name, and the cage's order tells which.
            ratio = max(1 - 2 * values["cage"], 1e-3)
            spin = values.pop("bsf")
            values["ball"] = spin if spin > 0.7 * (1 - ratio**2) / ratio else 2 * spin
        return cls(**values)


@cache
def catalogue() -> list[dict[str, Any]]:
    """List the bearings that are known by name.

    Returns
    -------
    list of dict
        Each one's `designation`, `maker`, `bearing` and `source`.

    Examples
    --------
    >>> from wearline.diagnosis import catalogue
    >>> "6205" in [each["designation"] for each in catalogue()]
    True
    """
    text = resources.files(__package__).joinpath("bearings.toml").read_text(encoding="utf-8")
    return [entry | {"bearing": Bearing.parse(entry["bearing"])} for entry in tomllib.loads(text)["bearings"]]


def _key(text: str) -> str:
    return re.sub(r"[\W_]", "", text.upper())


def _look_up(text: str) -> Bearing:
    makers = "|".join({entry["maker"].upper() for entry in catalogue()} | {"NTN", "KOYO", "NACHI", "TIMKEN"})
    maker, rest = re.findall(rf"^({makers}|)(.*)$", _key(text))[0]
    found = [entry for entry in catalogue() if re.fullmatch(_key(entry["designation"]) + _SAME_DESIGN, rest)]
    if not found:
        known = ", ".join(dict.fromkeys(entry["designation"] for entry in catalogue()))
        raise ValueError(f"the bearing {text!r} is not in the catalogue, which has {known}. Give {_FORMS}")
    found = [entry for entry in found if entry["maker"].upper() == maker] or found
    found = [entry for entry in found if entry.get("variant") == rest] or found
    first: Bearing = found[0]["bearing"]
    if any(abs(entry["bearing"].outer_race / first.outer_race - 1) > 0.015 for entry in found):
        designs = " and ".join(f"{entry['maker']} {entry.get('variant', entry['designation'])}" for entry in found)
        raise ValueError(f"bearings called {text!r} differ inside. Name one of {designs}, or give its geometry")
    return first
