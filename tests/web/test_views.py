"""Each view in a headless browser, against the gRPC client's answers on real vectors."""

import re

import numpy as np
import pytest

from polyseme import Client
from web.harness import expect, in_both_browsers, press, settle, texts, visit, word_lists


def test_it_opens_on_a_word_in_two_contexts(page, site, client):
    visit(page, site, "", space="starter")
    typed = [page.locator(f"textarea[name={name}]").first.input_value() for name in "ab"]
    fruit, company = word_lists(page)
    assert [fruit, company] == [client.neighbors("apple", context=text).words for text in typed]
    assert not set(fruit) & set(company) and not texts(page, ".remark")

    senses = client.contextualize("apple", typed[0]).senses
    bars = page.locator(".reading").first.locator(".sense", has_text=senses[0].words[0])
    for when in ("before", "after"):
        share = getattr(senses[0], when) / sum(getattr(sense, when) for sense in senses)
        assert bars.locator(f".{when} .score").text_content() == f"{share:.0%}"
        assert bars.locator(f".{when} .weight").text_content() == f"{getattr(senses[0], when):.2f}"
    assert "the sense's share of the word" in texts(page, ".reading")[0]


def test_a_sentence_without_the_word_is_remarked_on(page, site):
    visit(page, site, "context", space="starter", a="I ate a pineapple", b="APPLE's new phone")
    first, second = texts(page, ".two .reading")
    assert "is not in this sentence" in first and "is not in this sentence" not in second


def test_a_sense_of_another_build_is_not_taken_for_one_of_this(page, site, client):
    sense = client.contextualize("apple").senses[0].id
    visit(page, site, "context", space="starter", sense=f"a:{sense}:earlier")
    assert page.locator(".sense[aria-pressed=true]").count() == 0
    page.locator(".sense").first.click()
    page.get_by_label("curl", exact=True).check()
    assert f'"sensesVersion":"{sense.senses_version}"' in texts(page, "pre code")[0]

    visit(page, site, "browse", space="starter", id=sense, version="earlier")
    assert word_lists(page) == []
    press(page, "Show today's senses")
    expect(page.locator("ol.words")).to_have_count(1)


@pytest.mark.parametrize("width", [1280, 360])
def test_the_map_shows_the_word_move_between_its_senses(page, site, client, width):
    page.set_viewport_size({"width": width, "height": 900})
    visit(page, site, "context", space="starter")
    expect(page.locator(".map path[d]")).to_have_count(2)
    centers = {}
    typed = [page.locator(f"textarea[name={name}]").first.input_value() for name in "ab"]
    nearest = {word for text in typed for word in client.neighbors("apple", context=text).words}
    for sense in client.contextualize("apple").senses:
        group = page.get_by_role("list", name=", ".join(sense.words[:3]))
        shown = group.get_by_role("link").all_text_contents()
        assert shown and set(shown) - nearest <= set(
            client.neighbors("apple", 20, sense=sense.id).words
        )
        centers[sense.id] = boxes(group.locator("li"))[:, :2].mean(axis=0)
    for name, center in zip("ab", boxes(page.locator(".pin.moved"))[:, :2], strict=True):
        text = page.locator(f"textarea[name={name}]").first.input_value()
        nearest = min(centers, key=lambda sense: np.linalg.norm(centers[sense] - center))
        assert nearest == client.contextualize("apple", text).senses[0].id

    pins = boxes(page.locator(".pin"))
    overlap = np.abs(pins[:, None, :2] - pins[:, :2]) < (pins[:, None, 2:] + pins[:, 2:]) / 2
    assert overlap.all(axis=2).sum() == len(pins)  # each with itself
    outlines = "shapes => shapes.map(shape => getComputedStyle(shape).clipPath)"
    assert len(set(page.locator(".map .shape").evaluate_all(outlines))) == len(centers) > 1
    assert [text[:13] for text in texts(page, ".whither p")] == ["In sentence A", "In sentence B"]
    page.locator(".map a").first.focus()
    page.keyboard.press("Tab")
    expect(page.locator(".map a").nth(1)).to_be_focused()


def test_the_map_and_both_panels_agree_with_the_client(page, site, client):
    visit(page, site, "context", space="starter")
    for word, *typed in [
        ("bat", "A bat flew out of the cave at night", "He swung the bat at the ball"),
        ("bank", "We fished from the bank of the river", "The bank approved our loan"),
        ("mouse", "The cat chased a mouse across the barn", "Click the left mouse button"),
    ]:
        for name, text in zip(["word", "a", "b"], [word, *typed]):
            page.locator(f"[name={name}]").first.fill(text)
        for text, said in zip(typed, texts(page, ".whither p"), strict=True):
            nearest = client.neighbors(word, context=text).words
            won = client.contextualize(word, text).senses[0].words
            assert f"nearest to {', '.join(nearest[:3])}. " in said
            assert said.endswith(f"won: {', '.join(won[:3])}.")
            assert set(nearest[:5]) <= set(texts(page, ".map .nearest"))
        # A sense has one color, and no other has it. So it is with its share before.
        looks = page.locator(".shape:not(.map *)").evaluate_all(
            """shapes => shapes.map(shape =>
                [shape.parentNode.textContent, getComputedStyle(shape).backgroundColor])"""
        )
        names, colors = map(set, zip(*looks))
        assert len(set(map(tuple, looks))) == len(names) == len(colors)
        shares = set(zip(texts(page, ".sense .label"), texts(page, ".before .score")))
        assert len(shares) == len(names)

    page.route("**/Vectors", lambda route: route.abort())
    page.locator("[name=b]").fill("a mouse")
    assert texts(page, "[role=alert] strong") == ["The server does not answer"]
    page.unroute("**/Vectors")
    visit(page, site, "context", space="bare", word="w1", a="w2 w3", b="")
    with Client(site.address, "bare") as bare:
        nearest = bare.neighbors("w1", context="w2 w3", method="sum").words
    assert f"nearest to {', '.join(nearest[:3])}." in texts(page, ".whither p")[0]
    assert set(nearest[:5]) == set(texts(page, ".map .nearest"))


@in_both_browsers
def test_a_substitute_is_clicked_into_its_place(page, site, client):
    text = "😀 They train new staff, and then take the train home."
    visit(page, site, "substitutes", space="starter")
    page.get_by_label("Sentence", exact=True).fill(text)
    page.locator(".tokens").get_by_role("button", name="train").last.click()
    expected = client.substitutes("train", text, k=12, at=text.rindex("train"))
    assert word_lists(page) == [expected.words] != [client.substitutes("train", text, k=12).words]
    assert "the built-in language model, with the word's senses" in texts(page, ".reading")[0]
    page.locator(".words button").first.click()
    box = page.get_by_label("Sentence", exact=True)
    expect(box).to_have_value(text.replace("train home", f"{expected.words[0]} home"))
    assert texts(page, ".tokens [aria-pressed=true]") == expected.words[:1]
    page.evaluate("history.back()")
    expect(box).to_have_value(text)


def boxes(locator):
    """(elements, 4): the center's x and y, the width and the height."""
    measure = "nodes => nodes.map(node => node.getBoundingClientRect().toJSON())"
    found = [
        [box[n] for n in ("x", "y", "width", "height")] for box in locator.evaluate_all(measure)
    ]
    corners, sizes = np.hsplit(np.array(found), 2)
    return np.hstack([corners + sizes / 2, sizes])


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

    press(page, "Last")
    assert texts(page, ".tile .caption")[-1] == f"Sense {client.describe().senses - 1}"
    page.get_by_label("Page").fill("3")
    page.keyboard.press("Enter")
    assert texts(page, ".tile .caption")[0] == f"Sense {2 * len(first_page)}"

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

    assert "standardised values, so even one of all 300" in texts(page, ".lists + .note")[0]

    page.get_by_label("the other way round").check()
    press(page, "positive ↔ negative")
    assert not page.get_by_label("the other way round").is_checked()
    page.get_by_role("button", name="plum → fruit").click()
    assert "fruit" in word_lists(page)[2]


def number_in(text):
    return float(re.search(r"-?[\d.]+", text.replace("−", "-"))[0])


def test_pasted_words_are_read_as_people_write_them(page, site, client):
    visit(page, site, "relations", space="starter", kind="interchangeable", k=5)
    expected = list(map(str, client.interchangeable(["red", "green", "blue"]).top(5)))
    for text in [
        "red green  blue",
        "['red', \"green\", 'blue']",
        "red\t12\ngreen\t7\nblue\t3",
        'word,count\n"red",12\n"green",7\n"blue",3',
        "red;0,5\ngreen;0,25\nblue;1,5",
        "red,warm\ngreen,fresh\nblue,cold",
        "1. red\n2. green\n3. blue",
        "word\tcount\tnote\r\nred\t12\t\r\ngreen\t8\tcheck\r\nblue\t\t\r\n",  # Excel
        "Colors\tThings\nred\tcar\ngreen\t\nblue\t\n\tsky",  # Sheets
        "\tcolor\tn\n0\tred\t1\n1\tgreen\t\n2\tblue\t3\n",  # pandas' to_clipboard
        "   color    n\n0    red  1.0\n1  green  NaN\n2   blue  3.0",  # and its print
        "red, green,\nblue, red,\ngreen, blue",
        "red, Red, green, GREEN, blue",
    ]:
        page.locator("textarea[name=first]").fill(text)
        assert texts(page, ".heat tbody th") == ["red", "green", "blue"], text
        assert texts(page, ".heat thead th") == expected
    assert "in the same set: Red, GREEN" in texts(page, ".relations")[0]

    page.locator("textarea[name=first]").fill("color\tthing\nred\tcar\ngreen\ttree")
    assert texts(page, ".read .note")[0] == "3 words: color · red · green"
    page.get_by_label("The first line is a heading").check()
    page.get_by_label("Column").select_option(label="thing: car, tree")
    assert texts(page, ".heat tbody th") == ["car", "tree"]
    page.wait_for_url(re.compile("firstColumn=1"))
    page.reload()
    expect(page.locator(".heat tbody th")).to_have_text(["car", "tree"])
    page.locator("textarea[name=first]").fill("red, blue")
    assert texts(page, ".heat tbody th") == ["red", "blue"]


def test_saved_subsets_are_listed_queried_and_deleted(page, site, bare_path):
    with Client(site.address, "bare") as client:
        client.create_subset("first", [0, 1])
        client.create_subset("second", [5, 2, 7])
        visit(page, site, "subsets", space="bare", word="w3")
        assert texts(page, ".tile strong") == ["first", "second"]
        page.get_by_role("link", name="second").click()
        expect(page.locator(".mixed a")).to_have_text(["5", "2", "7"])
        assert word_lists(page)[1] == client.neighbors("w3", subset="second").words
        press(page, "Delete subset")
        press(page, "Keep it")
        assert len(client.list_subsets()) == 2
        press(page, "Delete subset")
        press(page, "Delete it")
        expect(page.locator(".tile strong")).to_have_text(["first"])
        assert [subset.name for subset in client.list_subsets()] == ["first"]

        client.create_subset("broken", [3])
        (manifest,) = bare_path.glob("data-*/subsets/broken/manifest.json")
        manifest.write_text("{")
        visit(page, site, "subsets", space="bare")
        assert texts(page, ".tile .note") == ["damaged", "2 dimensions"]
        press(page, "Delete subset")
        press(page, "Delete it")
        expect(page.locator("ol.words")).to_have_count(2)
        client.delete_subset("first")


@in_both_browsers
def test_every_view_opens_on_any_space_and_fits_a_phone(page, site):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(page, site, "context")
    for space in ("starter", "odd", "shop", "bare"):
        page.get_by_label("Space").select_option(space)
        page.wait_for_selector(f"nav a[href*={space}]")
        for link in texts(page, "nav a"):
            page.locator("nav").get_by_role("link", name=link).click()
            page.wait_for_selector(f"nav [aria-current]:text-is('{link}')")
            settle(page)
            assert link in ("Search", "Subsets") or texts(page, ".words li, .grid tbody tr")
            assert page.get_by_role("alert").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, (space, link)
