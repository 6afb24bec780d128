"""Start the real server on loopback, and use it as a person would."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
SCREEN = {"width": 1366, "height": 768}
PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True, "is_mobile": True}
PATIENCE_MS = int(os.environ.get("BROWSER_PATIENCE_MS", 90_000))

expect.set_options(timeout=PATIENCE_MS)


class Server:
    def __init__(
        self,
        home,
        *options,
        command=("-m", "ensemble_core.cli", "--no-browser", "--port"),
        env=None,
    ):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.home, self.url = home, f"http://127.0.0.1:{self.port}"
        self.command = [sys.executable, *command, str(self.port), *options]
        self.env = os.environ | {"ENSEMBLE_LAB_HOME": str(home)} | (env or {})

    def __enter__(self):
        self.process = subprocess.Popen(self.command, env=self.env, stdout=subprocess.DEVNULL)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.02)
        raise RuntimeError("The server did not start.")

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(30)
        finally:
            self.process.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def new_page(browser, **settings):
    """A new visitor, with cookies of their own."""
    page = browser.new_context(**{"viewport": SCREEN} | settings).new_page()
    page.set_default_timeout(PATIENCE_MS)
    return page


def settle(page):
    for _ in range(2):
        page.wait_for_timeout(200)
        page.wait_for_selector('[data-test-script-state="notRunning"]', state="attached")


def go(page, name):
    page.get_by_role("link", name=name, exact=True).click()
    settle(page)


def press(page, text):
    page.locator("button:visible").filter(has_text=text).first.click()
    settle(page)


def point_and_click(page, element):
    """Aim from afar and click once, as a person does. Playwright's own click tries again."""
    page.mouse.move(0, 0)
    box = element.bounding_box()
    spot = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.move(*spot, steps=20)
    assert element.bounding_box() == box
    page.mouse.click(*spot)


def choose(page, label, option):
    page.get_by_role("combobox", name=label).first.click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(option)
    page.get_by_role("option", name=option).first.click()
    settle(page)


def upload(page, name, data, index=0):
    page.locator("input[type=file]").nth(index).set_input_files(
        {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    )
    settle(page)


def download(page, text):
    with page.expect_download() as started:
        page.locator("button:visible").filter(has_text=text).first.click()
    return started.value.path().read_bytes()


def score(page):
    found = page.get_by_test_id("blend-score")
    expect(found).not_to_be_empty()
    return found


def hold(page, name, start, stop, steps=8):
    """Drag a slider between two shares of its length, and keep the button down."""
    box = page.get_by_role("slider", name=name, exact=True).bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + start * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + stop * box["width"], middle, steps=steps)


def board_button(page, action, model):
    """Solo and Mute appear when their model is pointed at."""
    page.get_by_role("slider", name=model, exact=True).hover()
    page.get_by_role("button", name=f"{action} {model}").click()
