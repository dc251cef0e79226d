"""`wearline demo`."""

import shlex
import shutil
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wearline.cli.output import progress_bar, say
from wearline.cli.pipeline import print_steps
from wearline.errors import UsageError

if TYPE_CHECKING:
    from wearline.data.workspace import Workspace


def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", file_okay=False, help="A new or empty folder. By default, demo.")
    ] = None,
) -> None:
    """Simulate a small plant and run the whole pipeline on it, leaving a workspace."""
    names = chain(["demo"], (f"demo-{number}" for number in count(2)))
    folder = folder or next(path for path in map(Path, names) if not path.exists())
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new folder, or remove this one.")
    from wearline.cli.orchestrator import orchestrator
    from wearline.data.workspace import Workspace
    from wearline.demo.plant import PERIODS, SETTINGS, Plant

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "wearline.toml").write_text(SETTINGS, encoding="utf-8")
    workspace, plant = Workspace.open(folder), Plant(datetime.now(UTC).replace(second=0, microsecond=0))
    say("All data here is simulated: 24 pumps, each recorded every three days.")
    with orchestrator(workspace):
        from wearline.flows import pipeline

        for number, period in enumerate(PERIODS):
            say()
            say(f"{number + 1}. {period.title}", colour="cyan")
            with progress_bar("simulating"):
                for key, content in plant.files(number):  # as a logger would: plain files, straight into the inbox
                    path = Path(workspace.settings.store, key)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
                done = (pipeline.run if number else pipeline.monitor)(str(workspace.folder))
            print_steps(asdict(done)["steps"])
            if not number:
                _print_diagnoses(workspace)
    say()
    say("To see the plant as its operators would:", colour="cyan")
    command = "wearline" if shutil.which("wearline") else str(Path(sys.executable).with_name("wearline"))
    say(f"    cd {shlex.quote(str(folder))} && {shlex.quote(command)} dashboard")


def _print_diagnoses(workspace: Workspace) -> None:
    from wearline.formatting import finding_in_words
    from wearline.monitoring.fleet_state import FleetState

    for asset, case in FleetState.load(workspace.fleet("pumps")).open_cases().items():
        for finding in case.diagnosis:
            say(f"{asset} has a case. {finding_in_words(finding)}.", colour="red")
            say(f"    {finding['evidence']}")
