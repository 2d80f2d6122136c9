"""Searching in the browser, against the gRPC client's answers."""

from collections import Counter

import pytest

from web.harness import (
    PRODUCTS,
    SCRIPT,
    SERIAL,
    add_field,
    add_filter,
    expect,
    fill,
    hit_ids,
    press,
    texts,
    visit,
)


@pytest.fixture
def other(shop):
    """A second collection, which comes first by name."""
    shop.create_collection("articles")
    yield "articles"
    shop.delete_collection("articles")


def facet(page, field):
    labels, counts = (
        texts(page, f"[aria-label={field}] {part}") for part in ("input + *", ".score")
    )
    return dict(zip(labels, map(int, counts)))


def test_it_searches_as_one_types_with_facets_ranges_order_and_pages(page, site, shop):
    visit(page, site, "search", space="shop")
    page.get_by_label("Query").press_sequentially("keyb")
    assert hit_ids(page) == shop.search("keyb", prefix=True).ids != []
    keyboards = {key: fields for key, fields in PRODUCTS.items() if "keyb" in fields["title"]}
    brands = Counter(fields["brand"] for fields in keyboards.values())
    assert facet(page, "brand") == brands

    for brand in ("Acme", "Birch"):
        page.get_by_role("checkbox", name=brand).check()
        assert facet(page, "brand") == brands
    page.get_by_label("serial at least").fill(str(SERIAL + 17))
    page.get_by_label("Order").select_option("-price")
    expected = [
        key
        for key, fields in reversed(keyboards.items())
        if fields["brand"] != "Cobalt" and fields["serial"] >= SERIAL + 17
    ]
    assert hit_ids(page) == expected[:10]
    press(page, "Last")
    assert hit_ids(page) == expected[10:]
    expect(page.locator(".hits h2").first).to_be_in_viewport()
    page.go_back()
    expect(page.get_by_label("Page")).to_have_value("1")

    visit(page, site, "search", space="shop", q="keyb", page=99)
    assert hit_ids(page) == shop.search("keyb", prefix=True, offset=20).ids


def test_codes_dates_and_prices_are_filtered_by_value_and_shown(page, site):
    visit(page, site, "search", space="shop", sort="price")
    add_filter(page, "zip", "is", "01234")
    fill(page, "added at most", "2024-03-31")
    fill(page, "cost at least", "$1,000")
    assert hit_ids(page) == [f"sku-{number}" for number in range(42, 100, 6)]
    assert {"zip", "added", "cost"} <= set(texts(page, ".hits li:first-child .caption"))


def test_a_hit_leads_to_all_of_its_document_and_to_similar_ones(page, site, shop):
    visit(page, site, "search", space="shop", q="lamp")
    key, first = hit_ids(page)[0], page.locator(".hits li").first
    assert str(PRODUCTS[key]["serial"]) in first.text_content()
    title = first.get_by_role("button", name=PRODUCTS[key]["title"])
    page.get_by_label("Query").focus()
    for _ in range(3):
        page.keyboard.press("Tab")
    for focused in (title, page.get_by_role("button", name="All results"), title):
        expect(focused).to_be_focused()
        page.keyboard.press("Enter")
    assert texts(page, ".record h2") == [PRODUCTS[key]["title"]]
    shown = dict(zip(texts(page, ".record dt"), texts(page, ".record dd")))
    assert shown.keys() == PRODUCTS[key].keys()
    assert [shown["text"], shown["serial"]] == [PRODUCTS[key]["text"], str(PRODUCTS[key]["serial"])]
    press(page, "Similar documents")
    assert hit_ids(page) == shop.search(like=key).ids != []
    assert texts(page, ".results > .note q") == [PRODUCTS[key]["title"]]


def test_a_hits_passages_are_marked_in_its_document(page, site, shop, other):
    filler = "😀 Nothing happened on that day, and nobody wrote of it. " * 15
    parts = [filler, f"The lighthouse was built in 1850. {SCRIPT} {filler}", filler]
    parts += [f"{filler} A storm took the lighthouse and its keeper."]
    shop.upsert_documents([{"id": "7", "text": "\n\n".join(parts)}], other)
    (hit,) = shop.search("lighthouse keeper", other, prefix=True, passages=5)
    visit(page, site, "search", space="shop", collection=other, q="lighthouse keeper")
    page.set_viewport_size({"width": 500, "height": 400})
    press(page, "2 passages in the document")
    assert texts(page, "mark.passage") == [passage.text for passage in reversed(hit.passages)]
    assert texts(page, ".record dd") == ["\n\n".join(parts)]
    page.locator(".passages button").first.click()
    expect(page.locator("mark.passage").last).to_be_in_viewport()


def test_a_link_names_its_collection_even_while_that_is_the_only_one(page, site, shop, request):
    visit(page, site, "search", space="shop", q="lamp")
    page.wait_for_function("() => location.hash.includes('collection=products')")
    expected = hit_ids(page)
    request.getfixturevalue("other")
    page.reload()
    page.wait_for_selector(".hits")
    assert hit_ids(page) == expected


def test_no_hits_are_explained_by_the_cause_that_applies(page, site, other):
    visit(page, site, "search", space="shop", collection="products", q="zzzzqq")
    assert texts(page, ".notice strong") == ["No document matches"]
    page.get_by_label("price at least").fill("500")
    assert texts(page, ".notice strong") == ["No document matches"]
    page.get_by_label("Query").fill("kettle")
    assert texts(page, ".notice strong") == ["The filters leave out all 25 documents found"]
    page.get_by_label("Collection").select_option(other)
    expect(page.locator(".notice strong")).to_have_text("This collection is empty")


def test_a_document_is_edited_and_deleted(page, site, shop, other):
    document = {"id": "7", "text": "a first\r\ndraft", "serial": SERIAL + 1, "note": "old"}
    shop.upsert_documents([document], other)
    visit(page, site, "search", space="shop", collection=other)
    press(page, "Whole document")
    press(page, "Edit")
    fill(page, "note", "new")
    fill(page, "New field", "id")
    press(page, "Add field")
    assert "cannot be changed" in texts(page, "[role=alert]")[0]
    add_field(page, "price", "19,99")
    press(page, "Save")
    expect(page.locator(".record dl")).to_contain_text("new")
    assert shop.get_documents(["7"], other) == [document | {"note": "new", "price": 19.99}]
    press(page, "Delete")
    press(page, "Delete it")
    page.get_by_text("This collection is empty").wait_for()
    assert shop.get_documents(["7"], other) == [None]
    assert texts(page, "#news") == ["Deleted 7."]
    expect(page.get_by_label("Query")).to_be_focused()


def test_a_draft_ends_with_its_collection(page, site, shop, other):
    shop.upsert_documents([{"id": "7", "text": "first", "Headline": "Old news"}], other)
    visit(page, site, "search", space="shop", collection=other, id=7)
    press(page, "Edit")
    fill(page, "text", "a draft")
    press(page, "Delete collection")
    press(page, "Delete it")
    page.wait_for_selector(".hits")
    shop.create_collection(other)
    shop.upsert_documents([{"id": "7", "text": "second", "Headline": "News"}], other)
    page.evaluate("hash => location.hash = hash", f"/search?space=shop&collection={other}&id=7")
    expect(page.locator(".record dd")).to_have_text(["second", "News"])

    shop.delete_documents(["7"], other)
    page.reload()
    expect(page.locator(".results .notice p")).to_have_text("News has been deleted.")
    shop.delete_collection(other)
    press(page, "← All results")
    expect(page.locator(".results .notice p")).to_have_text(f"{other} has been deleted.")
    shop.create_collection(other)
