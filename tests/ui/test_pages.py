"""The pages, run without a browser."""

import html

import numpy as np
import pandas as pd
import pytest
from msgspec import structs
from streamlit.testing.v1 import AppTest

import ensemble_core as ec
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.outside import guess_truth
from ensemble_core.ensemble.trained_models import TrainedModels
from ensemble_core.figures.report import report
from ensemble_core.storage.projects import Project, Upload
from ensemble_core.ui.home import first_board
from ensemble_core.ui.session import state
from tests.helpers import run, via_csv
from tests.ui.driver import labelled, press, visit, with_table


@pytest.mark.parametrize(
    "page",
    [
        "home",
        "data",
        "train",
        "blend",
        "check",
        "explain",
        "predict",
        "sentiment",
        "playground",
        "lessons",
    ],
)
def test_every_page_opens_with_no_table(app, page):
    assert not visit(app, page).error


def test_every_view_of_every_page_draws(app, make_table, task):
    with_table(app, make_table(task, 200))
    for page in ("blend", "data", "train", "check", "explain", "predict"):
        for view in labelled(visit(app, page).pills, "View").options:
            labelled(app.pills, "View").set_value(view.partition(" (")[0]).run()
            assert not app.exception, (page, view)
            assert not app.error, (page, view)


def test_the_app_python_and_the_command_agree(app, make_table, tmp_path, capsys):
    table = make_table("binary").assign(same=1, copy=lambda rows: rows["y"] == "Yes")
    table.to_csv(path := tmp_path / "mine.csv", index=False)
    with pytest.warns(UserWarning, match="'copy'"):
        from_python = ec.fit(ec.read_table(path), "y")
    assert run("fit", path, "--target", "y", "--out", tmp_path / "mine.ensemble") == 0
    printed = capsys.readouterr().out
    visitor = with_table(app, table)
    visit(app, "blend")
    models = models_in_memory()
    from_app = ec.Ensemble(blend(models, visitor.workspace.current.chosen))
    for other in (from_app, ec.load(tmp_path / "mine.ensemble")):
        pd.testing.assert_frame_equal(other.leaderboard, from_python.leaderboard)
        assert (other.notes, other.warnings) == (from_python.notes, from_python.warnings)
    assert all(note in printed for note in from_python.notes)
    assert html.escape(from_python.warnings[0]) in report(from_app.parts, "Title")


def test_alike_headers_are_told_apart_and_undo_goes_back(app, make_table):
    names = [
        f"How satisfied were you with the {thing} during your most recent stay?"
        for thing in ("room", "food", "staff")
    ]
    visitor = with_table(
        app, make_table().rename(columns=dict(zip(["size", "weight", "noise"], names, strict=True)))
    )
    picker = labelled(visit(app, "data").selectbox, "Target")
    assert len(set(picker.options)) == len(picker.options)
    picker.set_value(names[0]).run()
    assert visitor.workspace.current.chosen.setup.target == names[0]
    press(app, "Undo")
    assert visitor.workspace.current.chosen.setup.target == "y"


def test_each_method_remembers_its_settings_and_by_hand_starts_from_the_screen(
    app, make_table, fitted
):
    visitor = with_table(app, make_table())
    labelled(visit(app, "blend").selectbox, "Method").set_value("By hand").run()
    assert visitor.workspace.current.chosen.blend.weights == pytest.approx(
        fitted["regression"].weights.to_dict()
    )
    restacked = ec.StackNet(((ec.Linear(),),), restack=True)
    visitor.change(
        visitor.workspace.current.id, lambda one: one.with_recipe("the method", blend=restacked)
    )
    for method in ("Average", "StackNet"):
        labelled(app.run().selectbox, "Method").set_value(method).run()
    assert visitor.workspace.current.chosen.blend == restacked


def test_a_form_holds_its_own_model_and_refuses_what_is_wrong(app, make_table):
    visitor = with_table(app, make_table(rows=100))
    visit(app, "train").button("edit-3").click().run()
    app.button("edit-2").click().run()
    for label, typed, message in (
        ("Name", "Linear model", "is taken"),
        ("Layer sizes", "1024, 512", "each from 1 to 512"),
    ):
        labelled(app.text_input, label).set_value(typed)
        press(app, "Save")
        assert message in app.error[0].value
    labelled(app.text_input, "Name").set_value("Mine")
    labelled(app.text_input, "Layer sizes").set_value("")
    press(app, "Save")
    assert visitor.workspace.current.chosen.models[2] == ec.NeuralNet(name="Mine")


def test_every_id_opens_its_row(app, make_table):
    with_table(app, make_table(rows=100).assign(customer_id=[f"c{n}" for n in range(100)]))
    labelled(visit(app, "explain").pills, "Row from").set_value("Id").run()
    models = models_in_memory()
    for position in (1, 2, 6, 7):
        app.text_input[0].set_value(models.rows.ids[models.rows.scored[position]]).run()
        assert app.session_state["tab"].kept["row", models.explain_sample.key] == position


@pytest.mark.parametrize(
    ("table", "truth"),
    [
        (
            lambda y, guess: {
                "Id": range(200),
                "SalePrice": (2e5 + 5e4 * y).round(),
                **{name: 2e5 + 5e4 * guess() for name in ("ridge", "xgb", "hybrid")},
            },
            "SalePrice",
        ),
        (
            lambda y, guess: {
                "PassengerId": range(200),
                "Transported": y > 0,
                **{name: 1 / (1 + np.exp(-guess())) for name in ("xgb", "lgbm", "nn")},
            },
            "Transported",
        ),
        (
            lambda y, guess: {
                "YrSold": 2006 + np.arange(200) % 5,
                "Street": ["paved", "gravel"] * 100,
                "LogPrice": 12 + y + np.sin(np.arange(200)),
                **{name: 12 + guess() for name in ("ridge", "xgb")},
            },
            "LogPrice",
        ),
        (lambda y, guess: {"first": guess(), "second": guess()}, None),
    ],
)
def test_the_truth_among_outside_predictions_is_guessed_from_the_values(table, truth):
    random = np.random.default_rng(0)
    y = random.normal(size=200)
    assert (
        guess_truth(via_csv(pd.DataFrame(table(y, lambda: y + random.normal(0, 0.3, 200)))))
        == truth
    )


def test_the_first_screens_best_weights_clearly_win(app):
    assert (
        blend(
            first_board.models(), structs.replace(first_board.START, blend=ec.Optimised())
        ).verdict.word
        == "better"
    )


def test_every_step_of_every_lesson_draws(app):
    for lesson in ("tour", "forests", "boosting", "ages", "leak", "smile", "census", "polarity"):
        labelled(visit(app, "lessons").selectbox, "Lesson").set_value(lesson).run()
        while any(one.label == "Next" for one in app.button):
            press(app, "Next")
            assert not (app.exception or app.error), lesson


def models_in_memory():
    return next(
        one.value
        for one in state.lab().memory._entries.values()
        if isinstance(one.value, TrainedModels)
    )


def test_a_write_that_fails_is_shown_and_the_stored_work_stays(app, make_table):
    visitor = with_table(app, make_table(rows=60), models=(ec.Linear(),))
    visitor.wait_for_writes(30)
    stored = visitor.folder.workspace()
    visitor.change(stored.current.id, lambda project: structs.replace(project, reveals=object()))
    visitor.wait_for_writes(30)
    top = AppTest.from_string("from ensemble_core.ui.session import state\nstate.report_problems()")
    top.session_state["tab"] = app.session_state["tab"]
    assert "cannot be stored" in top.run().warning[0].value
    assert visitor.folder.workspace() == stored


@pytest.mark.parametrize("is_opened", [False, True])
def test_the_app_scores_new_rows_as_the_command_does(app, tmp_path, is_opened):
    random = np.random.default_rng(0)
    table = pd.DataFrame({name: random.choice(list("abcd"), 700) for name in "pqrs"})
    table["y"] = (2.0 * (table["p"] == "a") + random.normal(size=700)).round(3)
    models = (ec.Linear(), ec.RandomForest())
    model = ec.fit(table[:500], "y", models=models)
    model.save(saved := tmp_path / "m.ensemble")
    table[500:].to_csv(new := tmp_path / "new.csv", index=False)
    run("predict", saved, new, "--out", out := tmp_path / "out.csv")
    visitor = with_table(app, table[:500], models=models)
    if is_opened:
        visitor.choose(Project("model", visitor.hold(saved.read_bytes()), "m", recipe=model.recipe))
    upload = Upload(visitor.hold(new.read_bytes()), "new.csv")
    visitor.change(visitor.workspace.current.id, lambda now: structs.replace(now, new_rows=upload))
    shown = visit(app, "predict").dataframe[0].value
    columns = ["prediction", "prediction_low", "prediction_high"]
    np.testing.assert_allclose(shown[columns], pd.read_csv(out)[columns], rtol=1e-12)


def test_a_list_filtered_by_the_outcome_misses_nobody_and_counts_as_a_look(app, make_table):
    table = make_table("binary")
    visitor = with_table(app, table, models=(ec.Linear(),))
    assert visit(app, "predict").dataframe[0].value["y"].isna().any()
    labelled(app.selectbox, "Only rows where").select("y").run()
    labelled(app.selectbox, "is").select("No").run()
    assert len(app.dataframe[0].value) == (table["y"] == "No").sum()
    assert visitor.workspace.current.reveals == 1
    labelled(app.selectbox, "Only rows where").select("size").run()
    assert len(app.dataframe[0].value) == len(table)
    assert app.dataframe[0].value["y"].isna().any()
    assert "Filter" in [block.proto.popover.label for block in app.get("popover")]


def test_refit_is_one_model_on_every_page_and_can_be_switched_off(app, make_table):
    visitor = with_table(app, make_table("binary"), models=(ec.Linear(),))
    before = visitor.workspace.current.recipe
    labelled(visit(app, "predict").toggle, "Refit on all rows").set_value(True).run()
    assert visitor.workspace.current.recipe.setup.test_size == 0
    assert "Test rows" not in visit(app, "check").pills[0].options
    labelled(visit(app, "predict").toggle, "Refit on all rows").set_value(False).run()
    assert visitor.workspace.current.recipe == before
