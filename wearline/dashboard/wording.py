"""How the pages write times, numbers and names."""

import math
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote

from wearline.formatting import counted, fault_name, format_number, point_in_words, split_unit
from wearline.models.kind import Figure
from wearline.models.life.reassurance import LifeBasis, format_basis

_WITHOUT_ESTIMATE = (LifeBasis.UNKNOWN, LifeBasis.NO_TIMESTAMP)
_RULES = {
    "leaks": "No leaks",
    "evidence": "Enough evidence",
    "gmean": "Ga above the floor",
    "recall": "No fault class missed",
    "false_alarms": "False alarms within budget",
    "better": "Better than the champion",
    "beats_age": "Better than age alone",
    "beats_champion": "Better than the champion",
    "keeps_detection": "Detects what the champion does",
    "keeps_gmean": "Ga no worse than before",
    "keeps_error": "Error no worse than before",
    "keeps_classes": "Judged on every earlier fault",
    "keeps_alarms": "Keeps the champion's alarms",
}


def ago(moment: float | str | None) -> str:
    if moment is None:
        return "never"
    seconds = time.time() - _seconds(moment)
    return "just now" if seconds < 60 else f"{duration(seconds)} ago"


def duration(seconds: float) -> str:
    for unit, size, least in (("day", 86_400, 2), ("hour", 3600, 2), ("minute", 60, 1)):
        if seconds >= size * least:
            return counted(int(seconds // size), unit)
    return f"{seconds:.1f} s"


def when(moment: float | str, dated: bool = True) -> str:
    """Write a moment in UTC, or a time on a fleet's own clock."""
    if not dated:
        return f"time {float(moment):,.10g}"
    date = datetime.fromtimestamp(_seconds(moment), UTC)
    return f"{date.day} {date:%b %Y, %H:%M} UTC"


def figure(value: float | None, shown: Figure) -> str:
    return format_number(None) if value is None else shown.form.format(value)


def words(name: str) -> str:
    text = name.replace("_", " ")
    return text[:1].upper() + text[1:]


def feature(name: str) -> str:
    """Write `ch1.band_640-704hz_db` as `ch1 band 640-704 Hz (dB)`."""
    label, unit = split_unit(name)
    return f"{label} ({unit})" if unit else label


def format_life_length(prediction: dict[str, Any], dated: bool) -> str:
    """Return a remaining life, such as `12 days` or `more than 60 days`."""
    if prediction["rul_basis"] in _WITHOUT_ESTIMATE:
        return "unknown"
    length = _format_life(prediction["rul"], prediction)
    return f"{length} {'day' if length == '1' else 'days'}" if dated else length


def format_life_details(prediction: dict[str, Any]) -> str:
    """Return the range of a remaining life and its basis, such as `8 to 20; no wear trend yet`."""
    basis = format_basis(LifeBasis(prediction["rul_basis"]), feature(prediction.get("rul_signal") or ""))
    if prediction["rul_basis"] in _WITHOUT_ESTIMATE:
        return basis
    low, high = (_format_life(prediction[name], prediction) for name in ("rul_low", "rul_high"))
    bounds = f"{low} to {high}" if prediction["wearing"] else "" if low == high else f"at least {low}"
    return "; ".join(filter(None, [bounds, basis]))


def _format_life(value: float, prediction: dict[str, Any]) -> str:
    horizon = prediction.get("rul_horizon") or math.inf
    text = f"{value:,.0f}" if value >= 10 or 15 <= horizon < math.inf else f"{value:.2g}"
    return f"more than {text}" if math.isclose(value, horizon) else text


def asset_url(row: dict[str, Any]) -> str:
    return f"/fleets/{row['fleet']}/asset?name={quote(row['asset'], safe='')}"


def _seconds(moment: float | str) -> float:
    return datetime.fromisoformat(moment).timestamp() if isinstance(moment, str) else moment


FILTERS: dict[str, Callable[..., str]] = {
    "rule": lambda name: _RULES.get(name) or words(name),
    "asset_name": lambda row: str(row["asset"] or f"All of {row['fleet']}"),
    "criticality": lambda level: {1: "Low", 2: "Medium", 3: "High"}.get(level) or f"{level:g}",
    "counted": counted,
    "fault_name": fault_name,
    "ago": ago,
    "asset_url": asset_url,
    "duration": duration,
    "feature": feature,
    "figure": figure,
    "life_length": format_life_length,
    "life_details": format_life_details,
    "number": format_number,
    "point": point_in_words,
    "when": when,
    "words": words,
}
