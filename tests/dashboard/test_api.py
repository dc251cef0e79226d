import re
import socket
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.dashboard.conftest import HOSTILE, client_of
from tests.monitoring.bench import Bench
from tests.plant import TABLE, Plant, rows
from wearline.errors import StoreError
from wearline.monitoring.fleet_state import FleetState
from wearline.registry.index import Index

PAGES = ["/", "/?state=alarm", "/cases", "/models", "/fleets/pumps/models/life", "/data", "/runs", "/api", "/metrics"]


def test_the_overview(trained):
    found = client_of(trained).get("/api/overview").json()
    assert found["pipeline"]["state"] == "ok"
    assert {case["asset"] for case in found["cases"] if case["level"] == "alarm"} == {"P0", HOSTILE}
    assert found["fleets"][0]["states"]["bad_sensor"] == 1


def test_every_page_keeps_users_text_as_text(trained):
    client = client_of(trained)
    asset = client.get("/fleets/pumps/asset", params={"name": HOSTILE})
    for response in [asset, *map(client.get, PAGES)]:
        assert response.status_code == 200
        assert "<script>alert" not in response.text
        assert "<b>.npy" not in response.text
        assert "script-src 'self';" in response.headers["Content-Security-Policy"]
    assert "&lt;script&gt;alert" in asset.text


def test_the_trail_leads_to_the_file_and_the_version(trained):
    client = client_of(trained)
    reading = client.get("/api/fleets/pumps/asset?name=P0").json()["reading"]
    assert (reading["label"], reading["fault_version"], len(reading["why"])) == ("whine", 1, 3)
    assert reading["source"]["sha256"] == trained.files().loc["0/19.npy", "sha256"]
    first = client.get("/api/fleets/pumps/trends?name=P0").json()["columns"]["reading"][0]
    assert client.get(f"/api/fleets/pumps/asset?name=P0&reading={first}").json()["reading"]["file"] == "0/0.npy"


def test_signals_show_the_fault_against_a_healthy_recording_until_the_file_expires(plant):
    client = client_of(plant)
    found = client.get("/api/fleets/pumps/signals?name=P0").json()
    heights = [np.interp(700, *found[which]["spectrum"].values()) for which in ("recording", "healthy")]
    assert heights == pytest.approx([0.3, 0], abs=0.02)
    assert (found["marks_hz"]["shaft"], found["marks_hz"]["outer_race"]) == pytest.approx((25, 25 * 8 * 0.8 / 2))
    plant.fleet.store.delete("inbox/pumps/0/19.npy")
    assert "has left the inbox" in client.get("/api/fleets/pumps/signals?name=P0").json()["error"]
    assert client.get("/fleets/pumps/asset?name=P0").status_code == 200


def test_a_long_trend_keeps_its_peak(tmp_path):
    bench = Bench(tmp_path)
    bench.follow("." * 777 + "V" + "." * 5000)
    found = client_of(bench).get("/api/fleets/pumps/trends?name=P1").json()
    assert (found["readings"], max(found["columns"]["velocity_mm_s"])) == (5778, 12)
    assert len(found["columns"]["x"]) <= 1500


def test_trends_start_with_a_period_that_suits_the_rhythm(tmp_path):
    bench = Bench(tmp_path)
    for _ in range(4):
        bench.follow(".")
    client = client_of(bench)
    assert client.get("/api/fleets/pumps/asset?name=P1").json()["period_days"] == 30
    assert client.get(f"/api/fleets/pumps/trends?name=P1&since={bench.time(81)}").json()["readings"] == 2


def test_a_mended_file_leaves_the_quarantine_list(plant):
    client = client_of(plant)
    assert [each["file"] for each in client.get("/api/fleets/pumps/data").json()["quarantined"]] == ["6/<b>.npy"]
    plant.send("6/<b>.npy", np.random.default_rng(0).normal(size=1200))
    plant.do("ingest")
    assert client.get("/api/fleets/pumps/data").json()["quarantined"] == []


@pytest.mark.parametrize(("clock", "asset"), [("cycles", "P1"), ("none", "")])
def test_pages_of_fleets_without_dates_or_assets(tmp_path, clock, asset):
    bench = Bench(tmp_path, clock=clock)
    bench.record("assets.csv", "asset\nspare\n")
    bench.follow("..uuu", asset=asset)
    client = client_of(bench)
    own = [
        f"/fleets/pumps/asset?name={asset}",
        f"/api/fleets/pumps/trends?name={asset}",
        "/fleets/pumps/asset?name=spare",
    ]
    assert {client.get(address).status_code for address in PAGES + own} == {200}
    assert "Signs of cavitation (unproven model)" in client.get("/").text
    assert ">unproven</span>" in client.get(own[0]).text


def test_a_model_that_was_rejected_is_shown_and_serves_only_by_force(make_plant):
    plant = make_plant(f"{TABLE}gate = {{ min_gmean = 1 }}")
    plant.send("history.csv", rows(gap=2))
    plant.do("run")
    client = client_of(plant)
    assert {client.get(address).status_code for address in [*PAGES, "/fleets/pumps/models/anomaly"]} == {200}
    assert "Failed" in client.get("/fleets/pumps/models/fault").text
    for force, status in ((False, 409), (True, 200)):
        body = {"version": 1, "reason": "a trial", "force": force}
        assert client.post("/api/fleets/pumps/models/fault/promote", json=body).status_code == status
    assert re.search("Version 1 serves <span[^>]+>unproven", client.get("/fleets/pumps/models/fault").text)


def test_the_dashboard_works_on_s3(tmp_path, bucket):
    bench = Bench(tmp_path, store=bucket)
    bench.follow("FFF")
    client = client_of(bench)
    client.post("/api/fleets/pumps/cases/1/close", json={"finding": "rub"}).raise_for_status()
    assert {client.get(address).status_code for address in [*PAGES, "/fleets/pumps/asset?name=P1"]} == {200}
    assert bench.labels() == "rrr"


def test_a_confirmed_fault_whose_readings_were_replaced_does_not_break_the_pages(tmp_path):
    bench = Bench(tmp_path)
    bench.follow("FFF", file="a.csv")
    client = client_of(bench)
    client.post("/api/fleets/pumps/cases/1/close", json={"finding": "cavitation"}).raise_for_status()
    bench.follow("...", asset="P2", file="a.csv")
    assert {client.get(address).status_code for address in PAGES} == {200}


def test_runs_are_shown_while_prefect_does_not_answer(trained):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        page = client_of(trained, prefect_url=f"http://127.0.0.1:{unused.getsockname()[1]}/api").get("/runs").text
    assert ("Prefect does not answer" in page, page.count('class="run"')) == (True, 3)


def test_an_empty_workspace_says_what_to_do(tmp_path):
    plant = Plant(tmp_path, TABLE)
    client = client_of(plant)
    assert {client.get(address).status_code for address in PAGES} == {200}
    assert "wearline add pumps" in client.get("/").text
    (tmp_path / "wearline.toml").write_text("")
    assert "There is no fleet yet" in client.get("/models").text


def test_errors_are_explained(plant):
    client = client_of(plant)
    for address in (
        "/fleets/fans/data",
        "/fleets/pumps/asset?name=P99",
        "/fleets/pumps/models/fault?version=9",
        "/docs",
    ):
        assert client.get(address).status_code == 404
    assert "reason" in client.post("/api/fleets/pumps/models/fault/freeze", json={"reason": " "}).json()["error"]
    refused = client.post("/api/fleets/pumps/models/fault/rollback", json={"reason": "why not"})
    assert (refused.status_code, refused.json()["error"]) == (409, "pumps has no earlier fault champion to return to.")
    with mock.patch.object(FleetState, "load", side_effect=StoreError("no route to the bucket")):
        assert (client.get("/").status_code, client.get("/healthz").status_code) == (503, 200)
    index = Index.load(plant.fleet, "fault")
    plant.fleet.store.put(f"{index.prefix}{index.champion.folder}/manifest.json", b"")
    assert "is damaged" in client.get("/fleets/pumps/models/fault").text


def test_the_manual_names_every_route(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/dashboard.md").read_text(encoding="utf-8")
    routes = client_of(Plant(tmp_path, TABLE)).get("/api/openapi.json").json()["paths"]
    assert [route for route in routes if route not in manual] == []


def test_metrics_are_in_the_text_format(trained):
    families = text_string_to_metric_families(client_of(trained).get("/metrics").text)
    values = {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}
    assert values["wearline_pipeline_up",] == 1
    assert values["wearline_open_cases", "pumps", "alarm", "new"] == 2
