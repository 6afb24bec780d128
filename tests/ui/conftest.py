from contextlib import closing
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from ensemble_core.jobs.backends import Threads
from ensemble_core.jobs.lab import Lab
from ensemble_core.ui.session import state


@pytest.fixture
def app(monkeypatch):
    with closing(Lab(Threads(), is_shared=False)) as lab:
        monkeypatch.setattr(state, "lab", lambda: lab)
        yield AppTest.from_file(Path(__file__).parents[2] / "app.py", default_timeout=120)
