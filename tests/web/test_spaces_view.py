"""From an empty server to spaces of each metric, and to documents, in the browser."""

import numpy as np
import pytest

from polyseme import Client
from web.harness import WORDS, expect, fill, hit_ids, press, serve_site, texts, visit

ROWS = np.array([[3, 4], [30, 1], [2, 5], [-900, 2], [0.001, 0.002]])
KEYS = ["first", "long", "near", "far", "short"]


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with serve_site("--data", tmp_path_factory.mktemp("empty")) as site:
        yield site


def test_an_empty_server_leads_to_a_collection_and_back(page, empty, tmp_path):
    visit(page, empty, "")
    assert texts(page, "h1, nav a") == ["Spaces", "This server has no spaces yet"]
    press(page, "Create it and add a file")
    (path := tmp_path / "dishes.csv").write_text("id,text\n1,leek soup\n2,apple pie\n")
    page.locator("input[type=file]").set_input_files(path)
    press(page, "Make the collection")
    fill(page, "Query", "pie")
    assert hit_ids(page) == ["2"] and texts(page, "nav a") == ["Search", "Spaces"]

    press(page, "Spaces", "link")
    fill(page, "Name of the documents' space", "documents")
    press(page, "Create it and add a file")
    assert texts(page, "[role=alert] strong") == ["That name is taken"]
    press(page, "Delete")
    press(page, "Delete it")
    expect(page.locator("h1")).to_have_text("This server has no spaces yet")
    page.go_back()
    expect(page.locator("main .notice strong")).to_have_text("Deleted")


@pytest.mark.parametrize(
    ("metric", "heading", "numbers"),
    [
        ("dot", "Dot product", ROWS[1:] @ ROWS[0]),
        ("euclidean", "Distance", np.linalg.norm(ROWS[1:] - ROWS[0], axis=1)),
    ],
    ids=["dot", "euclidean"],
)
def test_a_new_space_shows_the_scores_of_its_metric(page, empty, metric, heading, numbers):
    visit(page, empty, "spaces")
    fill(page, "Name of the vectors' space", metric)
    fill(page, "Dimensions", "2")
    page.get_by_role("combobox", name="Metric").select_option(metric)
    press(page, "Create the space")
    exec(page.locator("pre code").text_content(), {})
    with Client(empty.address, metric) as client:
        assert client.delete(["a", "b"]) == 2
        client.upsert(KEYS, ROWS)
        press(page, "Look again")
        expect(page.locator(".grid thead th")).to_have_text(["Neighbor", heading])
        order = np.argsort(-numbers if metric == "dot" else numbers)
        assert texts(page, ".grid tbody th") == [KEYS[1 + at] for at in order]
        shown = [float(t.replace("−", "-").replace(",", "")) for t in texts(page, ".nearness")]
        assert shown == pytest.approx(numbers[order], rel=0.01)
        read_sizes = "cells => cells.map(cell => Number(cell.style.getPropertyValue('--size')))"
        sizes = page.locator(".nearness").evaluate_all(read_sizes)
        assert sizes == sorted(set(sizes), reverse=True) and sizes[0] == 1 and sizes[-1] >= 0

        for view in ("Senses & dimensions", "Relations"):
            press(page, view, "link")
            page.wait_for_selector(f"nav [aria-current]:text-is('{view}')")
            assert texts(page, ".words li") and not texts(page, "[role=alert]")

        # The page chose this entry, and must not choose the next once it is deleted.
        press(page, "Neighbors", "link")
        press(page, "Delete")
        press(page, "Delete it")
        expect(page.locator("main .notice p").first).to_have_text("first has been deleted.")
        assert page.get_by_role("button", name="Delete").count() == 0
        client.delete_space(metric)


def test_a_space_on_the_command_line_has_no_delete_button(page, bare_path, tmp_path):
    with serve_site(bare_path, "--data", tmp_path) as site, Client(site.address, "a") as client:
        client.create_space("a")
        client.create_collection("stock", text_fields=["Product"])
        client.upsert_documents([{"id": "1", "Product": "Oak table"}])
        visit(page, site, "spaces")
        assert texts(page, ".grid tbody th") == ["bare", "a"]
        assert texts(page, ".grid tr:has(button) th") == ["a"]
        visit(page, site, "search", space="a")
        assert texts(page, ".hits h2") == ["Oak table"]


def test_a_reply_without_neighbors_still_has_its_result(empty):
    with Client(empty.address, "void") as client:
        client.create_space("void", dimensions=2)
        reply = empty.fetch(WORDS + "Neighbors", {"space": "void", "query": {"vector": [1, 0]}})
        client.delete_space("void")
    assert reply.json()["result"]["neighbors"] == []
