"""A space as a LangChain vector store. It needs the `langchain` extra."""

import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import VectorStore
from langchain_core.vectorstores.utils import maximal_marginal_relevance

from polyseme._filters import Filters
from polyseme._space_calls import Metric
from polyseme._text_store import Fields, TextStore
from polyseme.client import Client
from polyseme.errors import invalid

# From a score to LangChain's relevance, which lies between 0 and 1.
_RELEVANCE: dict[str, Callable[[float], float]] = {
    "cosine": lambda score: min(max((1 + score) / 2, 0), 1),
    "dot": lambda score: (1 + math.tanh(score)) / 2,
    "euclidean": lambda score: 1 / (1 - score),  # The score is minus the distance.
}


class PolysemeVectorStore(VectorStore):
    """The documents in the client's space. `filter` is a Polyseme filter on their metadata.

    If a server lacks the space, the first write creates it with `metric`, by default the cosine.
    """

    def __init__(
        self, client: Client, embedding: Embeddings, *, metric: Metric | None = None
    ) -> None:
        self._store = TextStore(client, metric)
        self._embedding = embedding

    @classmethod
    def from_texts(
        cls,
        texts: list[str],
        embedding: Embeddings,
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: list[str] | None = None,
        **kwargs: Any,
    ) -> Self:
        """A store with these texts added. Give `client=`, and perhaps `metric=`."""
        store = cls(embedding=embedding, **kwargs)
        store.add_texts(texts, metadatas, ids=ids)
        return store

    @property
    def embeddings(self) -> Embeddings:
        """The model that turns texts and queries into vectors."""
        return self._embedding

    def add_texts(
        self,
        texts: Iterable[str],
        metadatas: list[dict[str, Any]] | None = None,
        *,
        ids: Sequence[str | None] | None = None,
        **kwargs: Any,
    ) -> list[str]:
        """Add texts, or replace those with these ids. Gives their ids."""
        texts = list(texts)
        for name, given in (("metadatas", metadatas), ("ids", ids)):
            if given and len(given) != len(texts):
                raise invalid(name, f"there are {len(given)} for {len(texts)} texts; give one each")
        keys = [str(uuid.uuid4() if id_ is None else id_) for id_ in ids or [None] * len(texts)]
        fields = [
            {"text": text, "metadata": metadata or {}}
            for text, metadata in zip(texts, metadatas or [{}] * len(texts))
        ]
        if texts:
            self._store.add(keys, self._embedding.embed_documents(texts), fields)
        return keys

    def get_by_ids(self, ids: Sequence[str], /) -> list[Document]:
        """Those that exist."""
        return [_document(id_, fields) for id_, fields in self._store.get(ids)]

    def delete(
        self, ids: list[str] | None = None, *, filter: Filters | None = None, **kwargs: Any
    ) -> bool:
        """Remove the documents that have these ids, pass the filter, or both."""
        self._store.delete(ids, filter)
        return True

    def similarity_search(self, query: str, k: int = 4, **kwargs: Any) -> list[Document]:
        """The k nearest documents that pass `filter`."""
        return self.similarity_search_by_vector(self._embedding.embed_query(query), k, **kwargs)

    def similarity_search_by_vector(
        self, embedding: list[float], k: int = 4, **kwargs: Any
    ) -> list[Document]:
        """As `similarity_search`, from the query's vector."""
        return [document for document, _ in self._scored(embedding, k, **kwargs)]

    def similarity_search_with_score(
        self, query: str, k: int = 4, **kwargs: Any
    ) -> list[tuple[Document, float]]:
        """With the scores of the space's metric, of which higher is nearer."""
        return self._scored(self._embedding.embed_query(query), k, **kwargs)

    def max_marginal_relevance_search(
        self, query: str, k: int = 4, fetch_k: int = 20, lambda_mult: float = 0.5, **kwargs: Any
    ) -> list[Document]:
        """Of the `fetch_k` nearest documents, k that also differ from each other by cosine."""
        vector = self._embedding.embed_query(query)
        return self.max_marginal_relevance_search_by_vector(
            vector, k, fetch_k, lambda_mult, **kwargs
        )

    def max_marginal_relevance_search_by_vector(
        self,
        embedding: list[float],
        k: int = 4,
        fetch_k: int = 20,
        lambda_mult: float = 0.5,
        **kwargs: Any,
    ) -> list[Document]:
        """As `max_marginal_relevance_search`, from the query's vector."""
        found = self.similarity_search_by_vector(embedding, max(k, fetch_k), **kwargs)
        if not found:
            return []
        vectors = self._store.client.vectors([str(each.id) for each in found], missing="skip")
        found = [document for document, vector in zip(found, vectors) if vector]
        rows = list(filter(None, vectors))  # One may have been deleted meanwhile.
        chosen = maximal_marginal_relevance(np.array(embedding), rows, lambda_mult, k)
        return [found[at] for at in chosen]

    def _scored(
        self,
        vector: list[float],
        k: int,
        filter: Filters | None = None,
        score_threshold: float | None = None,
        fetch_k: int | None = None,  # Other stores need it because they filter after the search.
    ) -> list[tuple[Document, float]]:
        hits = self._store.search(vector, k, filter)
        if score_threshold is not None:
            relevance = self._select_relevance_score_fn()
            hits = [hit for hit in hits if relevance(hit.score) >= score_threshold]
        return [(_document(hit.id, hit.fields), hit.score) for hit in hits]

    def _select_relevance_score_fn(self) -> Callable[[float], float]:
        facts = self._store.describe()
        return _RELEVANCE[facts.metric if facts else "cosine"]


def _document(id_: str, fields: Fields) -> Document:
    return Document(id=id_, page_content=fields["text"], metadata=fields["metadata"])
