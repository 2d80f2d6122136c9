"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from support import serving

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/client.md"])
def test_python_examples_run(page, starter_path, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    with serving(shutil.copytree(starter_path, tmp_path / "starter")) as client:
        exec("\n".join(blocks).replace("localhost:50051", client.address), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_true_answers(starter):
    readme = (ROOT / "README.md").read_text("utf-8")
    shown = re.findall(r"(client\..*)\n# (\[.*), \.\.\.\]", readme)
    assert shown
    for call, start in shown:
        assert str(eval(call, {"client": starter})).startswith(start)
