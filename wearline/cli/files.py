"""Commands that start a workspace and move files in and out: `init`, `add` and `export`."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from wearline.cli.options import Asset, Files, FleetName, SampleRate, Speed, open_fleet
from wearline.cli.output import progress_bar, say
from wearline.errors import UsageError

_TEMPLATE = """\
store = "store"  # a folder, relative to this file, or "s3://bucket/prefix"

# A fleet is a set of like machines that share models. Uncomment one, and change it to fit.

# [fleets.pumps]
# kind = "waveform"
# sample_rate_hz = 12000  # recordings at another rate are resampled to it
# unit = "g"
# normal = "normal"       # the healthy label

# [fleets.presses]
# kind = "table"
# asset = "machine"       # column names; each is optional
# time = "timestamp"
# label = "fault"
# normal = "normal"
"""


def init(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", file_okay=False)] = None,
    samples: Annotated[
        Path | None,
        typer.Option("--from", exists=True, file_okay=False, help="Write settings for the files in this folder."),
    ] = None,
) -> None:
    """Start a workspace: write wearline.toml."""
    path = (folder or Path(os.environ.get("WEARLINE_WORKSPACE", ""))) / "wearline.toml"
    if path.exists():
        raise UsageError(f"{path} is already there. Edit it, or start a workspace in another folder.")
    settings = _TEMPLATE
    if samples:
        from wearline.readers import suggest_settings

        settings = suggest_settings(samples)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(settings, encoding="utf-8")
    say(f"Wrote {path}. Read it over, then run `wearline add FLEET FILE...` and `wearline run`.")


def add(
    fleet_name: FleetName,
    files: Files,
    asset: Asset = None,
    time: Annotated[str | None, typer.Option(help="When they were recorded.")] = None,
    label: Annotated[str | None, typer.Option(help="The machine's known condition.")] = None,
    sample_rate_hz: SampleRate = None,
    speed_rpm: Speed = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace files of the same name.")] = False,
) -> None:
    """Put files or whole folders in the store.

    Files named recordings*, events*, assets*, fingerprints* or suite*.json go to the fleet's records.
    """
    fleet = open_fleet(fleet_name)
    from wearline.ingest.adding import add_files

    facts = {
        "asset": asset,
        "time": time,
        "label": label,
        "sample_rate_hz": sample_rate_hz,
        "speed_rpm": speed_rpm,
    }
    with progress_bar(f"{fleet_name}: add"):
        keys = add_files(
            fleet,
            files,
            {name: str(fact) for name, fact in facts.items() if fact is not None},
            replace=replace,
        )
    records = sum(key.startswith(fleet.records) for key in keys)
    say(
        f"Added {len(keys) - records:,} to {fleet.source.inbox} and {records:,} to {fleet.records}"
        if keys
        else "All were there already."
    )


def export(
    fleet_name: FleetName,
    table: Annotated[Literal["readings", "predictions", "files", "cases"], typer.Argument()],
    out: Annotated[Path, typer.Argument(dir_okay=False, help="A .csv or .parquet file.")],
) -> None:
    """Write a fleet's readings, predictions, files or cases as CSV or Parquet."""
    fleet = open_fleet(fleet_name)
    from wearline.monitoring.case_table import case_table
    from wearline.pipeline import exports

    frame = case_table([fleet]) if table == "cases" else getattr(exports, table)(fleet)
    exports.write(frame, out)
    say(f"Wrote {len(frame):,} rows to {out}")
    if table == "predictions" and frame["hindsight"].any():
        say(
            f"{frame['hindsight'].sum():,} are marked `hindsight`: a model that judged them was made with them, and "
            f"{frame['trained_on'].sum():,} were `trained_on`. "
            f"`wearline backtest {fleet_name}` shows what would have been foreseen.",
            colour="yellow",
        )
