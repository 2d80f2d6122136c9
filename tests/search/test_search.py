"""Search, on real vectors and through a real server."""

import asyncio
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyseme import AsyncClient, InvalidArgumentError, NotFoundError
from polyseme_server.documents.storage import indexing

NOTES = {
    "clinic": "The physician examined her and wrote a prescription.",
    "pump": "Replace the seal of the XJ-9000 pump every year.",
    "other pump": "The XJ-8000 pump has no seal.",
    "name": "Minutes taken by Zbigniewa Qwertzuiop.",
    "garage": "He parked the automobile in the garage.",
    "luxury": "An expensive watch.",
    "bargain": "An inexpensive watch.",
    "bistro": "Lunch at the Café Noir, with Müller's crew.",
    "band": "The Who played all night.",
    "tokyo": "東京は大きい",
    "script": "Written in C++ and Perl v5.8.1.",
    "fruit": "She picked an apple from the tree and baked it in a pie.",
    "company": "Apple announced a new laptop and software for its phones.",
    "empty": "",
}


@pytest.fixture(scope="module")
def search(library, index):
    name = index([{"id": id_, "text": text} for id_, text in NOTES.items()], "notes")
    return lambda query, **options: library.search(query, collection=name, **options)


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("doctor", "clinic"),
        ("where is my car?", "garage"),
        ("XJ-9000", "pump"),
        ("xj9000", "pump"),
        ("xj 8000", "other pump"),
        ("qwertzuiop", "name"),
        ("cafe", "bistro"),
        ("MU\u0308LLER", "bistro"),
        ("the who", "band"),
        ("東京", "tokyo"),
        ("c++", "script"),
        ("5.8.1", "script"),
        ("examining", "clinic"),
    ],
)
def test_finds(search, query, first):
    assert search(query)[0].id == first


@pytest.mark.parametrize(
    "query", ["volcano", "the volcano", "ZZ-17", "XJ-9001", "?!", "python snake"]
)
def test_unrelated_documents_are_no_hits(search, query):
    assert search(query) == []


def test_an_opposite_is_no_match(search):
    assert "luxury" not in search("cheap").ids
    assert "bargain" in search("cheap").ids
    assert "bargain" not in search("expensive").ids


def test_says_why(search):
    hit = search("doctor prescriptions")[0]
    related, same = hit.matches
    assert related[:2] == ("doctor", "physician")
    assert 0.5 < related.similarity < 1
    assert same == ("prescriptions", "prescription", 1, "same")
    assert related.reason == "related"
    assert hit.snippet == NOTES["clinic"]
    assert [hit.snippet[start:end] for start, end in hit.marks] == ["physician", "prescription"]


def test_context_chooses_the_sense(search):
    assert search("apple", context="pear orchard")[0].id == "fruit"
    hits = search("apple", context=["computer", "microsoft"])
    assert (hits[0].id, hits.context_applied) == ("company", True)
    assert not search("apple", context="the apples qqqzzz").context_applied


def test_own_word_and_phrase_come_first(library, index):
    name = index(["a physician", "a doctor", "york is new", "in new york"])
    assert library.search("doctor", name).ids == ["1", "0"]
    assert library.search("new york", name).ids == ["3", "2"]


@pytest.mark.parametrize("texts", [["physician"], ["physician", "", "ZZ-17"]])
def test_tiny_collections(library, index, texts):
    assert library.search("doctor", index(texts)).ids == ["0"]


@pytest.mark.parametrize("texts", [[""], ["", "..."], ["the"], ["17"] * 120])
def test_collections_with_no_known_word(library, index, texts):
    assert library.search("doctor", index(texts), context="hospital") == []


def test_snippet_is_the_best_passage(library, index):
    filler = "Naïve 😀 padding goes on. " * 40
    text = f"{filler}A glacier. {filler}The glacier hid a trumpet. {filler}"
    (hit,) = library.search("trumpet glacier", index([text]))
    assert 200 < len(hit.snippet) <= 240
    assert f" {hit.snippet} " in text
    assert text[hit.snippet_start :].startswith(hit.snippet)
    assert [hit.snippet[start:end] for start, end in hit.marks] == ["glacier", "trumpet"]


@pytest.mark.parametrize("opening", ["-5", "$20", ".NET", '"quoted"', "(aside)"])
def test_a_snippet_keeps_opening_punctuation(library, index, opening):
    name = index(
        [f"{opening} trumpet", f"{'Padding goes on. ' * 40}{opening} trumpet {'on ' * 99}"]
    )
    assert all(f"{opening} trumpet" in hit.snippet for hit in library.search("trumpet", name))


def test_a_long_text_is_searched_to_its_end(library, index):
    text = "glacier " * 50_000 + "東京" * 40_000 + " a glacier hid a trumpet"
    (hit,) = library.search("trumpet glacier", index([text]))
    assert hit.snippet.endswith("a glacier hid a trumpet")


@settings(max_examples=25)
@given(st.lists(st.text("ab1 -'._é東\n😀+\u0301", max_size=400), min_size=1, max_size=4))
def test_any_text_finds_itself_with_sound_marks(library, index, texts):
    name = index(texts)
    for number, text in enumerate(texts):
        hits = library.search(text, name, operators=False) if text.strip() else []
        assert str(number) in [hit.id for hit in hits] or not set(text) & set("ab1é東")
        for hit in hits:
            assert texts[int(hit.id)][hit.snippet_start :].startswith(hit.snippet)
            offsets = [offset for mark in hit.marks for offset in mark]
            assert offsets == sorted(offsets)
            assert offsets[-1] <= len(hit.snippet) <= 240


def test_term_scores_are_bm25(library, index):
    random = np.random.default_rng(0)
    texts = [[str(n) for n in random.integers(30, size=random.integers(1, 20))] for _ in range(80)]
    mean, having = np.mean([len(text) for text in texts]), sum("7" in text for text in texts)
    expected = {
        str(number): count / (count + 1.2 * (0.25 + 0.75 * len(text) / mean))
        for number, text in enumerate(texts)
        if (count := Counter(text)["7"])
    }
    hits = library.search("7", index(map(" ".join, texts)), k=80)
    assert len(hits) == having
    assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, rel=1e-5)


def test_a_few_words_must_all_be_there(library, index):
    both = "a chess program, " + "with a long account of its many merits, " * 9 + "and a game"
    name = index(["chess chess", *["game"] * 30, both])
    assert library.search("chess game", name).ids[:2] == ["31", "0"]


def test_a_long_query_favours_documents_like_its_best(library, index):
    random = np.random.default_rng(0)
    texts = [" ".join(f"{n % 30}0{w}" for w in random.choice(8, 5, False)) for n in range(240)]
    # Both have one word of the query. Only the later one's other words go with it.
    texts += ["100 201 202 203", "100 105 106 107"]
    ids = library.search("100 101 102 103", index(texts), k=100).ids
    assert ids.index("241") < ids.index("240")


def test_text_fields_have_weights(library, index):
    records = [
        {"id": "body", "title": "a manual", "text": "the keyboard", "tags": ["usb", "black"]},
        {"id": "title", "title": "the keyboard", "text": "a manual " * 200},
    ]
    hits = library.search(
        "keyboard", index(records, text_fields={"title": 3, "text": 1, "tags": 1})
    )
    assert [(hit.id, hit.snippet_field) for hit in hits] == [("title", "title"), ("body", "text")]
    assert hits[0].fields == {"title": "the keyboard"}
    assert library.search("usb", "test", filters={"tags": "black"}).ids == ["body"]
    name = index(records, text_fields={"title": 1, "text": 300})
    assert library.search("keyboard", name).ids == ["body", "title"]


@pytest.mark.parametrize("typo", ["keybaord", "keyboad", "jeyboard", "eyboard", "keybbaord"])
def test_typos_are_forgiven(library, index, typo):
    (hit,) = library.search(typo, index(["a keyboard", "a mouse"]))
    assert (hit.matches[0].word, hit.matches[0].reason) == ("keyboard", "typo")


def test_typos_rank_below_exact_matches_and_spare_codes(library, index):
    name = index(["zorblat zorblat", "zorblax " + "and more words " * 30, "104729 AB1234", "snake"])
    assert library.search("zorblax", name).ids == ["1", "0"]
    for query in ("104728", "AB1235", "AC1234", "shake"):
        assert library.search(query, name) == []


def test_prefix_completes_the_last_word(library, index):
    codes = [f"SKU-12{n}" for n in range(40)]
    name = index(
        ["wireless keyboard", "a key", "running shoes", "theatre", "wireless mouse", *codes]
    )

    def ids(query):
        return library.search(query, name, prefix=True).ids

    assert library.search("keybo", name) == ids("keybo ") == []
    assert (ids("key"), ids("runni"), ids("the")) == (["1", "0"], ["2"], ["3"])
    assert ids("wireless mo") == ["4", "0"]
    assert library.search("sku-12", name, prefix=True).total == 40
    assert library.search("keyb", name, prefix=True)[0].matches[0][1::2] == ("keyboard", "prefix")


def test_a_bulk_of_documents_keeps_its_spellings_through_deletions(library, index, monkeypatch):
    monkeypatch.setattr(indexing, "_LEAST_BULK", 3)
    name = index(["a mouse", "a keyboard", "two keyboards", "the keyboard"])
    library.delete_documents([1], name)
    assert library.search("keybaord", name).ids == library.search("keyb", name, prefix=True).ids
    assert library.search("keybaord", name).ids == ["2", "3"]
    assert library.search("", name, filters={"id": {"$ne": "0"}}).ids == ["2", "3"]
    assert library.search("", name).total == 3


@pytest.fixture(scope="module")
def many(library, index):
    random = np.random.default_rng(0)
    words = [
        "apple",
        "pie",
        "pear",
        "tree",
        "computer",
        "laptop",
        "phone",
        "garden",
        "music",
        "river",
    ]
    return index(
        [" ".join(random.choice(words, random.integers(1, 8))) for _ in range(500)], "many"
    )


@pytest.mark.parametrize(
    "asked",
    [
        {"query": "apple"},
        {"query": "apple pie on a garden tree"},
        {"query": "apple", "context": "software"},
        {"like": 7},
        {"query": "pie", "sort": "-id"},
        {},
    ],
)
def test_pages_join_up_whatever_their_size(library, many, asked):
    whole = library.search(collection=many, k=1000, **asked)
    assert whole.total == len(set(whole.ids)) == len(whole) > 100
    if "sort" not in asked:
        assert [hit.score for hit in whole] == sorted((hit.score for hit in whole), reverse=True)
    for offset, k in [(0, 1), (0, 10), (45, 10), (50, 7), (99, 300), (whole.total, 5)]:
        page = library.search(collection=many, k=k, offset=offset, **asked)
        assert (page, page.total) == (whole[offset : offset + k], whole.total)


def test_like(library, index):
    name = index(["red wool winter scarf", "garden hose", "blue wool winter scarf", "red hose", ""])
    assert library.search(like="0", collection=name).ids == ["2", "3"]
    assert library.search(like=0, collection=name, filters={"id": "3"}).ids == ["3"]
    assert library.search(like="4", collection=name) == []
    with pytest.raises(NotFoundError, match="unknown document '9'"):
        library.search(like="9", collection=name)


def test_a_reply_fits_one_message(library, index):
    records = [
        {"id": f"{n:02000}", "text": "wing " + "𝔵" * 300, "blob": "x" * 9000} for n in range(1000)
    ]
    hits = library.search("wing", index(records), k=1000)
    assert sorted(hits.ids) == [record["id"] for record in records]
    assert (hits[0].truncated, hits[0].fields) == (False, {"blob": "x" * 9000})
    assert (hits[-1].truncated, hits[-1].fields) == (True, {})
    assert all(math.isfinite(hit.score) for hit in hits)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"like": "pump"}, "like"),
        ({"offset": 10_001}, "offset"),
        ({"offset": -1}, "offset"),
        ({"facets": ["id"] * 21}, "facets"),
        ({"facet_size": 0}, "facet_size"),
        ({"query": "a" * 20_001}, "query"),
        ({"k": 0}, "k"),
        ({"k": 1001}, "k"),
        ({"context": "a" * 20_001}, "context"),
        ({"filters": {"id": ["a"]}}, "filters"),
        ({"collection": "../notes"}, "collection"),
    ],
)
def test_bad_requests(library, search, options, field):
    with pytest.raises(InvalidArgumentError) as raised:
        library.search(**{"query": "pump", "collection": "notes"} | options)
    assert raised.value.field == field


def test_async_client(library, search):
    async def ask():
        async with AsyncClient(library.address) as client:
            hits = await client.search("doctor", "notes")
            return hits, await client.expand("doctor"), await client.embed(["doctor"])

    expected = search("doctor"), library.expand("doctor"), library.embed(["doctor"])
    assert asyncio.run(ask()) == expected


def test_a_query_of_too_many_different_words_is_refused(library, index):
    name, words = index(["w7 stands here"]), [f"w{number}" for number in range(257)]
    assert len(library.search(" ".join(words[:256] * 2), collection=name)) == 1
    with pytest.raises(InvalidArgumentError, match="257 different words"):
        library.search(" ".join(words), collection=name)
