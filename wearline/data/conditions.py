"""The stored `condition` of a reading: `ok`, `stopped`, or a list of sensor faults such as `flat: x, clipped: y`."""

from collections.abc import Mapping

from wearline.data.indicators import Reason


def encode_condition(faults: Mapping[str, str | None]) -> str:
    """Return the condition of a running machine from each channel's fault, which is None for a working sensor."""
    return ", ".join(f"{fault}: {channel}" for channel, fault in faults.items() if fault) or "ok"


def decode_condition(condition: str) -> dict[str, Reason]:
    """Return the fault of each faulty channel."""
    parts = (part.partition(": ") for part in condition.split(", "))
    return {channel: Reason(fault) for fault, _, channel in parts if fault in Reason}
