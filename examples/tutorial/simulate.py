"""Write the tutorial's files into a new folder: twelve simulated pumps, each recorded every three days.

python examples/tutorial/simulate.py FOLDER
"""

import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from wearline.demo.pump import RATE_HZ, Pump

PAST, NEW = 50, 5
"""The recordings of each pump in its history, and those that come afterwards."""
WEAR = 14
"""A bearing fails this many recordings after it starts to wear."""
FAILURES = {f"P-{101 + number}": 24 + 5 * number // 2 for number in range(10)} | {"P-111": PAST + NEW + 4, "P-112": 999}
ORDERS = "Equipment,Date Raised,Date Completed,Order Type,Failure Mode\n"


def when(recording):
    return datetime.now(UTC) - timedelta(days=3 * (PAST + NEW - 1 - recording), hours=1)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def logger_file(pump, random, left):
    """Give a recording as its logger saves it, when the bearing has `left` recordings to live."""
    speed_rpm, severity = round(random.normal(1480, 5)), np.exp(-3 * left / WEAR) if 0 <= left <= WEAR else 0
    signal = pump.record(random, speed_rpm, "outer_race", severity)
    return f"Sample rate: {RATE_HZ} Hz\nSpeed: {speed_rpm} rpm\nAccel (g)\n" + "".join(f"{g:.4f}\n" for g in signal)


def work_order(asset, raised, completed, kind, mode=""):
    return f"{asset},{when(raised):%Y-%m-%d %H:%M},{when(completed):%Y-%m-%d %H:%M},{kind},{mode}\n"


def main(folder):
    folder.mkdir(parents=True)
    random, orders = np.random.default_rng(0), ORDERS
    for asset, failure in FAILURES.items():
        pump = Pump.draw(random)
        for number in range(PAST + NEW):
            path = folder / ("pumps" if number < PAST else "new") / asset / f"{when(number):%Y-%m-%dT%H-%M}.csv"
            write(path, logger_file(pump, random, failure - number))
        if failure < PAST:
            orders += work_order(asset, failure - 7.5, failure + 0.2, "Defect", "Outer race")
            orders += work_order(asset, failure + 0.2, failure + 0.2, "Breakdown")
            orders += work_order(asset, failure + 0.2, failure + 0.5, "Replacement")
    write(folder / "noisy.csv", logger_file(pump, random, 3))
    write(folder / "pumps/assets.csv", "asset,bearing\n" + "".join(f"{asset},6205\n" for asset in FAILURES))
    write(folder / "pumps/work_orders_1.csv", orders)
    today = PAST + NEW - 1
    defect = work_order("P-111", today - 3.5, today + 0.005, "Defect", "Outer race")
    write(folder / "work_orders_2.csv", ORDERS + defect + work_order("P-111", today, today + 0.01, "Replacement"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
