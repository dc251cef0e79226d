"""Timing, and writing a benchmark's table into the manual."""

import re
import time
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def best_of(work, repeats=3):
    """Give the shortest wall time of `work()`, in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def publish(page, marker, table):
    """Print a data frame or text, and put it between `<!-- marker -->` and `<!-- /marker -->` in the page."""
    text = table if isinstance(table, str) else _markdown(table)
    print(text, end="\n\n", flush=True)
    path = DOCS / page
    block = f"<!-- {marker} -->\n{text}\n<!-- /{marker} -->"
    pattern = f"<!-- {marker} -->.*?<!-- /{marker} -->"
    content, found = re.subn(pattern, lambda _: block, path.read_text(encoding="utf-8"), flags=re.DOTALL)
    if not found:
        raise ValueError(f"{path} has no block named {marker}")
    path.write_text(content, encoding="utf-8")


def _markdown(frame):
    rows = [list(frame.columns), ["---"] * frame.shape[1], *frame.itertuples(index=False)]
    cells = [[f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
