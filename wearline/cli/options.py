"""Arguments that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from wearline.data.workspace import Fleet, Workspace

PASSWORD = "WEARLINE_PASSWORD"

FleetName = Annotated[str, typer.Argument(metavar="FLEET", help="A fleet in wearline.toml.")]
OneFleetOrAll = Annotated[str | None, typer.Argument(metavar="[FLEET]", help="One fleet. By default, all.")]
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", exists=True)]
Why = Annotated[str, typer.Option("--reason", help="Why, for the history.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Asset = Annotated[str | None, typer.Option(help="The machine that the files came from.")]
SampleRate = Annotated[float | None, typer.Option(min=1e-9, help="Their sample rate, if they do not state it.")]
Speed = Annotated[float | None, typer.Option(min=0, help="The shaft's speed.")]
Every = Annotated[
    int | None, typer.Option(min=5, metavar="SECONDS", help="The time between scheduled runs. By default, 300.")
]


def open_workspace() -> Workspace:
    from wearline.data.workspace import Workspace

    return Workspace.open()


def open_fleet(fleet_name: str) -> Fleet:
    return open_workspace().fleet(fleet_name)
