"""What the assets sheet says of a machine's parts and limits."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from wearline.diagnosis import Bearing, Zones

GEOMETRY = ("rolling_elements", "element_diameter", "pitch_diameter")
_BEARING = (*GEOMETRY, "contact_angle_deg", "bearing", "orders")
_OF_THE_SHAFT = ("vanes", "gear_teeth")

Row = Mapping[str, Any]


class Parts(NamedTuple):
    """What turns at one measurement point. With an empty `point`, it holds for the whole machine.

    Attributes
    ----------
    orders
        The defect orders of its bearing.
    speed_ratio
        The speed of its shaft over the machine's.
    """

    point: str = ""
    orders: tuple[float, ...] | None = None
    speed_ratio: float = 1.0
    vanes: int | None = None
    gear_teeth: tuple[int, ...] = ()


class Limits(NamedTuple):
    """A machine's velocity levels. Unless others are set, its class makes zone C a warning and D an alarm."""

    warning_mm_s: float | None = None
    alarm_mm_s: float | None = None
    machine_class: str | None = None

    @classmethod
    def of(cls, machine: Row) -> Limits:
        zones = Zones.of(machine["machine_class"]) if "machine_class" in machine else None
        return cls(
            machine.get("velocity_warning_mm_s", zones and zones.c_mm_s),
            machine.get("velocity_limit_mm_s", zones and zones.d_mm_s),
            machine.get("machine_class"),
        )

    def severity(self, velocity_mm_s: float | None) -> str | None:
        """Name the zone of a velocity with its source, if the machine has a class."""
        if self.machine_class is None or velocity_mm_s is None:
            return None
        return Zones.of(self.machine_class).describe(velocity_mm_s)


def geometry_of(row: Row) -> tuple[float, ...] | None:
    """Give a bearing's geometry, if the row has all of it."""
    if all(name in row for name in GEOMETRY):
        return (*(row[name] for name in GEOMETRY), row.get("contact_angle_deg", 0.0))
    return None


def parts_of(machine: Row, points: Mapping[str, Row]) -> tuple[Parts, ...]:
    """Give the machine's own parts, and then each point's. Nothing if the sheet gives at most a geometry."""
    if not points and not machine.keys() & {"orders", "speed_ratio", *_OF_THE_SHAFT}:
        return ()
    found = [_parts("", machine)]
    for point, row in sorted(points.items()):
        replaced = (_BEARING if row.keys() & set(_BEARING) else ()) + _OF_THE_SHAFT * (row.get("speed_ratio", 1) != 1)
        found.append(_parts(point, {name: value for name, value in machine.items() if name not in replaced} | {**row}))
    return tuple(found)


def checked_orders(row: Row, own_bearings: Mapping[str, str]) -> tuple[float, ...] | None:
    """Give the orders of the bearing that a row names. Beside a geometry, the name is only a note.

    Raises `ValueError` if that, or anything else that only a diagnosis can check, is wrong.
    """
    Limits.of(row)
    _teeth(row)
    if geometry := geometry_of(row):
        Bearing.from_geometry(*geometry)
        return None
    return tuple(Bearing.parse(row["bearing"], own_bearings).orders.values()) if "bearing" in row else None


def _parts(point: str, row: Row) -> Parts:
    geometry = geometry_of(row)
    orders = row.get("orders") or (geometry and tuple(Bearing.from_geometry(*geometry).orders.values()))
    vanes = int(row["vanes"]) if "vanes" in row else None
    return Parts(point, orders or None, row.get("speed_ratio", 1.0), vanes, _teeth(row))


def _teeth(row: Row) -> tuple[int, ...]:
    counts = re.split(r"[\s,;/+]+", row["gear_teeth"].strip()) if "gear_teeth" in row else []
    if not all(re.fullmatch(r"[1-9]\d*(\.0)?", count) and float(count) > 3 for count in counts):
        raise ValueError(
            f"`gear_teeth` is {row['gear_teeth']!r}; list the teeth of each gear on the shaft, as in 23 41"
        )
    return tuple(int(float(count)) for count in counts)
