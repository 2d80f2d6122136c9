"""A space as a LlamaIndex vector store. It needs the `llama-index` extra."""

import asyncio
from collections.abc import Sequence
from typing import Any

from llama_index.core.bridge.pydantic import PrivateAttr
from llama_index.core.schema import BaseNode, TextNode
from llama_index.core.vector_stores.types import (
    BasePydanticVectorStore,
    MetadataFilter,
    MetadataFilters,
    VectorStoreQuery,
    VectorStoreQueryResult,
)
from llama_index.core.vector_stores.utils import metadata_dict_to_node, node_to_metadata_dict

from polyseme._filters import Filters
from polyseme._space_calls import Metric
from polyseme._text_store import Fields, TextStore
from polyseme.client import Client
from polyseme.errors import invalid

_OPERATORS = {
    "==": "$eq",
    "!=": "$ne",
    "<": "$lt",
    "<=": "$lte",
    ">": "$gt",
    ">=": "$gte",
    "in": "$in",
    "nin": "$nin",
    "any": "$in",  # A list passes if one of its items does.
    "contains": "$eq",
    "text_match": "$contains",
    "text_match_insensitive": "$contains",
}


class PolysemeVectorStore(BasePydanticVectorStore):
    """The nodes in the client's space.

    If a server lacks the space, the first write creates it with `metric`, by default the cosine.
    """

    stores_text: bool = True
    _store: TextStore = PrivateAttr()

    def __init__(self, client: Client, *, metric: Metric | None = None) -> None:
        super().__init__(stores_text=True)
        self._store = TextStore(client, metric)

    @classmethod
    def class_name(cls) -> str:
        """As LlamaIndex names it when it saves a pipeline."""
        return "PolysemeVectorStore"

    @property
    def client(self) -> Client:
        """The one that it was given."""
        return self._store.client

    def add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """Add nodes that have their embeddings, or replace those with the same ids."""
        ids = [node.node_id for node in nodes]
        self._store.add(ids, [node.get_embedding() for node in nodes], list(map(_fields, nodes)))
        return ids

    def query(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """The nearest nodes, with the scores of the space's metric, of which higher is nearer."""
        if query.mode != "default" or query.query_embedding is None:
            raise invalid("mode", "only the default mode is supported, with a query's embedding")
        hits = self._store.search(
            query.query_embedding,
            query.similarity_top_k,
            _filters(query.filters),
            _of_documents(query.doc_ids) if query.doc_ids else None,
            query.node_ids or None,  # A retriever gives an empty list for all.
        )
        return VectorStoreQueryResult(
            [_node(hit.id, hit.fields) for hit in hits],
            [hit.score for hit in hits],
            [hit.id for hit in hits],
        )

    def get_nodes(
        self, node_ids: list[str] | None = None, filters: MetadataFilters | None = None
    ) -> list[BaseNode]:
        """Those that have these ids and pass the filters. With neither, all."""
        return [_node(*each) for each in self._store.get(node_ids, _filters(filters))]

    def delete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """Remove the nodes of one document."""
        self._store.delete(having=_of_documents([ref_doc_id]))

    def delete_nodes(
        self,
        node_ids: list[str] | None = None,
        filters: MetadataFilters | None = None,
        **delete_kwargs: Any,
    ) -> None:
        """Remove the nodes that have these ids, pass the filters, or both."""
        self._store.delete(node_ids, _filters(filters))

    def clear(self) -> None:
        """Remove every node. The space stays."""
        self._store.delete(having={"node": {"$exists": True}})

    async def async_add(self, nodes: Sequence[BaseNode], **kwargs: Any) -> list[str]:
        """As `add`, in a thread."""
        return await asyncio.to_thread(self.add, nodes)

    async def aquery(self, query: VectorStoreQuery, **kwargs: Any) -> VectorStoreQueryResult:
        """As `query`, in a thread."""
        return await asyncio.to_thread(self.query, query)

    async def adelete(self, ref_doc_id: str, **delete_kwargs: Any) -> None:
        """As `delete`, in a thread."""
        await asyncio.to_thread(self.delete, ref_doc_id)


def _fields(node: BaseNode) -> Fields:
    """The node comes back from `node`, so its `metadata` is only for filters."""
    metadata = node_to_metadata_dict(node, remove_text=True)
    own = {name: metadata.pop(name) for name in ("_node_content", "_node_type")}
    # LlamaIndex has put the document's id over any `doc_id` or `document_id` of the user's.
    for key in node.metadata.keys() & {"doc_id", "document_id"}:
        metadata[key] = node.metadata[key]
    return {
        "text": node.get_content(),
        "metadata": {key: value for key, value in metadata.items() if value not in (None, [])},
        "node": own,
        "document": _document_key(node.ref_doc_id),
    }


def _node(id_: str, fields: Fields) -> BaseNode:
    if "node" not in fields:  # LangChain wrote it, say.
        return TextNode(id_=id_, text=fields["text"], metadata=fields["metadata"])
    return metadata_dict_to_node(fields["node"], fields["text"] or None)


def _document_key(id_: str | None) -> str:
    """Text that a filter compares exactly. It would take the ids 1.1 and 1.10 for one number."""
    return f"id {id_!a}"


def _of_documents(ids: Sequence[str]) -> Filters:
    return {"document": {"$in": list(map(_document_key, ids))}}


def _filters(given: MetadataFilters | MetadataFilter | None) -> Filters:
    if given is None:
        return {}
    if isinstance(given, MetadataFilter):
        return _condition(given.key, given.operator.value, given.value)
    parts = list(map(_filters, given.filters))
    if not parts:
        return {}
    if given.condition == "not":
        return {"$not": {"$or": parts}}
    return {"$or" if given.condition == "or" else "$and": parts}


def _condition(key: str, operator: str, value: Any) -> Filters:
    if operator == "is_empty":
        return {key: {"$exists": False}}
    values = value if isinstance(value, list) else [value]
    if operator == "all":
        return {"$and": [{key: each} for each in values]}
    name = _OPERATORS[operator]
    return {key: {name: values if name in ("$in", "$nin") else value}}
