"""`wearline report`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from wearline.cli.options import AsJson, FleetName, open_fleet
from wearline.cli.output import print_json, say


def report(
    fleet_name: FleetName,
    case: Annotated[int | None, typer.Argument(metavar="[CASE]", help="A case's number. By default, the week.")] = None,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", dir_okay=False, help="By default, named after the case or the day.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a case, or the fleet's last seven days, as one printable HTML file."""
    fleet = open_fleet(fleet_name)
    from wearline.dashboard import files, reports

    found = reports.week_report(fleet) if case is None else reports.case_report(fleet, case)
    subject = f"week-{datetime.now(UTC):%Y-%m-%d}" if case is None else f"case-{case}"
    out = out or Path(f"{fleet.name}-{subject}.html")
    out.write_text(files.report_file(fleet, found), encoding="utf-8")
    if as_json:
        print_json(found | {"file": str(out)})
    else:
        say(f"Wrote {out}")
