"""Where a workspace's store last was, so that a run which fails on `wearline.toml` can still be recorded there.

The note is kept in Prefect's `home`, because the workspace's own folder may be read-only.
"""

from contextlib import suppress
from pathlib import Path

from wearline.data.hashing import hash_value
from wearline.data.workspace import Workspace
from wearline.errors import UsageError
from wearline.settings.file import Settings
from wearline.settings.folder import workspace_folder
from wearline.store import check_format


def remember_store(home: Path, workspace: Workspace) -> None:
    """Note the settings that recording a run needs."""
    with suppress(OSError):  # The run itself can do without the note.
        _note(home, workspace.folder).write_text(workspace.settings.model_dump_json(include={"store", "alerts"}))


def workspace_for_records(home: Path, folder: str | None) -> Workspace | None:
    """Open a workspace or, if its settings are wrong, its last store with no fleet. Gives None if there was none."""
    with suppress(UsageError):
        return Workspace.open(folder)
    path = workspace_folder(folder)
    try:
        workspace = Workspace(path, Settings.model_validate_json(_note(home, path).read_text()))
    except OSError, ValueError:
        return None
    check_format(workspace.store)
    return workspace


def _note(home: Path, folder: Path) -> Path:
    return home / f"store{hash_value(str(folder)):+x}.json"
