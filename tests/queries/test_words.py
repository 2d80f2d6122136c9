"""Finding words, reading sentences, and refusing what cannot be answered."""

import asyncio
import pickle

import grpc
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyseme import AsyncClient, Client, DeadlineError, Opposite, PolysemeError, UnavailableError
from support import clustered, make_space, serving

WORDS = ["us", "US", "Paris", "café", "ice_cream", "new-york", "c++", "cold", "ice", "cream"]
WORDS += ["Straße", "tea", "do", "New_Delhi", "new_delhi", "<pad>"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rows = clustered(len(WORDS), 6)[1]
    rows[-1] = 0
    return make_space(tmp_path_factory.mktemp("s") / "s", WORDS, rows, aliases=[("Chai", "tea")])


@pytest.fixture(scope="module")
def client(path, connect):
    with connect(path) as client:
        yield client


@pytest.mark.parametrize(
    ("asked", "word"),
    [
        ("US", "US"),
        ("Us", "us"),
        ("paris", "Paris"),
        ("cafe\u0301", "café"),
        ("CAFÉ", "café"),
        ("ice cream", "ice_cream"),
        (" Ice\u00a0 Cream ", "ice_cream"),
        ("New York", "new-york"),
        ("new delhi", "new_delhi"),
        ("New Delhi", "New_Delhi"),
        ("STRASSE", "Straße"),
        ("ｔｅａ", "tea"),
        ("Chai", "tea"),
        ("chai", "tea"),
    ],
)
def test_the_reply_says_what_a_word_resolved_to(client, asked, word):
    found = client.neighbors(asked, k=100)
    assert found.resolved == {asked: word}
    assert client.opposite([asked], ["do"]).resolved == {asked: word, "do": "do"}
    assert set(found.words) == set(WORDS) - {word, "<pad>"}


@settings(max_examples=5)
@given(words=st.lists(st.text(min_size=1, max_size=8), min_size=1, max_size=40, unique=True))
def test_any_word_is_found_exactly(tmp_path_factory, words):
    rows = clustered(len(words), 3)[1]
    with serving(make_space(tmp_path_factory.mktemp("s") / "s", words, rows, senses=0)) as client:
        found = client.vectors(words)
    assert found.words == words
    np.testing.assert_array_equal(found, rows)


@pytest.mark.parametrize(
    ("word", "sentence", "context", "skipped"),
    [
        ("tea", '"Cold tea," (Paris\'s café!)', ["cold", "Paris", "café"], []),
        ("tea", "TEA: ice-cold, don’t C++ zzz zzz", ["ice", "cold", "do", "c++"], ["zzz"]),
        ("ice cream", "Cold ice cream <pad>", ["cold"], ["pad"]),
        ("us", "US tea", ["tea"], []),
    ],
)
def test_a_sentence_is_tokenised_without_the_word_itself(client, word, sentence, context, skipped):
    result = client.contextualize(word, sentence, "sum")
    total = np.sum(client.vectors([word, *context]), axis=0)
    np.testing.assert_allclose(result.vector, total / np.linalg.norm(total), atol=1e-6)
    assert result.skipped_words == skipped


@pytest.mark.parametrize("method", ["default", "sum", "product"])
@pytest.mark.parametrize("context", ["", "Tea!", "zzz", []])
def test_an_empty_context_gives_the_plain_answer_and_says_so(client, method, context):
    found = client.neighbors("tea", context=context, method=method)
    assert found == client.neighbors("tea")
    assert not found.context_applied


def test_unknown_words_of_filters_are_listed(client):
    found = client.neighbors("tea", allow=["COLD", "ice", "yyy"], exclude=["ice", "zzz"])
    assert found.words == ["cold"]
    assert found.resolved == {"tea": "tea", "COLD": "cold"}
    assert sorted(found.skipped_words) == ["yyy", "zzz"]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        ({}, "positive"),
        ({"word": ""}, "positive"),
        ({"word": "<pad>"}, "positive"),
        ({"word": {"tea": float("nan")}}, "positive"),
        ({"word": "tea", "negative": "TEA"}, "negative"),
        ({"word": "tea", "k": 0}, "k"),
        ({"word": "tea", "max_rank": -1}, "max_rank"),
        ({"word": "tea", "min_score": float("nan")}, "min_score"),
        ({"word": "tea", "vector": [1] * 6}, "vector"),
        ({"vector": [1] * 5}, "vector"),
        ({"vector": [0] * 6}, "vector"),
        ({"vector": [float("inf")] * 6}, "vector"),
        ({"vector": [1] * 6, "context": "cold"}, "context"),
        ({"word": "tea", "method": "sum"}, "method"),
        ({"word": ["tea", "ice"], "context": "cold", "method": "product"}, "method"),
        ({"word": "tea", "context": "cold", "method": "product", "dimensions": [1]}, "subset"),
        ({"word": "tea", "context": "cold", "sense": 0}, "sense"),
        ({"word": "tea", "sense": 999}, "sense"),
        ({"word": "tea", "dimensions": []}, "subset.listed.dimensions"),
        ({"word": "tea", "dimensions": [6]}, "subset.listed.dimensions"),
        ({"word": "tea", "dimensions": [-1]}, "subset.listed.dimensions"),
        ({"word": "tea", "dimensions": [1, 1]}, "subset.listed.dimensions"),
        ({"word": "tea", "subset": "../s"}, "subset.name"),
        ({"word": "tea", "dimensions": Opposite(["us"], ["do"]).top(7)}, "subset.top.count"),
        (
            {"word": "tea", "dimensions": Opposite(["us"], []).top(2)},
            "subset.top.relation.opposite.negative",
        ),
    ],
)
def test_a_malformed_query_names_its_field(client, query, field):
    for ask, parent in [
        (lambda: client.neighbors(**query), "query"),
        (lambda: client.neighbors_batch(["tea", query]), "queries[1]"),
    ]:
        with pytest.raises(PolysemeError) as raised:
            ask()
        assert raised.value.code is grpc.StatusCode.INVALID_ARGUMENT
        assert raised.value.field == f"{parent}.{field}"
        assert str(raised.value).startswith(raised.value.field)


@pytest.mark.parametrize(
    ("ask", "field"),
    [
        (lambda client: client.top_words(), "dimensions"),
        (lambda client: client.top_words(1, sense=1), "dimensions"),
        (lambda client: client.top_words(sense=1, lowest=True), "lowest"),
        (
            lambda client: client.apply_relative("us", ["do"], "tea", top_dimensions=7),
            "top_dimensions",
        ),
        (lambda client: client.similarity([("tea", "<pad>")]), "pairs[0].second"),
        (lambda client: client.discriminate("tea", "cold", {"a": "ice"}), "labels"),
        (lambda c: c.discriminate("tea", "cold", {"a": "ice", "b": "zzz"}), "labels[1].examples"),
        (lambda client: client.neighbors("tea", dimensions=[1], subset="a"), "subset"),
        (lambda client: client.neighbors("tea", context="cold", method="mean"), "method"),
    ],
)
def test_other_malformed_requests(client, ask, field):
    with pytest.raises(PolysemeError) as raised:
        ask(client)
    assert (raised.value.code, raised.value.field) == (grpc.StatusCode.INVALID_ARGUMENT, field)


def test_the_async_client_gives_the_same(client, path):
    async def ask():
        async with AsyncClient(served.address) as other:
            with pytest.raises(PolysemeError) as raised:
                await other.vectors(["tae"])
            assert raised.value.suggestions == ["tea"]
            return await asyncio.gather(other.neighbors("tea"), other.neighbors_batch(WORDS[:3]))

    with serving(path) as served:
        answers = asyncio.run(ask())
    assert answers == [client.neighbors("tea"), client.neighbors_batch(WORDS[:3])]


def test_results_and_errors_can_cross_processes(client):
    found = pickle.loads(pickle.dumps(client.neighbors("TEA")))
    assert (found, found.resolved) == (client.neighbors("tea"), {"TEA": "tea"})
    with pytest.raises(PolysemeError) as raised:
        client.neighbors("tae")
    assert pickle.loads(pickle.dumps(raised.value)).suggestions == ["tea"]


def test_deadlines_and_absent_servers(client, tmp_path):
    with pytest.raises(DeadlineError):
        client.neighbors_batch(["tea"] * 10_000, timeout=0.001)
    with pytest.raises(UnavailableError, match="nobody"):
        Client(f"unix:{tmp_path}/nobody").describe()
