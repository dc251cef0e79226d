"""The asset page: withdrawn readings, closing and reopening, the keyboard, wrong dates and the waterfall."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import answer, begin, watched_page
from tests.dashboard.conftest import client_of
from tests.dashboard.test_reports import damaged  # noqa: F401
from tests.monitoring.bench import Bench
from wearline.dashboard.drawings import draw

PAGE = "/fleets/pumps/asset?name=P1"


@pytest.fixture
def bench(tmp_path):
    bench = Bench(tmp_path, clock="cycles")
    bench.follow(".....FFF", start=0)
    return bench


@pytest.mark.integration
def test_keyboard_selects_a_reading_whose_withdrawal_can_be_undone(bench, page, serve):
    page.goto(serve(bench) + PAGE)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_be_focused()
    expect(page.locator("select[name=reading] option")).to_have_count(8)
    page.locator("select[name=reading]").focus()
    for key in ("ArrowDown", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#trail")).to_contain_text("time 6")

    for start, end, state in (("6", "6", "Watch"), ("0", "7", "No recent data")):
        answer(page, "Withdraw readings", From=start, Until=end, Reason="Loose sensor.")
        expect(page.locator("h1")).to_contain_text(state)
    for _ in range(2):
        answer(page, "Undo", Reason="It was tight.")
    expect(page.locator("h1")).to_contain_text("Alarm")


@pytest.mark.integration
def test_empty_close_dialog_closes_nothing_and_a_closed_case_reopens(bench, page, serve):
    page.goto(serve(bench) + PAGE)
    dialog = begin(page, "Close case")
    dialog.get_by_label("Finding").press("Enter")
    expect(dialog.locator("input:invalid")).to_have_count(1)
    assert bench.cases() == [("alarm", "new")]
    page.keyboard.press("Escape")
    answer(page, "Close case", Finding="healthy")
    answer(page, "Reopen")
    expect(page.locator("h1")).to_contain_text("Alarm")


@pytest.mark.integration
def test_legend_is_below_the_dates_on_a_phone(damaged, browser, serve):  # noqa: F811
    with watched_page(browser, viewport={"width": 360, "height": 740}) as page:
        page.goto(serve(damaged) + "/fleets/pumps/asset?name=M1")
        legend = page.locator("#trends .legend").bounding_box()
        dates = page.locator("#trends .xtick").first.bounding_box()
        expect(page.locator("#waterfall .annotation-text").first).to_have_text("BPFO")
    assert legend["y"] >= dates["y"] + dates["height"]


def test_flat_sensor_has_no_velocity_or_zone(plant):
    client = client_of(plant)
    asset = client.get("/api/fleets/pumps/asset?name=P4").json()
    assert asset["state"] == "bad_sensor"
    assert [asset["velocity_mm_s"], asset["reading"]["velocity_mm_s"], asset["reading"]["severity"]] == [None] * 3
    assert client.get("/api/fleets/pumps/trends?name=P4").json()["columns"]["velocity_mm_s"][-1] is None


def test_waterfall_has_the_open_case_and_the_recordings_just_before_it(plant):
    waterfall = client_of(plant).get("/api/fleets/pumps/waterfall?name=P0").json()
    assert [spectrum["file"] for spectrum in waterfall["spectra"][-4:]] == [f"0/{day}.npy" for day in range(16, 20)]
    assert waterfall["marks_hz"]["outer_race"] == pytest.approx(25 * 8 / 2 * (1 - 1 / 5), rel=0.02)


@pytest.mark.parametrize("date", ["2019-01-01", "2035-01-01"])
def test_misdated_file_does_not_stretch_the_trend(tmp_path, date):
    bench = Bench(tmp_path)
    bench.follow("......")
    bench.follow(".", clock=date)
    trends = client_of(bench).get("/api/fleets/pumps/trends?name=P1").json()
    assert np.ptp(trends["columns"]["x"]) == 5 * 3600
    assert trends["misdated"] == 1


def test_log_scale_spaces_decades_evenly():
    drawing = draw("Score", {"": ([0, 1, 2], [0.5, 0, 2000])}, levels={"Limit": 1}, log_scale=True)
    assert [label for _, label in drawing.y_ticks] == ["0.1", "1", "10", "100", "1,000"]
    assert np.ptp(np.diff([y for y, _ in drawing.y_ticks])) <= 0.2
