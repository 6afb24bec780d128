"""Attempts are kept, compared and restored, and next month's file gets the same choices."""

import pytest
from msgspec import structs

import ensemble_core as ec
from ensemble_core.ui.session.keeping import wait_until_kept
from tests.helpers import noise
from tests.ui.driver import labelled, press, visit, with_table

MODELS = (ec.Linear(), ec.DecisionTree())


def month(seed, slope=1):
    table = noise(400, 4, seed)
    return table.assign(y=table["x0"] * table["x1"] + slope * table["x2"] + table.pop("x3"))


def attempts(app, visitor):
    visit(app, "train")
    assert wait_until_kept(visitor, 60)
    return visitor.workspace.current.attempts


def change(visitor, **choices):
    def changed(project):
        setup = structs.replace(project.recipe.setup, **choices)
        return project.with_setup("it", setup, train=True)

    visitor.change(visitor.workspace.current.id, changed)


def act(app, number, action):
    labelled(app.menu_button, f"No\\. {number}").click(action).run()
    assert not app.exception


def words_on(app):
    parts = (*app.markdown, *app.caption, *app.info, *app.success)
    return " ".join(part.value for part in parts).replace("\\", "").replace("\u2060", "")


@pytest.fixture
def visitor(app):
    visitor = with_table(app, month(0), models=MODELS)
    attempts(app, visitor)
    change(visitor, formulas={"product": "x0 * x1"})
    attempts(app, visitor)
    return visitor


def test_each_training_is_kept_with_what_it_changed(app, visitor):
    change(visitor, where="x2 < 1")
    first, second, third = attempts(app, visitor)
    assert (second.change, second.effect.outcome) == ("added product", "better")
    assert (third.change, third.parent, third.effect.rows) == ("only x2 < 1", 2, third.rows)
    app.pills[0].set_value("Attempts").run()
    act(app, 2, "Compare")
    assert "Attempt 2 is better than Attempt 1" in words_on(app)
    act(app, 1, "Restore")
    assert visitor.workspace.current.recipe == first.recipe and not visitor.jobs
    act(app, 1, "Delete")  # Its models are in use, and are not kept again.
    assert attempts(app, visitor) == (second, third)


def test_hand_weights_are_kept_once_and_only_when_asked(app, visitor):
    blend = ec.Weighted({"Decision tree": 1.0})
    visitor.change(visitor.workspace.current.id, lambda now: now.with_recipe("it", blend=blend))
    assert len(attempts(app, visitor)) == 2
    for _ in range(2):
        press(visit(app, "blend"), "Keep this blend")
    *_, kept = attempts(app, visitor)
    assert (kept.number, kept.change, kept.effect.outcome) == (3, "weights by hand", "worse")


def test_next_months_file_is_retrained_and_judged(app, visitor):
    earlier = visitor.workspace.current
    content = month(1, slope=3).to_csv(index=False).encode()
    visit(app, "data").file_uploader[0].upload("february.csv", content, "text/csv").run()
    press(app, "Retrain with the same choices")
    assert visitor.workspace.current.recipe == earlier.recipe
    attempts(app, visitor)
    assert "Replace the old model" in words_on(app)
    press(visit(app, "data"), "Your work")
    assert "best RMSE" in words_on(app)
    app.button(f"Delete-{earlier.id}").click().run()
    press(app, "Delete for good")
    assert [project.name for project in visitor.workspace.projects] == ["february.csv"]
