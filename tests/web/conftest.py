import json

import numpy as np
import pytest

from polyseme import Client
from production.harness import missing, program
from support import clustered, make_space, run_command
from web.harness import IMAGE, QUOTES, SCRIPT, serve_site

DOCUMENTS = [
    {"id": IMAGE, "text": f"😀😀 w5 {SCRIPT} and w6", "note": SCRIPT},
    {"id": "plain", "text": "w7 w8 w9", "note": "none"},
]


@pytest.fixture(scope="session")
def odd_path(tmp_path_factory):
    """A space with markup among its words, which are each other's neighbors, and in documents."""
    folder = tmp_path_factory.mktemp("odd")
    words, rows = clustered(400, 16)
    words[:3] = SCRIPT, IMAGE, QUOTES
    rows[:3] = 3 * np.abs(rows[0]) + 0.05 * rows[:3]
    path = make_space(folder / "odd", words, rows, senses=20)
    (folder / "documents.jsonl").write_text("\n".join(map(json.dumps, DOCUMENTS)))
    run_command("index", folder / "documents.jsonl", path, "--name", "notes", check=True)
    return path


@pytest.fixture(scope="session")
def site(starter_path, odd_path, tmp_path_factory):
    bare = make_space(tmp_path_factory.mktemp("bare") / "bare", *clustered(200, 8), senses=0)
    options = ["--http-allowed-hosts", "a.test, B.test", "--metrics-port", 0]
    with serve_site(starter_path, odd_path, bare, *options) as site:
        yield site


@pytest.fixture
def client(site):
    with Client(site.address, "starter") as client:
        yield client


@pytest.fixture(scope="module")  # Playwright holds this thread's event loop until it stops.
def browser():
    chromium = program("chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A script's error or a breach of the content security policy fails the test."""
    page, problems = browser.new_page(), []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    page.on("console", note)
    page.on("pageerror", problems.append)
    yield page
    page.close()
    assert problems == []
