"""Where the browser's files are."""

from importlib import metadata
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "browser"
ICON = str(FOLDER / "icon.svg")  # A named icon would be fetched online.
STYLE = FOLDER / "page.css"
PLOTLY_FILE = f"plotly-{metadata.version('plotly')}.js"
LIVE_PATH = "live-board"
VISITOR_COOKIE, PASS_COOKIE = "ensemble_lab_visitor", "ensemble_lab_pass"
