"""Users' text stays text, in the page and in the code that it shows. Keys stay out of both."""

import ast
import json
import os
import re
import shutil
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
import trustme

from polyseme import Client
from production.harness import program
from web.harness import (
    IMAGE,
    QUOTES,
    SCRIPT,
    SERIAL,
    enter_key,
    expect,
    fill,
    hit_ids,
    in_both_browsers,
    press,
    serve_site,
    settle,
    texts,
    visit,
    word_lists,
)

TEXT = f"w5 {QUOTES}\n''' \"\"\" \u202e\u2028\x1b[31m w6 \\"
SETS = {"first": f"{QUOTES}, {SCRIPT}", "second": "w8 w9", "concept": IMAGE, "word": QUOTES}
TESTS = [
    ["brand", "in", "Acme"],
    ["brand", "in", "Birch"],
    ["brand", "ne", QUOTES],
    ["serial", "gt", SERIAL + 10],
    ["sale", "eq", True],
    ["price", "lte", "90,5"],
    ["title", "contains", "l"],
]
VIEWS = [
    ("context", {"word": QUOTES, "a": TEXT, "compare": "methods"}),
    ("context", {"word": QUOTES, "a": "", "b": TEXT, "sense": "b:SENSE"}),
    ("substitutes", {"text": TEXT, "word": "w6"}),
    ("browse", {"kind": "dimensions", "id": 3}),
    ("relations", SETS | {"kind": "opposite", "twoSided": 1}),
    ("relations", SETS | {"kind": "relative"}),
    ("subsets", {"word": QUOTES}),
    ("search", {"q": TEXT, "context": "w7"}),
    ("neighbors", {"space": "shop", "key": "sku-3", "where": json.dumps(TESTS)}),
    ("search", {"space": "shop", "q": "", "where": json.dumps(TESTS), "sort": "-price", "page": 2}),
    ("search", {"space": "shop", "like": "sku-3"}),
]


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    """A folder with the server's certificate and its signer's."""
    folder, signer = tmp_path_factory.mktemp("authority"), trustme.CA()
    signer.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "own")
    signer.cert_pem.write_to_path(folder / "signer")
    return folder


@pytest.fixture(scope="module")
def locked(odd_path, shop_path, authority, tmp_path_factory):
    """Over TLS and with keys."""
    folder = tmp_path_factory.mktemp("locked")
    spaces = [shutil.copytree(path, folder / path.name) for path in (odd_path, shop_path)]
    keys = {"POLYSEME_API_KEY": "reader-secret", "POLYSEME_ADMIN_KEY": "writer-secret"}
    tls = ["--tls-cert", authority / "own", "--tls-key", authority / "own"]
    with serve_site(*spaces, *tls, env=keys) as site:
        assert site.url.startswith("https://")
        yield site


@pytest.fixture
def admin(locked, authority):
    with Client(
        locked.address, "odd", api_key="writer-secret", tls_ca=authority / "signer"
    ) as client:
        yield client


def test_markup_in_words_and_documents_is_shown_as_text(page, site):
    for view, values in [
        ("context", {"word": IMAGE, "a": SCRIPT}),
        ("context", {"word": SCRIPT + "x"}),
        ("browse", {"q": "<scr", "kind": "dimensions"}),
        ("relations", SETS),
        ("search", {"q": "w5"}),
        ("search", {"id": IMAGE}),
        ("neighbors", {"key": IMAGE}),
    ]:
        visit(page, site, view, space="odd", **values)
        assert page.locator(".panel").get_by_text(SCRIPT).count() > 0, view
        assert page.locator("main script, main img").count() == 0
        assert page.evaluate("window.hacked") is None


def test_search_marks_the_matching_words_after_astral_characters(page, site):
    visit(page, site, "search", space="odd")
    page.get_by_label("Query").fill("w5 w6")
    settle(page)
    best = page.locator(".hits li").first
    assert best.locator("h2").text_content() == IMAGE
    assert best.locator("mark").all_text_contents() == ["w5", "w6"]


@in_both_browsers
def test_a_key_opens_the_page_and_an_admin_key_saves(page, locked, admin):
    visit(page, locked, "relations", space="odd")
    enter_key(page, "wrong")
    page.get_by_text("not one of this server's").wait_for()
    enter_key(page, "reader-secret")
    page.get_by_label("Name for these dimensions").fill("theirs")
    page.keyboard.press("Enter")
    page.get_by_text("needs an admin key").wait_for()
    enter_key(page, "writer-secrte")
    page.get_by_text("not one of this server's").wait_for()
    page.get_by_label("Neighbors of").fill("w9")
    assert len(word_lists(page)) == 2  # The key that worked is kept.
    enter_key(page, "writer-secret")
    page.wait_for_selector(".saved")
    admin.delete_subset("theirs")
    assert "secret" not in page.url + page.content()
    page.get_by_role("button", name="Forget key").click()
    page.get_by_text("This server needs a key").wait_for()


def test_an_edit_waits_for_an_admin_key_and_a_changed_key_takes_no_focus(page, locked, authority):
    visit(page, locked, "neighbors", space="shop", key="sku-99")
    enter_key(page, "reader-secret")
    press(page, "Edit")
    fill(page, "weight", "3,5")
    press(page, "Save")
    assert texts(page, "[role=alert] p")[0] == "A change needs an admin key"
    enter_key(page, "writer-secret")
    expect(page.locator(".record dl")).to_contain_text("weight3.5")
    with Client(
        locked.address, "shop", api_key="reader-secret", tls_ca=authority / "signer"
    ) as shop:
        assert shop.fields(["sku-99"])[0]["weight"] == 3.5

    page.get_by_role("link", name="Search").click()
    page.wait_for_selector(".hits")
    page.evaluate("sessionStorage.setItem('polyseme-key', 'withdrawn')")
    page.get_by_label("Query").press_sequentially("ke")
    page.get_by_label("API key").wait_for()
    settle(page)
    page.keyboard.type("ttle")
    settle(page)
    enter_key(page, "reader-secret")
    expect(page.locator(".hits h2").first).to_contain_text("kettle")
    assert page.get_by_label("Query").input_value() == "kettle"


def test_reading_a_file_needs_an_admin_key_and_reading_text_any_key(locked, authority):
    def status(key, path):
        headers = {"Content-Type": "application/octet-stream", "Authorization": f"Bearer {key}"}
        tls = ssl.create_default_context(cafile=authority / "signer")
        return locked.fetch(path, b"a,b\n1,2\n", headers, tls).status

    keys = ("wrong", "reader-secret", "writer-secret")
    assert [status(key, "/records") for key in keys] == [401, 403, 200]
    assert [status(key, "/words") for key in keys] == [401, 200, 200]


@pytest.mark.parametrize("language", ["Python", "grpcurl", "curl"])
def test_the_code_shown_runs_and_gives_the_words_shown(
    page, locked, admin, authority, language, tmp_path
):
    environment = os.environ | {"POLYSEME_API_KEY": "reader-secret", "no_proxy": "*"}
    trusting = ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"]
    environment |= dict.fromkeys(trusting, str(authority / "signer"))
    command = [sys.executable, "-c"] if language == "Python" else ["sh", "-ec"]
    if language != "Python":
        environment["PATH"] += os.pathsep + str(Path(program(language)).parent)
    admin.create_subset("kept", [1, 2, 3], replace=True)
    sense = admin.contextualize(QUOTES).senses[0].id
    sense = f"{sense}:{sense.senses_version}"
    visit(page, locked, "context")
    enter_key(page, "reader-secret")
    page.get_by_role("button", name="Forget key").wait_for()
    for view, values in VIEWS:
        values = {name: str(value).replace("SENSE", sense) for name, value in values.items()}
        visit(page, locked, view, **{"space": "odd"} | values)
        page.get_by_label(language, exact=True).check()
        shown = [word for words in word_lists(page) for word in words]
        shown += hit_ids(page) + texts(page, ".grid tbody th")
        code = page.locator("pre code").text_content()
        result = subprocess.run(
            [*command, code], capture_output=True, text=True, env=environment, cwd=tmp_path
        )
        assert result.returncode == 0, result.stderr
        assert shown and is_in_order(shown, words_in(result.stdout, language)), code
        assert "secret" not in code and not list(tmp_path.iterdir())


def words_in(output, language):
    if language == "Python":
        quoted = re.findall(r"(?:ScoredWord\(word|Hit\(id)=(.+?), score=", output)
        return list(map(ast.literal_eval, quoted))
    return [json.loads(text) for text in re.findall(r'"(?:word|id)": ?("(?:\\.|[^"])*")', output)]


def is_in_order(part, whole):
    rest = iter(whole)
    return all(word in rest for word in part)
