"""Add the FEMTO-ST bearings that ran to failure to this workspace: python load.py FOLDER

FOLDER holds the publisher's folders, such as Bearing1_1, at any depth.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

SPEEDS_RPM = {"1": 1800, "2": 1650, "3": 1500}  # by the first digit of a bearing's name

folder = Path(sys.argv[1]).resolve() if len(sys.argv) == 2 else sys.exit(__doc__)
# Test_set holds histories that stop before the failure; Full_Test_Set has the same ones whole.
found = {path.parent for path in folder.rglob("Bearing?_?/acc_*.csv") if path.parts[-3] != "Test_set"}
bearings = sorted(found) or sys.exit(f"{folder} has no file such as Bearing1_1/acc_00001.csv")

recordings, events = [("file", "asset", "time", "speed_rpm")], [("asset", "time", "event")]
for bearing in bearings:
    # The clock in the files has no date and once jumps back, so time comes from their numbers: one each 10 s.
    seconds = {path.name: 10 * (int(path.stem[4:]) - 1) for path in sorted(bearing.glob("acc_*.csv"))}
    # A folder that is added alone loses its name.
    under = f"{bearing.name}/" if len(bearings) > 1 else ""
    recordings += [(under + name, bearing.name, time, SPEEDS_RPM[bearing.name[7]]) for name, time in seconds.items()]
    events.append((bearing.name, max(seconds.values()), "failure"))

with tempfile.TemporaryDirectory() as scratch:
    sheets = {Path(scratch, "recordings.csv"): recordings, Path(scratch, "events.csv"): events}
    for sheet, rows in sheets.items():
        with sheet.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    sys.exit(subprocess.call([sys.executable, "-m", "wearline", "add", "bearings", "--replace", *sheets, *bearings]))
