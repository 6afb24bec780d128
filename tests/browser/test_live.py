"""What the browser works out by itself agrees with Python, and every picture follows the hand."""

import numpy as np
import pytest
from msgspec import structs
from playwright.sync_api import expect

import ensemble_core as ec
from ensemble_core.dataset.setup import Setup
from ensemble_core.lessons import ages
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project
from ensemble_core.ui.session.assets import LIVE_PATH
from ensemble_core.ui.session.projects import link_query
from tests.browser.driver import PHONE, choose, go, hold, point_and_click, press, score, settle


def numbers(page):
    """What the page's last chart is drawing now."""
    traces = page.locator(".js-plotly-plot").last.evaluate(
        "frame => (frame.sketched ?? frame._fullData)"
        ".map((one) => [...(one.x ?? []), ...(one.y ?? [])])"
    )
    found = np.array([one for trace in traces for one in trace if isinstance(one, int | float)])
    return found[~np.isnan(found)]


@pytest.mark.parametrize(
    ("name", "view"),
    [
        ("explain", "Waterfall"),
        ("explain", "Importance"),
        ("explain", "Dependence"),
        ("check", "Fit"),
        ("blend", "One weight"),
        ("predict", "Gains"),
    ],
)
def test_a_chart_moves_while_a_weight_is_held(visit, server, name, view):
    page = visit(f"{server.url}/{name}?example=concrete")
    press(page, view)
    score(page)
    expect(page.locator(".js-plotly-plot").last).to_be_visible()
    page.wait_for_timeout(500)
    before = numbers(page)
    hold(page, "Linear model", 0.02, 0.9)
    for _ in range(200):
        page.wait_for_timeout(300)
        if not np.array_equal(held := numbers(page), before):
            break
    assert not np.array_equal(held, before)
    page.mouse.up()
    settle(page)
    if view == "Dependence":  # The browser mixed it during the drag, and Python has now.
        np.testing.assert_allclose(held, numbers(page), rtol=1e-4)


def test_a_gated_blend_is_drawn_as_python_computes_it(visit, server):
    page = visit(f"{server.url}/lessons?lesson=ages&step=2")
    score(page)
    hold(page, "Cut", 0.5, 0.3)
    page.mouse.up()
    settle(page)
    drawn = page.get_by_test_id("blend-picture").evaluate("picture => [...picture.blended]")
    cut = page.get_by_test_id("blend-picture").evaluate("picture => picture.cut")
    models = ages.models()
    blend = structs.replace(ages.BLENDS["Switch on predicted age"], cut=cut)
    np.testing.assert_allclose(
        np.sort(drawn), np.sort(blend.learn(models.out_of_fold).blended[:, 0]), rtol=1e-5
    )


@pytest.mark.parametrize(("example", "target"), [("penguins", "species"), ("penguins", "sex")])
def test_sharpened_probabilities_are_drawn_as_they_are_scored(visit, server, example, target):
    weights = ec.Weighted({"Linear model": 0.3, "Decision tree": 0.7}, sharpness=2.5)
    recipe = Recipe(Setup(target), (ec.Linear(), ec.DecisionTree()), weights)
    page = visit(f"{server.url}/blend?{link_query(Project('example', example, '', recipe=recipe))}")
    score(page)
    settle(page)
    drawn = page.get_by_test_id("blend-picture").evaluate("picture => [...picture.blended]")
    model = ec.fit(ec.example(example), target, models=recipe.models, blend=weights)
    rows = model.out_of_fold()
    if model.target.is_binary:
        expected = rows["Blend"]
    else:
        expected = [rows.loc[row, f"Blend: {label}"] for row, label in rows[target].items()]
    np.testing.assert_allclose(drawn, expected, atol=1e-5)


def test_the_playground_retrains_draws_and_keeps_it_all_in_the_link(visit, server):
    page = visit(f"{server.url}/playground")
    fresh = page.get_by_test_id("fresh-score")
    expect(fresh).to_contain_text("%")
    first = fresh.inner_text()
    hold(page, "Noise", 0.35, 0.95)
    expect(fresh).not_to_have_text(first)
    page.mouse.up()
    press(page, "Resample")
    expect(page.get_by_text("purple is variance")).to_be_visible()
    press(page, "Blank")
    expect(page.get_by_text("Draw some points")).to_be_visible()
    box = page.locator(".large-map").bounding_box()
    for pen, height in ((None, 0.2), ("Orange", 0.8)):
        if pen:
            press(page, pen)
        page.mouse.move(box["x"] + 20, box["y"] + height * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] - 20, box["y"] + height * box["height"], steps=15)
        page.mouse.up()
    expect(fresh).to_have_text("100.0%")
    press(page, "Best weights")
    other = visit(page.url)
    expect(other.get_by_test_id("fresh-score")).to_have_text("100.0%")
    expect(other.get_by_role("slider", name="Noise")).to_have_value(
        page.get_by_role("slider", name="Noise").input_value()
    )


def test_the_playground_takes_two_columns_of_the_open_table(visit, server):
    page = visit(f"{server.url}/data?example=penguins")
    go(page, "Playground")
    press(page, "My table")
    first = page.get_by_test_id("fresh-score").inner_text()
    choose(page, "Across", "year")
    expect(page.get_by_test_id("fresh-score")).not_to_have_text(first)
    other = visit(f"{server.url}/data?example=concrete")
    settle(other)
    other.goto(page.url)
    expect(other.get_by_text("a table that you do not have open")).to_be_visible()


def test_a_phones_menu_closes_itself(visit, server):
    page = visit(server.url, **PHONE)
    score(page)
    page.get_by_test_id("stExpandSidebarButton").tap()
    page.get_by_role("link", name="Playground", exact=True).tap()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")


def test_play_stays_under_the_pointer(visit, server):
    page = visit(f"{server.url}/lessons?lesson=tour&step=3")
    expect(page.get_by_test_id("fresh-score")).to_contain_text("%")
    point_and_click(page, page.get_by_role("button", name="Play rounds"))
    expect(page.get_by_role("slider", name="Rounds")).to_have_attribute("aria-valuetext", "150")


def test_a_run_of_arrow_keys_is_one_step_to_undo(visit, server):
    page = visit(f"{server.url}/blend?example=penguins")
    first = score(page).inner_text()
    for _ in range(6):
        page.get_by_role("slider", name="Random forest", exact=True).press("ArrowRight")
        settle(page)
    expect(score(page)).not_to_have_text(first)
    press(page, "Undo")
    expect(score(page)).to_have_text(first)


@pytest.mark.parametrize("sharpness", [1, 2])
def test_a_sketched_waterfall_is_the_one_that_python_then_draws(visit, server, sharpness):
    weights = ec.Weighted({"Linear model": 0.3, "Decision tree": 0.7}, sharpness)
    recipe = Recipe(Setup("sex"), (ec.Linear(), ec.DecisionTree()), weights)
    query = link_query(Project("example", "penguins", "", recipe=recipe))
    page = visit(f"{server.url}/explain?{query}")
    expect(page.get_by_text("This prediction")).to_be_visible()
    settle(page)
    hold(page, "Linear model", 0.3, 0.9)
    expect(page.locator(".sketch")).to_be_visible()
    page.wait_for_timeout(1000)
    held = numbers(page)
    page.mouse.up()
    expect(page.locator(".sketch")).to_be_hidden()
    np.testing.assert_allclose(np.sort(held)[-20:], np.sort(numbers(page))[-20:], atol=1e-4)


def test_a_chart_that_is_behind_fades_and_catches_up(visit, server):
    page = visit("about:blank")
    late = []

    def delay_charts(socket):
        upstream = socket.connect_to_server()
        upstream.on_message(
            lambda text: late.append((socket, text)) if "chartsFor" in text else socket.send(text)
        )

    page.route_web_socket(f"**/{LIVE_PATH}", delay_charts)
    page.goto(f"{server.url}/blend?example=concrete")
    first = score(page).inner_text()
    settle(page)
    hold(page, "Linear model", 0.02, 0.9)
    expect(score(page)).not_to_have_text(first)
    chart = page.locator(".root:has(> .chart-frame)")
    expect(chart).to_have_css("opacity", "0.4")
    page.wait_for_timeout(300)
    for socket, text in late:
        socket.send(text)
    expect(chart).to_have_css("opacity", "1")


@pytest.mark.parametrize("has_socket", [True, False])
def test_quick_releases_are_kept_with_or_without_the_socket(visit, server, has_socket):
    page = visit("about:blank")
    if not has_socket:
        page.route_web_socket(f"**/{LIVE_PATH}", lambda socket: socket.close())
    page.goto(f"{server.url}/blend?example=concrete")
    score(page)
    settle(page)
    for name, place in (("Linear model", 0.5), ("Random forest", 0.8), ("Smooth net", 0.3)):
        hold(page, name, 0.5, place, steps=2)
        page.mouse.up()
    expect(page.get_by_role("combobox", name="Method")).to_have_value("By hand")
    page.wait_for_timeout(1000)
    last = score(page).inner_text(), page.locator(".chart-caption").inner_text()
    assert float(page.get_by_role("slider", name="Random forest").input_value()) > 0.7
    page.evaluate("window.ensembleLabSocket.close()")  # As when a laptop has slept.
    hold(page, "Linear model", 0.5, 0.95)
    expect(score(page)).not_to_have_text(last[0])
    page.mouse.up()
    settle(page)
    press(page, "Undo")
    expect(score(page)).to_have_text(last[0])
    expect(page.locator(".chart-caption")).to_have_text(last[1])
    page.reload()
    expect(score(page)).to_have_text(last[0])
    expect(page.locator(".chart-caption")).to_have_text(last[1])
