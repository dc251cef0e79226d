"""Reports, the table of cases, and an analyst's plots."""

import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.bare import disable_prefect
from tests.dashboard.conftest import HOSTILE, client_of
from tests.monitoring.test_points import SETTINGS, SHEET, signal, stamp
from tests.plant import Plant


@pytest.fixture(scope="session")
@disable_prefect()
def damaged(tmp_path_factory):
    """A machine with two points, of which one gets an outer race fault. It has no model."""
    plant = Plant(tmp_path_factory.mktemp("damaged"), SETTINGS)
    plant.record("assets.csv", SHEET)
    for hour in range(5, 13):
        plant.send(f"M1/DE_{stamp(hour)}.npy", signal("DE", "outer_race" if hour > 8 else None, seed=hour))
        plant.send(f"M1/NDE_{stamp(hour)}.npy", signal("NDE", seed=hour))
    plant.do("ingest")
    plant.do("score")
    return plant


def test_a_cases_report_says_what_to_do_and_needs_no_other_file(damaged, tmp_path):
    damaged.do("report", "pumps", 1, "--out", tmp_path / "case.html")
    page = (tmp_path / "case.html").read_text()
    assert all(words in page for words in ("M1, DE", "Outer race", "Plan a new bearing", "Envelope spectrum", "BPFO"))
    assert not re.search(r'<script|src=|href="(?!data:)', page)
    assert "no case 9" in damaged.command("report", "pumps", 9).err


def test_the_weeks_report_lists_cases_and_unwatched_machines_and_keeps_names_as_text(plant, tmp_path):
    week = plant.ask("report", "pumps", "--out", tmp_path / "week.html")
    assert {case["asset"] for case in week["cases"]} == {"P0", HOSTILE}
    assert [asset["asset"] for asset in week["unwatched"]] == ["P4", "6"]  # A flat sensor, and a refused file.
    client, number = client_of(plant), next(case["number"] for case in week["cases"] if case["asset"] == HOSTILE)
    for page in (client.get(f"/fleets/pumps/report.html{query}").text for query in ("", f"?case={number}")):
        assert "&lt;script&gt;" in page
        assert "<script" not in page


def test_cases_export_alike_from_the_command_and_the_dashboard(damaged, tmp_path):
    damaged.do("export", "pumps", "cases", tmp_path / "cases.csv")
    table = pd.read_csv(tmp_path / "cases.csv")
    assert table[["asset", "point", "suggested_finding"]].to_numpy().tolist() == [["M1", "de", "outer_race"]]
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(client_of(damaged).get("/cases.csv").text)), table)


def test_the_plots_are_of_the_worst_point_and_show_its_defect(damaged):
    client = client_of(damaged)
    signals, waterfall, trends = (
        client.get(f"/api/fleets/pumps/{route}?name=M1&point=de").json() for route in ("signals", "waterfall", "trends")
    )
    chosen = client.get("/api/fleets/pumps/trends?name=M1&point=de&feature=outer_race_family").json()["columns"]
    assert chosen["feature"] == trends["columns"]["outer_race_family"]
    envelope = pd.Series(signals["recording"]["envelope"]["y"], signals["recording"]["envelope"]["x"])
    assert signals["marks_hz"]["outer_race"] == pytest.approx(3.585 * 29.5, rel=1e-3)
    assert envelope[40:].idxmax() == pytest.approx(3.585 * 29.5, rel=0.01)
    assert [each["file"][:6] for each in waterfall["spectra"]] == ["M1/DE_"] * 8
    assert [score > 4 for score in trends["columns"]["outer_race_family"]] == [False] * 4 + [True] * 4


@pytest.mark.integration
def test_an_analyst_reads_orders_sets_a_cursor_and_changes_point(damaged, page, serve):
    page.goto(serve(damaged) + "/fleets/pumps/asset?name=M1")
    expect(page.locator("#diagnosis")).to_contain_text("Outer race fault at DE")
    expect(page.locator("#signals")).to_contain_text("Velocity spectrum")
    expect(page.locator("#waterfall .scatterlayer .trace")).to_have_count(8)
    page.get_by_label("Axis").select_option("orders")
    expect(page.locator("#waterfall .xtick").last).to_contain_text("\N{MULTIPLICATION SIGN}")

    marks = page.locator("#signals .shapelayer path")
    before = marks.count()
    page.locator("#signals .nsewdrag").last.click(position={"x": 120, "y": 135}, delay=100)
    expect(page.locator("#signals .foot")).to_contain_text("The cursor is at")
    harmonics = marks.count()
    page.get_by_label("Cursor").select_option("shaft")
    expect(marks).not_to_have_count(harmonics)
    assert before < min(harmonics, marks.count())

    with page.expect_download() as download:
        page.get_by_role("link", name="Report").click()
    assert "Plan a new bearing" in download.value.path().read_text()
    page.get_by_role("link", name="NDE", exact=True).click()
    expect(page.locator("#trends h2")).to_have_text("Trends at NDE")
    expect(page.locator("#diagnosis")).to_have_count(0)
