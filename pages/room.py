"""The shared room: how to join, the host's table, and the class challenge."""

import streamlit as st

from ensemble_core.room import challenge
from ensemble_core.ui.room import panels
from ensemble_core.ui.session import state
from ensemble_core.ui.widgets import controls

with controls.header("Room"):
    pass
offer = challenge.current()
left, right = st.columns([2, 3], gap="large")
with left, state.messages():
    if state.is_host():
        panels.invitation()
        panels.host_controls(offer)
    else:
        panels.guest_controls(offer)
with right:
    panels.live_board(offer)
