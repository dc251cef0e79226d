"""What an open page says while the plant changes, the network fails or the screen differs."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import answer, begin, refusal, send, wait_for_refresh
from tests.monitoring.bench import Bench, store_verdicts
from tests.plant import TABLE, Plant, rows
from wearline.monitoring import cases
from wearline.monitoring.update import update

pytestmark = pytest.mark.integration
ASSET = "/fleets/pumps/asset?name=P1"
NOTE = "40 days (9 to more than 60): no wear trend yet"


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, "cases = { silent_after_hours = 1000 }")


def follow_with_life(bench, story):
    life = {"rul": 40.0, "rul_low": 9.0, "rul_high": 60.0, "wearing": True, "rul_note": NOTE}
    store_verdicts(bench.fleet, bench.feed(story), life=life)
    update(bench.fleet)


def test_an_open_asset_page_follows_its_machine(page, serve, bench):
    bench.follow(".....")
    page.clock.install()
    page.goto(serve(bench) + ASSET)
    expect(page.locator("h1")).to_contain_text("Healthy")
    page.get_by_label("Period").select_option(label="Last 30 days")
    expect(page.locator("#trends .subplot.xy .point")).to_have_count(5)
    bench.follow("FFF")
    wait_for_refresh(page)
    expect(page.locator("h1")).to_contain_text("Alarm")
    expect(page.locator("#trends .subplot.xy .point")).to_have_count(8)
    expect(page.get_by_label("Period")).to_have_value("30")
    answer(page, "Acknowledge", Note="I will listen to it")
    expect(page.locator(".log")).to_contain_text("I will listen to it")


def test_a_refresh_keeps_the_focus_the_search_and_an_open_dialog(page, serve, bench):
    bench.follow("aaa")
    page.clock.install()
    page.goto(serve(bench))
    page.get_by_label("Find a machine").fill("<P9>")
    button = page.locator("#cases li", has_text="P1").get_by_role("button", name="Acknowledge")
    button.focus()
    bench.follow("FFF", asset="P2")
    wait_for_refresh(page)
    expect(page.locator("#cases .who a")).to_have_text(["P2", "P1"])
    expect(button).to_be_focused()
    expect(page.locator(".tiles :visible").first).to_have_text("No machine has <P9> in its name.")

    page.keyboard.press("Enter")
    page.keyboard.type("half a")
    wait_for_refresh(page)
    page.keyboard.type(" thought")
    send(page.locator("dialog[open]"))
    assert bench.fleet_state().open_cases()["P1"].log[-1]["note"] == "half a thought"


@pytest.mark.parametrize(
    ("button", "fields"),
    [("Acknowledge", {}), ("Shelve", {"Until": "2100-01-01"}), ("Close case", {"Finding": "ball"})],
)
def test_an_action_on_a_case_that_has_changed_is_refused(page, serve, bench, button, fields):
    bench.follow("FFF")
    page.clock.install()
    page.goto(serve(bench) + ASSET)
    dialog = begin(page, button, **fields)
    cases.acknowledge(bench.fleet, 1, who="bo")
    wait_for_refresh(page)
    expect(refusal(dialog)).to_contain_text("changed")
    assert bench.fleet_state().cases[0].log[-1]["who"] == "bo"


def test_a_finding_is_offered_kept_and_made_new_only_on_request(page, serve, bench):
    bench.follow("FFF")
    page.goto(serve(bench) + ASSET)
    dialog = begin(page, "Close case")
    dialog.get_by_role("button", name="Cavitation").click()
    send(dialog)
    dialog = begin(page, "Correct finding", Note="only a note")
    expect(dialog.get_by_label("Finding")).to_have_value("cavitation")
    send(dialog)
    assert bench.labels() == "ccc"

    dialog = begin(page, "Correct finding", Finding="Bent guard")
    expect(refusal(dialog)).to_contain_text(re.compile("bent.guard", re.IGNORECASE))
    assert bench.labels() == "ccc"
    dialog.get_by_label("a new kind of fault").check()
    send(dialog)
    assert bench.labels() == "bbb"
    answer(page, "Correct finding", Finding="No fault found")
    assert bench.labels() == "hhh"


def test_a_confirmed_fault_needs_attention_until_it_is_repaired(page, serve, bench):
    follow_with_life(bench, "FFF")
    page.goto((address := serve(bench)) + ASSET)
    answer(page, "Close case", Finding="cavitation")
    page.goto(address)
    expect(page.locator("h1")).to_have_text("1 machine needs attention")
    expect(page.locator("#cases")).to_contain_text("Confirmed, not repaired")
    page.goto(address + ASSET)
    expect(page.locator(".figures")).to_contain_text("Remaining life")
    answer(page, "Mark as repaired")
    page.goto(address)
    expect(page.locator("h1")).to_contain_text("No case needs attention")
    assert bench.fleet_state().cases[0].finding == "cavitation"


def test_the_overview_says_when_a_fault_began_and_a_breakdown_ends_the_remaining_life(page, serve, bench):
    follow_with_life(bench, "..FFF")
    page.goto(address := serve(bench))
    expect(page.locator("#cases .life")).to_contain_text("UnknownSomething is wrong")  # It must not reassure.
    expect(page.locator("#cases .act")).to_contain_text("Began 23 hours ago")
    page.goto(address + ASSET)
    expect(page.locator(".figures")).to_contain_text("Remaining life")

    bench.record("events.csv", f"asset,time,event\nP1,{pd.Timestamp(bench.time(80), unit='s')},failure")
    update(bench.fleet)
    page.reload()
    expect(page.locator(".case .tag")).to_have_text("Broke down")
    expect(page.locator(".figures")).not_to_contain_text("Remaining life")
    expect(page.locator("main .notice")).to_contain_text("say nothing of the machine today")


def test_back_restores_the_chart_with_its_period_and_dark_mode_reaches_it(page, serve, bench):
    bench.follow("." * 300)
    page.goto((address := serve(bench)) + ASSET)
    points = page.locator("#trends .subplot.xy .point")
    expect(points).to_have_count(300)
    page.get_by_label("Period").select_option(label="Last 7 days")
    expect(points).to_have_count(169)
    page.goto(f"{address}/cases")
    page.go_back()
    expect(page.get_by_label("Period")).to_have_value("7")
    expect(points).to_have_count(169)
    expect(points.first).to_have_css("stroke", "rgb(31, 95, 139)")
    page.emulate_media(color_scheme="dark")
    expect(points.first).to_have_css("stroke", "rgb(125, 184, 227)")


def test_a_failing_network_or_proxy_is_explained_and_outlasted(page, serve, bench):
    bench.follow("FFF")
    page.clock.install()
    page.route("**/api/**", lambda route: route.abort())
    page.goto(serve(bench) + ASSET)
    expect(page.locator("#trends .error")).to_contain_text("cannot be reached. Check the network")
    dialog = begin(page, "Acknowledge")
    expect(refusal(dialog)).to_contain_text("look whether this was done")
    page.route("**/api/**", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    expect(refusal(dialog)).to_contain_text("a proxy before it, answered with status 502")
    page.unroute_all()
    wait_for_refresh(page)
    expect(page.locator("#trends .chart")).to_contain_text("Anomaly score")
    bench.configure("colour = 1")
    page.clock.fast_forward(61_000)
    expect(page.locator("#offline")).to_contain_text("wearline.toml")


def test_the_models_page_advises_the_step_that_is_missing(page, serve, tmp_path, bench):
    plant = Plant(tmp_path / "new", TABLE)
    page.goto(f"{serve(plant)}/models")
    expect(page.locator(".empty")).to_contain_text("wearline add pumps")
    plant.send("history.csv", rows([0]))
    page.reload()
    expect(page.locator("main").get_by_role("button")).to_have_text("Ingest now")
    bench.follow("...")
    page.goto(f"{serve(bench)}/models")
    expect(page.locator("main").get_by_role("button")).to_have_text("Retrain now")


def test_the_data_page_reports_an_event_of_an_unknown_asset(page, serve, bench):
    bench.follow("...")
    bench.record("events.csv", "asset,time,event\n<i>P1,2020-01-01,failure")
    page.goto(f"{serve(bench)}/data")
    expect(page.locator("main .notice")).to_contain_text("names the asset '<i>P1'")
