"""The main paths, in Chromium."""

import io
import os
import re
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import answer, begin, refusal, send
from tests.dashboard.conftest import HOSTILE
from tests.plant import vibration
from wearline.registry.index import Index

pytestmark = pytest.mark.integration


def test_from_the_morning_list_to_the_evidence(page, serve, plant):
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(address := serve(plant))
    expect(page.locator("#cases li.alarm")).to_have_count(2)
    page.get_by_label("Find a machine").fill("p1")
    expect(page.locator(".tiles a:visible")).to_have_count(11)
    page.locator("#cases li", has_text="P0").get_by_role("button", name="Acknowledge").click()
    send(page.locator("dialog[open]"))
    expect(page.locator("#cases li.acknowledged")).to_contain_text("P0")

    page.locator("#cases").get_by_role("link", name=HOSTILE).click()
    expect(page.locator("h1")).to_contain_text(HOSTILE)
    expect(page.locator("#trends .chart")).to_contain_text("Anomaly score")
    expect(page.locator("#signals .chart")).to_contain_text("Envelope spectrum")
    expect(page.locator("#signals .foot")).to_contain_text("need the bearing")
    answer(page, "Shelve", Until="2100-01-01")
    expect(page.locator(".case .tag")).to_contain_text("Shelved until 1 Jan 2100")
    page.get_by_label("Period").select_option(label="Last 7 days")
    expect(page.locator("#trends .subplot.xy .point")).to_have_count(8)
    page.locator("#trends .point").first.click(force=True)
    expect(page.locator("#trail")).to_contain_text("2/12.npy")
    page.locator("#trail").get_by_role("link").first.click()
    expect(page.locator("#progress .point")).to_have_count(1)
    expect(page.locator("#confusion")).to_contain_text("Whine")

    for path in ("/", "/cases", "/fleets/pumps/asset?name=P0", "/models", "/backtest", "/data", "/runs", "/api"):
        page.goto(address + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 375, path


def test_a_finding_is_learned_by_the_next_retraining(page, serve, plant):
    page.goto(f"{(address := serve(plant))}/fleets/pumps/asset?name=P0")
    dialog = begin(page, "Close case", Finding="Loose guard", Note="tightened")
    expect(refusal(dialog)).to_be_visible()
    dialog.get_by_label("a new kind of fault").check()
    send(dialog)
    expect(page.locator("#toast")).to_contain_text("labels its readings as loose_guard")
    page.goto(f"{address}/models")
    answer(page, "Freeze", Reason="ask first")
    page.goto(f"{address}/runs")
    page.get_by_role("button", name="Retrain now").click()
    expect(page.locator("#toast")).to_contain_text("has started")
    page.get_by_role("button", name="Ingest now").click()
    expect(page.locator("#toast")).to_contain_text("still running")
    expect(page.locator(".run").first).to_contain_text("version 2", timeout=300_000)

    lineage = page.request.get(f"{address}/api/fleets/pumps/models/fault/lineage.parquet?version=2").body()
    learned = pd.read_parquet(io.BytesIO(lineage)).query("label == 'loose_guard'")
    assert {"0/17.npy", "0/18.npy", "0/19.npy"} <= set(learned["file"])
    assert set(learned["asset"]) == {"P0"}

    page.goto(f"{address}/fleets/pumps/models/fault?version=2")
    expect(page.locator("#rules")).to_contain_text("It has learned loose_guard")
    answer(page, "Approve", Reason="it knows more")
    expect(page.locator(".kinds [aria-current]")).to_contain_text("Version 2 serves")
    answer(page, "Roll back", Reason="no better")
    answer(page, "Unfreeze", Reason="carry on")
    index = Index.load(plant.fleet, "fault")
    assert (index.served, index.frozen) == ([1], False)
    assert [change["why"] for change in index.history[1:]] == ["ask first", "it knows more", "no better", "carry on"]


def test_under_up_a_dropped_file_reaches_the_page_by_schedule_alone(page, plant):
    command = [sys.executable, "-m", "wearline", "up", "--port", "0", "--prefect-port", "0", "--every", "10"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    with subprocess.Popen(command, cwd=plant.folder, env=environment, stdout=subprocess.PIPE, text=True) as up:
        try:
            address, prefect = re.findall(r"http://[\d.]+:\d+", up.stdout.readline())
            assert "schedules are running" in up.stdout.readline()
            assert "already running" in plant.command("up").err
            page.clock.install()
            page.goto(f"{address}/runs")
            expect(page.locator(".run").first).to_contain_text("Monitor", timeout=200_000)
            expect(page.get_by_role("link", name="Open in Prefect").first).to_have_attribute(
                "href", re.compile(prefect)
            )

            assert "Prefect" in page.request.get(prefect).text()
            elsewhere = page.request.get(f"{prefect}/api/health", headers={"Origin": "http://127.0.0.1:1"})
            assert "access-control-allow-origin" not in elsewhere.headers

            plant.send("P99/today.npy", vibration(99))
            page.goto(address)
            expect(page.locator(".tiles")).to_contain_text("P99", timeout=200_000)
            page.goto(f"{address}/data")
            page.get_by_role("button", name="Retry these files").click()
            expect(page.locator("#toast")).to_contain_text("queued in Prefect")
        finally:
            family = psutil.Process(up.pid).children(recursive=True)
            up.send_signal(signal.SIGINT)
        assert up.wait(60) == 0
    assert [each for each in psutil.wait_procs(family, timeout=5)[1] if each.status() != psutil.STATUS_ZOMBIE] == []
    assert not (plant.folder / ".wearline/api-url").exists()
    page.clock.fast_forward(61_000)
    expect(page.locator("#offline")).to_be_visible()
