"""Fail unless the wheel holds every module and data file of the tree, which an editable install would hide."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

tracked = subprocess.check_output(["git", "ls-files", "wearline", "flows", "tasks", "expectations"], text=True)
expected = {f"wearline/{name.removeprefix('wearline/')}" for name in tracked.splitlines() if Path(name).is_file()}
with ZipFile(sys.argv[1]) as wheel:
    missing = expected - set(wheel.namelist())
if missing or not expected:
    sys.exit(f"The wheel lacks {sorted(missing)}. Add them under [tool.setuptools] in pyproject.toml.")
print(f"The wheel holds all {len(expected)} files.")
