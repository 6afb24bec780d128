"""A forecast, from the offer on Data to its plan on Predict."""

import numpy as np
import pandas as pd

from tests.ui.driver import labelled, press, visit, with_table


def sales(rows_a_day=1):
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=150).repeat(3 * rows_a_day)
    table = pd.DataFrame({"date": days, "shop": np.resize([*"abc"], len(days))})
    table["promo"] = rng.random(len(days)) < 0.2
    level = table["shop"].map({"a": 10, "b": 50, "c": 90}) + days.day_of_year
    return table.assign(y=level + 9 * table["promo"] + rng.normal(size=len(days)))


def test_every_view_of_a_forecast_draws(app):
    visitor = with_table(app, sales())
    press(visit(app, "data"), "Forecast the next 14 days")
    press(visit(app, "train"), "Train")
    for page in ("train", "blend", "check", "explain"):
        for view in labelled(visit(app, page).pills, "View").options:
            labelled(app.pills, "View").set_value(view).run()
            assert not (app.exception or app.error), (page, view)
    press(visit(app, "predict"), "What is known ahead")
    assert "guessed" in " ".join(caption.value for caption in app.caption)
    press(app, "Use these")
    assert visitor.workspace.current.plan and not (app.exception or app.error)
    assert "guessed" not in " ".join(caption.value for caption in app.caption)


def test_several_rows_a_day_are_added_up(app):
    visitor = with_table(app, sales(4))
    press(visit(app, "data"), "Add them up")
    assert not (app.exception or app.error)
    assert visitor.workspace.current.recipe.setup.split.ahead == 14
