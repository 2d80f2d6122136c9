"""The clients' methods about texts and documents. Each takes `timeout`, in seconds."""

import json
from collections.abc import Iterable, Mapping, Sequence

from polyseme import _requests
from polyseme._call import Call
from polyseme._requests import Context
from polyseme.errors import invalid
from polyseme.search_results import (
    Embedding,
    Embeddings,
    Expansion,
    Expansions,
    Hit,
    Hits,
    Match,
    RelatedWord,
)
from polyseme.v1 import search_pb2 as pb

FieldValue = str | int | float | bool | None

_TEXTS_PER_CALL = 1000
_CHARACTERS_PER_CALL = 500_000  # These fit one message, at four bytes each.


def expand(
    query: str,
    k: int | None = None,
    context: Context | None = None,
    max_rank: int | None = None,
    *,
    timeout: float | None = None,
) -> Call[Expansions]:
    """Up to k related words (5 by default) for each content word, in the query's sense of it."""
    request = pb.ExpandRequest(
        query=query, k=k, context=_requests.context(context), max_rank=max_rank
    )
    return Call("Expand", [request], _expansions, timeout)


def embed(texts: Iterable[str], *, timeout: float | None = None) -> Call[Embeddings]:
    """A vector for each text, with frequent words weighted down, and its unknown words."""
    requests, size = [pb.EmbedRequest()], 0
    for text in [texts] if isinstance(texts, str) else texts:
        if size > _CHARACTERS_PER_CALL or len(requests[-1].texts) == _TEXTS_PER_CALL:
            requests.append(pb.EmbedRequest())
            size = 0
        requests[-1].texts.append(text)
        size += len(text)
    return Call("Embed", requests, _embeddings, timeout, patience=min(len(requests), 10))


def search(
    query: str,
    collection: str | None = None,
    k: int | None = None,
    context: Context | None = None,
    filters: Mapping[str, FieldValue] | None = None,
    *,
    timeout: float | None = None,
) -> Call[Hits]:
    """The k documents (10 by default) that answer the query best, and why each does.

    `collection` may be left out when there is only one. `context` selects the query's sense.
    `filters` gives the values that fields must equal.
    """
    request = pb.SearchRequest(
        collection=collection, query=query, k=k, context=_requests.context(context)
    )
    for name, value in (filters or {}).items():
        request.filters[name] = _filter_text(value)
    return Call("Search", [request], _hits, timeout)


def _filter_text(value: FieldValue) -> str:
    if isinstance(value, str):
        return value
    if not isinstance(value, int | float | None):
        raise invalid("filters", f"a value must be text or a number, not {type(value).__name__}")
    return json.dumps(value)


def _expansions(responses: Sequence[pb.ExpandResponse]) -> Expansions:
    (reply,) = responses
    result = Expansions(
        Expansion(each.word, each.known, [RelatedWord(r.word, r.weight) for r in each.related])
        for each in reply.expansions
    )
    result.space_version = reply.space_version
    return result


def _embeddings(responses: Sequence[pb.EmbedResponse]) -> Embeddings:
    result = Embeddings(
        Embedding(None if each.no_known_word else each.values[:], each.unknown_words[:])
        for reply in responses
        for each in reply.embeddings
    )
    result.space_version = responses[0].space_version
    return result


def _hits(responses: Sequence[pb.SearchResponse]) -> Hits:
    (reply,) = responses
    result = Hits(map(_hit, reply.hits[:]))
    result.context_applied = reply.context_applied
    result.space_version = reply.space_version
    return result


def _hit(hit: pb.Hit) -> Hit:
    marks, fields = hit.marks[:], hit.fields_json
    return Hit(
        hit.id,
        hit.score,
        hit.snippet,
        hit.snippet_start,
        list(zip(marks[::2], marks[1::2])),
        [Match(match.query_word, match.word, match.similarity) for match in hit.matches[:]],
        json.loads(fields) if fields != "{}" else {},
        hit.truncated,
    )
