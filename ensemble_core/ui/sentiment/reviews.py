"""Where the sentiment lab's texts come from, and which side each label is on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from msgspec import structs

from ensemble_core.base.errors import InputError
from ensemble_core.base.wording import shortened
from ensemble_core.jobs.work import key_of
from ensemble_core.room.hosting import hosting
from ensemble_core.sentiment import sources
from ensemble_core.sentiment.choice import Labelling, OwnReviews, corpus_of
from ensemble_core.sentiment.corpus import Corpus, NetSettings
from ensemble_core.sentiment.sides import clean_labels
from ensemble_core.storage.projects import Project
from ensemble_core.tables.examples import example
from ensemble_core.tables.reading import read
from ensemble_core.ui.session import projects, state, waiting
from ensemble_core.ui.session.state import Kept
from ensemble_core.ui.session.text import plain
from ensemble_core.ui.widgets import controls

ORIGINS = {
    "bundled": "Movie reviews (2,000)",
    "imdb": "IMDB (50,000)",
    "table": "Upload a table",
    "pair": "Upload a pair of files",
}
MOST_LABELS = 100
HALF_PAIR = Kept[tuple[str, str] | None]("half of a pair", None)


@dataclass(frozen=True)
class Reviews:
    key: str
    table: pd.DataFrame
    labelling: Labelling
    corpus: Corpus
    settings: NetSettings


def _open_table() -> Project | None:
    project = state.visitor().workspace.current
    return (
        project
        if project and project.can.can_train and not projects.test_is_locked(project)
        else None
    )


def _origin() -> str:
    origin = state.visitor().reviews.origin
    return "bundled" if origin == "data" and not _open_table() else origin


def _source() -> str:
    """What the current choices are kept under. Each table of the Data page has its own."""
    return project.id if _origin() == "data" and (project := _open_table()) else _origin()


def current() -> OwnReviews:
    return state.visitor().reviews.sources.get(_source(), OwnReviews())


def change(**choices: Any) -> None:
    changed = {_source(): structs.replace(current(), **choices)}
    state.visitor().change_reviews(
        lambda choice: structs.replace(choice, sources=choice.sources | changed)
    )


def _table(origin: str, files: tuple[str, ...]) -> tuple[str, pd.DataFrame]:
    if origin == "data" and (project := _open_table()):
        return projects.reading_key(project), projects.reading(project).table

    def make() -> pd.DataFrame:
        with st.spinner("Reading the reviews…"):
            if origin in ("bundled", "imdb"):
                return (
                    example("reviews")
                    if origin == "bundled"
                    else pd.read_parquet(sources.imdb_path())
                )
            contents = list(map(state.visitor().file, files))
            if origin == "table":
                return read(contents[0]).table
            table = sources.read_pair(*contents)
            return table.assign(label=clean_labels(table["label"]))

    key = key_of("reviews", origin, files)
    return key, state.remember(key, make)


def _receive(files: tuple[str, ...], name: str) -> None:
    _table(_origin(), files)  # A file that cannot be read replaces nothing.
    change(files=files, name=name, labelling=None, settings=None)
    HALF_PAIR.set(None)


def _ask_for_files() -> None:
    hold = state.visitor().hold
    if _origin() == "table":
        controls.uploader(
            "A table with a text column and a label column",
            lambda data, name: _receive((hold(data),), name),
        )
    elif half := HALF_PAIR.get():
        controls.uploader(
            "Now the labels, one a line", lambda data, _: _receive((half[0], hold(data)), half[1])
        )
        st.button(
            plain(f"Choose other reviews than {half[1]}"),
            type="tertiary",
            on_click=HALF_PAIR.set,
            args=(None,),
        )
    else:
        controls.uploader(
            "First the reviews, one a line", lambda data, name: HALF_PAIR.set((hold(data), name))
        )


def _offer_download() -> None:
    st.write(
        "IMDB's reviews (Maas et al. 2011) are not bundled. "
        f"They are an 84 MB download from `{sources.IMDB_URL}`, kept for next time."
    )
    if hosting.is_public and not state.is_host():
        st.info("Ask your host to download them.")
    elif st.button("Download the reviews", type="primary"):
        bar = st.progress(0.0, "Downloading…")
        st.button("Cancel")  # Any click interrupts the download at its next step.
        try:
            sources.download_imdb(
                lambda share: bar.progress(share, "Downloading…" if share < 1 else "Unpacking…")
            )
        finally:
            bar.empty()
        st.rerun()


def _pick_labelling(table: pd.DataFrame, labelling: Labelling) -> None:
    def pick(
        widget: Callable[..., Any],
        field_: str,
        label: str,
        value: Any,
        convert: Callable[[Any], Any] = lambda one: one,
        **settings: Any,
    ) -> None:
        controls.bound(
            widget,
            f"reviews {label}",
            label,
            value,
            lambda new: change(labelling=structs.replace(labelling, **{field_: convert(new)})),
            **settings,
        )

    names = list(table.columns)
    pick(st.selectbox, "text", "Text column", labelling.text, options=names)
    controls.bound(
        st.selectbox,
        "reviews label",
        "Label column",
        labelling.label,
        lambda name: change(labelling=Labelling.for_label(table, labelling.text, name)),
        options=names,
    )
    if labelling.cut is not None:
        return pick(st.number_input, "cut", "Positive from", labelling.cut, step=1.0, format="%g")
    if (count := table[labelling.label].nunique()) > MOST_LABELS:
        raise InputError(
            f"'{labelling.label}' has {count:,} different values. Choose a column of labels."
        )
    labels = sorted(map(str, clean_labels(table[labelling.label]).dropna().unique()))
    for side in ("positive", "negative") if len(labels) > 2 else ():
        chosen = [one for one in getattr(labelling, side) or () if one in labels]
        pick(
            st.multiselect,
            side,
            f"{side.capitalize()} labels",
            chosen,
            lambda many: tuple(many) or None,
            options=labels,
        )
    if len(labels) == 2:
        positive = next((one for one in labelling.positive or () if one in labels), None)
        pick(
            st.selectbox,
            "positive",
            "Positive label",
            positive,
            lambda one: one and (one,),
            options=labels,
            placeholder="Automatic",
        )
    return None


def choose(header: Any) -> Reviews:
    """Draw the choices in `header`. With no texts, the page stops."""
    origin, own, project = _origin(), current(), _open_table()
    uploads = {name: one.name for name, one in state.visitor().reviews.sources.items() if one.name}
    titles = ORIGINS | uploads | ({"data": f"From Data: {project.name}"} if project else {})
    with header:
        controls.bound(
            st.selectbox,
            "reviews",
            "Reviews",
            origin,
            lambda chosen: state.visitor().change_reviews(
                lambda choice: structs.replace(choice, origin=chosen)
            ),
            options=titles,
            format_func=titles.get,
            longest=30,
            width=240,
            label_visibility="collapsed",
        )
    is_upload = origin in ("table", "pair")
    if is_upload and not own.files:
        _ask_for_files()
        st.stop()
    if origin == "imdb" and not sources.imdb_path().exists():
        _offer_download()
        st.stop()
    if is_upload:
        with header, st.popover("Another file", type="tertiary", icon=":material/upload:"):
            _ask_for_files()
    table_key, table = _table(origin, own.files)
    labelling = own.labelling
    if is_guessed := labelling is None or not {labelling.text, labelling.label} <= set(
        table.columns
    ):
        labelling = state.remember(key_of("labelling", table_key), lambda: Labelling.guess(table))
    assert labelling is not None
    if is_upload or origin == "data":
        with (
            header,
            st.popover(plain(f"Learning {shortened(labelling.label, 20)}"), key="labelling"),
        ):
            _pick_labelling(table, labelling)
        if is_guessed and table.shape[1] > 2:
            st.caption(
                plain(
                    f"The label is {labelling.label}: of the columns that could be one, "
                    f"{labelling.text} predicts it best."
                )
            )
    key = key_of("corpus", table_key, labelling)
    corpus = waiting.computed(
        key, "Splitting the reviews into words", corpus_of, table, labelling, origin == "imdb"
    )
    return Reviews(key, table, labelling, corpus, own.settings or corpus.usual_settings)
