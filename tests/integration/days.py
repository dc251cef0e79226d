"""Two days of a small simulated plant, whose second run makes every kind of write, and the state that it ends in."""

from tests.plant import rows
from wearline.flows import pipeline
from wearline.models import KINDS
from wearline.monitoring.fleet_state import FleetState
from wearline.registry.index import Index
from wearline.store import read_json

HOURS = range(20, 46)


def first_day(plant):
    """Too few machines to fill a hold-out, so the first champion is provisional."""
    plant.send("a.csv", rows(range(4), HOURS))
    plant.send("b.csv", rows(range(4, 6), HOURS, seed=1))
    pipeline.run(str(plant.folder))
    return plant


def second_day(plant):
    """A replaced file, a new one, a repeated one and a broken one."""
    plant.send("b.csv", rows(range(4, 8), HOURS, seed=2))
    plant.send("c.csv", rows(range(8, 24), HOURS, seed=3))
    plant.send("d.csv", rows(range(4), HOURS))
    plant.send("e.csv", "machine,hour\n")
    return plant


def objects_of(store, but=()):
    return {entry.key: store.get(entry.key) for entry in store.entries("") if not entry.key.startswith((".", *but))}


def state_of(plant):
    """Give all that a user can learn of a fleet, except when things happened."""
    fleet = plant.fleet
    state = {
        "status": plant.status(),
        "files": plant.files().drop(columns="ingested_at").to_csv(),
        "readings": plant.readings().to_csv(),
        "predictions": plant.predictions().to_csv(),
        "cases": sorted(
            (case.asset, case.level, case.start, bool(case.ending)) for case in FleetState.load(fleet).cases
        ),
        "sides": read_json(fleet.store, f"{fleet.home}sides.json")[0],
    }
    for kind in KINDS:
        index = Index.load(fleet, kind)
        state[kind] = {
            "versions": [version | {"created": None} for version in index.listing()],
            "history": [(change["action"], change["champion"]) for change in index.history],
        }
    return state
