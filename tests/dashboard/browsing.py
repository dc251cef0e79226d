"""Chromium, and what a person does in it."""

import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.integration.servers import need, wait_for

_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    need("chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


@contextmanager
def watched_page(browser, **options):
    """Give a page that fails on a script error, a breach of its policy, an alert box or a request to another host."""
    troubles = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.on("pageerror", troubles.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and troubles.append(said.text))
        page.on("dialog", lambda dialog: (troubles.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: urlsplit(sent.url).hostname == "127.0.0.1" or troubles.append(sent.url))
        yield page
    assert troubles == []


def begin(page, button, **fields):
    """Press a button and fill its dialog. Gives the dialog."""
    page.wait_for_load_state()
    page.get_by_role("button", name=button, exact=True).first.click()
    for label, value in fields.items():
        page.locator("dialog[open]").get_by_label(label).fill(value)
    return page.locator("dialog[open]")


def send(dialog):
    """Send a dialog that is accepted."""
    with dialog.page.expect_navigation():
        dialog.locator("button.primary").click()


def refusal(dialog):
    """Send a dialog that is refused, and give the place of its message."""
    dialog.locator("button.primary").click()
    return dialog.get_by_role("alert")


def answer(page, button, **fields):
    """Press a button, and fill and send its dialog."""
    send(begin(page, button, **fields))


def wait_for_refresh(page):
    """Let a minute pass on a page whose clock is installed, and wait until it has refreshed itself."""
    page.evaluate("window.fresh = false; document.addEventListener('refreshed', () => (window.fresh = true))")
    page.clock.fast_forward(61_000)
    wait_for(lambda: page.evaluate("window.fresh"))
