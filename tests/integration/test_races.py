"""Four processes at once, made to collide: none writes until all have read the same state."""

import pytest

from tests.integration import children
from tests.integration.days import state_of
from tests.integration.servers import PATIENCE_SECONDS
from tests.plant import TABLE, rows
from wearline.flows import pipeline
from wearline.monitoring.runs import recent_runs
from wearline.registry.index import Index

pytestmark = pytest.mark.usefixtures("prefect_api")


def race(flow, plants, ending):
    barrier = children.forks.Barrier(len(plants))
    racers = [children.start(flow, plant, children.meet_from_elsewhere, ending, barrier) for plant in plants]
    assert list(map(children.exit_status, racers)) == [0] * len(plants)
    return recent_runs(plants[0].fleet.store, len(plants))


def test_four_runs_at_once_end_as_one_would(plant, undisturbed):
    runs = race("ingest", [plant] * 4, "data/head.json")
    assert sorted(run.steps[0].figures["accepted"] for run in runs) == [0, 0, 0, 2]
    race("retrain", [plant] * 4, "fault/index.json")
    race("score", [plant] * 4, "verdicts/head.json")
    assert state_of(plant) == undisturbed


def test_four_different_challengers_are_each_judged_against_the_champion_of_that_moment(plant, make_plant, location):
    pipeline.ingest(str(plant.folder))
    race("retrain", [make_plant(TABLE.replace("30", str(30 + n)), location) for n in range(4)], "fault/index.json")
    index = Index.load(plant.fleet, "fault")
    assert [version.version for version in index.versions] == [1, 2, 3, 4, 5]
    assert len({version.inputs for version in index.versions}) == 5
    champion = 1
    for version in index.versions[1:]:
        assert version.judged_against == champion
        champion = version.version if version.decision == "promoted" else champion
    # All four saw the provisional version 1 first. Which of them replaces it depends on who commits first.
    assert index.champion.version == champion > 1


def test_a_long_listing_is_not_started_again_for_every_short_run_that_overtakes_it(plant, bare_flows, monkeypatch):
    """On a large inbox the nightly listing takes longer than five minutes, so some run always commits during it."""
    store, listings = plant.fleet.store, []
    honest = store.entries

    def slow_listing(prefix, *after):
        if prefix != "inbox/pumps/" or after:
            yield from honest(prefix, *after)
            return
        listings.append(number := len(listings))
        assert number < 3, "it will never end"
        plant.send(f"early{number}.csv", rows([100 + number]))
        pipeline.monitor(str(plant.folder))
        plant.send(f"late{number}.csv", rows([200 + number]))
        yield from honest(prefix, "")

    monkeypatch.setattr(store, "entries", slow_listing)
    assert pipeline.ingest(str(plant.folder)).steps[0].figures["accepted"] == 1
    assert listings == [0]
    assert plant.status()["files"] == {"accepted": 5, "quarantined": 1}
    assert plant.status()["readings"] == len(plant.readings()) == 24 * 26 + 120


def test_a_fleet_is_not_retrained_twice_at_once(plant_at, tmp_path):
    plant, barrier = plant_at(str(tmp_path / "store")), children.forks.Barrier(2)
    pipeline.ingest(str(plant.folder))
    first = children.start("retrain", plant, children.meet_at, "fault/index.json", barrier, 2)
    barrier.wait(PATIENCE_SECONDS)
    second = children.start("retrain", plant, children.meet_at, "no such key", barrier)
    second.join(3)
    assert second.is_alive()
    barrier.wait(PATIENCE_SECONDS)
    assert [children.exit_status(first), children.exit_status(second)] == [0, 0]
    assert "nothing new to learn from" in [run.steps[0].summary for run in recent_runs(plant.fleet.store, 2)]
