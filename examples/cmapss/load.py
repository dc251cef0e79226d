"""Add NASA's C-MAPSS training engines to this workspace: python load.py FOLDER [SUBSET]

FOLDER holds the files under the publisher's names, such as train_FD001.txt. SUBSET is FD001 unless given.
Every subset numbers its engines from 1, so each needs a workspace of its own.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

folder, subset, *_ = [*sys.argv[1:], "FD001"] if len(sys.argv) in (2, 3) else sys.exit(__doc__)
engines = Path(folder, f"train_{subset}.txt").resolve()
if not engines.exists():
    sys.exit(f"{folder} has no {engines.name}")

# Each training engine fails at its last row.
last_cycles = dict(line.split()[:2] for line in engines.read_text().splitlines() if line.strip())
with tempfile.TemporaryDirectory() as scratch:
    events = Path(scratch, "events.csv")
    events.write_text("asset,time,event\n" + "".join(f"{unit},{end},failure\n" for unit, end in last_cycles.items()))
    sys.exit(subprocess.call([sys.executable, "-m", "wearline", "add", "engines", events, engines]))
