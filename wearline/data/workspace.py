"""A workspace and its fleets."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wearline.errors import UsageError
from wearline.readers import canonical
from wearline.settings.file import Settings, load_settings
from wearline.settings.fleet import FleetSettings
from wearline.settings.folder import workspace_folder
from wearline.store import Store, check_format, open_store

ADDED_FACTS = "recordings_added_"
"""The start of the names of the sheets that `wearline add` writes."""
CORRECTIONS = "corrections_by_wearline_"
"""How the names of renamings and withdrawals begin, among a fleet's records."""


@dataclass(frozen=True)
class Source:
    """One kind of data about a fleet's assets, with its own inbox, ledger, features and models.

    Attributes
    ----------
    name
        Empty for the only source of a fleet.
    inbox
        The prefix of the users' sensor files.
    key_prefix
        The prefix of its readings, predictions, models and split assignments.
    """

    name: str
    inbox: str
    key_prefix: str


@dataclass(frozen=True)
class Fleet:
    """A set of like machines: its name, its settings and its store. It is small enough to send to a worker."""

    name: str
    settings: FleetSettings
    location: str

    @property
    def store(self) -> Store:
        return open_store(self.location)

    @property
    def normal(self) -> str | None:
        """The healthy label, in the spelling that readings have."""
        return self.settings.normal and canonical(self.settings.normal)

    @property
    def source(self) -> Source:
        """The fleet's only source. The fleet itself owns the asset names, the events and the cases."""
        return Source("", f"inbox/{self.name}/", self.home)

    @property
    def records(self) -> str:
        """The prefix of the users' sheets and suites."""
        return f"records/{self.name}/"

    @property
    def home(self) -> str:
        """The prefix of all that wearline keeps about the fleet."""
        return f"fleets/{self.name}/"


@dataclass(frozen=True)
class Workspace:
    """A folder with `wearline.toml`."""

    folder: Path
    settings: Settings

    @classmethod
    def open(cls, folder: str | Path | None = None, *, check_store: bool = True) -> Self:
        """Open the workspace in `folder`, or else in WEARLINE_WORKSPACE, or else in the current folder."""
        path = workspace_folder(folder)
        workspace = cls(path, load_settings(path))
        fleets = workspace.settings.fleets.values()
        if (
            any(":" in each.model or each.feature_function or each.trust for each in fleets)
            and str(path) not in sys.path
        ):
            sys.path.append(str(path))  # A user's own modules may lie beside wearline.toml.
        if check_store:
            check_format(workspace.store)
        return workspace

    @property
    def store(self) -> Store:
        return open_store(self.settings.store)

    def fleet(self, name: str) -> Fleet:
        """Give the fleet of that name."""
        if name not in self.settings.fleets:
            known = ", ".join(self.settings.fleets) or "none yet"
            raise UsageError(f"wearline.toml has no fleet named {name!r}. Its fleets: {known}.")
        return Fleet(name, self.settings.fleets[name], self.settings.store)

    def fleets(self, name: str | None = None) -> list[Fleet]:
        """Give the fleet of that name, or all."""
        return [self.fleet(each) for each in ([name] if name else self.settings.fleets)]
