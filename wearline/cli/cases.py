"""`wearline cases`: the morning's list, and what a person does about it."""

import sys
import time
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import typer

from wearline.cli.options import AsJson, FleetName, OneFleetOrAll, open_fleet, open_workspace
from wearline.cli.output import print_json, print_table, say
from wearline.data.people import local_user
from wearline.errors import UsageError

app = typer.Typer(help="List, acknowledge, shelve, close and reopen cases.", invoke_without_command=True)

Number = Annotated[int, typer.Argument(metavar="CASE", help="The case's number.")]
Ended = Annotated[bool, typer.Option("--all", help="Ended cases too.")]
Note = Annotated[str, typer.Option(help="A remark for the case's history.")]


@app.callback()
def by_default(context: typer.Context, ended: Ended = False, as_json: AsJson = False) -> None:
    if context.invoked_subcommand is None:
        list_cases(ended=ended, as_json=as_json)
    elif ended:
        raise UsageError("Put --all after `list`, as in `wearline cases list FLEET --all`.")


@app.command("list")
def list_cases(
    fleet_name: OneFleetOrAll = None,
    ended: Ended = False,
    as_json: AsJson = False,
) -> None:
    """List the open cases and the confirmed faults that await repair, the most pressing first."""
    from collections import Counter

    from wearline.monitoring import states
    from wearline.monitoring.fleet_state import FleetState

    now, fleet_states = time.time(), [(fleet, FleetState.load(fleet)) for fleet in open_workspace().fleets(fleet_name)]
    cases = [
        case
        for fleet, state in fleet_states
        for case in states.list_cases(fleet, state, now)
        if ended or states.needs_attention(case)
    ]
    cases.sort(key=states.urgency)
    if as_json:
        print_json([case for case in cases if ended or case["open"]])
        return
    shown = ("fleet", "number", "asset", "level", "status", "finding", "suggested_finding")
    cases = [case | {"status": "awaiting repair"} if case["awaiting_repair"] else case for case in cases]
    rows = [
        [*map(case.get, shown), f"{datetime.fromtimestamp(case['opened'], UTC):%Y-%m-%d %H:%M}", case["concerns"][0]]
        for case in cases
    ]
    if rows:
        print_table(["fleet", "case", *shown[2:-1], "suggested", "opened (UTC)", "why"], rows)
    else:
        say("There is no case." if ended else "There is no open case.")
    for fleet, state in fleet_states:  # No case is not the same as all well.
        counts = Counter(asset["state"] for asset in states.list_assets(fleet, state, now))
        summary = ", ".join(f"{count:,} {state.replace('_', ' ')}" for state, count in counts.items())
        say(f"{fleet.name}: {summary or 'no asset has been seen yet'}")


@app.command()
def acknowledge(fleet_name: FleetName, number: Number, note: Note = "") -> None:
    """Say that you have a case in hand."""
    from wearline.monitoring import cases

    cases.acknowledge(open_fleet(fleet_name), number, who=local_user(), note=note)
    say(f"Case {number} is acknowledged.")


@app.command()
def shelve(
    fleet_name: FleetName,
    number: Number,
    until: Annotated[datetime, typer.Option(formats=["%Y-%m-%d"], help="The day on which it returns.")],
    note: Note = "",
) -> None:
    """Put a case aside until a date."""
    from wearline.monitoring import cases

    cases.shelve(open_fleet(fleet_name), number, until.date(), who=local_user(), note=note)
    say(f"Case {number} is shelved until {until.date()}.")


@app.command()
def close(
    fleet_name: FleetName,
    number: Number,
    finding: Annotated[str | None, typer.Option(help="The fault that was found, `healthy`, or `unknown`.")] = None,
    new: Annotated[bool, typer.Option("--new", help="The finding is meant as a new class of fault.")] = False,
    repaired: Annotated[bool, typer.Option("--repaired", help="The fault has been repaired.")] = False,
    note: Note = "",
) -> None:
    """Close a case, or correct the finding of one that has ended."""
    from wearline.monitoring import cases
    from wearline.monitoring.findings import UnknownFinding

    can_ask = sys.stdin is not None and sys.stdin.isatty()
    act = partial(cases.close, open_fleet(fleet_name), number, finding, who=local_user(), note=note)
    try:
        case = act(new_finding=new or (False if can_ask else None), repaired=repaired)
    except UnknownFinding as error:
        if not can_ask:
            raise UsageError(f"{error} Add --new if a new class is meant.") from None
        say(str(error))
        typer.confirm("Make a new class of fault?", abort=True)
        case = act(new_finding=True, repaired=repaired)
    say(cases.outcome(case))
    if case.diagnosis and not case.finding:
        suggested = case.diagnosis[0]["fault"]
        say(f"The diagnosis suggests {suggested}. If that is what was found, add --finding {suggested}.")


@app.command()
def reopen(fleet_name: FleetName, number: Number, note: Note = "") -> None:
    """Undo the closing of an asset's latest case, with its finding and its repair."""
    from wearline.monitoring import cases

    cases.reopen(open_fleet(fleet_name), number, who=local_user(), note=note)
    say(f"Case {number} is reopened.")
