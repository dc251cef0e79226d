"""Add the Case Western Reserve University records to this workspace: python load.py FOLDER

FOLDER holds the files under the publisher's names, such as 105.mat.
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

SPEEDS_RPM = (1797, 1772, 1750, 1730)  # at 0, 1, 2 and 3 hp

# Each bearing was recorded at the four loads under consecutive numbers. This is the first number.
BEARINGS = {
    97: "normal",
    105: "inner 0.007", 169: "inner 0.014", 209: "inner 0.021", 3001: "inner 0.028",
    118: "ball 0.007", 185: "ball 0.014", 222: "ball 0.021", 3005: "ball 0.028",
    130: "outer 0.007", 197: "outer 0.014", 234: "outer 0.021",
}  # fmt: skip

folder = Path(sys.argv[1]).resolve() if len(sys.argv) == 2 else sys.exit(__doc__)
rows = [
    (f"{first + load}.mat", bearing, bearing.split()[0], 48000 if bearing == "normal" else 12000, speed)
    for first, bearing in BEARINGS.items()
    for load, speed in enumerate(SPEEDS_RPM)
    if (folder / f"{first + load}.mat").exists()
] or sys.exit(f"{folder} has no record such as 105.mat")

with tempfile.TemporaryDirectory() as scratch:
    sheet = Path(scratch, "recordings.csv")
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([("file", "asset", "label", "sample_rate_hz", "speed_rpm"), *rows])
    files = [sheet, *(folder / row[0] for row in rows)]
    sys.exit(subprocess.call([sys.executable, "-m", "wearline", "add", "bearings", "--replace", *files]))
