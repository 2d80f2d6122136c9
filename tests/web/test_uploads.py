"""From a file of one's own to searching it, without a terminal."""

import gzip
import json
import os
import shlex
import shutil

import openpyxl
import pytest

from polyseme import Client
from support import run_command
from web.harness import SERIAL, expect, hit_ids, in_both_browsers, press, texts, visit

BYTES = {"Content-Type": "application/octet-stream"}
DROP = """(zone, [name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    zone.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture
def bare(site):
    with Client(site.address, "bare") as client:
        yield client
        for name in client.describe().collections:
            client.delete_collection(name)


@in_both_browsers
def test_a_spreadsheets_file_becomes_a_collection(page, site, bare, tmp_path):
    rows = ["Dish;How to make it;Minutes", 'Crème brûlée;"Bake the cream;\r\nburn the sugar";50']
    rows += ["Soup;Boil the leeks in some water;50"]
    (path := tmp_path / "My recipes.csv").write_text("\r\n".join(rows), "cp1252")
    visit(page, site, "search", space="bare")
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_role("alert")).to_contain_text("My recipes.csv: line 2: not UTF-8")
    assert "--encoding" not in texts(page, "[role=alert]")[0]
    press(page, "Western European")
    press(page, "Make the collection")
    page.get_by_label("Query").fill("leek")
    assert hit_ids(page) == ["2"]
    first = {"Dish": "Crème brûlée", "How to make it": "Bake the cream;\nburn the sugar"}
    assert bare.get_documents(["1"], "My-recipes") == [{"id": "1", **first, "Minutes": "50"}]
    press(page, "Delete collection")
    press(page, "Delete it")
    expect(page.locator(".dropzone")).to_be_visible()
    assert not bare.describe().collections


def test_a_dropped_file_shows_its_progress_and_goes_on_after_a_failure(page, site, bare):
    bare.create_collection("notes")
    records = [{"id": SERIAL + n, "body": f"note number {n}", "n": SERIAL - n} for n in range(1500)]
    visit(page, site, "search", space="bare")
    file = ["notes.jsonl", "\n".join(map(json.dumps, records))]
    page.locator(".query").evaluate(DROP, file)
    name = page.get_by_label("Collection's name")
    assert name.input_value() == "notes-2"
    name.fill("notes")
    press(page, "Make the collection")
    assert texts(page, "[role=alert] strong") == ["That name is taken"]
    assert bare.describe_collection("notes").documents == 0

    held = []
    page.route("**/UpsertDocuments", lambda route: held.append(route))
    name.fill("mine")
    page.get_by_role("button", name="Make the collection").click()
    for stored, answer in [("0", "continue_"), ("1000", "abort")]:
        expect(page.get_by_role("progressbar")).to_have_attribute("value", stored)
        while not held:
            page.wait_for_timeout(10)
        getattr(held.pop(), answer)()
    expect(page.get_by_role("alert")).to_contain_text("1,000 of 1,500 documents stored")
    page.unroute("**/UpsertDocuments")
    page.route("**/UpsertDocuments", lambda route: route.abort(), times=1)
    press(page, "Make the collection")
    assert texts(page, "[role=alert] strong") == ["The server does not answer"]

    visit(page, site, "search", space="bare", collection="mine")
    assert "Unfinished. It has 1,000 of the 1,500" in texts(page, ".remark")[0]
    page.locator(".query").evaluate(DROP, file)
    expect(name).to_have_value("mine")
    press(page, "Make the collection")
    expect(page.locator(".collection")).to_contain_text("1,500 documents, searched in body")
    last = records[-1] | {"id": str(records[-1]["id"])}
    assert bare.get_documents([last["id"]], "mine") == [last] and not texts(page, ".remark")


def test_tables_are_read_below_their_titles_in_any_format(page, site, bare, tmp_path):
    rows = [["Sales report", "", ""], ["", "", ""], ["[sku]", "text", ""]]
    rows += [["a1", "Crème brûlée", ""], ["b2", "Leek soup", "check"]]
    (tmp_path / "a.csv").write_text("\r\n".join(map(",".join, rows)), "utf-8-sig")
    (tmp_path / "b.csv").write_text("\r\n".join(map(",".join, rows)), "utf-16")
    (tmp_path / "c.txt").write_text("\r\n".join(map("\t".join, rows[2:])), "utf-16")
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    visit(page, site, "search", space="bare")
    for path in sorted(tmp_path.iterdir()):
        page.locator("input[type=file]").set_input_files(path)
        expect(page.get_by_label("Collection's name")).to_have_value(path.stem)
        assert texts(page, ".grid :is(th, td)") == ["[sku]", "text", "column 3", *rows[3], *rows[4]]

    unclear = "Sales, third quarter\n\nDish,Sold\nSoup,3/5/2024\nCake,4/2/2024\n"
    page.locator(".dropzone").evaluate(DROP, ["e.csv", unclear])
    expect(page.get_by_label("Collection's name")).to_have_value("e")
    page.get_by_text("Not the right headings?").click()
    page.get_by_label("A heading").fill("dish")
    press(page, "Read it again")
    page.get_by_label("Dates").select_option(label="Day first")
    press(page, "Make the collection")
    page.get_by_label("Order").select_option("Sold")
    assert hit_ids(page) == ["2", "1"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", b'review\n"good, cheap"\nbad\n', [{"review": "good, cheap"}, {"review": "bad"}]),
        (
            "a.csv",
            b"Report\n\nx,y\n1,a; b\n2,c; d\n",
            [{"x": "1", "y": "a; b"}, {"x": "2", "y": "c; d"}],
        ),
        ("a.csv", b"sep=;\nx;y\n1;a, b, c\n", [{"x": "1", "y": "a, b, c"}]),
        (
            "a.csv",
            b"id,text,\na,b,c\nd,e,f\n",
            [{"id": i, "text": t, "column 3": n} for i, t, n in ("abc", "def")],
        ),
        ("a.gz", gzip.compress(b'[{"x": 1}]'), [{"x": 1}]),
        (
            "a.md",
            b"one\ntwo\n\n\nthree\n",
            [{"text": t, "file": "a.md"} for t in ("one\ntwo", "three")],
        ),
        ("a.txt", b"one\r\ntwo\r\n", [{"text": t, "file": "a.txt"} for t in ("one", "two")]),
    ],
)
def test_the_server_reads_a_file_whose_columns_nobody_has_named(site, name, content, expected):
    reply = site.fetch(f"/records?name={name}", content, BYTES)
    assert list(map(json.loads, reply.body.splitlines()))[:-1] == expected


def test_what_is_not_a_file_of_documents_is_refused_with_the_reason(site):
    def refusal(content, headers=BYTES):
        reply = site.fetch("/records?name=mine", content, headers)
        return reply.status, reply.json()["message"]

    assert refusal(b"") == (400, "mine: the file holds no documents")
    assert refusal(b'{"a": 1}\n{"a": \n')[1].startswith("mine: line 2")
    assert "up to 100 MiB" in refusal(b"a", BYTES | {"Content-Length": str(101 << 20)})[1]
    assert refusal(b"a,b\n1,2\n", {"Content-Type": "text/plain"})[0] == 415


def test_the_command_offered_runs_on_the_starter(page, site, starter_data, tmp_path):
    visit(page, site, "search", space="starter")
    program, *arguments = shlex.split(texts(page, ".note code")[0])
    (tmp_path / "documents.csv").write_text("id,text\n1,a ripe pear\n")
    home = shutil.copytree(starter_data, tmp_path / "home")
    environment = os.environ | {"XDG_CACHE_HOME": str(home), "XDG_DATA_HOME": str(home)}
    result = run_command(*arguments, cwd=tmp_path, env=environment)
    assert (program, result.returncode) == ("polyseme", 0), result.stderr
