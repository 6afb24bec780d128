"""What every lesson has around its picture."""

from collections.abc import Sequence

import streamlit as st


def prompts(lines: Sequence[str]) -> None:
    st.markdown(
        "**Try this**\n" + "".join(f"\n{number}. {line}" for number, line in enumerate(lines, 1))
    )


def ending(lines: Sequence[str], page: str, invitation: str, credit: str) -> None:
    prompts(lines)
    st.page_link(f"pages/{page}.py", label=invitation, icon=":material/arrow_forward:")
    st.caption(credit)
