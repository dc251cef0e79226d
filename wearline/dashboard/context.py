"""What routes take from a request. The settings are read each time, so only `dashboard_url` needs a restart."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from wearline.dashboard.backtests import Backtests
from wearline.dashboard.launcher import Launcher
from wearline.data.workspace import Fleet, Workspace
from wearline.errors import UsageError
from wearline.registry.index import Index


def _workspace(request: Request) -> Workspace:
    return Workspace.open(request.app.state.workspace.folder)


TheWorkspace = Annotated[Workspace, Depends(_workspace)]


def _workspace_or_first(request: Request) -> Workspace:
    first: Workspace = request.app.state.workspace
    try:
        return Workspace.open(first.folder)
    except UsageError:
        return first


AnyWorkspace = Annotated[Workspace, Depends(_workspace_or_first)]
"""While `wearline.toml` is wrong, the workspace as it was at the start, so that the runs it fails can be seen."""


def _fleet(workspace: TheWorkspace, fleet: str) -> Fleet:
    try:
        return workspace.fleet(fleet)
    except UsageError as error:
        raise HTTPException(404, str(error)) from None


TheFleet = Annotated[Fleet, Depends(_fleet)]


def _index(fleet: TheFleet, kind: str) -> Index:
    try:
        return Index.load(fleet, kind)
    except UsageError as error:
        raise HTTPException(404, str(error)) from None


def _launcher(request: Request) -> Launcher:
    launcher: Launcher = request.app.state.launcher
    return launcher


def _backtests(request: Request) -> Backtests:
    backtests: Backtests = request.app.state.backtests
    return backtests


def _who(request: Request) -> str:
    return str(request.state.who)


TheIndex = Annotated[Index, Depends(_index)]
TheLauncher = Annotated[Launcher, Depends(_launcher)]
TheBacktests = Annotated[Backtests, Depends(_backtests)]
Who = Annotated[str, Depends(_who)]
