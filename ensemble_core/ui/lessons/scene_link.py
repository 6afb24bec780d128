"""The playground's settings live in the address, so that a copied link carries them all."""

from typing import Any

import msgspec
import streamlit as st
from msgspec import structs

from ensemble_core.lessons.playground import Scene
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

SCENE = Kept("scene", Scene())


def _as_query(scene: Scene) -> dict[str, str]:
    given = msgspec.to_builtins(scene)
    return {
        name: ",".join(map(str, value))
        if name == "weights"
        else str(value).lower()
        if value is True
        else str(value)
        for name, value in given.items()
    }


def save(scene: Scene) -> None:
    SCENE.set(scene)
    if st.query_params.to_dict() != (query := _as_query(scene)):
        st.query_params.from_dict(query)


def current() -> Scene:
    given: dict[str, Any] = {
        name: value.split(",") if name == "weights" else value
        for name, value in st.query_params.items()
        if name in Scene.__struct_fields__
    }
    try:
        save(msgspec.convert(given, Scene, strict=False) if given else SCENE.get())
    except msgspec.ValidationError as error:
        st.error(plain(f"This link is damaged, so its settings are ignored. {error}."))
    return SCENE.get()


def pick_column(side: str, names: list[str], usual: str) -> str:
    name = chosen if (chosen := getattr(SCENE.get(), side)) in names else usual
    controls.bound(
        st.selectbox,
        side,
        side.capitalize(),
        name,
        lambda one: save(structs.replace(SCENE.get(), **{side: one})),
        options=names,
        format_func=lambda one: f"{side.capitalize()}: {one}",
        width=230,
        label_visibility="collapsed",
    )
    return name
