"""Verdicts of a model that was made with their readings are marked."""

import numpy as np
import pandas as pd

from tests.dashboard.conftest import client_of
from tests.plant import FOREST, rows, wearing
from wearline.registry.index import Index
from wearline.registry.versions import LINEAGE, MODEL

UNTIMED = f'kind = "table"\nlabel = "fault"\nnormal = "normal"\n{FOREST}'


def test_each_kind_marks_what_it_trained_on_and_not_what_judged_it_or_came_later(make_plant):
    plant = make_plant(f'kind = "table"\nasset = "machine"\ntime = "hour"\nnormal = "normal"\n{FOREST}')
    history, events = wearing(range(12))
    faults = events.assign(time=events["time"] - 15, event="fault")
    plant.send("a.csv", history)
    plant.record("events.csv", pd.concat([events, faults]))
    plant.do("run")
    plant.send("b.csv", pd.DataFrame({"machine": ["P0", "new"], "hour": [500, 0], "heat": 0.1}))
    plant.do("ingest")
    plant.do("score")

    found = plant.predictions()
    later = found["file"] == "b.csv"
    assert (found["hindsight"] == ~later).all()
    assert not found.loc[later, "trained_on"].any()
    for kind in ("fault", "anomaly", "life"):
        gate = plant.ask("models", "show", "pumps", "--kind", kind)
        trained = found[~later].groupby("asset")[f"{kind}_trained_on"].any()
        if kind == "life":
            assert (~trained).sum() == gate["metrics"]["held_out_failures"] > 0
        elif kind == "anomaly":
            assert found["anomaly_trained_on"].sum() == gate["gate"]["evidence"]["training_readings"]
            assert not found[~later].groupby("asset")["anomaly_trained_on"].last().any()
        else:
            assert sorted(trained.index[~trained]) == sorted(gate["gate"]["evidence"]["held_out"])
    assert "are marked `hindsight`" in plant.do("export", "pumps", "predictions", plant.folder / "out.csv")

    client = client_of(plant)
    assert client.get("/api/fleets/pumps/trends?name=P0").json()["columns"]["hindsight"][-2:] == [True, False]
    assert [">hindsight<" in client.get(f"/fleets/pumps/asset?name={name}").text for name in ("P1", "P0")] == [1, 0]


def test_a_table_with_no_times_that_grows_and_a_version_that_is_damaged(make_plant):
    plant, table = make_plant(UNTIMED), rows(range(8)).drop(columns=["machine", "hour"])
    plant.send("a.csv", table[:400])
    plant.do("run")
    assert 0.6 < plant.predictions()["fault_trained_on"].mean() < 0.8

    plant.send("a.csv", table)
    plant.do("ingest")
    plant.do("score")
    found = plant.predictions()
    assert found["trained_on"].tolist() == found["hindsight"].tolist() == list(np.arange(480) < 400)
    assert found["life_trained_on"].isna().all()

    index = Index.load(plant.fleet, "fault")
    for name in (MODEL, LINEAGE):
        plant.fleet.store.delete(f"{index.prefix}{index.champion.folder}/{name}")
    assert plant.predictions()["fault_trained_on"].all()
