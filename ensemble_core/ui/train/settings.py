"""A form for any model's settings, built from their declared types and ranges."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import streamlit as st
from msgspec import structs

from ensemble_core.models.families import LEARNERS
from ensemble_core.models.family import Family
from ensemble_core.models.settings import Setting, settings_of
from ensemble_core.ui.session import state

Settings = TypeVar("Settings", bound=Family)


def settings_form(model: Settings, key: str, *, is_regression: bool) -> Callable[[], Settings]:
    """Draw the form. What it returns reads the form, or says which setting is wrong.

    Numbers are typed as text, since a number box would silently keep its old value.
    """
    readers: dict[str, Callable[[], Any]] = {}
    if inner := getattr(model, "model", None):
        family = st.selectbox(
            "Model to bag",
            LEARNERS,
            LEARNERS.index(type(inner)),
            format_func=lambda one: one.title,
            key=f"{key}-model",
        )
        readers["model"] = settings_form(
            inner if type(inner) is family else family(),
            f"{key}-{family.__name__}",
            is_regression=is_regression,
        )
    grid = st.grid(2)
    for name, setting in settings_of(cast(type, type(model))).items():
        if name != "loss" or is_regression:
            with grid.cell():
                readers[name] = _field(setting, getattr(model, name), f"{key}-{name}")
    return lambda: structs.replace(model, **{name: read() for name, read in readers.items()})


def _field(setting: Setting, value: Any, key: str) -> Callable[[], Any]:
    shared: dict[str, Any] = {"help": setting.help, "key": key}
    if setting.form == "flag":
        st.checkbox(setting.title, value, **shared)
    elif setting.form == "choice":
        st.selectbox(
            setting.title,
            setting.choices,
            setting.choices.index(value),
            format_func=str.capitalize,
            **shared,
        )
    else:
        span = (
            "such as 64, 32" if setting.form == "sizes" else f"{setting.low:g} to {setting.high:g}"
        )
        st.text_input(
            setting.title,
            setting.write(value),
            placeholder=f"Automatic, or {span}" if setting.is_optional else span,
            **shared,
        )
        return lambda: setting.read(state.widget(key))
    return lambda: state.widget(key)
