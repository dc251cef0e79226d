"""Add Petrobras's 3W oil wells to this workspace: python load.py FOLDER

FOLDER holds the publisher's folders 0 to 8, of files such as WELL-00001_20170201020207.csv. Or it holds
wells.parquet: such files in one table, with each one's name in `instance` and its folder in `event`.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

SENSORS = ["P-PDG", "P-TPT", "T-TPT", "P-MON-CKP", "T-JUS-CKP", "P-JUS-CKGL", "QGL"]
EVENTS = {
    1: "abrupt increase of BSW", 2: "spurious closure of DHSV", 3: "severe slugging", 4: "flow instability",
    5: "rapid productivity loss", 6: "quick restriction in PCK", 7: "scaling in PCK", 8: "hydrate in production line",
}  # fmt: skip

folder = Path(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
if (folder / "wells.parquet").exists():
    rows = pd.read_parquet(folder / "wells.parquet")
else:  # Only the WELL files were measured. Their rows come each second, and every tenth is kept.
    paths = sorted(folder.rglob("[0-8]/WELL-*.csv")) or sys.exit(f"{folder} has no file such as 0/WELL-00001_*.csv")
    rows = pd.concat(pd.read_csv(path)[::10].assign(instance=path.stem, event=int(path.parent.name)) for path in paths)

# A row's class is 0 while the well is normal, and otherwise that of the event or of its transient.
faults = rows[rows["class"] > 0].groupby(["instance", "event"])["timestamp"].agg(time="min", end="max").reset_index()
events = faults.assign(asset=faults["instance"], event="fault", label=faults["event"].map(EVENTS))

with tempfile.TemporaryDirectory() as scratch:
    files = Path(scratch, "events.csv"), Path(scratch, "wells.parquet")
    events[["asset", "time", "event", "end", "label"]].to_csv(files[0], index=False)
    rows[["instance", "timestamp", *SENSORS]].to_parquet(files[1], index=False)
    sys.exit(subprocess.call([sys.executable, "-m", "wearline", "add", "wells", "--replace", *files]))
