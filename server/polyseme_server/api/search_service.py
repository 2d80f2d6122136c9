"""The handlers of SearchService."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from polyseme.v1 import search_pb2 as pb
from polyseme.v1.polyseme_pb2 import METHOD_UNSPECIFIED
from polyseme_server.api import collection_service, costs, requests
from polyseme_server.api.call import Call, Service
from polyseme_server.api.collection_service import open_collection
from polyseme_server.api.filters import read_filter
from polyseme_server.api.limits import Limits
from polyseme_server.documents import expand
from polyseme_server.documents.embed import Embedding, embed
from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking.hits import Hit, explained_hits
from polyseme_server.documents.ranking.pool import MOST_PASSAGES
from polyseme_server.documents.ranking.rerank import RERANKED
from polyseme_server.documents.ranking.search import Search, rank
from polyseme_server.documents.ranking.snippets import SNIPPET_LENGTH
from polyseme_server.documents.ranking.words import Reason
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.record_vectors import own_vector
from polyseme_server.documents.words import MAX_WORDS
from polyseme_server.errors import InvalidRequest, SourceError, Unsupported
from polyseme_server.fields.filters import count_leaves
from polyseme_server.fields.values import Value
from polyseme_server.vectors.space.text import tokenize

MAX_K = 1000
MAX_OFFSET = 10_000
MAX_FACETS = 20
MAX_FACET_SIZE = 10_000
MAX_SNIPPET_LENGTH = 5000

_CLAUSE_SECONDS = 1e-8  # for each document, at worst
_RERANK_SECONDS = 0.03  # for each passage, with a model of MiniLM's size
_FRAMING_BYTES = 40  # At most, around a hit's strings or around a response's hits.
_REASONS = {reason: pb.MatchReason.Value(f"MATCH_REASON_{reason.name}") for reason in Reason}
_JSON = json.JSONEncoder(check_circular=False)  # ASCII, so that a character is a byte


def expand_query(call: Call, request: pb.ExpandRequest) -> pb.ExpandResponse:
    space, limits = call.space, call.limits
    limits.check("context_length", len(request.query), "query")
    if not request.query.strip():
        raise InvalidRequest("query", "is empty")
    context = requests.read_optional_context(request, limits)
    words = min(len(request.query.split()), MAX_WORDS)
    for text in (request.query, context or ""):
        call.spend("query", seconds=costs.reading_seconds(space, text, words))
    expansions = expand.expand(
        space,
        request.query,
        context,
        requests.read_method(METHOD_UNSPECIFIED, call),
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
    limits = call.limits
    limits.check("batch_size", len(request.texts), "texts")
    for number, text in enumerate(request.texts):
        limits.check("context_length", len(text), f"texts[{number}]")
    for some in call.in_replies(_embeddings(call, request), pb.Embedding.ByteSize):
        yield pb.EmbedResponse(embeddings=some)


def _embeddings(call: Call, request: pb.EmbedRequest) -> Iterator[pb.Embedding]:
    embedding = _embedder(call, request)
    for text in request.texts:
        call.checkpoint()
        vector, unknown = embedding(text)
        values = () if vector is None else vector.tolist()
        yield pb.Embedding(values=values, unknown_words=unknown, no_known_word=vector is None)


def _embedder(call: Call, request: pb.EmbedRequest) -> Callable[[str], Embedding]:
    if not (collection := request.collection):
        call.space.expect(_words_of(call, request.texts))
        return partial(embed, call.space)
    if not (encoder := open_collection(call, collection).encoder):
        raise Unsupported(f"collection {collection} has no encoder")
    call.spend("texts", seconds=sum(map(encoder.seconds, request.texts)))
    return lambda text: Embedding(encoder.encode(text) if text.strip() else None, [])


def _words_of(call: Call, texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        call.checkpoint()
        yield from tokenize(text, call.space).words


def search(call: Call, request: pb.SearchRequest) -> pb.SearchResponse:
    asked = _read_search(request, call.limits)
    collection = open_collection(call, request.collection)
    asked.vector = _read_vector(request, collection)
    asked.rerank = _is_reranked(request, collection)
    _spend(call, asked, collection.info["documents"])
    ranked = rank(collection, Lexicon(call.space), asked, call.checkpoint, call.before_slow_step)
    response = pb.SearchResponse(total=ranked.found.total, context_applied=ranked.context_applied)
    for name, counts in zip(asked.facets, ranked.facets):
        response.facets.add(
            field=name, counts=[{"value": _value(v), "count": n} for v, n in counts]
        )
    passages = request.passages if request.HasField("passages") else 1
    hits = explained_hits(collection, ranked, passages, request.snippet_length or SNIPPET_LENGTH)
    names = [*collection.settings.text_fields]
    _add_hits(call, response, names, hits, wants_passages=request.passages > 0)
    return response


def _spend(call: Call, search: Search, documents: int) -> None:
    """The engine cannot be stopped within a query, and runs the whole of it for each facet."""
    clauses = min(len(search.query.split()), MAX_WORDS) + 1
    if search.filter is not None:
        clauses += count_leaves(search.filter)
        call.spend("filters", seconds=costs.document_filter_seconds(documents, search.filter))
    passes = 1 + len(search.facets) + bool(search.sort) + 2 * bool(search.group_by)
    call.spend("request", seconds=documents * clauses * passes * _CLAUSE_SECONDS)
    if search.rerank:
        call.spend("rerank", seconds=RERANKED * _RERANK_SECONDS)


def _read_vector(request: pb.SearchRequest, collection: Collection) -> np.ndarray | None:
    if not request.vector:
        return None
    if request.like:
        raise InvalidRequest("like", "give a vector or a document to resemble, not both")
    if request.sort and not request.query.strip():
        raise InvalidRequest("sort", "a vector without a query is an order of its own")
    encoder = collection.encoder
    if not (width := encoder.width if encoder else collection.settings.vector_dimensions):
        raise InvalidRequest("vector", "the collection has no vector_dimensions, nor an encoder")
    try:
        vector = own_vector(request.vector[:], width).astype(np.float64)
    except SourceError as error:
        raise InvalidRequest("vector", str(error)) from None
    if not vector.any():
        raise InvalidRequest("vector", "is all zeros, so it has no direction")
    return np.asarray(vector / np.linalg.norm(vector), np.float32)


def _is_reranked(request: pb.SearchRequest, collection: Collection) -> bool:
    has_one = bool(collection.settings.reranker)
    if request.rerank and not has_one:
        raise InvalidRequest("rerank", "the collection was created without a reranker")
    is_wanted = request.rerank if request.HasField("rerank") else has_one and not request.prefix
    return is_wanted and bool(request.query.strip()) and not request.sort


def _read_search(request: pb.SearchRequest, limits: Limits) -> Search:
    limits.check("context_length", len(request.query), "query")
    if request.like and request.query.strip():
        raise InvalidRequest("like", "give a query or a document to resemble, not both")
    for field, amount, most in (
        ("offset", request.offset, MAX_OFFSET),
        ("facets", len(request.facets), MAX_FACETS),
        ("facet_size", request.facet_size, MAX_FACET_SIZE),
        ("passages", request.passages, MOST_PASSAGES),
        ("snippet_length", request.snippet_length, MAX_SNIPPET_LENGTH),
    ):
        if amount > most:
            raise InvalidRequest(field, f"{amount} is over the limit of {most}")
    counts: tuple[Any, ...] = ("facet_size", "snippet_length")
    for field in counts:
        if request.HasField(field) and not getattr(request, field):
            raise InvalidRequest(field, "must be at least 1")
    return Search(
        request.query,
        _read_k(request, limits, MAX_K),
        request.offset,
        requests.read_optional_context(request, limits),
        read_filter(request.filters) if request.HasField("filters") else None,
        request.prefix,
        request.sort,
        request.facets,
        request.facet_size or Search.facet_size,
        request.like,
        request.group_by,
        operators=request.operators or not request.HasField("operators"),
    )


def _value(value: Value) -> dict[str, Any]:
    if value is None:
        return {}
    if isinstance(value, str | bool):
        return {"text" if isinstance(value, str) else "boolean": value}
    if isinstance(value, int) and -(2**63) <= value < 2**64:
        return {"integer" if value < 2**63 else "large_integer": value}
    return {"number": value}


def _add_hits(
    call: Call,
    response: pb.SearchResponse,
    names: list[str],
    hits: Iterable[Hit],
    *,
    wants_passages: bool,
) -> None:
    """Every hit gets its id and score. What room is left goes to the best hits' details.

    A passage that the caller did not ask for goes first, and leaves its hit whole.
    """
    room = call.limits.message_bytes - response.ByteSize() - _FRAMING_BYTES
    unpaced = 0  # characters
    for id_, others, score, explanation, passages, cosine in hits:
        field, snippet, start, marks, matches, _ = explanation
        fields = _JSON.encode(others) if others else "{}"
        length = sum([len(passage.text) for passage in passages])
        unpaced += len(fields) + len(snippet) + length + 1000
        if unpaced > 30_000:
            call.checkpoint()
            unpaced = 0
        # One document's huge fields must not crowd out the snippets of those after it.
        fits = len(fields) <= room // 2
        room -= len(fields) * fits + len(snippet) + length * wants_passages
        hit = response.hits.add(
            id=id_,
            score=score,
            snippet=snippet,
            snippet_field=names[field],
            snippet_start=start,
            marks=marks,
            fields_json=fields if fits else "{}",
            truncated=not fits,
            encoder_similarity=cosine,
        )
        for (field, start, end), text, worth in passages if room > 0 else ():
            hit.passages.add(text=text, field=names[field], start=start, end=end, score=worth)
        for query_word, word, (reason, similarity, _) in matches:
            hit.matches.add(
                query_word=query_word, word=word, similarity=similarity, reason=_REASONS[reason]
            )
    excess = response.ByteSize() - call.limits.message_bytes + _FRAMING_BYTES
    first, second = ("fields_json", "passages") if wants_passages else ("passages", "fields_json")
    for details in ([first], [second], ["snippet", "snippet_start", "marks", "matches"]):
        for hit in reversed(response.hits) if excess > 0 else ():
            if excess > 0:
                excess -= hit.ByteSize()
                for detail in details:
                    hit.ClearField(detail)
                hit.fields_json = hit.fields_json or "{}"
                hit.truncated |= wants_passages or details != ["passages"]
                excess += hit.ByteSize()


def _read_k(request: Any, limits: Limits, most: int) -> int:
    if request.k > most:
        raise InvalidRequest("k", f"{request.k} is over this method's limit of {most}")
    return requests.read_k(request, limits)


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["SearchService"],
    {"Expand": expand_query, "Embed": embed_texts, "Search": search, **collection_service.HANDLERS},
)
