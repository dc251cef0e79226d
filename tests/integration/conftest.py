"""A store of each kind to put faults into: a folder, and a bucket on a real SeaweedFS server."""

import pytest

from tests.bare import disable_prefect
from tests.integration.days import first_day, objects_of, second_day, state_of
from tests.plant import TABLE, Plant
from wearline.flows import pipeline
from wearline.tasks import ingest, models, store


@pytest.fixture(params=["folder", pytest.param("seaweedfs", marks=pytest.mark.integration)])
def location(request, tmp_path):
    return request.getfixturevalue("seaweedfs") if request.param == "seaweedfs" else str(tmp_path / "store")


@pytest.fixture(scope="session")
@disable_prefect()
def two_days(tmp_path_factory):
    """The store's objects after the first day, and the state after the second, when nothing goes wrong."""
    plant = first_day(Plant(tmp_path_factory.mktemp("undisturbed"), TABLE))
    objects = objects_of(plant.fleet.store)
    pipeline.run(str(second_day(plant).folder))
    return objects, state_of(plant)


@pytest.fixture
def plant_at(make_plant, two_days):
    """Make a plant whose first champion serves, with the second day's files waiting in its inbox."""

    def make(location):
        plant = make_plant(TABLE, location)
        for key, data in two_days[0].items():
            plant.fleet.store.put(key, data)
        return second_day(plant)

    return make


@pytest.fixture
def plant(plant_at, location):
    return plant_at(location)


@pytest.fixture
def undisturbed(two_days):
    state = two_days[1]
    assert [version["decision"] for version in state["fault"]["versions"]] == ["provisional", "promoted"]
    return state


@pytest.fixture(autouse=True)
def _retry_at_once(monkeypatch):
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)
    for module in (ingest, models, store):
        for task in vars(module).values():
            if hasattr(task, "retry_delay_seconds"):
                monkeypatch.setattr(task, "retry_delay_seconds", 0)
