"""A form for any model's settings, built from their declared types and ranges."""

from typing import Any, TypeVar

import msgspec
import streamlit as st
from msgspec import inspect

from ensemble_core.base.errors import InputError
from ensemble_core.models.families import LEARNERS
from ensemble_core.models.family import Family
from ensemble_core.ui.session import state

Settings = TypeVar("Settings", bound=Family)


def settings_form(model: Settings, *, is_regression: bool, prefix: str = "") -> Settings:
    described = inspect.type_info(type(model))
    assert isinstance(described, inspect.StructType)
    values = {}
    grid = st.grid(2)
    for field in described.fields:
        value = getattr(model, field.name)
        if isinstance(value, Family):
            values[field.name] = _inner_model(value, is_regression)
        elif field.name != "name" and (field.name != "loss" or is_regression):
            with grid.cell():
                values[field.name] = _setting(
                    field.type, value, f"{prefix}{type(model).__name__}-{field.name}"
                )
    return msgspec.structs.replace(model, **values)


def _inner_model(model: Family, is_regression: bool) -> Family:
    family = st.selectbox(
        "Model to bag", LEARNERS, LEARNERS.index(type(model)), format_func=lambda one: one.title
    )
    return settings_form(
        model if type(model) is family else family(), is_regression=is_regression, prefix="inner-"
    )


def _setting(described: Any, value: Any, key: str) -> Any:
    is_optional = isinstance(described, inspect.UnionType)
    described = described.types[0] if is_optional else described
    about, kind = described.extra_json_schema, described.type
    label, shared = about["title"], {"help": about.get("description"), "key": key}
    if isinstance(kind, inspect.BoolType):
        return st.checkbox(label, value, **shared)
    if isinstance(kind, inspect.LiteralType):
        return st.selectbox(
            label, kind.values, kind.values.index(value), format_func=str.capitalize, **shared
        )
    if isinstance(kind, inspect.VarTupleType):
        typed = st.text_input(
            label,
            ", ".join(map(str, value or ())),
            placeholder="Automatic, or such as 64, 32",
            **shared,
        )
        sizes = typed.replace(",", " ").split()
        if not all(size.isdecimal() for size in sizes):
            raise InputError(f"{label} must be whole numbers, such as 64, 32.")
        return tuple(map(int, sizes)) or None
    number = int if isinstance(kind, inspect.IntType) else float
    state_key = shared["key"]
    if is_optional and state.widget(state_key, "unset") == "unset":
        state.set_widget(state_key, value)  # Only a box that starts empty can be emptied again.
    start = None if is_optional else number(value)
    return st.number_input(
        label,
        number(kind.ge),
        number(kind.le),
        start,
        format="%d" if number is int else "%g",
        placeholder="Automatic",
        **shared,
    )
