"""Each fleet's last backtest report. It is kept beside `wearline.toml`, since a backtest only reads the store."""

import json
import os
from pathlib import Path
from typing import Any


def save_report(workspace_directory: Path, report: dict[str, Any]) -> None:
    path = _get_path(workspace_directory, report["fleet"])
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_suffix(f".{os.getpid()}")
    temporary_path.write_text(json.dumps(report), encoding="utf-8")
    temporary_path.replace(path)


def load_report(workspace_directory: Path, fleet: str) -> dict[str, Any]:
    """Return the `report` and the time when it was `made`. Both are None if there is no readable report."""
    path = _get_path(workspace_directory, fleet)
    try:
        return {"report": json.loads(path.read_bytes()), "made": path.stat().st_mtime}
    except OSError, ValueError:
        return {"report": None, "made": None}


def _get_path(workspace_directory: Path, fleet: str) -> Path:
    return workspace_directory / ".wearline" / "backtests" / f"{fleet}.json"
