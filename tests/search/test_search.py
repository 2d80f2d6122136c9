"""Search, on real vectors and through a real server."""

import asyncio
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyseme import AsyncClient, InvalidArgumentError, NotFoundError
from polyseme_server.search import kernels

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


@pytest.mark.parametrize("query", ["volcano", "the volcano", "ZZ-17", "?!", "python snake"])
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
    assert same == ("prescriptions", "prescription", 1)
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
    assert text[hit.snippet_start :].startswith(hit.snippet)
    assert [hit.snippet[start:end] for start, end in hit.marks] == ["glacier", "trumpet"]


@settings(max_examples=25)
@given(st.lists(st.text("ab1 -'._é東\n😀+\u0301", max_size=400), min_size=1, max_size=4))
def test_any_text_finds_itself_with_sound_marks(library, index, texts):
    name = index(texts)
    for number, text in enumerate(texts):
        hits = library.search(text, name) if text.strip() else []
        assert str(number) in [hit.id for hit in hits] or not set(text) & set("ab1é東")
        for hit in hits:
            assert texts[int(hit.id)][hit.snippet_start :].startswith(hit.snippet)
            offsets = [offset for mark in hit.marks for offset in mark]
            assert offsets == sorted(offsets)
            assert offsets[-1] <= len(hit.snippet) <= 240


def test_term_scores_are_bm25(library, index):
    random = np.random.default_rng(0)
    texts = [[f"t{n}" for n in random.integers(30, size=random.integers(1, 20))] for _ in range(80)]
    mean, having = np.mean([len(text) for text in texts]), sum("t7" in text for text in texts)
    expected = {
        str(number): count / (count + 1.5 * (0.25 + 0.75 * len(text) / mean))
        for number, text in enumerate(texts)
        if (count := Counter(text)["t7"])
    }
    hits = library.search("t7", index(map(" ".join, texts)), k=80)
    assert len(hits) == having
    assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, rel=1e-5)


def test_topics_rank_by_the_company_that_terms_keep(library, index):
    random = np.random.default_rng(0)
    texts = [" ".join(f"s{n % 30}w{w}" for w in random.choice(8, 5, False)) for n in range(240)]
    # Both have one word of the query. Only the later one's other words go with it.
    texts += ["s0w0 s1w1 s1w2 s1w3", "s0w0 s0w5 s0w6 s0w7"]
    ids = library.search("s0w0 s0w1", index(texts), k=100).ids
    assert ids.index("241") < ids.index("240")


def test_stored_related_words_equal_those_found_on_demand(library, index):
    others = ["physician", "nurse", "surgeon", "guitar", "inexpensive", "expensive"]

    def reasons(uses):
        hits = library.search("doctor cheap", index([*others, *["doctor cheap"] * uses]), k=50)
        return {match for hit in hits for match in hit.matches}

    assert ("doctor", "physician") in {match[:2] for match in reasons(10)}
    assert reasons(10) >= reasons(1)  # A rare word's are also checked for their sense.
    assert not {"guitar", "expensive"} & {match.word for match in reasons(10)}


def test_related_words_in_a_large_vocabulary(library, index):
    """Past 4,096 words they are looked up in a clustered index."""
    ranked = library.top_words(dimension=0, k=9000, max_rank=9000).words
    words = [word for word in ranked if not word.lower().startswith(("doctor", "physician"))]
    name = index([*words, "physician"])
    assert library.search("doctor", name)[0].snippet == "physician"


@pytest.mark.parametrize("depth", [1, 7, 500, 30_000])
def test_best_documents_equal_brute_force(depth):
    random, size = np.random.default_rng(depth), 20_000
    # Few different values, so that there are ties.
    dense = (random.integers(1, 4, (6, size)) * (random.random((6, size)) < 0.1)).astype("f")
    rows, documents = dense.nonzero()
    owners, factors = np.array([0, 1, 1, 1, 3, 3]), np.array([1, 1, 0.5, 0.25, 2, 1])
    passing = random.random(size) < 0.7
    weighted = dense * factors[:, None]
    totals = sum(weighted[owners == owner].max(axis=0) for owner in (0, 1, 3)) * passing
    best = np.argsort(-totals, kind="stable")[: min(depth, np.count_nonzero(totals))]
    postings = rows.searchsorted(range(7)), documents.astype(np.int32), dense[rows, documents]
    for array in postings:
        array.flags.writeable = False  # as mapped arrays are, so the kernel is compiled once
    found, scores = kernels.best_documents(
        *postings, np.arange(6), owners, factors, passing, size, depth
    )
    assert found.tolist() == sorted(best)
    assert scores.tolist() == totals[found].tolist()


def test_warm_up_compiles_what_a_search_uses(search):
    kernels.warm_up()
    assert search("pump seal") and search("pump", context="water", filters={"id": "pump"})
    for kernel in (kernels.best_documents, kernels.cosines, kernels.phrase_shares, kernels.explain):
        assert len(kernel.signatures) == 1


def test_filters(library, index):
    records = [{"id": f"filler{n}", "text": "wing", "year": 1900} for n in range(500)]
    fields = {"year": 2020.0, "tags": ["a", "é"], "open": True, "more": {"x": None}}
    records += [{"id": "wanted", "text": "a wing, among many other words"} | fields]
    name = index(records)
    for filters in [
        {"year": 2020.0, "open": "TRUE"},
        {"year": "2020", "tags": "e\u0301"},
        {"open": True},
    ]:
        (hit,) = library.search("wing", name, filters=filters)
        assert (hit.id, hit.fields) == ("wanted", fields)
    assert library.search("wing", name, filters={"id": "filler7"}).ids == ["filler7"]
    assert library.search("wing", name, filters={"year": 1900, "open": True}) == []
    with pytest.raises(NotFoundError, match=r"unknown field 'yaer'.*'year'"):
        library.search("wing", name, filters={"yaer": 2020})


def test_a_reply_fits_one_message(library, index):
    records = [
        {"id": f"{n:02000}", "text": "wing " + "𝔵" * 300, "blob": "x" * 9000} for n in range(1000)
    ]
    hits = library.search("wing", index(records), k=1000)
    assert hits.ids == [record["id"] for record in records]
    assert (hits[0].truncated, hits[0].fields) == (False, {"blob": "x" * 9000})
    assert (hits[-1].truncated, hits[-1].fields) == (True, {})
    assert all(math.isfinite(hit.score) for hit in hits)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"query": " "}, "query"),
        ({"query": "a" * 20_001}, "query"),
        ({"k": 0}, "k"),
        ({"k": 1001}, "k"),
        ({"context": "a" * 20_001}, "context"),
        ({"filters": dict.fromkeys(map(str, range(101)), "")}, "filters"),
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
