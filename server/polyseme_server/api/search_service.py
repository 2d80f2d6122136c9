"""The handlers of SearchService."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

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
from polyseme_server.documents.ranking.search import Ranking, Search, rank
from polyseme_server.documents.ranking.snippets import Explainer
from polyseme_server.documents.ranking.words import Reason
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.words import MAX_WORDS
from polyseme_server.errors import InvalidRequest, Unsupported
from polyseme_server.fields.filters import count_leaves
from polyseme_server.fields.values import Value
from polyseme_server.vectors.space.text import tokenize

MAX_K = 1000
MAX_OFFSET = 10_000
MAX_FACETS = 20
MAX_FACET_SIZE = 10_000

_CLAUSE_SECONDS = 1e-8  # for each document, at worst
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
    _spend(call, asked, collection.info["documents"])
    ranked = rank(collection, Lexicon(call.space), asked, call.checkpoint)
    response = pb.SearchResponse(total=ranked.found.total, context_applied=ranked.context_applied)
    for name, counts in zip(asked.facets, ranked.facets):
        response.facets.add(
            field=name, counts=[{"value": _value(v), "count": n} for v, n in counts]
        )
    _add_hits(call, response, collection, ranked)
    return response


def _spend(call: Call, search: Search, documents: int) -> None:
    """The engine cannot be stopped within a query, and runs the whole of it for each facet."""
    clauses = min(len(search.query.split()), MAX_WORDS) + 1
    if search.filter is not None:
        clauses += count_leaves(search.filter)
    passes = 1 + len(search.facets) + bool(search.sort)
    call.spend("request", seconds=documents * clauses * passes * _CLAUSE_SECONDS)


def _read_search(request: pb.SearchRequest, limits: Limits) -> Search:
    limits.check("context_length", len(request.query), "query")
    if request.like and request.query.strip():
        raise InvalidRequest("like", "give a query or a document to resemble, not both")
    for field, amount, most in (
        ("offset", request.offset, MAX_OFFSET),
        ("facets", len(request.facets), MAX_FACETS),
        ("facet_size", request.facet_size, MAX_FACET_SIZE),
    ):
        if amount > most:
            raise InvalidRequest(field, f"{amount} is over the limit of {most}")
    if request.HasField("facet_size") and not request.facet_size:
        raise InvalidRequest("facet_size", "must be at least 1")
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
    call: Call, response: pb.SearchResponse, collection: Collection, ranked: Ranking
) -> None:
    """Every hit gets its id and score. What room is left goes to the best hits' details."""
    settings, (positions, scores, _) = collection.settings, ranked.found
    explainer, names = Explainer(collection.analyzer, ranked.words), [*settings.text_fields]
    room = call.limits.message_bytes - response.ByteSize() - _FRAMING_BYTES
    unpaced = 0  # characters
    for position, score in zip(positions, scores):
        record = collection.read(position)
        texts = settings.texts(record)
        if (unpaced := unpaced + sum(map(len, texts)) + 500) > 20_000:
            call.checkpoint()
            unpaced = 0
        field, snippet, start, marks, matches = explainer.explain(texts)
        others = settings.other_fields(record)
        fields = _JSON.encode(others) if others else "{}"
        # One document's huge fields must not crowd out the snippets of those after it.
        fits = len(fields) <= room // 2
        room -= len(fields) * fits + len(snippet)
        hit = response.hits.add(
            id=record.id,
            score=score,
            snippet=snippet,
            snippet_field=names[field],
            snippet_start=start,
            marks=marks,
            fields_json=fields if fits else "{}",
            truncated=not fits,
            encoder_similarity=ranked.cosines.get(position),
        )
        for query_word, word, (reason, similarity, _) in matches:
            hit.matches.add(
                query_word=query_word, word=word, similarity=similarity, reason=_REASONS[reason]
            )
    excess = response.ByteSize() - call.limits.message_bytes + _FRAMING_BYTES
    for details in (["fields_json"], ["snippet", "snippet_start", "marks", "matches"]):
        for hit in reversed(response.hits) if excess > 0 else ():
            if excess > 0:
                excess -= hit.ByteSize()
                for detail in details:
                    hit.ClearField(detail)
                hit.fields_json, hit.truncated = "{}", True
                excess += hit.ByteSize()


def _read_k(request: Any, limits: Limits, most: int) -> int:
    if request.k > most:
        raise InvalidRequest("k", f"{request.k} is over this method's limit of {most}")
    return requests.read_k(request, limits)


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["SearchService"],
    {"Expand": expand_query, "Embed": embed_texts, "Search": search, **collection_service.HANDLERS},
)
