"""Where the sentiment lab's texts come from, and which side each label is on."""

from functools import partial
from typing import Any

import msgspec
import pandas as pd
import streamlit as st

from ensemble_core.base.errors import InputError
from ensemble_core.jobs.work import key_of
from ensemble_core.room.hosting import hosting
from ensemble_core.sentiment import sources
from ensemble_core.sentiment.choice import Choice, Labelling, corpus_of
from ensemble_core.sentiment.corpus import Corpus
from ensemble_core.sentiment.sides import clean_labels
from ensemble_core.tables.examples import example
from ensemble_core.tables.reading import read
from ensemble_core.ui.session import state, waiting
from ensemble_core.ui.widgets import controls

ORIGINS = {
    "bundled": "Movie reviews (2,000)",
    "imdb": "IMDB (50,000)",
    "table": "My table",
    "pair": "My pair of files",
}
MOST_LABELS = 100


def current() -> Choice:
    if state.session().reviews is None:
        state.session().reviews = state.folder().reviews()
    return state.session().reviews or Choice()


def change(**choices: Any) -> None:
    state.session().reviews = changed = msgspec.structs.replace(current(), **choices)
    state.write(lambda folder: folder.save_reviews(changed))


def _table(choice: Choice) -> pd.DataFrame:
    def make() -> pd.DataFrame:
        with st.spinner("Reading the reviews…"):
            if choice.origin in ("bundled", "imdb"):
                return (
                    example("reviews")
                    if choice.origin == "bundled"
                    else pd.read_parquet(sources.imdb_path())
                )
            files = [state.folder().file(digest) for digest in choice.files]
            table = sources.read_pair(*files) if choice.origin == "pair" else read(files[0]).table
            return (
                table.assign(label=clean_labels(table["label"]))
                if choice.origin == "pair"
                else table
            )

    return state.remember(_table_key(choice), make)


def _table_key(choice: Choice) -> str:
    return key_of("reviews", choice.origin, choice.files * (choice.origin in ("table", "pair")))


def _receive(files: list[bytes], name: str) -> None:
    fresh = Choice(current().origin, tuple(map(state.folder().save_file, files)), name)
    change(files=fresh.files, name=name, labelling=Labelling.guess(_table(fresh)))


def _ask_for_files(choice: Choice) -> None:
    if choice.origin == "table":
        controls.uploader(
            "A table with a text column and a label column",
            lambda data, name: _receive([data], name),
        )
        return
    count = state.scratch("uploads", 0)
    reviews, labels = (
        st.file_uploader(label, key=f"{label}{count}")
        for label in ("Reviews, one a line", "Labels, one a line")
    )
    if reviews and labels:
        with state.messages():
            _receive([reviews.getvalue(), labels.getvalue()], reviews.name)
            state.set_scratch("uploads", count + 1)
            st.rerun()


def _offer_download() -> None:
    st.write(
        "IMDB's reviews (Maas et al. 2011) are not bundled. They are an 84 MB download from "
        f"`{sources.IMDB_URL}`, kept for next time."
    )
    if hosting.room and not state.is_host():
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
    def relabel(**choices: Any) -> None:
        change(labelling=msgspec.structs.replace(labelling, **choices))

    def set_side(side: str, labels: list[str]) -> None:
        relabel(**{side: tuple(labels) or None})

    names = list(table.columns)
    controls.bound(
        st.selectbox,
        "Text column",
        labelling.text,
        lambda name: relabel(text=name),
        options=names,
        width=200,
    )
    controls.bound(
        st.selectbox,
        "Label column",
        labelling.label,
        lambda name: change(labelling=Labelling.for_label(table, labelling.text, name)),
        options=names,
        width=200,
    )
    if labelling.cut is not None:
        controls.bound(
            st.number_input,
            "Positive from",
            labelling.cut,
            lambda cut: relabel(cut=cut),
            step=1.0,
            format="%g",
            width=160,
        )
        return
    if (count := table[labelling.label].nunique()) > MOST_LABELS:
        raise InputError(
            f"'{labelling.label}' has {count:,} different values. Choose a column of labels."
        )
    labels = sorted(map(str, clean_labels(table[labelling.label]).dropna().unique()))
    for side in ("positive", "negative") if len(labels) > 2 else ():
        chosen = list(getattr(labelling, side) or ())
        controls.bound(
            st.multiselect,
            f"{side.capitalize()} labels",
            chosen,
            partial(set_side, side),
            options=labels,
            width=260,
        )
    if len(labels) == 2:
        controls.bound(
            st.selectbox,
            "Positive label",
            labelling.positive and labelling.positive[0],
            lambda one: relabel(positive=one and (one,)),
            options=labels,
            placeholder="Automatic",
            width=180,
        )


def choose_corpus(header: Any) -> tuple[str, Corpus]:
    """Draw the choices in `header`, and give the corpus with its key. With no texts, stop."""
    choice = current()
    with header:
        controls.bound(
            st.selectbox,
            "Reviews",
            choice.origin,
            lambda origin: change(origin=origin, labelling=None),
            options=list(ORIGINS),
            format_func=ORIGINS.get,
            width=210,
            label_visibility="collapsed",
        )
    is_own = choice.origin in ("table", "pair")
    if is_own and len(choice.files) != 1 + (choice.origin == "pair"):
        _ask_for_files(choice)
        st.stop()
    if choice.origin == "imdb" and not sources.imdb_path().exists():
        _offer_download()
        st.stop()
    if is_own:
        with header, st.popover("Another file", type="tertiary", icon=":material/upload:"):
            _ask_for_files(choice)
    table = _table(choice)
    labelling = choice.labelling or Labelling.guess(table)
    if is_own:
        with st.container(horizontal=True):
            _pick_labelling(table, labelling)
    key = key_of("corpus", _table_key(choice), labelling)
    return key, waiting.computed(
        key,
        "Splitting the reviews into words",
        corpus_of,
        table,
        labelling,
        choice.origin == "imdb",
    )
