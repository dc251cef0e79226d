"""A fourth kind of model is a folder of its own and one line in `KINDS`."""

import pytest
from fastapi.testclient import TestClient

from tests.models.toy import TOY
from tests.plant import rows
from wearline.dashboard.app import create_app
from wearline.data.workspace import Workspace
from wearline.models import KINDS


def test_it_is_trained_stored_scored_graded_and_shown(make_plant, monkeypatch, tmp_path):
    monkeypatch.setitem(KINDS, "toy", TOY)
    plant = make_plant('kind = "table"\nasset = "machine"\ntime = "hour"\nignore = ["fault"]\n')
    history = rows(range(3), range(10))
    plant.send("history.csv", history)
    plant.do("run")
    lowest = history["pressure"].min()
    assert plant.status()["champions"]["toy"] == 1
    assert "Lowest pressure" in plant.do("models", "list", "pumps")
    assert plant.ask("models", "show", "pumps", "--kind", "toy")["metrics"]["lowest"] == lowest

    leaking = rows([0], range(10, 13)).assign(pressure=lowest / 4)
    leaking.to_csv(tmp_path / "leaking.csv", index=False)
    assert plant.ask("predict", "pumps", tmp_path / "leaking.csv")[0]["pressure_ratio"] == pytest.approx(4)
    plant.send("leaking.csv", leaking)
    plant.do("ingest")
    plant.do("score")
    assert plant.predictions()["pressure_ratio"].max() == pytest.approx(4)
    (case,) = plant.ask("cases", "list")
    assert (case["asset"], case["level"], case["concerns"][0]) == (
        "P0",
        "alarm",
        "Unlike healthy: pressure ratio 4, expected under 1",
    )

    with TestClient(create_app(Workspace.open(plant.folder)), base_url="http://127.0.0.1") as client:
        assert f"{lowest:.1f} bar" in client.get("/fleets/pumps/models/toy").text
        assert "Toy model" in client.get("/fleets/pumps/asset?name=P0").text
        assert 'wearline_champion_version{fleet="pumps",kind="toy"} 1' in client.get("/metrics").text
    assert "toy champion: version 1 matches" in plant.command("doctor").out


def test_an_unknown_kind_is_refused_with_the_known_ones(make_plant):
    result = make_plant('kind = "table"').command("models", "show", "pumps", "--kind", "toy")
    assert (result.status, "The kinds: fault, anomaly, life." in result.err) == (2, True)
