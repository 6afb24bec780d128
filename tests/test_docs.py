import re
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "name", ["README.md", "docs/python.md", "docs/formulas.md", "docs/forecasts.md"]
)
def test_the_python_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / name).read_text("utf-8"), re.DOTALL)
    exec("\n".join(examples), names := {})
    assert "Blend" in names["model"].leaderboard.index


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text("utf-8"))
    assert [one for one in targets if not (page.parent / one).exists()] == []


def test_the_example_notebook_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "example.ipynb", 4)
    nbclient.execute(notebook, tmp_path, timeout=300, kernel_name="python3")
    shown = str([cell.get("outputs") for cell in notebook.cells])
    assert all(
        text in shown
        for text in ("Training", "<td>Neighbours</td>", "The blend is", "http://127.0.0.1")
    )
