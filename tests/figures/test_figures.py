"""Figures skip Plotly's validation for speed, so each is validated here."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import ensemble_core as ec
from ensemble_core import figures
from ensemble_core.dataset import summary
from ensemble_core.ensemble.searching import Milestone
from ensemble_core.figures import data, lessons, models, sentiment
from ensemble_core.figures.decisions import measures_of
from ensemble_core.figures.diagnostics import DIAGNOSTICS
from ensemble_core.lessons import ages, curves, smile
from ensemble_core.metrics.scores import METRICS
from ensemble_core.metrics.targets import Targets
from ensemble_core.models import inside
from ensemble_core.sentiment import experiments
from ensemble_core.sentiment.corpus import NetSettings
from ensemble_core.sentiment.themes import Themes

HOSTILE = '<a href="x">$a$ %{y}</a>'


def check(*charts):
    for chart in charts:
        assert go.Figure(chart.to_dict()).data
        assert figures.caption(chart).endswith(".")
        assert " nan" not in figures.caption(chart)
        assert "<a href" not in str(chart.to_dict())


def test_an_ensembles_figures_are_valid_and_escape_user_text(make_table, task):
    table = make_table(task).replace({"red": HOSTILE, "Yes": HOSTILE, "high": HOSTILE})
    table = table.rename(columns={"size": HOSTILE, "y": f"y{HOSTILE}"})
    specs = [ec.RandomForest(name=HOSTILE), ec.BoostedTrees(), ec.NeuralNet(epochs=3), ec.Linear()]
    model = ec.fit(table, f"y{HOSTILE}", models=specs, blend=ec.Average())
    dataset, target, why = model.parts.models.rows, model.target, model.explain(table.iloc[[0]])
    check(
        figures.leaderboard(model.leaderboard),
        *(one(model) for one in DIAGNOSTICS if one.applies(model.parts)),
        figures.weak_spots(model.weak_spots()),
        figures.alternatives(model.alternatives(table.iloc[[0]], [HOSTILE, "colour"])),
        figures.distribution(model.check(table).distributions["colour"]),
        figures.weight_sweep(model),
        figures.error_correlation(model),
        figures.ladder(model.ladder()),
        figures.winners(model.with_blend(ec.Conditional(column="colour"))),
        figures.stacknet(model.with_blend(ec.StackNet([[ec.Linear()], [ec.Linear()]], True))),
        figures.waterfall(why),
        figures.waterfall_by_model(why),
        figures.importance(model.importance(), members=True),
        figures.beeswarm(model.swarm()),
        *(
            figures.dependence(model.dependence(name))
            for name in (HOSTILE, "weight", "colour", "member")
        ),
        *(
            figures.groups(model.groups("colour"), one)
            for one in measures_of(model.groups("colour"))
        ),
        data.relation(summary.by_target(table, "colour", target, dataset.training_y()), target),
    )
    if target.classes:
        check(
            *(
                draw(model)
                for draw in (
                    figures.roc,
                    figures.precision_recall,
                    figures.calibration,
                    figures.confusion,
                )
            )
        )
    forest, booster, net, linear = (member.by_fold[0] for member in model.parts.models.members)
    check(
        *(
            models.tree(
                inside.tree_nodes(one, 0, dataset.columns, target, dataset.rows[:1], 3), "red"
            )
            for one in (forest, booster)
        ),
        models.loss_curves(
            {"validation": inside.stage_losses(booster, dataset.rows, Targets(target, dataset.y))},
            "loss",
            "red",
        ),
        models.votes(inside.each_tree(forest, dataset.rows[:1])[:, 0, 0], 1, HOSTILE, "red"),
        models.residuals(np.arange(3), np.ones(3), 1, HOSTILE, "red", 1),
        models.net_weights(net.layers(), net.encoder.names(dataset.columns)),
        models.largest(inside.coefficients(linear, dataset.columns, target, 0), HOSTILE),
    )


def test_a_pooled_waterfall_still_ends_at_the_prediction(fitted, make_table):
    why = fitted["regression"].explain(make_table().iloc[[0]])
    bars = figures.waterfall(why, top=2).to_dict()["data"][0]
    drawn = figures.waterfall(why, top=2).data[0]
    assert bars["hovertext"][-1].startswith("3 other columns")
    assert drawn.base[-1] + drawn.x[-1] == pytest.approx(why.prediction, rel=1e-9)


def test_the_lessons_and_the_sentiment_labs_figures_are_valid():
    faces, forest, fits = (
        smile.Faces(smile.WORKSHOP_FACES, True),
        curves.grow_forest(),
        curves.boost(3),
    )
    standings = pd.DataFrame(
        {"nickname": [HOSTILE, "b"], "rank": [2, 1], "test rank": [1, 2], "places gained": [1, -1]}
    )
    corpus = ec.sentiment.Corpus(*ec.example("reviews")[::8].to_numpy().T, test_size=0.2)
    check(
        lessons.running_sum(smile.pixels(smile.FLAT), np.array(smile.WORKSHOP_WEIGHTS)),
        lessons.sigmoid(-2.3),
        lessons.nudges(*faces.nudged(np.zeros(12)), 3),
        lessons.error_curve({"training": faces.error(faces.train())}, 50, as_share=True),
        lessons.r2_scores(ages.r2_scores(ages.models())),
        lessons.forest_fit(forest, 5),
        lessons.forest_errors(forest, 5),
        lessons.boosted_fit(fits, 0),
        lessons.next_tree(fits, curves.ROUNDS),
        lessons.shake_up(standings),
        sentiment.trade_off(experiments.grid(corpus, NetSettings()), (20, 0.05)),
        sentiment.race(experiments.race(corpus, NetSettings(min_count=3))),
        sentiment.learning_curve(experiments.learning_curve(corpus, NetSettings())),
        sentiment.word_waterfall(corpus.train().explain("a bad film")),
        sentiment.answering(corpus.evaluate(corpus.train()).answering(np.array([0.5, 0.6])), 0.6),
        sentiment.themes(Themes.of(corpus).table(0.3)),
        models.search_curve([Milestone(1, 2, ()), Milestone(2, 1, (HOSTILE,))], METRICS["rmse"]),
    )
