"""The shared room: how to join, the host's table, and the class challenge."""

import streamlit as st

from ensemble_core.room import challenge
from ensemble_core.ui import state, widgets
from ensemble_core.ui.views import room

widgets.title("Room")
offer = challenge.current()
left, right = st.columns([2, 3], gap="large")
with left, state.messages():
    if state.is_host():
        room.invitation()
        room.host_controls(offer)
    else:
        room.guest_controls(offer)
with right:
    room.live_board(offer)
