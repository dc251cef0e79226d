"""Withholding a remaining life that would reassure about a machine that something else has found to be in trouble."""

from enum import StrEnum, auto
from typing import Any


class LifeBasis(StrEnum):
    """What an estimate of remaining life rests on: the `rul_basis` of a prediction."""

    WEAR = auto()
    EARLY_WEAR = auto()
    NO_WEAR = auto()
    AGE = auto()
    OUT_OF_RANGE = auto()
    """`rul_signal` is outside its training range, but the estimate is short."""
    UNKNOWN = auto()
    """The estimate must not be relied on: it is long although `rul_signal` is out of range, or it was withheld."""
    NO_TIMESTAMP = auto()


_BASIS_TEXTS = {
    LifeBasis.EARLY_WEAR: "early wear",
    LifeBasis.NO_WEAR: "no wear trend yet",
    LifeBasis.AGE: "from age alone",
    LifeBasis.OUT_OF_RANGE: "{} is outside the range that the model has seen",
    LifeBasis.UNKNOWN: "{} is outside the range seen in machines that lasted",
    LifeBasis.NO_TIMESTAMP: "the reading has no time",
}
_REASSURING = (LifeBasis.EARLY_WEAR, LifeBasis.NO_WEAR, LifeBasis.AGE)


def format_basis(basis: LifeBasis, signal: str | None) -> str:
    if basis == LifeBasis.UNKNOWN and not signal:
        return "something is wrong that the life model does not account for"
    return _BASIS_TEXTS.get(basis, "").format(signal)


def despite_trouble(verdict: dict[str, Any]) -> dict[str, Any]:
    """Give a verdict as it may be shown for a machine in trouble: its life stands only if that is a warning too."""
    basis = verdict.get("rul_basis")
    if basis in (None, LifeBasis.NO_TIMESTAMP) or (
        verdict["wearing"] and basis not in (*_REASSURING, LifeBasis.UNKNOWN)
    ):
        return verdict
    signal = verdict.get("rul_signal") if basis == LifeBasis.UNKNOWN else None
    note = f"unknown: {format_basis(LifeBasis.UNKNOWN, signal)}"
    return verdict | {
        "rul": None,
        "rul_low": 0.0,
        "rul_high": None,
        "rul_note": note,
        "rul_basis": LifeBasis.UNKNOWN,
        "rul_signal": signal,
    }
