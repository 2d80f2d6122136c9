"""The clients' methods about texts and searching. Each takes `timeout`, in seconds."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from polyseme import _filters, _requests
from polyseme._arguments import key, numbers
from polyseme._call import Call
from polyseme._filters import Filters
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
    Passage,
    RelatedWord,
)
from polyseme.v1 import search_pb2 as pb

_REASONS = {n: name.removeprefix("MATCH_REASON_").lower() for name, n in pb.MatchReason.items()}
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


def embed(
    texts: Iterable[str], *, collection: str | None = None, timeout: float | None = None
) -> Call[Embeddings]:
    """A vector for each text, with frequent words weighted down, and its unknown words.

    With `collection`, the vectors are those of that collection's encoder.
    """
    requests, size = [pb.EmbedRequest(collection=collection)], 0
    for text in [texts] if isinstance(texts, str) else texts:
        if size > _CHARACTERS_PER_CALL or len(requests[-1].texts) == _TEXTS_PER_CALL:
            requests.append(pb.EmbedRequest(collection=collection))
            size = 0
        requests[-1].texts.append(text)
        size += len(text)
    return Call("Embed", requests, _embeddings, timeout, patience=min(len(requests), 10))


def search(
    query: str = "",
    collection: str | None = None,
    k: int | None = None,
    context: Context | None = None,
    filters: Filters | None = None,
    *,
    offset: int = 0,
    prefix: bool = False,
    sort: str | None = None,
    facets: Iterable[str] = (),
    facet_size: int | None = None,
    like: str | int | None = None,
    group_by: str | None = None,
    passages: int | None = None,
    snippet_length: int | None = None,
    operators: bool = True,
    vector: Iterable[float] | None = None,
    rerank: bool | None = None,
    timeout: float | None = None,
) -> Call[Hits]:
    """The k documents (10 by default) that answer the query best, and why each does.

    `collection` may be left out when there is only one. `context` selects the query's sense.
    `filters` is as {"brand": "a", "price": {"$lt": 20}}; an empty query lists what passes.
    `prefix` completes the last word. `sort` names a field, with "-" before it for falling order.
    `facets` names fields whose values are counted. `like` is the id of a document to resemble.
    `group_by` names a field, and keeps only the best hit for each of its values.
    `passages` is the most that a hit has (1 by default), and `snippet_length` is 240 by default.
    With `operators=False`, quotes make no phrase and a minus excludes nothing.
    `vector` is the query's, for a collection with vectors. It needs no text beside it.
    `rerank` turns the collection's re-ranker on or off. By default it is on, except with `prefix`.
    """
    for name, count in (("offset", offset), ("passages", passages)):
        if count and count < 0:
            raise invalid(name, f"must be at least 0, not {count}")
    if snippet_length and snippet_length < 0:
        raise invalid("snippet_length", f"must be at least 1, not {snippet_length}")
    for name, field in (("sort", sort), ("group_by", group_by)):
        if not isinstance(field, str | None):
            raise invalid(name, f"expected the name of one field, not {field!r:.60}")
    request = pb.SearchRequest(
        collection=collection,
        query=query,
        k=k,
        context=_requests.context(context),
        filters=_filters.message(filters) if filters else None,
        offset=offset,
        prefix=prefix,
        sort=sort,
        facets=[facets] if isinstance(facets, str) else facets,
        facet_size=facet_size,
        like=None if like is None else key(like, "like"),
        group_by=group_by,
        passages=passages,
        snippet_length=snippet_length,
        operators=bool(operators),
        vector=None if vector is None else numbers(vector, "vector"),
    )
    if rerank is not None:
        request.rerank = bool(rerank)
    return Call("Search", [request], _hits, timeout)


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
    result.total = reply.total
    result.facets = {facet.field: _counts(facet) for facet in reply.facets}
    result.context_applied = reply.context_applied
    result.space_version = reply.space_version
    return result


def _counts(facet: pb.Facet) -> dict[Any, int]:
    """To a dict True is 1. Beside that number it is keyed as "true", which filters take too."""
    pairs = [(_value(each.value), each.count) for each in facet.counts]
    counts = dict(pairs)
    if len(counts) == len(pairs):
        return counts
    counts = {}
    for value, count in pairs:
        shown = str(value).lower() if isinstance(value, bool) else value
        counts[shown] = counts.get(shown, 0) + count  # Long texts may be cut alike.
    return counts


def _hit(hit: pb.Hit) -> Hit:
    marks, fields = hit.marks[:], hit.fields_json
    return Hit(
        hit.id,
        hit.score,
        hit.snippet,
        hit.snippet_start,
        list(zip(marks[::2], marks[1::2])),
        [Match(m.query_word, m.word, m.similarity, _REASONS[m.reason]) for m in hit.matches[:]],
        json.loads(fields) if fields != "{}" else {},
        hit.truncated,
        hit.snippet_field,
        hit.encoder_similarity if hit.HasField("encoder_similarity") else None,
        [Passage(p.text, p.field, p.start, p.end, p.score) for p in hit.passages[:]],
    )


def _value(message: Any) -> Any:
    kind = message.WhichOneof("kind")
    return getattr(message, kind) if kind else None
