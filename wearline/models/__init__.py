"""The kinds of model. Each has a folder with its training, gate and model, and one line in `KINDS`.

Importing this package loads no numerical library, so that commands which only list models start quickly.
"""

from wearline.models.anomaly import ANOMALY
from wearline.models.fault import FAULT
from wearline.models.kind import ModelKind
from wearline.models.life import LIFE

KINDS: dict[str, ModelKind] = {
    "fault": FAULT,
    "anomaly": ANOMALY,
    "life": LIFE,
}
"""By name, in the order in which they are trained and their columns are exported."""


def kinds_by_rank() -> list[str]:
    """Name the kinds in the order in which they are shown."""
    return sorted(KINDS, key=lambda name: KINDS[name].rank)
