import json
import os

import numpy as np
import pytest

from polyseme import Client
from polyseme_server.build.pipeline import BuildSettings, build_space
from polyseme_server.readers import Batch, ReadReport
from production.harness import missing, program
from support import clustered, make_space, run_command
from web.harness import IMAGE, PRODUCTS, QUOTES, SCRIPT, serve_site

# Neither browser is to call home. Firefox takes the settings server only with the variable below.
CHROMIUM_FLAGS = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
FIREFOX_PREFERENCES = {
    "app.normandy.enabled": False,
    "app.update.auto": False,
    "browser.region.network.url": "",
    "datareporting.healthreport.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}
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
def shop_path(tmp_path_factory):
    """A space of ids. The products are the fields of its entries, and a collection too."""
    folder = tmp_path_factory.mktemp("shop")
    keys, rows = list(PRODUCTS), clustered(len(PRODUCTS), 12)[1]
    batch = Batch(keys, rows, fields=list(PRODUCTS.values()))
    build_space([batch], ReadReport(), folder / "shop", BuildSettings(keys="ids", senses=0))
    lines = [json.dumps({"id": key} | fields) for key, fields in PRODUCTS.items()]
    (folder / "products.jsonl").write_text("\n".join(lines))
    options = ["--name", "products", "--text-field", "title", "--text-field", "text"]
    run_command("index", folder / "products.jsonl", folder / "shop", *options, check=True)
    return folder / "shop"


@pytest.fixture(scope="session")
def bare_path(tmp_path_factory):
    """A space without senses."""
    return make_space(tmp_path_factory.mktemp("bare") / "bare", *clustered(200, 8), senses=0)


@pytest.fixture(scope="session")
def site(starter_path, odd_path, bare_path, shop_path):
    options = ["--http-allowed-hosts", "a.test, B.test", "--metrics-port", 0]
    with serve_site(starter_path, odd_path, bare_path, shop_path, *options) as site:
        yield site


@pytest.fixture
def client(site):
    with Client(site.address, "starter") as client:
        yield client


@pytest.fixture
def shop(site):
    with Client(site.address, "shop") as client:
        yield client


@pytest.fixture(scope="module")  # Playwright holds this thread's event loop until it stops.
def browser(request):
    name = getattr(request, "param", os.environ.get("POLYSEME_TEST_BROWSER", "chromium"))
    path = program(name)
    try:
        from playwright.sync_api import expect, sync_playwright
    except ImportError:
        missing("playwright")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        if name == "chromium":
            yield playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        else:  # This channel drives a stock Firefox, over WebDriver BiDi.
            yield playwright.firefox.launch(
                channel="moz-firefox",
                executable_path=path,
                firefox_user_prefs=FIREFOX_PREFERENCES,
                env=os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"},
            )


@pytest.fixture
def page(browser):
    """A script's error or a breach of the content security policy fails the test."""
    page, problems = browser.new_page(ignore_https_errors=True), []

    def note(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            problems.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: problems.append(error))
    yield page
    page.close()
    assert problems == []
