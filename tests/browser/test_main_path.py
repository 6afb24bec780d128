import io
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.neighbors import KNeighborsRegressor

import ensemble_core as ec
from tests.browser.driver import (
    PHONE,
    Server,
    board_button,
    choose,
    download,
    go,
    hold,
    press,
    score,
    settle,
    upload,
)
from tests.helpers import row_counts


def trained_on(visit, server, table, name="mine.csv"):
    page = visit(f"{server.url}/data")
    upload(page, name, table.to_csv(index=False).encode())
    press(page, "Train models")
    press(page, "Blend these models")
    return page


def picture(page):
    return (
        page.get_by_test_id("blend-picture")
        .locator("canvas")
        .evaluate("canvas => canvas.toDataURL()")
    )


def test_upload_train_drag_and_explain(visit, server, make_table, fitted, task):
    page, model = trained_on(visit, server, make_table(task)), fitted[task]
    first, before = score(page).inner_text(), picture(page)
    assert float(first) == pytest.approx(model.parts.evaluation.tuning_score, rel=1e-3)

    hold(page, "Random forest", 0.1, 1.0)
    expect(score(page)).not_to_have_text(first)  # While the button is still down.
    assert picture(page) != before
    page.mouse.up()
    expect(page.get_by_role("combobox", name="Method")).to_have_value("By hand")
    by_hand = model.with_blend(
        ec.Weighted(
            model.weights.to_dict() | {"Random forest": 1}, model.parts.evaluation.blend.sharpness
        )
    )
    settle(page)
    last = score(page).inner_text()
    assert float(last) == pytest.approx(by_hand.parts.evaluation.tuning_score, rel=1e-3)

    go(page, "Explain")
    expect(score(page)).to_have_text(last)
    expect(page.get_by_text("This prediction")).to_be_visible()
    for view in ("What would change it", "Importance", "Beeswarm", "Dependence"):
        press(page, view)
        assert len(pd.read_csv(io.BytesIO(download(page, "Numbers")))) > 1
    go(page, "Blend")
    press(page, "Best weights")
    expect(score(page)).to_have_text(first)


def test_the_board_by_keyboard_buttons_and_every_method(visit, server, make_table):
    page = trained_on(visit, server, make_table("binary"))
    board_button(page, "Solo", "Linear model")
    expect(score(page)).to_have_text(page.locator(".solo").nth(4).inner_text())
    board_button(page, "Mute", "Linear model")
    expect(page.get_by_text("Every weight is zero")).to_be_visible()
    page.get_by_role("slider", name="Random forest").press("ArrowRight")
    expect(score(page)).to_have_text(page.locator(".solo").first.inner_text())

    press(page, "Best threshold")
    press(page, "Best for F1")
    expect(page.get_by_role("slider", name="Threshold")).not_to_have_value("50")
    for name in ("Average", "Greedy", "Stacking", "StackNet", "Conditional"):
        choose(page, "Method", name)
        expect(page.get_by_text("The blend is")).to_be_visible()
    automatic = score(page).inner_text()
    page.get_by_role("slider", name="Cut", exact=True).press("End")
    expect(score(page)).not_to_have_text(automatic)
    for view in ("Shared errors", "Ladder"):
        press(page, view)
        expect(page.locator(".js-plotly-plot")).to_be_visible()
    expect(page.get_by_text("Conditional average (tuning score)").first).to_be_visible()
    go(page, "Check")
    for view in ("ROC", "Precision-recall", "Confusion", "Groups", "Calibration"):
        press(page, view)
        expect(page.locator(".js-plotly-plot")).to_be_visible()
    press(page, "Test rows")
    press(page, "Reveal the test scores")
    expect(page.get_by_text("looked at them 1 time.")).to_be_visible()


def test_choosing_a_row_and_asking_what_if(visit, server):
    page = visit(f"{server.url}/explain?example=concrete")
    sentence = page.get_by_text("The typical prediction is")
    first = sentence.inner_text()
    box = page.locator(".scatterlayer .point").nth(40).bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    expect(sentence).not_to_have_text(first)
    second = sentence.inner_text()
    page.get_by_role("spinbutton", name="to").fill("540")
    page.keyboard.press("Enter")
    expect(page.get_by_text("cement = 540").first).to_be_visible()
    press(page, "Reset 1 edit")
    expect(sentence).to_have_text(second)


def test_models_can_be_added_retuned_renamed_and_inspected(visit, server):
    page = visit(f"{server.url}/train?example=penguins")
    page.get_by_role("button", name="Blend these models").wait_for()
    press(page, "Add a model")
    page.get_by_role("menuitem", name="Decision tree").click()
    expect(page.get_by_role("button", name="Edit")).to_have_count(6)
    page.get_by_role("button", name="Blend these models").wait_for()
    settle(page)
    page.get_by_role("button", name="Edit").last.click()
    page.get_by_label("Name").fill("Stump")
    page.get_by_role("textbox", name="Depth").fill("1")
    page.keyboard.press("Tab")
    settle(page)
    press(page, "Save")
    press(page, "Look inside")
    choose(page, "Model", "Stump")
    expect(page.locator(".scatterlayer .textpoint")).to_have_count(5)  # With yes and no.
    for name, views in {
        "Random forest": ["Votes for"],
        "Boosted trees": ["Residuals by", "The first trees"],
        "Neural net": ["Weights"],
        "Linear model": [],
    }.items():
        choose(page, "Model", name)
        for view in views:
            press(page, view)
        expect(page.locator(".js-plotly-plot").first).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)


def test_bad_files_leave_earlier_work_and_awkward_ones_ask(visit, server, make_table):
    page = visit(f"{server.url}/data?example=penguins")
    for data, message in [
        (b"", "is empty"),
        (bytes(range(256)) * 9, "binary data"),
        (b"a\n" + b"1\n" * 20, "only one column"),
        (b"a,b\n1,2\n", "Too few rows"),
    ]:
        upload(page, "bad.csv", data)
        expect(page.get_by_text(message)).to_be_visible()
        expect(page.get_by_text("344 rows")).to_be_visible()
    table = make_table().assign(day=[f"{n % 12 + 1:02}/03/2024" for n in range(400)])
    upload(page, "leaky.csv", table.assign(copy=table["y"]).to_csv(index=False).encode())
    expect(page.get_by_role("button", name="Train models")).to_be_disabled()
    press(page, "Day first")
    expect(page.get_by_text("'y' gives 'copy' away")).to_be_visible()
    press(page, "Drop it")
    expect(page.get_by_text("away")).to_have_count(0)


def test_user_text_stays_text(visit, server, make_table):
    hostile = "**b** <i>x</i> [l](http://127.0.0.1/) www.example.test :red[r] $a$"
    table = (
        make_table("binary")
        .rename(columns={"size": hostile, "y": f"y {hostile}"})
        .replace({"Yes": hostile})
    )
    page = trained_on(visit, server, table, "![a](b).csv")
    for name in ("Train", "Explain"):
        go(page, name)
        expect(page.get_by_text("red[r] $a$").first).to_be_visible()
        assert page.get_by_test_id("stMain").locator("a[href], img, .katex, i").count() == 0


def test_scoring_saving_opening_and_the_report(visit, server, make_table, fitted, tmp_path):
    page, rows = (
        trained_on(visit, server, make_table("binary")),
        make_table(rows=30, seed=7).drop(columns="y"),
    )
    go(page, "Predict")
    upload(page, "new.csv", rows.to_csv(index=False).encode())
    scored = pd.read_csv(io.BytesIO(download(page, "Download CSV")))
    np.testing.assert_allclose(
        scored["probability_Yes"], fitted["binary"].predict_proba(rows)["Yes"], rtol=1e-12
    )
    assert b"ec.fit(" in download(page, "Python script")
    press(page, "Make the report")
    (report := tmp_path / "report.html").write_bytes(download(page, "Download the report"))
    expect(visit(report.as_uri()).locator(".js-plotly-plot .cartesianlayer").nth(5)).to_be_visible()
    page.get_by_text("Refit on all rows").click()
    settle(page)
    press(page, "What leaves")
    page.get_by_label("Also hide the labels of").click()
    page.get_by_role("option").last.click()
    expect(page.get_by_text("hidden labels)")).to_be_visible()
    page.get_by_text("Whoever gets the model").click()  # It shuts the list of columns.
    page.get_by_role("dialog").get_by_role("button", name="Close").click()
    settle(page)
    saved = download(page, "Save the model")
    assert row_counts(ec.load(saved)) == (400, 0)
    assert [] in ec.load(saved).readable_labels().values()

    other = visit(f"{server.url}/predict")
    press(other, "Open a saved model")
    upload(other, "mine.ensemble", saved)
    other.keyboard.press("Escape")
    go(other, "Explain")
    expect(other.get_by_text("This prediction")).to_be_visible()
    press(other, "Importance")
    expect(other.get_by_text("leans most on")).to_be_visible()
    press(other, "Equal weights")
    expect(other.get_by_text("no rows to score on")).to_be_visible()
    go(other, "Data")
    upload(other, "table.csv", make_table("binary").to_csv(index=False).encode())
    upload(other, "mine.ensemble", saved)
    go(other, "Blend")
    expect(other.get_by_text("tuning score")).to_be_visible()


def test_outside_predictions_become_a_submission(visit, server):
    random = np.random.default_rng(0)
    y = random.normal(size=200)
    table = pd.DataFrame(
        {
            "id": range(200),
            "target": y,
            "cat": y + random.normal(size=200),
            "knn": y + random.normal(size=200),
        }
    )
    page = visit(f"{server.url}/blend")
    press(page, "Bring your own predictions")
    upload(page, "oof.csv", table.to_csv(index=False).encode())
    press(page, "Blend them")
    press(page, "Equal weights")
    go(page, "Predict")
    upload(page, "test.csv", b"id,knn,cat\n007,1,3\n008,0,-1\n")
    press(page, "Submission")
    assert download(page, "The prediction").decode().split() == [
        '"id","target"',
        '"007",2',
        '"008",-0.5',
    ]


def test_work_survives_a_restart_and_stays_with_its_owner(visit, tmp_path, make_table):
    with (server := Server(tmp_path)):
        page = trained_on(visit, server, make_table())
        press(page, "Equal weights")
        kept = score(page).inner_text()
        expect(visit(page.url).get_by_text("needs a table")).to_be_visible()
    with server:
        page.reload()
        expect(score(page)).to_have_text(kept)
        go(page, "Data")
        press(page, "Forget my data")
        press(page, "Delete them all")
        expect(page.get_by_text("mine.csv")).to_have_count(0)
    assert [folder.name for folder in (tmp_path / "workspaces").iterdir()] == ["examples"]


def test_a_link_reproduces_the_weights_and_a_phone_can_move_them(visit, server):
    page = visit(f"{server.url}/blend?example=concrete")
    board_button(page, "Solo", "Random forest")
    settle(page)
    press(page, "Link")
    phone = visit(page.locator("code").inner_text(), **PHONE)
    expect(score(phone)).to_have_text(score(page).inner_text())
    phone.get_by_role("slider", name="Linear model").tap()
    expect(score(phone)).not_to_have_text(score(page).inner_text())


def test_streamlit_run_serves_a_direct_link_on_a_cold_server(visit, tmp_path):
    with Server(
        tmp_path,
        command=("-m", "streamlit", "run", "app.py", "--server.headless=true", "--server.port"),
    ) as server:
        page = visit(f"{server.url}/lessons?lesson=leak")
        expect(page.get_by_text("stacking promises")).to_be_visible()
        expect(page.locator(".main-svg").first).to_be_visible()


def test_a_double_click_removes_one_model_and_a_second_tab_follows(visit, server, make_table):
    page = trained_on(visit, server, make_table())
    other = page.context.new_page()
    other.goto(page.url)
    first = score(other).inner_text()
    board_button(page, "Solo", "Linear model")
    expect(score(other)).not_to_have_text(first)
    board_button(page, "Solo", "Random forest")
    settle(page)
    for _ in range(2):  # The first one's message must not cover the button.
        other.get_by_role("button", name="Undo").click(timeout=3000)
        settle(other)
    expect(score(page)).to_have_text(first)
    go(page, "Train")
    page.get_by_role("button", name="Remove").first.dblclick(delay=120)
    expect(other.get_by_role("slider")).to_have_count(4)
    settle(page)
    expect(page.get_by_role("button", name="Remove")).to_have_count(4)


def test_a_search_can_be_stopped_and_keeps_its_best(visit, server, make_table):
    page = trained_on(visit, server, make_table())
    go(page, "Train")
    press(page, "Search for better")
    page.get_by_role("menuitem", name="5 minutes").click()
    expect(page.get_by_text("has gone from")).to_be_visible()
    page.reload()
    press(page, "Stop the search")
    press(page, "Attempts")
    expect(page.get_by_text("Attempt 2: searched for better models")).to_be_visible()
    press(page, "Blend these models")
    score(page)
    assert page.get_by_role("slider").count() <= 8


def test_a_model_from_python_is_shown_and_its_blend_read_back(visit, make_table):
    def worst(actual, predicted):
        return abs(actual - predicted).max()

    model = ec.fit(make_table(), "y", models=[KNeighborsRegressor(), ec.Linear()], metric=worst)
    with closing(model.show(browser=False)) as window:
        page = visit(window.url)
        assert float(score(page).inner_text()) == pytest.approx(
            model.parts.evaluation.tuning_score, rel=1e-3
        )
        board_button(page, "Solo", "KNeighborsRegressor")
        settle(page)
        go(page, "Explain")
        expect(page.get_by_text("This prediction")).to_be_visible()
        assert window.model.weights.tolist() == [1, 0]
    assert window.model.weights.tolist() == [1, 0]


def test_a_column_is_added_and_rows_are_kept_without_leaving_the_page(visit, server):
    page = visit(f"{server.url}/data")
    press(page, "Penguin")
    press(page, "Add a column")
    box = page.get_by_role("textbox", name="Formula")
    box.press_sequentially("bill_l")
    expect(page.get_by_role("button", name="bill_length_mm", exact=True)).to_be_visible()
    box.press("Tab")
    box.press_sequentially(" / [bill depht]")
    expect(page.locator(".marks mark")).to_have_text("[bill depht]")
    box.press("Enter")
    expect(page.get_by_text("Alone, it explains")).to_be_visible()
    box.press_sequentially(" * 100")
    press(page, "Add it")  # At once, so the last key presses are still on their way.
    press(page, "Keep rows where")
    choose(page, "Column", "body_mass_g")
    page.get_by_label("is under").fill("5000")
    page.keyboard.press("Enter")
    expect(page.get_by_text("275 of 344 rows left")).to_be_visible()
    press(page, "Keep these rows")
    page.reload()
    expect(page.get_by_role("button", name="body_mass_g < 5000")).to_be_visible()
    press(page, "bill_length_")
    expect(box).to_have_value("bill_length_mm / bill_depth_mm * 100")
