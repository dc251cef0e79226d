"""`wearline backtest`."""

import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from wearline.cli.options import AsJson, FleetName, open_fleet, open_workspace
from wearline.cli.output import print_json, print_table, progress_bar, say
from wearline.errors import UsageError


def _length(meaning: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="LENGTH", help=meaning)  # type: ignore[no-any-return]


def _cost(meaning: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="AMOUNT", help=meaning)  # type: ignore[no-any-return]


def backtest(
    fleet_name: FleetName,
    every: Annotated[
        str | None, _length("The time between retrainings. By default six in all, with nightly refreshes.")
    ] = None,
    horizon: Annotated[
        str | None, _length("How early a case may come and still be a warning. By default, half the life.")
    ] = None,
    notice: Annotated[str | None, _length("The least warning with which a failure counts as caught.")] = None,
    breakdown_cost: Annotated[str | None, _cost("The cost of a failure that was missed.")] = None,
    repair_cost: Annotated[str | None, _cost("The cost of a planned repair, after a failure was caught.")] = None,
    visit_cost: Annotated[str | None, _cost("The cost of looking into a case.")] = None,
    inject: Annotated[
        bool, typer.Option("--inject", help="Add simulated faults of several sizes to the history.")
    ] = False,
    html: Annotated[Path | None, typer.Option(dir_okay=False, help="Write each asset's timeline to this file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Replay the stored history, and count the failures caught and the false cases. The store is only read.

    A LENGTH is a number of days or of the fleet's own units. With dates, it may also be 30min, 12h or 2w.
    """
    from wearline.backtest.options import Options

    costs = {"breakdown_cost": breakdown_cost, "repair_cost": repair_cost, "visit_cost": visit_cost}
    fleet = open_fleet(fleet_name)
    options = Options.parse(every=every, horizon=horizon, notice=notice, inject=inject, **costs)
    if html and not html.absolute().parent.is_dir():
        raise UsageError(f"--html is {html}, but there is no folder {html.parent}. Make it, or name another file.")
    from wearline.backtest import report, saved, wording

    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So the scratch store goes.
    try:
        with progress_bar(f"{fleet_name}: backtest", or_lines=True):
            found = report.backtest(fleet, options)
    finally:
        signal.signal(signal.SIGTERM, earlier)
    with suppress(OSError):  # The workspace may be read-only.
        saved.save_report(open_workspace().folder, found)
    if html:
        from wearline.dashboard.files import backtest_file

        html.write_text(backtest_file(found), encoding="utf-8")
    if as_json:
        print_json(found)
        return
    say(wording.headline(found))
    say(wording.format_options(found))
    say()
    print_table(["", "wearline", "limit rule"], wording.comparison(found))
    say()
    if found["injected"]:
        header, *rows = wording.summarize_injected(found)
        print_table(header, rows)
        say()
    say(f"The limit rule: {found['limit_rule']['rule']}")
    for note in found["notes"]:
        say(note, colour="yellow")
    say(f"Wrote each asset's timeline to {html}" if html else "--html FILE draws each asset's timeline.")
