"""What a person waits for in Chromium, which shares the machine with the server."""

import statistics
import time

import pandas as pd
from playwright.sync_api import expect

import ensemble_core as ec
from benchmarks.sentiment import imdb
from ensemble_core.dataset.setup import Setup
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session.projects import link_query
from tests.browser import driver

WEIGHTS = [0.2, 0.7, 0.4, 0.9, 0.1]
# Moves a slider on every frame, and counts the canvas's redraws and the score's changes.
DRAG = """async (slider) => {
  const root = slider.getRootNode(), seconds = 4, counts = {redraws: 0, scores: 0};
  const context = root.querySelector("canvas").getContext("2d"), clear = context.clearRect;
  context.clearRect = (...box) => (counts.redraws++, clear.apply(context, box));
  const observer = new MutationObserver(() => counts.scores++);
  observer.observe(root.querySelector(".score"), {childList: true});
  for (const started = performance.now(); performance.now() - started < 1000 * seconds; ) {
    slider.value = 0.5 + 0.45 * Math.sin(performance.now() / 300);
    slider.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
  }
  slider.dispatchEvent(new Event("change"));
  return [counts.redraws / seconds, counts.scores / seconds];
}"""
# Touches a control, and times the first change of `first`, or else the page's last change.
TOUCH = """async (control, [value, first]) => {
  const started = performance.now(), times = [];
  const page = document.querySelector("[data-testid=stMain]");
  const note = () => times.push(performance.now() - started);
  const observer = new MutationObserver(() => requestAnimationFrame(note));
  const kinds = {subtree: true, childList: true, characterData: true, attributeFilter: ["d"]};
  observer.observe(first ? control.getRootNode().querySelector(first) : page, kinds);
  if (value === null) control.click();
  else {
    control.value = value;
    for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
  }
  await new Promise((done) => setTimeout(done, 1200));
  observer.disconnect();
  return times.at(first ? 0 : -1);
}"""


# The same drag, counting how often something on the page is drawn with other numbers.
PICTURES = """async (slider, selector) => {
  const roots = [document, slider.getRootNode()];
  const all = roots.flatMap((root) => [...root.querySelectorAll(selector)]);
  const picture = all.at(-1);
  let [count, last] = [0, ""];
  picture.addEventListener("drawn", () => {
    const marks = picture.sketched ?? picture.data;
    const now = marks ? JSON.stringify(marks.map(({x, y}) => [x, y])) : count;
    count += now !== last;
    last = now;
  });
  for (const started = performance.now(); performance.now() - started < 3000; ) {
    slider.value = 0.5 + 0.45 * Math.sin(performance.now() / 300);
    slider.dispatchEvent(new Event("input"));
    await new Promise(requestAnimationFrame);
  }
  slider.dispatchEvent(new Event("change"));
  return count / 3;
}"""


def touches(control, values, first=None):
    times = (control.evaluate(TOUCH, [value, first]) for value in values)
    return f"{statistics.median(filter(None, times)):.0f} ms"  # A score may happen not to change.


def until(locator, started):
    while not locator.count():  # Playwright's own waiting looks only twice a second.
        time.sleep(0.04)
    return f"{time.perf_counter() - started:.1f} s"


def ready_board(page):
    return page.get_by_test_id("blend-score").filter(has_text=".")


def launch(browser, home):
    """Seconds to the first paint and to the board, with compiled code kept in `home`."""
    page, started = driver.new_page(browser), time.perf_counter()
    with driver.Server(home, env={"NUMBA_CACHE_DIR": str(home / "compiled")}) as server:
        page.goto(server.url)
        times = until(page.get_by_text("Drag a weight"), started), until(ready_board(page), started)
    page.context.close()
    return times


def run(options, scratch):
    train, test = imdb(options)
    pd.concat([train.assign(is_test=False), test.assign(is_test=True)]).rename(
        columns={"text": "review"}
    ).to_parquet(scratch / "imdb.parquet")
    with driver.chromium() as browser:
        for name in ("First launch after installing", "Later launches"):
            runs = [launch(browser, scratch / f"home-{count}") for count in range(3)]
            print(name, *(f"(first paint {paint}, board {board})" for paint, board in runs))
        with driver.Server(scratch) as server:
            time.sleep(15)
            page, started = driver.new_page(browser), time.perf_counter()
            page.goto(server.url)
            print(f"Warm server, new visitor: board {until(ready_board(page), started)}")
            tables(page, options)
            teaching(page, server.url)


def tables(page, options):
    for name in ("Concrete", "Census", "adult"):
        driver.go(page, "Data")
        if name == "adult":
            driver.upload(
                page, "adult.csv.gz", (options.data / "tables" / "adult.csv.gz").read_bytes()
            )
        elif name == "Concrete":
            driver.press(page, name)
        else:
            driver.choose(page, "Or pick an example", name)
        page.get_by_role("button", name="Train models").click()
        ready = until(page.get_by_role("button", name="Blend these"), time.perf_counter())
        print(f"{name}: ready to blend in {ready}")
        driver.settle(page)
        if name == "Census":
            page.get_by_role("link", name="Explain").click()
            started = time.perf_counter()
            print(
                "Census Explain: waterfall in "
                f"{until(page.get_by_text('This prediction'), started)}"
            )
            live_charts(page)
    driver.go(page, "Blend")
    slider = page.get_by_role("slider", name="Random forest")
    print("Drag on adult: {:.0f} redraws and {:.0f} scores a second".format(*slider.evaluate(DRAG)))
    driver.settle(page)
    print(f"Page settled after release: {touches(slider, WEIGHTS)}", flush=True)


def teaching(page, url):
    page.goto(f"{url}/sentiment")
    driver.choose(page, "Reviews", "IMDB")
    expect(page.get_by_text("25,000 reviews train")).to_be_visible()
    driver.settle(page)
    print(
        "IMDB, slider to accuracy: "
        f"{touches(page.get_by_role('slider').first, [4, 8, 12, 16, 20], '.score')}"
    )
    page.goto(f"{url}/playground")
    expect(page.get_by_test_id("fresh-score")).to_contain_text("%")
    rate = page.get_by_role("slider", name="Weight of").first.evaluate(PICTURES, ".large-map")
    print(f"Playground: {rate:.0f} pictures a second")
    for name in ("Depth", "Trees", "Rounds", "Hidden units", "Noise"):
        slider = page.get_by_role("slider", name=name, exact=True)
        print(f"  {name}: {touches(slider, [2, 9, 3, 8, 5], '.score')}")
    for lesson in ("smile", "ages", "forests", "boosting", "leak"):
        page.goto(f"{url}/lessons?lesson={lesson}")
        control = (
            page.get_by_role("button", name="Pixel row 3, left")
            if lesson == "smile"
            else page.get_by_role("slider").last
        )
        control.wait_for()
        driver.settle(page)
        moves = {"smile": ([None] * 5,), "ages": ([0.1, 0.3, 0.9, 0.7, 0.2], ".score")}
        print(f"Lesson {lesson}: {touches(control, *moves.get(lesson, ([1, 3, 5, 7, 4],)))}")


def slowed_waterfall(page):
    """With Chromium's CPU at half speed."""
    slider = page.get_by_role("slider", name="Random forest")
    session = page.context.new_cdp_session(page)
    for name, sharpness in (("sharpened", 1.3), ("plain", 1)):
        weights = ec.Weighted({"Random forest": 0.5, "Boosted trees": 0.5}, sharpness)
        query = link_query(
            Project("example", "census", "", recipe=Recipe(Setup("income"), blend=weights))
        )
        page.goto(f"{page.url.rpartition('/')[0]}/explain?{query}")
        page.get_by_text("This prediction").wait_for()
        driver.settle(page)
        session.send("Emulation.setCPUThrottlingRate", {"rate": 2})
        rate = slider.evaluate(PICTURES, ".chart-frame")
        session.send("Emulation.setCPUThrottlingRate", {"rate": 1})
        print(f"Slowed waterfall, {name}: {rate:.0f} pictures a second", flush=True)
    driver.go(page, "Blend")


def live_charts(page):
    views = {
        "Explain": ["Waterfall", "Importance", "Dependence"],
        "Check": ["Fit", "Groups", "Calibration"],
        "Predict": ["Gains"],
        "Blend": ["One weight"],
    }
    slider = page.get_by_role("slider", name="Random forest")
    for name, view in ((name, view) for name, own in views.items() for view in own):
        driver.go(page, name)
        driver.press(page, view)
        page.wait_for_timeout(1000)
        rate = slider.evaluate(PICTURES, ".chart-frame")
        print(f"{view}: {rate:.0f} pictures a second", flush=True)
        driver.settle(page)
    slowed_waterfall(page)
    for metric in ("AUC", "Average precision", "F1", "Log loss"):
        driver.choose(page, "Judge by", metric)
        print(f"Drag under {metric}: {slider.evaluate(DRAG)[1]:.0f} scores a second", flush=True)
        driver.settle(page)
