"""The LangChain store: LangChain's own suite, and what that leaves out."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import polyseme

pytest.importorskip("langchain_tests")

from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests.vectorstores import VectorStoreIntegrationTests

from polyseme import _metadata
from polyseme.langchain import PolysemeVectorStore

pytestmark = pytest.mark.allow_hosts(["127.0.0.1"], allow_unix_socket=True)

EMBEDDING = DeterministicFakeEmbedding(size=8)
TEXTS = [f"text {number}" for number in range(30)]
BOOKS = {
    "a": {"year": 1990, "tags": ["sea", "war"], "author": {"name": "Ann"}, "text": "own"},
    "b": {"year": 2005, "tags": ["sea"], "author": {"name": "Bob"}},
    "c": {"year": 2020, "tags": []},
    "d": {},
}


class TestLangChainsSuite(VectorStoreIntegrationTests):
    @pytest.fixture
    def vectorstore(self, client):
        return PolysemeVectorStore(client, self.get_embeddings())


def ids_of(documents):
    return "".join(sorted(document.id for document in documents))


def books(client):
    metadatas, ids = list(BOOKS.values()), list(BOOKS)
    return PolysemeVectorStore.from_texts(ids, EMBEDDING, metadatas, ids=ids, client=client)


@pytest.mark.parametrize("room", [900, 2, 0], ids=["as fields", "some overflow", "all overflow"])
def test_filters_test_the_metadata(client, monkeypatch, room):
    monkeypatch.setattr(_metadata, "_ROOM", room)
    store = books(client)
    for filter_, expected in [
        ({}, "abcd"),
        ({"year": 2005}, "b"),
        ({"year": {"$gt": 1990, "$lte": 2020}}, "bc"),
        ({"year": {"$ne": 2005}}, "acd"),
        ({"year": {"$not": {"$gt": 2000}}}, "ad"),
        ({"year": {"$exists": False}}, "d"),
        ({"tags": "sea", "year": {"$lt": 2000}}, "a"),
        ({"tags": {"$nin": ["war"]}}, "bcd"),
        ({"$or": [{"author.name": {"$prefix": "B"}}, {"$not": {"year": {"$lt": 2010}}}]}, "bcd"),
        ({"text": "own"}, "a"),
        ({"unheard of": 1}, ""),
        ({"unheard of": {"$ne": 1}}, "abcd"),
    ]:
        assert ids_of(store.similarity_search("a", 9, filter=filter_)) == expected, filter_
    store.delete(filter={"unheard of": 1})
    store.delete(["a", "c"], filter={"tags": "sea"})
    store.delete(filter={"year": 2020})
    assert {each.id: each.metadata for each in store.get_by_ids(list(BOOKS))} == {
        id_: BOOKS[id_] for id_ in "bd"
    }


def test_long_texts_and_any_metadata_come_back_exactly(tmp_path):
    odd = {
        "a.b": 1,
        "A": "007",
        "a": {"b": [1.0, None, {}]},
        "": True,
        "far": math.inf,
        "n": 10**30,
    }
    documents = [Document("", id="odd", metadata=odd)]
    documents += [Document(f"{n}\r\n" + "é. " * 200_000, id=f"long {n}") for n in range(8)]
    documents += [Document("short", id=str(n), metadata={f"key {n}": n}) for n in range(1200)]
    with polyseme.create(tmp_path / "space", dimensions=8) as space:
        store = PolysemeVectorStore(space, EMBEDDING)
        ids = store.add_documents(documents[:600]) + store.add_documents(documents[600:])
        assert store.get_by_ids(ids) == documents
        assert len(store.similarity_search("short", k=2000)) == len(documents)
        for n in (0, 1199):
            assert ids_of(store.similarity_search("short", filter={f"key {n}": n})) == str(n)


@pytest.mark.parametrize("metric", ["cosine", "dot", "euclidean"])
def test_scores_are_the_metrics_and_relevance_follows_them(client, metric):
    store = PolysemeVectorStore.from_texts(TEXTS, EMBEDDING, client=client, metric=metric)
    rows, query = np.array(EMBEDDING.embed_documents(TEXTS)), EMBEDDING.embed_query(TEXTS[0])
    expected = {
        "cosine": rows @ query / np.linalg.norm(rows, axis=1) / np.linalg.norm(query),
        "dot": rows @ query,
        "euclidean": -np.linalg.norm(rows - query, axis=1),
    }[metric]
    found, scores = zip(*store.similarity_search_with_score(TEXTS[0], 30))
    assert [each.page_content for each in found] == [TEXTS[at] for at in np.argsort(-expected)]
    assert scores == pytest.approx(sorted(expected, reverse=True), abs=1e-4)

    reopened = PolysemeVectorStore(client, EMBEDDING)
    relevance = [
        value for _, value in reopened.similarity_search_with_relevance_scores(TEXTS[0], 30)
    ]
    assert 1 >= relevance[0] > 0.99 and relevance[-1] >= 0 and (np.diff(relevance) < 0).all()
    options = {"k": 30, "score_threshold": relevance[4]}
    retriever = reopened.as_retriever(
        search_type="similarity_score_threshold", search_kwargs=options
    )
    assert retriever.invoke(TEXTS[0]) == list(found[:5])
    plain = reopened.as_retriever(search_kwargs=options | {"fetch_k": 50})
    assert plain.invoke(TEXTS[0]) == list(found[:5])


def test_marginal_relevance_picks_as_langchains_own_store_does(client):
    ours = PolysemeVectorStore.from_texts(TEXTS, EMBEDDING, ids=TEXTS, client=client)
    theirs = InMemoryVectorStore.from_texts(TEXTS, EMBEDDING, ids=TEXTS)
    picked = ours.max_marginal_relevance_search("query", 5, lambda_mult=0.3)
    assert picked == theirs.max_marginal_relevance_search("query", 5, lambda_mult=0.3)
    assert picked != ours.similarity_search("query", 5)


def test_first_writers_at_once_share_one_new_space(client):
    store = PolysemeVectorStore(client, EMBEDDING)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda text: store.add_texts([text, text], ids=[text, text]), TEXTS[:4]))
    assert client.count() == 4


def test_a_mistake_is_named_and_changes_nothing(client):
    store = books(client)
    for call, reason in [
        (store.delete, "give ids or a filter"),
        (lambda: store.delete(filter={}), "give ids or a filter"),
        (lambda: store.delete(filter={"$and": []}), "would delete everything"),
        (lambda: store.add_texts(["e", "f"], ids=["e"]), "ids: there are 1 for 2 texts"),
        (lambda: store.add_texts(["e"], [{"set": {1}}]), "metadata: cannot be stored as JSON"),
        (lambda: store.similarity_search("a", filter={"year": {"$near": 1}}), "unknown operator"),
        (
            lambda: PolysemeVectorStore(client, EMBEDDING, metric="dot").add_texts(["e"]),
            "created with cosine, not dot",
        ),
    ]:
        with pytest.raises(polyseme.InvalidArgumentError, match=reason):
            call()
    assert client.count() == len(BOOKS)
