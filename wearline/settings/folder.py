"""Where a workspace is."""

import os
from pathlib import Path


def workspace_folder(given: str | Path | None = None) -> Path:
    """Give the folder that is given, or else that of WEARLINE_WORKSPACE, or else the current one."""
    return Path(given or os.environ.get("WEARLINE_WORKSPACE") or ".").resolve()
