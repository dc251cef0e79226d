"""Words that decisions, cases and pages share."""

import re
from collections.abc import Mapping
from typing import Any

_UNITS_BY_SUFFIX = {
    "_db": "dB", "_mm_s": "mm/s", "_hz": "Hz", "_rpm": "rpm", "_kw": "kW", "_bar": "bar", "_kpa": "kPa", "_psi": "psi",
    "_degc": "°C", "_degf": "°F",
}  # fmt: skip


def counted(number: int, noun: str) -> str:
    """Write "1 asset" or "3 assets"."""
    return f"{number:,} {noun if number == 1 else plural(noun)}"


def plural(noun: str) -> str:
    return noun + ("es" if noun.endswith("ch") else "s")


def class_name(label: str) -> str:
    """Write a label so that it cannot be taken for a count: `1` is fault 1."""
    return f"fault {label}" if re.fullmatch(r"-?[\d.]+", label) else label


def fault_name(label: str) -> str:
    """Write a label as people say it: `outer_race` is an outer race fault."""
    words = class_name(label).replace("_", " ")
    return f"{words} fault" if words.endswith(("race", "ball", "cage")) else words


def finding_in_words(finding: Mapping[str, Any]) -> str:
    """Write what a recording's diagnosis found, where, and how surely."""
    where = f" at {point_in_words(finding['point'])}" if finding["point"] else ""
    return f"Diagnosed {fault_name(finding['fault'])}{where}, with {finding['confidence']} confidence"


def point_in_words(point: str) -> str:
    """Write a measurement point as people do: `motor_nde_v` is motor NDE V."""
    return " ".join(
        word.upper() if len(word) < 4 and word not in ("end", "fan", "non") else word for word in point.split("_")
    )


def format_number(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    return "\N{EN DASH}" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def split_unit(feature: str) -> tuple[str, str]:
    """Return a feature's display name, and the unit that its name ends in, if any.

    Examples
    --------
    >>> split_unit("ch1.band_640-704hz_db")
    ('ch1 band 640-704 Hz', 'dB')
    """
    suffix = next((suffix for suffix in _UNITS_BY_SUFFIX if feature.endswith(suffix)), "")
    name = re.sub(r"(?<=\d)hz", " Hz", feature.removesuffix(suffix))
    return re.sub(r"_|\.(?!\d)", " ", name), _UNITS_BY_SUFFIX.get(suffix, "")
