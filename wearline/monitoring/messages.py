"""The text of indicator rows and remaining lives, for the CLI, the dashboard and notifications. Nothing parses it."""

from wearline.data.cases import Case
from wearline.data.indicators import IndicatorRow, Reason, Status
from wearline.features import DEFECTS
from wearline.formatting import counted, fault_name, finding_in_words, format_number, point_in_words, split_unit

CLOCK_FAULTS = {
    Reason.NO_TIMESTAMP: "has no time",
    Reason.FUTURE_TIMESTAMP: "is dated in the future",
    Reason.CLOCK_RESET: "is dated long before earlier files",
}

_GENERAL_CHECK = (
    "Ask what has changed in its duty, and check the sensor's mounting. If neither explains it, inspect it."
)
_LIMIT_CHECK = "Confirm the level with a handheld meter, and decide whether the machine may keep running."
_CHECKS_BY_REASON = {
    Reason.VELOCITY: "Find the cause in the velocity spectrum, and plan to correct it at the next stop.",
    Reason.CLIPPED: "Measure with a handheld meter: the true level is higher than the sensor can show.",
    Reason.SHORT_LIFE: "Plan the repair before the low end of the range.",
}
_CHECKS_BY_FAULT = {
    "cavitation": "Check the suction pressure, the strainer and the valve positions.",
    "unbalance": "Look for a high line at shaft speed. Check the rotor for deposits or damage.",
    "misalignment": "Look for a high line at twice shaft speed. Check the coupling and the alignment.",
    "looseness": "Look for many harmonics of shaft speed. Check the bolts and the base.",
    **dict.fromkeys(DEFECTS, "Look for the bearing's frequency in the envelope spectrum. Check lubrication and heat."),
}


def format_violation(row: IndicatorRow) -> str:
    """Return one sentence, without its period, that names the signal, its value and the expected value."""
    if row.text:
        return row.text
    text = _format_reason(row) + (" (unproven model)" if row.is_provisional else "")
    names_point = row.reason in (Reason.VELOCITY, Reason.DIAGNOSIS)
    return f"At {point_in_words(row.point)}: {text}" if row.point and not names_point else text


def format_concerns(case: Case) -> list[str]:
    return [format_violation(row) for row in case.violations]


def format_sensor_faults(faults: list[IndicatorRow], point: str) -> str:
    dead = [row.signal for row in faults if row.reason == Reason.DEAD]
    parts = [f"it no longer sends {', '.join(dead)}"] if dead else []
    for row in faults:
        if row.reason == Reason.FROZEN:
            parts.append(f"signal {row.signal} is frozen at {format_number(row.value)}")
        elif row.reason != Reason.DEAD:
            parts.append(f"channel {row.signal} is {row.reason}")
    text = ", ".join(parts)
    return f"At {point_in_words(point)}: {text}" if point else text[0].upper() + text[1:]


def get_next_check(case: Case) -> str:
    """Return the check for the case's first violation. That of a diagnosis follows it, or replaces an equal one."""
    row = case.violations[0]
    is_over_limit = row.status == Status.OVER_LIMIT
    check = _CHECKS_BY_REASON.get(row.reason) or _CHECKS_BY_FAULT.get(row.label, _GENERAL_CHECK)
    check = _LIMIT_CHECK if is_over_limit else check
    if not case.diagnosis:
        return check
    finding = case.diagnosis[0]
    is_replaced = row.reason in (Reason.DIAGNOSIS, Reason.VELOCITY) or {row.label, finding["fault"]} <= {*DEFECTS}
    return str(finding["next_check"]) if is_replaced and not is_over_limit else f"{check} {finding['next_check']}"


def _format_reason(row: IndicatorRow) -> str:
    match row.reason:
        case Reason.VELOCITY:
            location = f" at {point_in_words(row.point)}" if row.point else ""
            limit_name = "limit" if row.status == Status.OVER_LIMIT else "warning level"
            zone = f", in {row.label}" if row.label else ""
            return f"Velocity {row.value:.1f} mm/s{location}, over its {limit_name} of {row.threshold:g}{zone}"
        case Reason.RMS:
            return _format_rms(row)
        case Reason.DIAGNOSIS:
            diagnosis = finding_in_words({"fault": row.label, "point": row.point, "confidence": row.confidence})
            return f"{diagnosis}: {_format_rms(row)}" if row.signal else diagnosis
        case Reason.CLIPPED:
            return f"Vibration exceeds the sensor's range (clipped: {row.signal})"
        case Reason.SHORT_LIFE:
            life, lead_time = (
                counted(round(max(float(days or 0), 1)), row.unit) for days in (row.value, row.threshold)
            )
            return f"May fail within {life}, against a lead time of {lead_time}"
        case Reason.FAULT:
            title = f"Signs of {fault_name(row.label)}"
        case Reason.UNKNOWN_FAULT:
            title = "Unusual, like no known fault"
        case _:
            title = "Unlike healthy"
    title += ", at a speed that is new for it" if row.is_new_speed else ""
    if row.value is None:
        return title
    name, unit = split_unit(row.signal)
    expected = _format_value(row.expected, unit) if row.threshold is None else f"under {row.threshold:g}"
    return f"{title}: {name} {_format_value(row.value, unit)}, expected {expected}"


def _format_rms(row: IndicatorRow) -> str:
    ratio = float(row.value or 0) / float(row.expected or 1)
    speed = f" at {row.speed_rpm:,.0f} rpm" if row.speed_rpm else ""
    return (
        f"RMS of channel {row.signal} is {_format_value(row.value, row.unit)}, {ratio:,.1f} times "
        f"its baseline of {_format_value(row.expected, row.unit)}{speed}"
    )


def _format_value(value: float | str | None, unit: str) -> str:
    return f"{format_number(value)} {unit}".rstrip()
