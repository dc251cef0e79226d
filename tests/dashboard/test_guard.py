import socket

import pytest

from tests.dashboard.conftest import client_of
from tests.monitoring.bench import Bench

ACKNOWLEDGE = "/api/fleets/pumps/cases/1/acknowledge"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path, '[alerts]\ndashboard_url = "https://pumps.plant.example"')
    bench.follow("FFF")
    return bench


@pytest.mark.parametrize(
    ("host", "open_status", "locked_status"),
    [
        ("localhost:8000", 200, 200),
        ("[::1]:8000", 200, 200),
        ("192.0.2.7:8000", 400, 200),
        ("dashboard:8000", 400, 200),
        ("pumps.plant.example", 400, 200),
        ("127.0.0.1.other.example", 400, 400),
        ("[", 400, 400),
    ],
)
def test_the_host_header(bench, host, open_status, locked_status):
    for password, status in ((None, open_status), ("sesame", locked_status)):
        response = client_of(bench, password=password).get("/", headers={"Host": host}, auth=("ana", "sesame"))
        assert response.status_code == status


def test_the_password_guards_all_but_the_health_check_and_names_who_acts(bench):
    client = client_of(bench, password="sésame")
    for address in ("/", "/api/overview", "/metrics", "/static/page.js"):
        for options in ({}, {"auth": ("ana", "sesame")}, {"headers": {"Authorization": "Basic !x"}}):
            assert client.get(address, **options).status_code == 401
    assert client.get("/healthz").json() == {"status": "ok"}
    client.post(ACKNOWLEDGE, json={}, auth=("ana", "sésame")).raise_for_status()
    assert bench.fleet_state().cases[0].acknowledged_by == "ana"


def test_actions_come_only_from_the_dashboard_or_a_script(bench):
    client = client_of(bench)
    for headers in ({"Origin": "http://127.0.0.1:9000"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.post(ACKNOWLEDGE, json={}, headers=headers).status_code == 403
    assert client.post(ACKNOWLEDGE, content="{}", headers={"Content-Type": "text/plain"}).status_code == 415
    assert client.get(ACKNOWLEDGE).status_code == 405
    assert bench.cases() == [("alarm", "new")]
    assert client.post(ACKNOWLEDGE, json={}, headers={"Origin": "http://127.0.0.1:8000"}).status_code == 200


@pytest.mark.parametrize("command", ["dashboard", "up"])
def test_the_commands_refuse_an_open_address_and_a_port_in_use(bench, command, monkeypatch):
    monkeypatch.delenv("WEARLINE_PASSWORD", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = bench.command(command, "--host", "0.0.0.0", "--port", port)
        assert (result.status, "WEARLINE_PASSWORD" in result.err) == (2, True)
        assert "Try another --port" in bench.command(command, "--port", port).err


@pytest.mark.parametrize("name", ["", " ", "\N{ZERO WIDTH SPACE}", "gate", " Gate.", "WEARLINE"])
def test_a_name_that_is_no_person_may_read_but_not_act(bench, name):
    client = client_of(bench, password="sesame")
    assert client.get("/metrics", auth=(name, "sesame")).status_code == 200
    refused = client.post(ACKNOWLEDGE, json={}, auth=(name, "sesame"))
    assert (refused.status_code, "WWW-Authenticate" in refused.headers) == (401, True)
    assert bench.cases() == [("alarm", "new")]


def test_an_account_is_not_taken_for_the_product(bench, monkeypatch):
    monkeypatch.setenv("LOGNAME", "wearline")
    client_of(bench).post(ACKNOWLEDGE, json={}).raise_for_status()
    assert bench.fleet_state().cases[0].acknowledged_by == "the account wearline"
