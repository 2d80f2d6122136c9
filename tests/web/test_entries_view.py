"""A space of ids in the browser: fields, filters, and changes to an entry."""

import pytest

from web.harness import PRODUCTS, SERIAL, expect, in_both_browsers, press, texts, visit

NEIGHBORS = ".grid tbody th"


@pytest.fixture
def spare(shop):
    """An entry that a test may change."""
    shop.upsert(["spare"], [[0.1 * n for n in range(12)]], [PRODUCTS["sku-1"]])
    yield "spare"
    shop.delete(["spare"])


def add_filter(page, field, comparison, value):
    page.get_by_label("Field", exact=True).select_option(field)
    page.get_by_label("Comparison").select_option(label=comparison)
    page.get_by_label("Value").fill(value)
    press(page, "Add filter")


def test_a_space_of_ids_opens_on_neighbors_with_their_fields(page, site, shop):
    visit(page, site, "", space="shop")
    assert "In context" not in texts(page, "nav a")
    key = page.get_by_label("Id", exact=True).input_value()
    assert texts(page, NEIGHBORS) == shop.neighbors(key).words
    nearest = shop.neighbors(key).words[0]
    assert str(PRODUCTS[nearest]["serial"]) in texts(page, ".grid tbody tr:first-child td")
    page.locator(".grid").get_by_role("button", name="more").first.click()
    assert PRODUCTS[nearest]["text"] in texts(page, ".grid tbody tr")[0]
    press(page, nearest)
    assert texts(page, ".record h2") == [nearest]
    assert texts(page, ".record dt") == list(PRODUCTS[nearest])
    page.get_by_label("Id", exact=True).fill("sku-7")
    assert texts(page, "datalist option") == [key for key in PRODUCTS if key.startswith("sku-7")]


def test_filters_keep_to_entries_that_pass(page, site, shop):
    visit(page, site, "neighbors", space="shop", key="sku-1")
    page.get_by_label("price at most").fill("60.5")
    add_filter(page, "brand", "is not", "Acme")
    add_filter(page, "sale", "is", "true")
    filters = {"price": {"$lte": 60.5}, "brand": {"$ne": "Acme"}, "sale": True}
    assert texts(page, NEIGHBORS) == shop.neighbors("sku-1", filters=filters).words
    page.get_by_label("price at least").fill("1,5")
    expect(page.get_by_text("Write a number such as").first).to_be_visible()
    page.get_by_label("price at least").fill("70")
    press(page, "Clear the filters")
    assert page.get_by_label("price at most").input_value() == ""

    for number in (7, 99):  # Past the largest signed integer too.
        add_filter(page, "serial", "is", str(SERIAL + 2 * number))
        assert texts(page, NEIGHBORS) == [f"sku-{number}"]
        press(page, f"Remove: serial is {SERIAL + 2 * number}")


@in_both_browsers
def test_an_edit_changes_what_was_edited_and_nothing_else(page, site, shop, spare):
    vector = shop.vectors([spare])[0]
    visit(page, site, "neighbors", space="shop", key=spare)
    press(page, "Edit")
    page.get_by_label("title", exact=True).fill("1984")
    page.get_by_label("weight", exact=True).fill("heavy")
    press(page, "Remove color")
    page.get_by_label("New field").fill("code")
    press(page, "Add field")
    page.keyboard.type(str(SERIAL + 1))
    press(page, "Save")
    assert "weight is not JSON" in texts(page, "[role=alert]")[0]

    page.get_by_role("link", name="Relations").click()
    page.wait_for_selector(".relations")
    shop.upsert([spare], [vector], [PRODUCTS["sku-1"] | {"brand": "Theirs"}])
    page.evaluate("history.back()")
    page.get_by_label("weight", exact=True).fill("4")
    press(page, "Save")
    expect(page.locator(".record dl")).to_contain_text(str(SERIAL + 1))
    changes = {"title": "1984", "weight": 4, "code": SERIAL + 1, "brand": "Theirs"}
    expected = {name: value for name, value in PRODUCTS["sku-1"].items() if name != "color"}
    assert shop.fields([spare]) == [expected | changes]
    assert list(shop.vectors([spare])[0]) == list(vector)


def test_an_entry_is_deleted_after_a_question(page, site, shop, spare):
    visit(page, site, "neighbors", space="shop", key=spare)
    press(page, "Delete")
    assert shop.describe().size == len(PRODUCTS) + 1
    press(page, "Delete it")
    page.get_by_text("is not in this space").wait_for()
    assert shop.describe().size == len(PRODUCTS)
