"""The handlers of SearchService."""

from collections.abc import Iterator
from typing import Any

from polyseme.v1 import search_pb2 as pb
from polyseme_server.errors import InvalidRequest
from polyseme_server.rpc import requests
from polyseme_server.rpc.call import Call, Service
from polyseme_server.rpc.limits import Limits
from polyseme_server.search import expand, ranking
from polyseme_server.search.catalog import catalog
from polyseme_server.search.collection import Collection
from polyseme_server.search.embed import embed

MAX_FILTERS = 100

_FRAMING_BYTES = 40  # At most, around a hit's strings or around a response's hits.


def expand_query(call: Call, request: pb.ExpandRequest) -> pb.ExpandResponse:
    space, limits = call.space, call.limits
    expansions = expand.expand(
        space,
        catalog(space).lexicon,
        _read_query(request.query, limits),
        requests.read_optional_context(request, limits),
        _read_k(request, limits, expand.MAX_K) if request.HasField("k") else expand.DEFAULT_K,
        requests.read_max_rank(request),
        call.checkpoint,
    )
    response = pb.ExpandResponse()
    for word, known, related in expansions:
        added = response.expansions.add(word=word, known=known)
        for other, weight in related:
            added.related.add(word=other, weight=weight)
    return response


def embed_texts(call: Call, request: pb.EmbedRequest) -> Iterator[pb.EmbedResponse]:
    space, limits = call.space, call.limits
    limits.check("batch_size", len(request.texts), "texts")
    for number, text in enumerate(request.texts):
        limits.check("context_length", len(text), f"texts[{number}]")
    response, size = pb.EmbedResponse(), 0
    for text in request.texts:
        call.checkpoint()
        if size > limits.message_bytes // 4:
            yield response
            response, size = pb.EmbedResponse(), 0
        vector, unknown = embed(space, text)
        values = () if vector is None else vector.tolist()
        added = response.embeddings.add(
            values=values, unknown_words=unknown, no_known_word=vector is None
        )
        size += added.ByteSize() + _FRAMING_BYTES
    yield response


def search(call: Call, request: pb.SearchRequest) -> pb.SearchResponse:
    space, limits = call.space, call.limits
    if (count := len(request.filters)) > MAX_FILTERS:
        raise InvalidRequest("filters", f"{count} is over the limit of {MAX_FILTERS}")
    asked = ranking.Search(
        _read_query(request.query, limits),
        _read_k(request, limits, ranking.MAX_K),
        requests.read_optional_context(request, limits),
        request.filters,
    )
    stored = catalog(space)
    collection = stored.collection(request.collection)
    ranked = ranking.rank(space, stored.lexicon, collection, asked)
    response = pb.SearchResponse(context_applied=ranked.context_applied)
    _add_hits(call, response, collection, ranked)
    return response


def _add_hits(
    call: Call, response: pb.SearchResponse, collection: Collection, ranked: ranking.Ranking
) -> None:
    """Every hit gets its id and score. What room is left goes to the best hits' details."""
    documents, numbers = collection.documents, ranked.hits.rows.tolist()
    ids = [documents.id(number) for number in numbers]
    room = call.limits.message_bytes - len("".join(ids).encode()) - _FRAMING_BYTES * (len(ids) + 1)
    for place, (number, id_, score) in enumerate(zip(numbers, ids, ranked.hits.scores.tolist())):
        if place % 16 == 15:
            call.checkpoint()
        snippet, start, marks, matches = ranking.explain(collection, ranked.matching, number)
        hit = response.hits.add(snippet=snippet, snippet_start=start, marks=marks)
        for query_word, word, similarity in matches:
            hit.matches.add(query_word=query_word, word=word, similarity=similarity)
        if (size := hit.ByteSize()) <= room:
            room -= size
        else:
            hit.Clear()
        fields = documents.fields_json(number)  # ASCII
        # One document's huge fields must not crowd out the snippets of those after it.
        if hit.matches and len(fields) <= room // 2:
            room -= len(fields)
        else:
            fields, hit.truncated = "{}", True
        hit.id, hit.score, hit.fields_json = id_, score, fields


def _read_query(query: str, limits: Limits) -> str:
    limits.check("context_length", len(query), "query")
    if not query.strip():
        raise InvalidRequest("query", "is empty")
    return query


def _read_k(request: Any, limits: Limits, most: int) -> int:
    if request.k > most:
        raise InvalidRequest("k", f"{request.k} is over this method's limit of {most}")
    return requests.read_k(request, limits)


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["SearchService"],
    {"Expand": expand_query, "Embed": embed_texts, "Search": search},
)
