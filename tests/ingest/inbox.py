"""A workspace for tests that ingest many times."""

from contextlib import nullcontext
from types import SimpleNamespace

from tests.plant import Plant
from wearline.data.catalog.ledger import count_readings, data_head, read_lines
from wearline.data.workspace import Workspace
from wearline.flows.stages import ingest_fleet
from wearline.monitoring.runs import Step


class Inbox(Plant):
    def ingest(self, *, thorough=True):
        """Run the ingest stage, and give its step. Errors are raised."""
        step = Step("pumps", "ingest")
        log = SimpleNamespace(workspace=Workspace.open(self.folder), step=lambda *_: nullcontext(step))
        ingest_fleet(log, self.fleet, thorough=thorough)
        return step

    def remove(self, name):
        self.fleet.store.delete(f"inbox/pumps/{name}")

    def lines(self):
        return read_lines(data_head(self.fleet))

    def states(self):
        return {file: line.state for file, line in self.lines().items()}

    def count(self):
        return count_readings(data_head(self.fleet))

    def head(self):
        """The bytes that decide all that is visible of the fleet's data."""
        return self.fleet.store.get("fleets/pumps/data/head.json")


def suite(kind, severity="critical", **arguments):
    return {"name": "own", "expectations": [{"type": kind, "kwargs": arguments, "severity": severity}]}
