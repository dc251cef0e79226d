"""The deployment of infra/, with processes in the place of containers."""

import json
import re
import runpy
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from itertools import product

import boto3
import httpx
import pytest
from botocore.exceptions import ClientError
from playwright.sync_api import expect

from tests.dashboard.browsing import answer, chromium, watched_page
from tests.integration.compose import PASSWORDS, ROOT, Topology, configuration
from tests.integration.days import first_day, state_of
from tests.integration.servers import free_port, merged, need, wait_for
from tests.plant import TABLE, as_bytes, rows

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def topology(tmp_path_factory):
    need("docker-compose", "weed", "curl")
    with Topology(tmp_path_factory.mktemp("topology")) as topology:
        with (topology.folder / "workspace" / "wearline.toml").open("a") as settings:
            topology.public_url = f"https://127.0.0.1:{free_port()}"
            settings.write(f'[alerts]\ndashboard_url = "{topology.public_url}"\n[fleets.pumps]\n{TABLE}')
        topology.up("bucket")
        yield topology


def client(topology, user):
    keys = {"aws_access_key_id": user, "aws_secret_access_key": PASSWORDS[f"S3_{user.upper()}_PASSWORD"]}
    return boto3.client("s3", endpoint_url=topology.moved("http://s3:9000"), **keys)


def allowed(request, **arguments):
    try:
        request(Bucket="wearline", **arguments)
    except ClientError as error:
        if error.response["Error"]["Code"] != "AccessDenied":
            raise
        return False
    return True


def wearline(topology, service, *arguments):
    """Run a command as `docker compose exec` would."""
    command = [sys.executable, "-m", "wearline", *arguments]
    done = subprocess.run(command, env=merged(topology.environment(service)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_no_password_has_a_default():
    need("docker-compose")
    assert len(PASSWORDS) == 7
    for name in PASSWORDS:
        refused = configuration(PASSWORDS | {name: ""})
        assert refused.returncode != 0
        assert name in refused.stderr


def test_every_service_is_confined_and_watched(topology):
    for name, service in topology.services.items():
        assert service["cap_drop"] == ["ALL"], name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", [])), name
        assert ("healthcheck" in service, service["restart"]) == (True, "unless-stopped"), name
        if "build" in service:
            stage = (ROOT / "infra" / "Dockerfile").read_text().split(f" AS {service['build']['target']}\n")[1]
            assert stage.split("\nFROM ")[0].split("\nUSER ")[-1].startswith("10001"), name
        else:
            assert service["user"] == "postgres"


@pytest.mark.parametrize(
    ("key", "uploader", "pipeline", "dashboard"),
    [
        ("inbox/fans/a.csv", "write", "read", "read"),
        ("records/fans/events.csv", "write", "read", "read"),
        ("fleets/fans/data/head.json", "", "read write delete", "read"),
        ("fleets/fans/models/fault/v1-0/model.npz", "", "read write delete", "read"),
        ("fleets/fans/models/fault/index.json", "", "read write delete", "read write"),
        ("fleets/fans/watch/cases.json", "", "read write delete", "read write"),
        ("watch/other.json", "", "read write", "read"),
        ("runs/1.json", "", "read write delete", "read"),
        ("scratch/probe", "", "read write delete", "read write delete"),
        ("elsewhere", "", "read", "read"),
    ],
)
def test_each_user_may_do_its_job_and_no_more(topology, key, uploader, pipeline, dashboard):
    admin = client(topology, "admin")
    for user, expected in {"uploader": uploader, "pipeline": pipeline, "dashboard": dashboard}.items():
        version, own = admin.put_object(Bucket="wearline", Key=key)["VersionId"], client(topology, user)
        requests = {"read": own.get_object, "write": own.put_object, "delete": own.delete_object}
        assert [right for right, request in requests.items() if allowed(request, Key=key)] == expected.split(), user
        assert not allowed(own.delete_object, Key=key, VersionId=version), user
    admin.delete_object(Bucket="wearline", Key=key)


def test_the_uploader_lists_only_what_users_send(topology):
    listing = client(topology, "uploader").list_objects_v2
    assert [allowed(listing, Prefix=prefix) for prefix in ("inbox/", "fleets/", "")] == [True, False, False]


def test_old_versions_expire_sooner_where_documents_are_rewritten(topology):
    keeper, admin = runpy.run_path(ROOT / "infra" / "keep_bucket.py"), client(topology, "admin")
    keeper["set_up"](admin)  # as at every restart
    keys = ["fleets/old/data/head.json", "inbox/old/a.csv", "runs/old/a.json"]
    for key, content in product(keys, (b"1", b"2", b"3")):
        admin.put_object(Bucket="wearline", Key=key, Body=content)
    admin.delete_object(Bucket="wearline", Key=keys[2])
    for days, counts in ((0, [3, 3, 3]), (2, [1, 3, 0]), (31, [1, 1, 0])):
        keeper["expire"](admin, datetime.now(UTC) + timedelta(days=days))
        found = [each["Key"] for each in admin.list_object_versions(Bucket="wearline")["Versions"]]
        assert list(map(found.count, keys)) == counts
    assert [admin.get_object(Bucket="wearline", Key=key)["Body"].read() for key in keys[:2]] == [b"3", b"3"]
    assert not admin.list_objects_v2(Bucket="wearline", Prefix="runs/old/")["KeyCount"]


def test_a_worker_runs_the_deployments_from_upload_to_dashboard(topology):
    need("postgres", "initdb", "createdb", "pg_isready")
    topology.up("worker")
    assert not list(topology.folder.rglob("prefect.db"))  # The server has not fallen back on SQLite.
    url, uploader = topology.moved("http://prefect:4200/api"), client(topology, "uploader")
    assert httpx.post(f"{url}/deployments/filter").status_code == 401
    api = topology.enter_context(httpx.Client(base_url=url, auth=("admin", PASSWORDS["PREFECT_PASSWORD"]), timeout=120))
    flows = {flow["id"]: flow["name"] for flow in api.post("/flows/filter").json()}
    deployments = {flows[each["flow_id"]]: each for each in api.post("/deployments/filter").json()}
    assert {name: [each["schedule"]["cron"] for each in found["schedules"]] for name, found in deployments.items()} == {
        "wearline-monitor": ["*/5 * * * *"],
        "wearline-run": ["2 2 * * *"],
        "wearline-ingest": [],
        "wearline-retrain": [],
        "wearline-score": [],
    }
    assert not any(each["global_concurrency_limit"] for each in deployments.values())  # A dead run would hold it.

    def run(*names):
        paths = [f"/deployments/{deployments[name]['id']}/create_flow_run" for name in names]
        for run_id in [api.post(path, json={}).json()["id"] for path in paths]:
            state = wait_for(lambda run_id=run_id: ended(run_id), lambda: topology.log("worker"))
            assert state == "COMPLETED", topology.log("worker")

    def ended(run_id):
        state = api.get(f"/flow_runs/{run_id}").json()["state_type"]
        return state not in ("SCHEDULED", "PENDING", "RUNNING") and state

    uploader.put_object(Bucket="wearline", Key="inbox/pumps/history.csv", Body=as_bytes(rows()))
    run("wearline-run")
    assert "version 1 promoted" in api.get("/artifacts/wearline-run/latest").json()["data"]
    run("wearline-ingest", "wearline-retrain", "wearline-score")

    uploader.put_object(Bucket="wearline", Key="inbox/pumps/today.csv", Body=as_bytes(rows([1], [60])))
    wait_for(lambda: ["today.csv"] in [run["parameters"].get("files") for run in api.post("/flow_runs/filter").json()])

    # A run that the server's scheduler has planned is brought forward, to save waiting for it.
    monitor = deployments["wearline-monitor"]
    planned = {
        "deployments": {"id": {"any_": [monitor["id"]]}},
        "flow_runs": {"state": {"name": {"any_": ["Scheduled"]}}},
    }
    first = wait_for(lambda: api.post("/flow_runs/filter", json=planned | {"sort": "EXPECTED_START_TIME_DESC"}).json())[
        0
    ]
    assert first["auto_scheduled"]
    now = {"type": "SCHEDULED", "state_details": {"scheduled_time": first["created"]}}
    api.post(f"/flow_runs/{first['id']}/set_state", json={"state": now, "force": True}).raise_for_status()
    assert wait_for(lambda: ended(first["id"]), lambda: topology.log("worker")) == "COMPLETED"
    wait_for(lambda: "today.csv" in exported(topology))

    report = json.loads(wearline(topology, "worker", "doctor", "--json"))
    assert {check["check"]: check["state"] for check in report["checks"]}["Prefect"] == "ok"
    assert "wait for approval" in wearline(topology, "dashboard", "models", "freeze", "pumps")
    topology.up("dashboard")
    page = topology.moved("http://localhost:8000/")
    assert "P1" not in httpx.get(page).text
    assert (
        "P1" in httpx.get(page, auth=("ops", PASSWORDS["WEARLINE_PASSWORD"]), follow_redirects=True, timeout=120).text
    )
    work_through_a_tls_proxy(topology)


def work_through_a_tls_proxy(topology):
    """Act in a browser on the bucket's cases and on the separate Prefect server, behind the manual's nginx."""
    need("nginx", "openssl")
    (folder := topology.folder / "nginx").mkdir()
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pumps -keyout wearline.key -out wearline.crt"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    server = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/dashboard.md").read_text(), re.DOTALL)[1]
    server = topology.moved(server).replace("listen 443", f"listen {topology.public_url.removeprefix('https://')}")
    temporary = "".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    alone = "daemon off; master_process off; pid pid; events {}"
    (folder / "nginx.conf").write_text(f"{alone} http {{ access_log off; {temporary} {server} }}")
    healthy = ["curl", "-fs", "--insecure", "--noproxy", "*", f"{topology.public_url}/healthz"]
    topology.start("nginx", ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], healthy=healthy)

    login = {"username": "ana", "password": PASSWORDS["WEARLINE_PASSWORD"]}
    with chromium() as browser, watched_page(browser, http_credentials=login, ignore_https_errors=True) as page:
        page.goto(topology.public_url)
        answer(page, "Acknowledge", Note="over TLS")
        expect(page.locator("#cases li.acknowledged")).to_contain_text("With ana")
        page.locator("#cases li.acknowledged a").click()
        expect(page.locator("#trends .chart")).to_contain_text("Probability of a fault")
        page.get_by_role("link", name="Models", exact=True).click()
        page.wait_for_url(f"{topology.public_url}/fleets/pumps/models/fault")
        answer(page, "Unfreeze", Reason="over TLS")
        expect(page.locator("#history tbody tr").first).to_contain_text("ana")
        page.goto(f"{topology.public_url}/runs")
        page.get_by_role("button", name="Score now").click()
        expect(page.locator("#toast")).to_contain_text("queued in Prefect")
        expect(page.locator(".run h2", has_text="Score")).to_have_text(["Score Done"] * 2, timeout=200_000)


def exported(topology):
    wearline(topology, "dashboard", "export", "pumps", "predictions", out := topology.folder / "predictions.csv")
    return out.read_text()


def test_a_copy_of_the_bucket_as_it_was_is_a_store(topology, make_plant, monkeypatch, tmp_path):
    need("rclone")
    url, password = topology.moved("http://s3:9000"), PASSWORDS["S3_ADMIN_PASSWORD"]
    for name, value in {"ENDPOINT_URL": url, "ACCESS_KEY_ID": "admin", "SECRET_ACCESS_KEY": password}.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    plant = first_day(make_plant(TABLE, "s3://wearline/backed-up"))
    then = state_of(plant)
    time.sleep(1.5)
    moment = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    time.sleep(1)  # The server dates versions to the second.
    plant.fleet.store.delete("fleets/pumps/data/head.json")
    plant.send("a.csv", "overwritten by mistake")

    (command,) = re.findall(r"^rclone copy --s3-version-at .*", (ROOT / "docs/deployment.md").read_text(), re.MULTILINE)
    command = command.replace("1m", moment).replace("wearline", "wearline/backed-up").replace("/backup/today", "copy")
    login = {"RCLONE_S3_PROVIDER": "SeaweedFS", "RCLONE_S3_ENV_AUTH": "true", "RCLONE_S3_ENDPOINT": url}
    subprocess.run(command.split(), env=merged(login | {"AWS_CA_BUNDLE": None}), cwd=tmp_path, check=True)
    restored = make_plant(TABLE, tmp_path / "copy")
    restored.do("doctor")
    restored.do("run")
    assert state_of(restored) == then
