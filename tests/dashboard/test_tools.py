"""The scoring route, comparing versions, and withdrawing readings from the Asset page."""

import pytest
from playwright.sync_api import expect

from tests.bare import disable_prefect
from tests.dashboard.browsing import answer
from tests.dashboard.conftest import client_of
from tests.monitoring.bench import Bench
from tests.plant import TABLE, Plant, as_bytes, rows, vibration
from wearline.dashboard import scoring

ROUTE = "/api/fleets/pumps/predict"


@pytest.fixture(scope="session")
@disable_prefect()
def two_versions(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("versions"), TABLE)
    for name, machines in (("a.csv", range(24)), ("b.csv", range(24, 30))):
        plant.send(name, rows(machines))
        plant.do("run")
    return plant


def test_a_posted_recording_gets_the_commands_verdict(plant):
    (file := plant.folder / "a.npy").write_bytes(data := as_bytes(vibration(1, faulty=True)))
    (expected,), client = plant.ask("predict", "pumps", file, "--speed-rpm", 1500), client_of(plant, password="secret")
    assert expected["label"] == "whine"
    for body in ({"content": data}, {"files": {"file": ("a.npy", data)}}):
        address = f"{ROUTE}?name=a.npy&speed_rpm=1500"
        assert client.post(address, **body).status_code == 401
        assert client.post(address, auth=("", "secret"), **body).json() == [expected | {"file": "a.npy"}]


def test_rows_are_scored_within_the_limits(two_versions, monkeypatch):
    client, given = client_of(two_versions), rows([31], [0, 59], seed=1).drop(columns="fault").to_dict("records")
    for body in (given, {"rows": given}):
        assert [row["label"] for row in client.post(ROUTE, json=body).json()] == ["normal", "cavitation"]
    assert client.post(ROUTE, json=given, headers={"Origin": "http://127.0.0.2"}).status_code == 403
    assert "posted" in client.post(ROUTE, json=[{"machine": "P1"}]).json()["error"]
    monkeypatch.setattr(scoring, "MOST_READINGS", 1)
    assert "the limit is 1" in client.post(ROUTE, json=given).json()["error"]
    assert client.post(ROUTE, content=bytes(scoring.MOST_BYTES + 1)).status_code == 413


@pytest.mark.integration
def test_the_models_page_compares_two_versions(two_versions, page, serve):
    page.goto(serve(two_versions) + "/fleets/pumps/models/fault")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("h1")).to_have_text("Versions 1 and 2 of the fault model")
    expect(page.locator("#comparison")).to_contain_text("Recall of cavitation")


@pytest.mark.integration
def test_a_stretch_is_withdrawn_and_brought_back_from_the_asset_page(page, serve, tmp_path):
    bench = Bench(tmp_path, clock="cycles")
    bench.follow(".....FFF", start=0)
    page.goto(serve(bench) + "/fleets/pumps/asset?name=P1")
    answer(page, "Withdraw readings", From="5", Until="7", Reason="<b>loose</b>")
    expect(page.locator("h1")).to_contain_text("Healthy")
    expect(page.locator("#corrections")).to_contain_text("of P1 from 5 to 7<b>loose</b>")
    answer(page, "Undo", Reason="it was tight")
    expect(page.locator("h1")).to_contain_text("Alarm")
