"""A run may be killed at any moment, and the next one ends where an undisturbed one would have."""

import re
import signal
from contextlib import contextmanager
from unittest import mock

import pytest

from tests.integration import children
from tests.integration.days import objects_of, second_day, state_of
from tests.integration.servers import PATIENCE_SECONDS
from tests.plant import TABLE, rows
from wearline.data.catalog import compaction as upkeep
from wearline.flows import pipeline
from wearline.registry.index import Index

pytestmark = pytest.mark.usefixtures("prefect_api")


@contextmanager
def recording(store):
    """List the writes that succeed, as keys and bytes; a deletion has None."""
    writes = []

    def noting(write):
        def noted(key, *arguments):
            result = write(key, *arguments)
            writes.append((key, arguments[0] if arguments else None))
            return result

        return noted

    with mock.patch.multiple(store, **{name: noting(getattr(store, name)) for name in ("put", "swap", "delete")}):
        yield writes


def kind_of(key, data):
    return re.sub(r"[\da-f-]{8,}\w*|(?<=/)\w+\.(npz|md)$", "*", key), data is None


def every_kill(store, action):
    """Do something once, then leave the store as a kill would have: before and after each kind of its writes.

    The writes are replayed, where an exception would let `finally` clauses tidy up as no killed process does.
    """
    objects = objects_of(store, but=["inbox"])
    with recording(store) as writes:
        action()
    yield "nothing"
    firsts = {}
    for number, write in enumerate(writes):
        firsts.setdefault(kind_of(*write), number)
    for number, (key, data) in enumerate(writes):
        objects[key] = data
        if {number, number + 1} & {*firsts.values()}:
            now = objects_of(store, but=["inbox"])
            for name in {*objects, *now}:
                if (wanted := objects.get(name)) != now.get(name):
                    store.delete(name) if wanted is None else store.put(name, wanted)
            yield f"write {number}, {key}"


def test_a_run_killed_at_any_write(plant, undisturbed, bare_flows):
    kills = []
    for after in every_kill(plant.fleet.store, lambda: pipeline.run(str(plant.folder))):
        kills.append(after)
        if after != "nothing":
            pipeline.run(str(plant.folder))
        assert state_of(plant) == undisturbed, f"killed after {after}"
    written = ["data/readings", "data/ledger", "data/head", "sides", "manifest", "fault/index", "verdicts/head", "runs"]
    assert [kind for kind in written if kind not in " ".join(kills)] == []


def test_the_first_ingest_killed_at_any_write(make_plant, location, bare_flows):
    plant = second_day(make_plant(TABLE, location))
    states = []
    for _ in every_kill(plant.fleet.store, lambda: pipeline.ingest(str(plant.folder))):
        pipeline.ingest(str(plant.folder))
        states.append(state_of(plant))
    assert len(states) > 5
    assert states == [states[0]] * len(states)


def test_an_approval_killed_at_any_write_is_made_once(plant, bare_flows):
    plant.do("models", "freeze", "pumps")
    pipeline.run(str(plant.folder))
    for after in every_kill(plant.fleet.store, lambda: plant.do("models", "promote", "pumps", 2)):
        plant.do("models", "promote", "pumps", 2)
        assert state_of(plant)["fault"]["history"] == [("promote", 1), ("freeze", 1), ("approve", 2)], after


def test_killed_between_saving_and_promoting_a_model(plant, undisturbed, tmp_path, monkeypatch):
    fleet = plant.fleet
    assert children.exit_status(children.start("run", plant, children.die_at, "fault/index.json")) == -signal.SIGKILL
    prefix = Index.load(fleet, "fault").prefix
    assert len(fleet.store.children(prefix)[0]) == 2  # The challenger is saved.
    rows([1], [41]).to_csv(tmp_path / "now.csv", index=False)
    assert plant.ask("predict", "pumps", tmp_path / "now.csv")[0]["fault_version"] == 1

    pipeline.run(str(plant.folder))
    assert state_of(plant) == undisturbed

    monkeypatch.setattr(upkeep, "GRACE_SECONDS", -5)  # A day later, what the killed run left is cleared.
    pipeline.run(str(plant.folder))
    assert state_of(plant) == undisturbed
    assert len({entry.key.split("/")[-2] for entry in fleet.store.entries(prefix)} - {"fault"}) == 2
    assert list(fleet.store.entries("scratch/")) == []


def test_a_scheduled_run_skips_a_fleet_that_is_being_worked_on_but_not_once_that_run_is_dead(plant, monkeypatch):
    monkeypatch.setattr(pipeline, "PATIENCE_SECONDS", 0)
    barrier = children.forks.Barrier(2)
    slow = children.start("monitor", plant, children.meet_at, "data/head.json", barrier, 2)
    barrier.wait(PATIENCE_SECONDS)
    assert [step.stage for step in pipeline.monitor(str(plant.folder)).steps] == ["skipped"]
    slow.kill()
    assert children.exit_status(slow) == -signal.SIGKILL
    assert pipeline.monitor(str(plant.folder)).steps[0].figures["accepted"] == 2
    assert len(plant.predictions()) == len(plant.readings())
