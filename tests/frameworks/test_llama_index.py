"""The LlamaIndex store, under a real VectorStoreIndex."""

import asyncio

import numpy as np
import pytest

import polyseme

pytest.importorskip("llama_index.core")

from llama_index.core import Document, StorageContext, VectorStoreIndex
from llama_index.core.embeddings import MockEmbedding
from llama_index.core.node_parser import TokenTextSplitter
from llama_index.core.schema import IndexNode, TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters

from polyseme.llama_index import PolysemeVectorStore

pytestmark = pytest.mark.allow_hosts(["127.0.0.1"], allow_unix_socket=True)

# A filter would take the first two ids for one number.
DOCUMENTS = {
    "1.1": ("Ships sail the sea.", {"year": 1990, "tags": ["sea", "war"], "title": "Ships"}),
    "1.10": ("Whales dive deep.", {"year": 2005, "tags": ["sea"], "title": "big whales"}),
    "farm": ("Cows graze on hills. " * 40, {"year": 2020, "tags": [], "doc_id": "mine"}),
    "bare": ("Just a quiz.", {}),
}


class Letters(MockEmbedding):
    """A text's vector counts its letters."""

    def _get_text_embedding(self, text):
        return [float(text.lower().count(letter)) for letter in "abcdefghijklmnopqrstuvwxyz"]

    _get_query_embedding = _get_text_embedding

    async def _aget_query_embedding(self, query):
        return self._get_text_embedding(query)


def indexed(store=None):
    """Without a store, in LlamaIndex's own."""
    return VectorStoreIndex.from_documents(
        [Document(id_=id_, text=text, metadata=own) for id_, (text, own) in DOCUMENTS.items()],
        StorageContext.from_defaults(vector_store=store),
        embed_model=Letters(26),
        transformations=[TokenTextSplitter(chunk_size=100, chunk_overlap=0, tokenizer=str.split)],
    )


def found(index, **options):
    hits = index.as_retriever(similarity_top_k=20, **options).retrieve("deep whales")
    return {hit.node.ref_doc_id: hit for hit in hits}


def where(key, operator, value=None):
    return MetadataFilter(key=key, operator=operator, value=value)


def test_it_answers_as_llama_indexs_own_store_does(client):
    indexed(PolysemeVectorStore(client))
    ours = VectorStoreIndex.from_vector_store(PolysemeVectorStore(client), Letters(26))
    theirs = indexed()
    assert client.count() > len(DOCUMENTS)
    old, sea = where("year", "<", 2000), where("tags", "contains", "sea")
    single = [
        *(where("year", sign, 2005) for sign in ("==", "!=", "<", "<=", ">", ">=")),
        *(where("year", name, [1990, 2020]) for name in ("in", "nin")),
        *(where("tags", name, ["sea", "war"]) for name in ("any", "all")),
        where("tags", "is_empty"),
        where("title", "text_match", "whale"),
        where("title", "text_match_insensitive", "SHIP"),
        where("unheard of", "==", 1),
        sea,
    ]
    for filters in [
        None,
        *(MetadataFilters(filters=[each]) for each in single),
        *(MetadataFilters(filters=[old, sea], condition=name) for name in ("and", "or", "not")),
    ]:
        mine, expected = found(ours, filters=filters), found(theirs, filters=filters)
        assert list(mine) == list(expected), filters
        for hit, other in zip(mine.values(), expected.values()):
            assert (hit.text, hit.metadata) == (other.text, other.metadata)
            assert hit.score == pytest.approx(other.score, abs=1e-5)

    either = MetadataFilters(filters=[old, where("doc_id", "==", "mine")], condition="or")
    nested = MetadataFilters(filters=[either, where("year", ">", 2000)])
    assert list(found(ours, filters=nested)) == ["farm"]
    assert list(found(ours, doc_ids=["1.1"])) == ["1.1"]
    assert asyncio.run(ours.as_retriever().aretrieve("deep whales"))[0].node.ref_doc_id == "1.10"
    with pytest.raises(polyseme.InvalidArgumentError, match="only the default mode"):
        found(ours, vector_store_query_mode="hybrid")


def test_deletion(tmp_path):
    with polyseme.create(tmp_path / "space", dimensions=26) as space:
        store = PolysemeVectorStore(space)
        index = indexed(store)
        index.delete_ref_doc("1.1")
        index.delete_ref_doc("farm")
        index.delete_nodes([])
        assert set(found(index)) == {"1.10", "bare"}
        store.delete_nodes(filters=MetadataFilters(filters=[where("year", ">", 2000)]))
        assert set(found(index)) == {"bare"}
        index.insert(Document(id_="new", text="Another one."))
        index.delete_nodes([found(index)["bare"].node_id])
        assert set(found(index)) == {"new"}
        store.clear()
        assert not found(index) and not space.count()


def test_nodes_come_back_whole(client):
    store = PolysemeVectorStore(client, metric="dot")
    assert store.get_nodes() == []
    nodes = [
        TextNode(text="é " * 200_000, metadata={"none": None, "deep": {"a": [1]}}, end_char_idx=5),
        IndexNode(text="", index_id="other", excluded_llm_metadata_keys=["x"]),
    ]
    ids = store.add([node.model_copy(update={"embedding": list(np.ones(3))}) for node in nodes])
    assert store.get_nodes(ids) == store.get_nodes() == nodes
    assert client.describe().metric == "dot"
