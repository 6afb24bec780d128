"""Use the pages without a browser."""

from ensemble_core.dataset.setup import Setup
from ensemble_core.pipeline.recipe import Recipe
from ensemble_core.storage.projects import Project


def visit(app, page):
    app.switch_page(f"pages/{page}.py").run()
    assert not app.exception
    return app


def with_table(app, table, **choices):
    visitor = visit(app, "data").session_state["tab"].visitor
    recipe = Recipe(Setup("y"), **choices)
    visitor.choose(
        Project(
            "table",
            visitor.hold(table.to_csv(index=False).encode()),
            "mine.csv",
            recipe=recipe,
            train=True,
        )
    )
    return visitor


def press(app, label):
    next(one for one in app.button if one.label == label).click().run()


def labelled(widgets, label):
    return next(one for one in widgets if one.label == label)
