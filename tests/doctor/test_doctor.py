import json

import pytest

from tests.plant import TABLE, Plant, rows
from wearline.data.catalog.ledger import data_head
from wearline.doctor.prefect import examine_prefect
from wearline.store._folder import FolderStore


def findings(plant):
    """Give the exit status, and what is not in order as `state: detail remedy`, by check."""
    result = plant.command("doctor", "--json")
    report = json.loads(result.out)
    assert report["healthy"] == (result.status == 0)
    checks = [check for check in report["checks"] if check["state"] != "ok"]
    assert all(check["remedy"] for check in checks)
    return result.status, {check["check"]: "{state}: {detail} {remedy}".format(**check) for check in checks}


@pytest.fixture
def idle(tmp_path, monkeypatch):
    """A workspace where nothing has run, with no Prefect server named."""
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    return Plant(tmp_path, TABLE)


def test_a_new_workspace_is_in_order_and_is_left_empty(idle):
    assert findings(idle) == (0, {})
    assert [entry.key for entry in idle.fleet.store.entries("")] == [".lock"]


@pytest.mark.parametrize(
    ("settings", "named"), [(TABLE + "lable = 1", "lable"), (TABLE.replace("Forest", "Forrest"), "BalancedForrest")]
)
def test_wrong_settings_are_named(idle, settings, named):
    idle.configure(settings)
    status, found = findings(idle)
    assert status == 1
    assert named in found["settings"]


def test_files_that_no_fleet_reads_are_a_warning(idle):
    idle.fleet.store.put("inbox/pump/a.csv", b"")
    status, found = findings(idle)
    assert status == 0
    assert found["store"].startswith("warning: no fleet reads inbox/pump/")


def test_an_event_of_an_unknown_asset_is_a_warning(idle):
    idle.record("assets.csv", "asset\nP1\n")
    idle.record("events.csv", "asset,time,event\nP01,5,failure\n")
    status, found = findings(idle)
    assert status == 0
    assert found["pumps: sheets"].startswith("warning: The events sheet names the asset 'P01'")


def test_a_missing_bucket(idle, bucket):
    status, found = findings(Plant(idle.folder, TABLE, "s3://not-made"))
    assert (status, list(found)) == (1, ["store"])
    assert "NoSuchBucket" in found["store"]


def test_a_store_that_ignores_conditions(idle, monkeypatch):
    monkeypatch.setattr(FolderStore, "swap", lambda store, key, data, expect: store.put(key, data))
    assert "ignores If-None-Match" in findings(idle)[1]["conditional writes"]


def test_a_damaged_prefect_database(idle):
    (idle.folder / ".wearline").mkdir()
    (idle.folder / ".wearline/prefect.db").write_text("no database" * 100)
    assert f"Delete {idle.folder / '.wearline'}" in findings(idle)[1]["Prefect"]


def test_a_prefect_server_that_is_down_or_misnamed(prefect_api, tmp_path):
    assert examine_prefect("http://127.0.0.1:9/api", tmp_path).state == "fault"
    misnamed = examine_prefect(prefect_api.removesuffix("/api").replace("//", "//me:secret@"), tmp_path)
    assert (misnamed.state, "ends in /api" in misnamed.remedy, "secret" in misnamed.detail) == ("fault", True, False)


def test_a_schedule_needs_a_worker(prefect_api, tmp_path):
    from prefect import get_client

    from wearline.flows import pipeline

    assert "wearline worker" in examine_prefect(prefect_api, tmp_path).remedy
    deployment = pipeline.monitor.to_deployment("unserved", cron="0 0 1 1 *").apply()
    try:
        assert examine_prefect(prefect_api, tmp_path)[1:3] == ("fault", "no worker is polling for unserved")
    finally:
        get_client(sync_client=True).delete_deployment(deployment)


def test_lost_tables_and_unreadable_sheets(make_plant):
    plant = make_plant(TABLE)
    plant.send("history.csv", rows())
    plant.do("run")
    assert "pumps: fault champion: version 1 matches its checksums" in plant.do("doctor")
    head = data_head(plant.fleet)
    sound = head.store.get(key := head.tables["readings"][0].key)
    for damaged in (bytes(len(sound)), sound[:9000] + bytes(50) + sound[9050:]):
        head.store.put(key, damaged)
        assert f"{key} in {head.store.location} is damaged" in findings(plant)[1]["pumps: tables"]
    head.store.put(key, b"cut")
    plant.record("suite.json", "{")
    status, found = findings(plant)
    assert status == 1
    assert key in found["pumps: tables"]
    assert "records/pumps/suite.json" in found["pumps: files"]
    head.state.next_entry = 0
    head.commit()
    assert "older than the verdicts" in findings(plant)[1]["pumps: tables"]
