import numpy as np
import pandas as pd

from tests.plant import FOREST, TABLE, rows
from wearline.monitoring import drift


def test_chance_alone_is_no_drift_even_in_a_small_fleet():
    reference = {f"f{number}": [0.0, 1.0] for number in range(150)}
    for assets in (1, 3, 8, 200):
        votes = pd.DataFrame(np.random.default_rng(assets).normal(size=(assets, 150)), columns=list(reference))
        assert drift.compare(votes, reference)["drifted"] <= 1


def test_drift_of_the_fleet_is_told_from_the_wear_of_some(make_plant):
    plant = make_plant(TABLE)
    plant.send("history.csv", rows(hours=range(-20, 45)))
    plant.do("run")
    later = rows(hours=range(45, 51), gap=0, seed=1).assign(fault=None)
    later["pressure"] -= 30 * later["machine"].isin(["P0", "P1", "P2"])
    later["speed"] += 3
    plant.send("later.csv", later)
    plant.do("ingest")
    assert "drifted across the fleet: 1" in plant.do("score")
    first, *others = drift.read_drift(plant.fleet)["features"]
    assert (first["feature"], round(first["shift"]), round(first["now"])) == ("speed", 3, 1503)
    assert [abs(each["shift"]) < 0.5 for each in others] == [True, True]


def test_a_file_with_no_times_that_is_sorted_by_class_does_not_drift_from_itself(make_plant):
    plant = make_plant(f'kind = "table"\nlabel = "fault"\n{FOREST}')
    table = rows(hours=range(20, 70)).drop(columns=["machine", "hour"]).sort_values("fault", ascending=False)
    plant.send("history.csv", table)
    plant.do("run")
    assert [drift.read_drift(plant.fleet)[name] for name in ("votes", "drifted")] == [200, 0]
    plant.send("later.csv", table.assign(speed=table["speed"] + 3))
    plant.do("ingest")
    assert "drifted across the fleet: 1" in plant.do("score")
