"""Renew the manual's pictures: python -m tests.browser.pictures"""

import io
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from tests.browser.driver import Server, choose, chromium, go, new_page, press, score, settle

IMAGES = Path(__file__).parents[2] / "docs" / "images"


def picture(page):
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def keep(page, name):
    page.mouse.move(0, 0)
    page.wait_for_timeout(1500)
    picture(page).quantize(128).save(IMAGES / f"{name}.png", optimize=True)


def animation(page):
    score(page)
    page.wait_for_timeout(1000)
    frames = [picture(page)] * 3
    for name, start, stop in (
        ("Linear model", 0.8, 0),
        ("Boosted trees", 0.2, 0.95),
        ("Extra trees", 0.2, 0.75),
    ):
        box = page.get_by_role("slider", name=name).bounding_box()
        for step, share in enumerate(np.linspace(start, stop, 8)):
            page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2)
            if not step:
                page.mouse.down()
            page.wait_for_timeout(150)
            frames.append(picture(page))
        page.mouse.up()
    frames = [one.resize((960, 540), Image.LANCZOS).quantize(64) for one in frames]
    frames[0].save(
        IMAGES / "blend-board.gif",
        save_all=True,
        append_images=frames[1:],
        duration=[160] * (len(frames) - 1) + [2000],
        loop=0,
    )


def walk_through(page):
    go(page, "Data")
    press(page, "Census income")
    keep(page, "data")
    press(page, "Train models")
    press(page, "Blend these models")
    score(page)
    keep(page, "blend")
    go(page, "Check")
    press(page, "Groups")
    choose(page, "Group by", "sex")
    press(page, "Share selected")
    keep(page, "check")
    go(page, "Predict")
    page.get_by_label("Top", exact=True).fill("500")
    page.keyboard.press("Enter")
    settle(page)
    press(page, "Value and profit")
    page.get_by_text("Work out the profit").click()
    page.keyboard.press("Escape")
    page.get_by_text("Reasons", exact=True).click()
    settle(page)
    expect(page.get_by_text("Take the top 500")).to_be_visible()
    keep(page, "predict")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home, Server(home) as server, chromium() as browser:
        page = new_page(browser, viewport={"width": 1280, "height": 720})
        page.goto(server.url)
        animation(page)
        walk_through(page)
