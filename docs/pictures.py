"""Take the tutorial's pictures, by following it with Chromium at hand.

python -m docs.pictures
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.dashboard.browsing import chromium
from tests.tutorial import follow

PAGES = {
    "tutorial-backtest.png": "file://{folder}/backtest.html",
    "tutorial-case.png": "{dashboard}/fleets/pumps/asset?name=P-111",
    "tutorial-gate.png": "{dashboard}/fleets/pumps/models/fault",
}

if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chromium() as browser:
        folder, page = Path(scratch, "tutorial"), browser.new_page(viewport={"width": 1280, "height": 900})
        for name, dashboard in follow(folder):
            page.goto(PAGES[name].format(folder=folder, dashboard=dashboard), wait_until="networkidle")
            if name == "tutorial-backtest.png":
                page.keyboard.press("End")  # The timelines come last.
            page.wait_for_timeout(4000)  # Charts are drawn after their data has come.
            page.screenshot(path=Path(__file__).with_name("images") / name)
