"""A space of ids in the browser: fields, filters, and changes to an entry."""

import pytest

from web.harness import (
    PRODUCTS,
    SERIAL,
    add_field,
    add_filter,
    expect,
    fill,
    in_both_browsers,
    press,
    texts,
    visit,
)

NEIGHBORS = ".grid tbody th"


@pytest.fixture
def spare(shop):
    """An entry that a test may change."""
    shop.upsert(["spare"], [[0.1 * n for n in range(12)]], [PRODUCTS["sku-1"]])
    yield "spare"
    shop.delete(["spare"])


def test_a_space_of_ids_opens_on_neighbors_with_their_fields(page, site, shop):
    visit(page, site, "", space="shop")
    assert "In context" not in texts(page, "nav a")
    key = page.get_by_label("Id", exact=True).input_value()
    assert texts(page, NEIGHBORS) == shop.neighbors(key).words
    nearest = shop.neighbors(key).words[0]
    assert str(PRODUCTS[nearest]["serial"]) in texts(page, ".grid tbody tr:first-child td")
    page.locator(".grid").get_by_role("button", name="more").first.click()
    assert PRODUCTS[nearest]["text"] in texts(page, ".grid tbody tr")[0]
    page.set_viewport_size({"width": 1000, "height": 300})
    press(page, nearest)
    expect(page.locator(".record h2")).to_be_in_viewport()
    expect(page.locator(".panel:has(.record)")).to_be_focused()
    assert texts(page, ".record h2") == [nearest]
    assert texts(page, ".record dt") == list(PRODUCTS[nearest])
    page.get_by_label("Id", exact=True).fill("sku-7")
    assert texts(page, "#keys option") == [key for key in PRODUCTS if key.startswith("sku-7")]


def test_filters_keep_to_entries_that_pass(page, site, shop):
    visit(page, site, "neighbors", space="shop", key="sku-1")
    page.get_by_label("price at most").fill("60.5")
    add_filter(page, "brand", "is not", "Acme")
    add_filter(page, "sale", "is", "true")
    filters = {"price": {"$lte": 60.5}, "brand": {"$ne": "Acme"}, "sale": True}
    assert texts(page, NEIGHBORS) == shop.neighbors("sku-1", filters=filters).words
    fill(page, "price at least", "cheap")
    assert texts(page, "[role=alert] p") == ["'price' holds numbers, and 'cheap' is none"]
    fill(page, "price at least", "70")
    press(page, "Clear the filters")
    assert page.get_by_label("price at most").input_value() == ""

    for number in (7, 99):  # Past the largest signed integer too.
        add_filter(page, "serial", "is", str(SERIAL + 2 * number))
        assert texts(page, NEIGHBORS) == [f"sku-{number}"]
        press(page, f"Remove: serial is {SERIAL + 2 * number}")

    def passing(test):
        return {key for key, fields in PRODUCTS.items() if test(fields)} - {"sku-1"}

    page.get_by_label("How many").select_option("100")
    add_filter(page, "zip", "is", "01234")
    assert set(texts(page, NEIGHBORS)) == passing(lambda fields: fields["zip"] == "01234")
    assert "zip" in texts(page, ".grid thead th") and "cost" not in texts(page, ".grid thead th")
    add_filter(page, "zip", "is", "10115")
    for brand in ("Acme", "Cobalt"):
        page.get_by_role("checkbox", name=brand).check()
    fill(page, "added at least", "2024-02-01")
    fill(page, "cost at least", "1,000")
    assert set(texts(page, NEIGHBORS)) == passing(
        lambda fields: (
            fields["zip"] != "1234"
            and fields["brand"] != "Birch"
            and "April" in fields["added"]
            and fields["price"] > 40
        )
    )
    page.get_by_label("Field", exact=True).select_option("brand")
    page.get_by_label("Value", exact=True).focus()
    expect(page.locator("#field-values option")).to_have_text(["Acme", "Birch", "Cobalt"])


@in_both_browsers
def test_an_edit_changes_what_was_edited_and_nothing_else(page, site, shop, spare):
    vector = shop.vectors([spare])[0]
    visit(page, site, "neighbors", space="shop", key=spare)
    press(page, "Edit")
    page.get_by_label("title", exact=True).fill("1984")
    page.get_by_label("weight", exact=True).fill("heavy")
    press(page, "Remove color")
    for name, text in {"code": str(SERIAL + 1), "was": "19,99", "to": "01234", "id": "x"}.items():
        add_field(page, name, text)
    fill(page, "price", "1.250,5")
    fill(page, "cost", "19.99")
    fill(page, "zip", "10117")
    fill(page, "origin", "a spreadsheet's cell\n")
    press(page, "Save")
    assert "weight is not a number" in texts(page, "[role=alert]")[0]

    page.get_by_role("link", name="Relations").click()
    page.wait_for_selector(".relations")
    shop.upsert([spare], [vector], [PRODUCTS["sku-1"] | {"brand": "Theirs"}])
    page.evaluate("history.back()")
    page.get_by_label("weight", exact=True).fill("4")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Edit")).to_be_focused()
    expect(page.locator(".record dl")).to_contain_text(str(SERIAL + 1))
    changes = {"title": "1984", "weight": 4, "code": SERIAL + 1, "brand": "Theirs"}
    changes |= {"was": 19.99, "to": "01234", "id": "x", "price": 1250.5, "cost": 19.99}
    changes |= {"zip": "10117", "origin": "a spreadsheet's cell"}
    expected = {name: value for name, value in PRODUCTS["sku-1"].items() if name != "color"}
    assert shop.fields([spare]) == [expected | changes]
    assert list(shop.vectors([spare])[0]) == list(vector)


def test_an_entry_is_deleted_after_a_question(page, site, shop, spare):
    visit(page, site, "neighbors", space="shop", key=spare)
    press(page, "Delete")
    assert shop.describe().size == len(PRODUCTS) + 1
    press(page, "Delete it")
    expect(page.locator("main .notice strong")).to_have_text("Deleted")
    expect(page.get_by_label("Id", exact=True)).to_be_focused()
    assert shop.describe().size == len(PRODUCTS)

    shop.upsert([spare], [[1] * 12], [{"brand": "Acme"}])
    page.reload()
    press(page, "Edit")
    fill(page, "brand", "Birch")
    shop.delete([spare])
    press(page, "Save")
    assert texts(page, "[role=alert] strong") == ["Deleted"]
    assert shop.describe().size == len(PRODUCTS)
