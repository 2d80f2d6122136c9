"""Users' text stays text, in the page and in the code that it shows. Keys stay out of both."""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from polyseme import Client
from production.harness import program
from web.harness import IMAGE, QUOTES, SCRIPT, serve_site, settle, visit, word_lists

TEXT = f"w5 {QUOTES}\n''' \"\"\" \u202e\u2028\x1b[31m w6 \\"
SETS = {"first": f"{QUOTES}, {SCRIPT}", "second": "w8 w9", "concept": IMAGE, "word": QUOTES}
VIEWS = [
    ("context", {"word": QUOTES, "a": TEXT, "compare": "methods"}),
    ("context", {"word": QUOTES, "a": "", "b": TEXT, "sense": "b:SENSE"}),
    ("browse", {"kind": "dimensions", "id": 3}),
    ("relations", SETS | {"kind": "opposite", "twoSided": 1}),
    ("relations", SETS | {"kind": "relative"}),
    ("search", {"q": TEXT, "context": "w7"}),
]


@pytest.fixture(scope="module")
def locked(odd_path):
    keys = {"POLYSEME_API_KEY": "reader-secret", "POLYSEME_ADMIN_KEY": "writer-secret"}
    with serve_site(odd_path, env=keys) as site:
        yield site


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_markup_in_words_and_documents_is_shown_as_text(page, site):
    for view, values in [
        ("context", {"word": IMAGE, "a": SCRIPT}),
        ("context", {"word": SCRIPT + "x"}),
        ("browse", {"q": "<scr", "kind": "dimensions"}),
        ("relations", SETS),
        ("search", {"q": "w5"}),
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


def test_a_key_opens_the_page_and_an_admin_key_saves(page, locked):
    visit(page, locked, "relations")
    enter_key(page, "wrong")
    page.get_by_text("not one of this server's").wait_for()
    enter_key(page, "reader-secret")
    page.get_by_label("Name for these dimensions").fill("theirs")
    page.keyboard.press("Enter")
    page.get_by_text("needs an admin key").wait_for()
    enter_key(page, "writer-secret")
    page.wait_for_selector(".saved")
    with Client(locked.address, api_key="writer-secret") as client:
        client.delete_subset("theirs")
    assert "secret" not in page.url + page.content()
    page.get_by_role("button", name="Forget key").click()
    page.get_by_text("This server needs a key").wait_for()


@pytest.mark.parametrize("language", ["Python", "grpcurl", "curl"])
def test_the_code_shown_runs_and_gives_the_words_shown(page, locked, language, tmp_path):
    environment = os.environ | {"POLYSEME_API_KEY": "reader-secret", "no_proxy": "*"}
    command = [sys.executable, "-c"] if language == "Python" else ["sh", "-ec"]
    if language != "Python":
        environment["PATH"] += os.pathsep + str(Path(program(language)).parent)
    with Client(locked.address, api_key="reader-secret") as client:
        sense = client.contextualize(QUOTES).senses[0].id
    visit(page, locked, "context")
    enter_key(page, "reader-secret")
    for view, values in VIEWS:
        values = {name: str(value).replace("SENSE", str(sense)) for name, value in values.items()}
        visit(page, locked, view, **values)
        page.get_by_label(language, exact=True).check()
        shown = [word for words in word_lists(page) for word in words]
        shown += page.locator(".hits h2").all_text_contents()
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
