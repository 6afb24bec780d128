"""Show users' text as text. Streamlit reads labels and alerts as Markdown."""

import datetime
import re

import streamlit as st

JOINER = "\u2060"  # Invisible. It stops links, arrows and emoji that escaping does not.
OUT_OF_FOLD = (
    "Out of fold: the rows are dealt into folds, and each row is predicted by a model that was "
    "trained on the other folds, so it never saw that row."
)


def plain(text: object) -> str:
    """Markdown that displays exactly this text."""
    line = " ".join(str(text).split())
    line = re.sub(
        r"(?i)(www(?=\.)|:(?=[/\w+-])|@|-(?=[->])|<(?=-)|(?<= )[<>~](?== ))", rf"\1{JOINER}", line
    )
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", line)


def when(time: float) -> str:
    """A time by the browser's clock."""
    zone = datetime.timezone(-datetime.timedelta(minutes=st.context.timezone_offset or 0))
    then, now = datetime.datetime.fromtimestamp(time, zone), datetime.datetime.now(zone)
    if then.date() == now.date():
        return f"Today, {then:%H:%M}"
    return f"{then.day} {then:%b %Y}"
