"""The Models page never does or claims what the registry would not."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.bare import disable_prefect
from tests.dashboard.browsing import answer, begin, refusal, send
from tests.plant import TABLE, Plant, rows
from wearline.registry import actions
from wearline.registry.index import Index
from wearline.registry.versions import MODEL

pytestmark = pytest.mark.integration
MODELS = "/fleets/pumps/models/fault"


@pytest.fixture(scope="session")
@disable_prefect()
def three_versions(tmp_path_factory):
    """Version 2 serves after version 1, the model is frozen, and version 3 waits for approval."""
    plant = Plant(tmp_path_factory.mktemp("three"), TABLE)
    plant.send("history.csv", rows())
    plant.do("run")
    plant.configure(f'{TABLE}ignore = ["speed"]')
    plant.do("run")
    plant.do("models", "freeze", "pumps")
    plant.configure(TABLE)
    plant.do("run")
    assert [each["decision"] for each in plant.versions()] == ["promoted", "promoted", "awaiting_approval"]
    return plant


@pytest.fixture
def plant(three_versions, tmp_path):
    shutil.copytree(three_versions.folder, tmp_path / "plant")
    return Plant(tmp_path / "plant", TABLE)


@pytest.mark.parametrize(("button", "version"), [("Roll back", 2), ("Unfreeze", 2), ("Promote", 1)])
def test_an_action_from_a_stale_models_page_is_refused(page, serve, plant, button, version):
    page.goto(f"{serve(plant)}{MODELS}?version={version}")
    dialog = begin(page, button, Reason="as it was")
    before = actions.promote(plant.fleet, "fault", 3, who="bo", why="meanwhile")
    expect(refusal(dialog)).to_contain_text("has changed since you looked: it is frozen, and version 3 is the champion")
    assert Index.load(plant.fleet, "fault").history == before.history
    expect(page.locator(".kinds [aria-current]")).to_contain_text("Version 3 serves")


def test_approval_after_a_rollback_can_be_forced_and_is_recorded_so(page, serve, plant):
    page.goto(f"{serve(plant)}{MODELS}?version=3")
    answer(page, "Roll back", Reason="too many alarms")
    dialog = begin(page, "Approve", Reason="I have compared them")
    expect(dialog).to_contain_text("never judged against version 1")
    dialog.get_by_label("Force it to serve").check()
    send(dialog)
    expect(page.locator(".kinds [aria-current]")).to_contain_text("Version 3 serves")
    expect(page.locator("#history tbody th").first).to_have_text("Forced promotion")


def test_a_damaged_champion_is_not_said_to_serve(page, serve, plant):
    index = Index.load(plant.fleet, "fault")
    plant.fleet.store.put(f"{index.prefix}{index.champion.folder}/{MODEL}", b"")
    assert "is damaged" in plant.command("models", "list", "pumps").err
    page.goto(f"{(address := serve(plant))}/fleets/pumps/models/anomaly")
    expect(page.locator(".kinds")).to_contain_text("Version 2 is damaged")
    page.goto(address + MODELS)
    expect(page.locator("#damage")).to_contain_text("model.npz does not match its checksum")
    answer(page, "Roll back", Reason="damaged")
    expect(page.locator(".kinds [aria-current]")).to_contain_text("Version 1 serves")
    expect(page.locator("#damage")).to_have_count(0)


def test_nothing_is_cut_off_on_a_phone(page, serve, plant):
    page.set_viewport_size({"width": 320, "height": 640})
    address = serve(plant)
    for kind in ("fault", "anomaly"):
        page.goto(f"{address}/fleets/pumps/models/{kind}")
        expect(page.locator("#progress .point").first).to_be_visible()
        cut = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText)"
        assert page.locator("html, .card, .scroll, .kinds a").evaluate_all(cut) == []
