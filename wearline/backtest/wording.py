"""A backtest's figures in words, as the terminal, the dashboard and the HTML file show them."""

from datetime import UTC, datetime
from statistics import median
from typing import Any

from wearline.data.dataset import SECONDS_A_DAY
from wearline.formatting import counted

Json = dict[str, Any]
_NONE = "\N{EN DASH}"


def headline(report: Json) -> str:
    """Say what was replayed."""
    span = " to ".join(moment(report[name], report["unit"]) for name in ("first", "last"))
    watched = length(report["asset_time"], report["unit"])
    if (report["asset_months"] or 0) >= 1:
        watched = f"{report['asset_months']:,.1f} asset-months"
    return (
        f"{counted(report['readings'], 'reading')} of {counted(len(report['assets']), 'asset')}, from {span}: "
        f"{watched} in all, with {counted(len(report['retrainings']), 'retraining')} and "
        f"{len(report['refreshes']):,} refreshes of the baselines."
    )


def format_options(report: Json) -> str:
    """State the options that the counts depend on."""
    options, unit = report["options"], report["unit"]
    schedule = f"every {length(options['every'], unit)}" if options["every"] else "on the default schedule"
    horizon = length(options["horizon"], unit) if options["horizon"] else "half the time since the last repair"
    notice = length(options["notice"], unit) if options["notice"] else "any"
    injected = f" Simulated failures: {len(report['injected']):,}." * options["inject"]
    return f"Retraining: {schedule}. Earliest warning: {horizon}. Least warning: {notice}.{injected}"


def summarize_injected(report: Json) -> list[list[str]]:
    """Return a header, and for each size of injected fault how many were caught and how early."""
    rows = [["Size in standard deviations", "Caught", "Median warning", "Example"]]
    for size in sorted({fault["size"] for fault in report["injected"]}):
        faults = [fault for fault in report["injected"] if fault["size"] == size]
        caught = [fault for fault in faults if fault["caught_at"] is not None]
        warnings = [
            (fault["end"] - fault["caught_at"]) / (SECONDS_A_DAY if report["unit"] == "days" else 1) for fault in caught
        ]
        example = f"{caught[0]['signal']} {caught[0]['change']:+.3g}" if caught else _NONE
        rows.append(
            [
                f"{size:g}",
                f"{len(caught)} of {len(faults)}",
                length(median(warnings) if caught else None, report["unit"]),
                example,
            ]
        )
    return rows


def comparison(report: Json) -> list[tuple[str, str, str]]:
    """Give each figure's title, and its values for the pipeline and for the limit rule."""
    own, limit = (_figures(each, report) for each in (report, report["limit_rule"]))
    return [(title, own[title], limit[title]) for title in own]


def moment(time: float, unit: str) -> str:
    """Write a moment on a fleet's clock. Dates are in UTC."""
    if unit == "days":
        return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M}"
    return f"{'reading' if unit == 'readings' else 'time'} {time:,.10g}"


def length(value: float | None, unit: str) -> str:
    """Write a length of time that is given in the report's unit. One of under two days gets a smaller unit."""
    if value is None:
        return _NONE
    for smaller, in_larger in (("hours", 24), ("minutes", 60), ("seconds", 60)) if unit == "days" else ():
        if 0 < abs(value) < 2:
            value, unit = value * in_larger, smaller
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{number} {unit.removesuffix('s') if number == '1' else unit}"


def _figures(found: Json, report: Json) -> dict[str, str]:
    """Word one method's figures, leaving out those that the history gives no ground for."""
    unit, shown = report["unit"], {}
    if found["failures"]:
        shown["Failures caught"] = f"{found['caught']:,} of {found['failures']:,}"
        shown["Failures caught by chance"] = f"{found['caught_by_chance']:,.1f}"
        shown["Failures caught by an alarm"] = f"{found['caught_in_alarm']:,}"
        shown["Failures missed"] = f"{found['missed']:,}"
        shown["Median warning"] = length(found["median_warning"], unit)
    if found["faults"]:
        shown["Faults caught"] = f"{found['faults_caught']:,} of {found['faults']:,}"
        shown["Faults caught by chance"] = f"{found['faults_caught_by_chance']:,.1f}"
        shown["Faults missed"] = f"{found['faults_missed']:,}"
        shown["Median time of a fault's case"] = _delay(found["median_delay"], unit)
        shown["Faulty readings flagged"] = _percent(found["faulty_readings_flagged"])
    shown["Healthy readings flagged"] = _percent(found["healthy_readings_flagged"])
    shown["False cases"] = f"{found['false_cases']:,} of {len(found['cases']):,}"
    shown["False cases that were alarms"] = f"{found['false_alarms']:,}"
    per, key = ("asset-month", "asset_month") if unit == "days" else (f"1,000 {unit}", "1000")
    rate = found[f"false_cases_per_{key}"]
    shown[f"False cases per {per}"] = _NONE if rate is None else f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"
    shown["Undecided cases"] = f"{found['undecided_cases']:,}"
    shown["Time in alarm"] = _percent(found["time_in_alarm"])
    shown["Time with a watch or an alarm"] = _percent(found["time_with_case"])
    if report["costs"]:
        shown["Cost"] = _money(found["cost"])
        shown["Cost of running to failure"] = _money(report["run_to_failure_cost"])
        shown["Saved against that"] = _money(report["run_to_failure_cost"] - found["cost"])
    return shown


def _delay(delay: float | None, unit: str) -> str:
    if not delay:
        return _NONE if delay is None else "at its start"
    return f"{length(abs(delay), unit)} {'before' if delay < 0 else 'after'} its start"


def _percent(share: float | None) -> str:
    return _NONE if share is None else f"{share:.1%}"


def _money(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00")
