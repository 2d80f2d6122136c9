"""Each view in headless Chromium, against the gRPC client's answers on real vectors."""

import re

import numpy as np
import pytest

from polyseme import Client
from web.harness import settle, visit, word_lists


def test_it_opens_on_a_word_in_two_contexts(page, site, client):
    visit(page, site, "", space="starter")
    sentences = [page.get_by_label(name, exact=True) for name in ("A sentence", "Another sentence")]
    texts = [sentences[0].first.input_value(), sentences[1].input_value()]
    fruit, company = word_lists(page)
    assert [fruit, company] == [client.neighbors("apple", context=text).words for text in texts]
    assert "pear" in fruit and "iphone" in company

    senses = client.contextualize("apple", texts[0]).senses
    bars = page.locator(".reading").first.locator(".sense", has_text=senses[0].words[0])
    for when in ("before", "after"):
        share = getattr(senses[0], when) / sum(getattr(sense, when) for sense in senses)
        assert bars.locator(f".{when} .score").text_content() == f"{share:.0%}"


def test_typing_and_choosing_by_keyboard_give_an_address_to_share(page, site, client):
    visit(page, site, "context", space="starter")
    page.locator("textarea[name=b]").fill("")
    page.keyboard.type("the bank by a river")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert word_lists(page)[1] == client.neighbors("bank", context="the bank by a river").words

    strongest = max(client.contextualize("bank").senses, key=lambda sense: sense.before)
    for key in ("Tab", "Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    shown = word_lists(page)
    assert shown[1] == client.neighbors("bank", sense=strongest.id).words
    assert page.locator(".sense:focus").get_attribute("aria-pressed") == "true"

    page.wait_for_url(re.compile("sense="))
    page.reload()
    page.wait_for_selector(".sense")
    assert word_lists(page) == shown


def test_every_sense_has_neighbors_even_if_only_the_context_gave_it(page, site, client):
    text = "A crane waded through the marsh"
    visit(page, site, "context", space="starter", word="crane", a=text)
    for sense in client.contextualize("crane", text).senses:
        page.locator(f"[data-key=sense-{sense.id}]").first.click()
        own = client.neighbors("crane", sense=sense.id) if sense.before else None
        assert word_lists(page)[0] == (own or client.top_words(sense=sense.id)).words


def test_three_methods_stand_side_by_side(page, site, client):
    text = "click the mouse button"
    visit(page, site, "context", space="starter", word="mouse", a=text)
    page.get_by_label("Three methods").check()
    assert word_lists(page) == [
        client.neighbors("mouse", context=text, method=method).words
        for method in ("default", "product", "sum")
    ]


def test_an_unknown_word_offers_spellings(page, site, client):
    visit(page, site, "context", space="starter", word="bananna", a="a ripe bananna")
    page.get_by_role("alert").get_by_role("button", name="banana", exact=True).click()
    assert word_lists(page)[0] == client.neighbors("banana", context="a ripe banana").words


def test_senses_and_dimensions_are_found_by_their_words(page, site, client):
    visit(page, site, "browse", space="starter", q="")
    first_page = page.locator(".tile").all_text_contents()
    page.get_by_role("button", name="Next").click()
    settle(page)
    assert not set(first_page) & set(page.locator(".tile").all_text_contents())

    page.get_by_label("Find by word").fill("apple")
    sense = client.contextualize("apple").senses[0].id
    assert word_lists(page) == [client.top_words(sense=sense, k=20, max_rank=30_000).words]

    ends = [client.top_words(77, lowest=low, max_rank=30_000).words for low in (False, True)]
    page.get_by_label("Dimensions").check()
    page.get_by_label("Find by word").fill(ends[1][0])
    settle(page)
    page.locator(".tile", has_text=re.compile(r"Dimension 77\D")).click()
    assert word_lists(page) == ends


def test_opposite_sets_give_dimensions_a_curve_and_a_subset(page, site, client, word_sets):
    visit(page, site, "relations", space="starter")
    page.get_by_role("slider").fill("21")
    page.keyboard.press("ArrowLeft")
    sets = word_sets["positive"], word_sets["negative"]
    top = client.opposite(*sets).top(20)
    assert word_lists(page) == [
        client.neighbors("bad", dimensions=kept, max_rank=30_000).words for kept in (None, top)
    ]
    assert page.locator(".heat thead th").all_text_contents() == list(map(str, top))

    positive, negative = (np.array(client.vectors(s, standardized=True))[:, top] for s in sets)
    cell = page.locator(".heat tbody td").first.get_attribute("title")
    assert number_in(cell.partition(":")[2]) == pytest.approx(positive[0, 0], abs=0.005)
    lengths = np.outer(np.linalg.norm(positive, axis=1), np.linalg.norm(negative, axis=1))
    cosine = number_in(page.locator("figcaption").last.text_content())
    assert cosine == pytest.approx((positive @ negative.T / lengths).mean(), abs=0.005)

    page.get_by_role("button", name="plum → fruit").click()
    assert "fruit" in word_lists(page)[2]


def number_in(text):
    return float(re.search(r"-?[\d.]+", text.replace("−", "-"))[0])


def test_pasted_words_are_read_as_people_write_them(page, site, client):
    visit(page, site, "relations", space="starter", kind="interchangeable", k=5)
    expected = list(map(str, client.interchangeable(["red", "green", "blue"]).top(5)))
    for text in ["red green  blue", "red\r\ngreen\r\nblue\r\n", "['red', \"green\", 'blue']"]:
        page.locator("textarea[name=first]").fill(text)
        settle(page)
        assert page.locator(".heat thead th").all_text_contents() == expected

    page.locator("textarea[name=first]").fill("red, qqqq, green, zzzzq, blue")
    page.get_by_role("button", name="Leave out all unknown words").click()
    page.wait_for_selector(".heat")
    assert page.locator("textarea[name=first]").input_value() == "red, green, blue"


def test_a_subset_is_saved_and_replaced_only_on_request(page, site):
    with Client(site.address, "odd") as client:
        scores = client.interchangeable(["w5", "w6"])
        visit(page, site, "relations", space="odd", first="w5 w6", k=4)
        page.get_by_label("Name for these dimensions").fill("mine")
        page.keyboard.press("Enter")
        page.wait_for_selector(".saved")
        page.get_by_role("slider").fill("6")
        page.get_by_role("button", name="Save subset").click()
        page.get_by_text("That name is taken").wait_for()
        assert client.list_subsets()[0].dimensions == scores.top(4)
        page.get_by_role("button", name="Replace it").click()
        page.wait_for_selector(".saved")
        assert client.list_subsets()[0].dimensions == scores.top(6)


@pytest.mark.parametrize("space", ["starter", "odd", "bare"])
def test_every_view_opens_on_any_space_and_fits_a_phone(page, site, space):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, site, "context")
    page.get_by_label("Space").select_option(space)
    page.wait_for_selector(f"nav a[href*={space}]")
    for link in ("Senses & dimensions", "Relations", "In context", "Search"):
        page.get_by_role("link", name=link).click()
        page.wait_for_selector(f"nav [aria-current]:text-is('{link}')")
        assert link == "Search" or all(word_lists(page) or [None])
        assert page.get_by_role("alert").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_loading_and_a_lost_server_have_their_states(page, site):
    held = []
    page.route("**/Contextualize", lambda route: held.append(route))
    with page.expect_request("**/Contextualize"):
        page.goto(f"{site.url}/#/context?space=starter")
    page.locator(".reading[aria-busy]").first.get_by_label("Loading").wait_for()
    while len(held) < 2:
        page.wait_for_timeout(10)
    for route in held:
        route.abort()
    page.unroute("**/Contextualize")
    page.get_by_role("button", name="Try again").first.click()
    assert len(word_lists(page)) == 1
    assert "does not answer" in page.get_by_role("alert").text_content()
