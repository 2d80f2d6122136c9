"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import nbclient
import nbformat
import pytest

from support import serving

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]


def run_examples(page, address):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    exec("\n".join(blocks).replace("localhost:50051", address), {})


@pytest.fixture
def elsewhere(starter_path, starter_data, tmp_path, monkeypatch):
    """In an empty folder, where `polyseme.open()` finds a copy of the tests' starter."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(shutil.copytree(starter_data, tmp_path / "data")))


@pytest.mark.usefixtures("elsewhere")
def test_the_notebook_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.execute(notebook)
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])
    ]
    assert {"text/plain": "'cereal'"} in shown
    assert "latte" in shown[-1]["text/html"]


@pytest.mark.parametrize(
    "page",
    [
        "docs/client.md",
        "docs/gensim.md",
        "docs/search.md",
        "docs/search-reference.md",
        "docs/senses.md",
        "docs/substitutes.md",
        "docs/writes.md",
    ],
)
@pytest.mark.usefixtures("elsewhere")
def test_python_examples_run(page, starter_path, tmp_path):
    with serving(shutil.copytree(starter_path, tmp_path / "starter")) as client:
        run_examples(page, client.address)


@pytest.mark.parametrize("page", ["README.md", "docs/spaces.md"])
@pytest.mark.usefixtures("elsewhere")
def test_the_examples_that_start_from_nothing_run(page, tmp_path):
    with serving(data=tmp_path / "spaces") as client:
        run_examples(page, client.address)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", ["README.md", "docs/substitutes.md"])
def test_the_answers_shown_are_true(starter, page):
    shown = re.findall(r"(space\..*)\n# (\[.*), \.\.\.\]", (ROOT / page).read_text("utf-8"))
    assert shown
    for call, start in shown:
        assert str(eval(call, {"space": starter})).startswith(start)
