"""The charts and sentences on a page that follow the weights, without the page being drawn
again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.blends.averaging import Weighted
from ensemble_core.ensemble.blending import blend
from ensemble_core.ensemble.fitted_ensemble import FittedEnsemble
from ensemble_core.figures import numbers, theme
from ensemble_core.figures.diagnostics import Diagnostic
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import components, controls
from ensemble_core.ui.widgets.components import Message


@dataclass
class LiveChart:
    """`compute` gives a blend's numbers. `draw` draws them, in the order of the numbers at rest."""

    compute: Callable[[FittedEnsemble], Any]
    draw: Callable[[Any, Any], go.Figure]
    is_weighted_sum: bool
    at_rest_only: bool  # A lesser chart waits for the release, to leave the main one its frames.
    at_rest: Any = None
    drawn: Message = field(default_factory=dict)  # The figure that the browser was sent whole.

    def update(self, ensemble: FittedEnsemble, *, is_held: bool) -> Message:
        found = self.compute(ensemble)
        self.at_rest = self.at_rest if is_held else found
        figure = theme.as_dict(self.draw, found, self.at_rest)
        changes = list(numbers.changes(self.drawn, figure))
        update = {"changes": components.as_json(changes), "says": theme.caption(figure)}
        return update if is_held else update | {"parts": self.parts(ensemble)}

    def parts(self, ensemble: FittedEnsemble) -> list[Any] | None:
        """Each member's own numbers, for a chart that the browser can mix."""
        if not (self.is_weighted_sum and ensemble.predictor.blend.is_weighted_sum):
            return None
        solos = (_solo(ensemble, name) for name in ensemble.models.names)
        figures = [theme.as_dict(self.draw, self.compute(one), self.at_rest) for one in solos]
        return [
            (path, each.ndim == 1, components.floats(each))
            for path, each in numbers.weighted_parts(figures)
        ]


def _solo(ensemble: FittedEnsemble, name: str) -> FittedEnsemble:
    recipe = structs.replace(ensemble.recipe, blend=Weighted({name: 1.0}))
    return blend(ensemble.models, recipe, ensemble.runner)


@dataclass
class Followers:
    latest: FittedEnsemble | None = None
    charts: dict[str, LiveChart] = field(default_factory=dict)
    sentences: dict[str, Callable[[FittedEnsemble], Message]] = field(default_factory=dict)

    @property
    def ensemble(self) -> FittedEnsemble:
        assert self.latest is not None
        return self.latest

    def chart(
        self,
        key: str,
        compute: Callable[[FittedEnsemble], Any],
        draw: Callable[[Any, Any], go.Figure],
        height: int,
        *,
        is_weighted_sum: bool = False,
        table: Callable[[Any], pd.DataFrame] | None = lambda found: found,
        on_click: Callable[[int], object] | None = None,
        grows: float = controls.GROWTH,
        shows_caption: bool = True,
        at_rest_only: bool = False,
    ) -> Any:
        """Draw a chart that follows the weights, and return its numbers."""
        chart = LiveChart(compute, draw, is_weighted_sum, at_rest_only)
        with st.container(gap=None):
            with st.container():  # Any progress bar goes here, so that the chart keeps its place.
                chart.at_rest = compute(self.ensemble)
            chart.drawn = theme.as_dict(draw, chart.at_rest, chart.at_rest)
            components.plot(
                chart.drawn,
                theme.caption(chart.drawn),
                key,
                height,
                on_click,
                grows=grows,
                parts=chart.parts(self.ensemble),
                shows_caption=shows_caption,
                follows=True,
            )
            if table:
                controls.numbers_button(key, lambda: table(chart.at_rest))
        self.charts[key] = chart
        return chart.at_rest

    def diagnostic(self, key: str, one: Diagnostic, height: int, *options: Any) -> None:
        self.chart(
            key,
            lambda ensemble: one.frame(ensemble, *options),
            lambda frame, _: one.draw(frame),
            height,
            is_weighted_sum=one.is_weighted_sum and self.ensemble.models.has_scored_rows,
        )

    def sentence(
        self,
        key: str,
        say: Callable[[FittedEnsemble], str],
        *,
        style: str = "",
        more: Callable[[FittedEnsemble], str] | None = None,
    ) -> None:
        """A line of text that follows the weights. `more` is its tooltip."""
        self.sentences[key] = lambda ensemble: {
            "text": say(ensemble),
            "more": more(ensemble) if more else "",
        }
        components.component("sentence")(
            key=f"sentence-{key}",
            data={"key": key, "style": style, "after": state.tab().drawn_after}
            | self.sentences[key](self.ensemble),
        )

    def updates(self, ensemble: FittedEnsemble, *, is_held: bool) -> Message:
        found: Message = {}
        with suppress(InputError):  # The page says why, once it is drawn again.
            found |= {key: say(ensemble) for key, say in list(self.sentences.items())}
            found |= {
                key: chart.update(ensemble, is_held=is_held)
                for key, chart in list(self.charts.items())
                if not (is_held and chart.at_rest_only)
            }
        return found
