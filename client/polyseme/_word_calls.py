"""The clients' methods about words. Each takes `timeout`, in seconds, in place of the client's."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from polyseme import _arguments, _filters, _replies, _requests, results
from polyseme._arguments import Key, Keys, is_chosen, is_one
from polyseme._call import Call
from polyseme._filters import Filters
from polyseme._requests import Context, Dimensions, Method, Query, Words
from polyseme._vocabulary_calls import Missing, Unknown
from polyseme.errors import invalid
from polyseme.relations import Interchangeable, Opposite, Relation, Relative
from polyseme.v1 import polyseme_pb2 as pb

_TOP_WORDS_PER_CALL = 20_000  # These fit one message.


def describe(*, field_values: int = 0, timeout: float | None = None) -> Call[results.Description]:
    """Facts about the space, and the server's limits.

    `field_values` asks for so many of each field's commonest texts, with their counts.
    """
    if field_values < 0:
        raise invalid("field_values", f"must not be negative, but is {field_values}")
    request = pb.DescribeRequest(field_values=field_values)
    return Call("Describe", [request], _replies.description, timeout)


def neighbors(
    word: Words | None = None,
    k: int | None = None,
    context: Context | None = None,
    method: Method | None = None,
    dimensions: Dimensions | None = None,
    subset: str | None = None,
    max_rank: int | None = None,
    exact: bool = False,
    *,
    positive: Words | None = None,
    negative: Words | None = None,
    vector: Iterable[float] | None = None,
    sense: int | None = None,
    allow: Keys | None = None,
    exclude: Keys | None = None,
    min_score: float | None = None,
    filters: Filters | None = None,
    with_fields: bool = False,
    group_by: str | None = None,
    offset: int | None = None,
    cosmul: bool = False,
    unknown: Unknown | None = None,
    timeout: float | None = None,
) -> Call[results.Neighbors]:
    """The k words (10 by default) nearest to a word, to weighted words, or to a vector.

    `context` or `sense` selects a meaning. `dimensions` or a stored `subset` narrows the space.
    `filters`, `max_rank`, `allow`, `exclude` and `min_score` narrow the candidates. `exact` skips
    the index. `cosmul` multiplies the words' cosines. `unknown="guess"` makes up a vector for a
    word that the space lacks. `group_by` keeps only the nearest entry for each value of a field,
    and `offset` passes over the first results.
    """
    options = dict(locals())
    del options["timeout"]
    request = pb.NeighborsRequest()
    _requests.fill_query(request.query, options)
    return Call("Neighbors", [request], partial(_replies.neighbors, with_fields), timeout)


def neighbors_batch(
    queries: Iterable[Query],
    k: int | None = None,
    *,
    missing: Missing = "error",
    timeout: float | None = None,
    **shared: Any,
) -> Call[results.Rankings[results.Neighbors]]:
    """One list for each query: a word, a vector, or a dict of arguments of `neighbors`.

    Further arguments of `neighbors` apply to every query that does not give them itself.
    `missing="skip"` gives None for a query with an unknown word.
    """
    shared = _requests.shared_options(shared | {"k": k})
    requests = _requests.batches(
        pb.NeighborsBatchRequest,
        queries,
        lambda message, query: _requests.fill_query(message, _requests.options(query, shared)),
    )
    for request in requests:
        request.skip_missing = is_chosen(missing, "missing", "skip")
    with_fields = [query.with_fields for request in requests for query in request.queries]
    read = partial(_replies.neighbors_batch, with_fields)
    return Call("NeighborsBatch", requests, read, timeout, patience=10)


def similarity(
    pairs: Iterable[Iterable[Keys]],
    context: Context | None = None,
    method: Method | None = None,
    dimensions: Dimensions | None = None,
    subset: str | None = None,
    *,
    unknown: Unknown = "error",
    missing: Missing = "error",
    timeout: float | None = None,
) -> Call[results.Similarities]:
    """The score of each pair of words. A list in a word's place stands for its words' mean.

    `context` selects the sense of the first. `unknown` and `missing` are as for `vectors`.
    """
    if is_one(pairs):
        raise invalid("pairs", f"expected a list such as [('apple', 'pear')], but found {pairs!r}")
    request = pb.SimilarityRequest(
        context=_requests.context(context),
        method=_requests.method(method),
        subset=_requests.subset(dimensions, subset),
        guess_unknown=is_chosen(unknown, "unknown", "guess"),
        skip_missing=is_chosen(missing, "missing", "skip"),
    )
    asked = []
    for pair in _arguments.rows(pairs):
        if is_one(pair) or len(sides := list(pair)) != 2:
            raise invalid("pairs", f"expected pairs of words, but found {pair!r:.60}")
        asked.append(
            [(_arguments.key if is_one(s) else _arguments.keys)(s, "pairs") for s in sides]
        )
        fields: dict[str, Any] = {}
        for name, side in zip(("first", "second"), asked[-1]):
            fields |= {name: side} if is_one(side) else {f"{name}_set": _requests.context(side)}
        request.pairs.add(**fields)
    return Call("Similarity", [request], partial(_replies.similarities, asked), timeout)


def contextualize(
    word: Key,
    context: Context | None = None,
    method: Method | None = None,
    *,
    all_senses: bool = False,
    timeout: float | None = None,
) -> Call[results.Contextualized]:
    """The word's vector in the context, and its senses before and after. No context lists them."""
    request = pb.ContextualizeRequest(
        word=_arguments.key(word, "word"),
        context=_requests.context(context),
        method=_requests.method(method),
        all_senses=all_senses,
    )
    return Call("Contextualize", [request], _replies.contextualized, timeout)


def discriminate(
    word: Key,
    context: Context,
    labels: Mapping[str, str | Iterable[Context]],
    method: Method | None = None,
    *,
    timeout: float | None = None,
) -> Call[results.Discrimination]:
    """The label whose examples (sentences or word lists) use the word as the context does."""
    request = pb.DiscriminateRequest(
        word=_arguments.key(word, "word"),
        context=_requests.context(context),
        method=_requests.method(method),
    )
    for name, examples in labels.items():
        listed = [examples] if isinstance(examples, str) else examples
        request.labels.add(
            name=_arguments.key(name, "labels"), examples=map(_requests.context, listed)
        )
    return Call("Discriminate", [request], _replies.discrimination, timeout)


def top_words(
    dimension: int | None = None,
    k: int | None = None,
    *,
    sense: int | None = None,
    lowest: bool = False,
    max_rank: int | None = None,
    filters: Filters | None = None,
    with_fields: bool = False,
    timeout: float | None = None,
) -> Call[results.Ranking]:
    """The k words (10 by default) at either end of a dimension, or strongest in a sense."""
    call = top_words_batch(
        [] if dimension is None else [dimension],
        k,
        senses=[] if sense is None else [sense],
        lowest=lowest,
        max_rank=max_rank,
        filters=filters,
        with_fields=with_fields,
    )
    return Call(call.method, call.requests, lambda replies: call.read(replies)[0], timeout)


def top_words_batch(
    dimensions: Iterable[int] = (),
    k: int | None = None,
    *,
    senses: Iterable[int] = (),
    lowest: bool = False,
    max_rank: int | None = None,
    filters: Filters | None = None,
    with_fields: bool = False,
    timeout: float | None = None,
) -> Call[results.Rankings[results.Ranking]]:
    """As `top_words`, with one list for each dimension or sense."""
    dimensions, senses = list(dimensions), list(senses)
    step = max(1, _TOP_WORDS_PER_CALL // max(int(k or 1), 1))
    requests = [
        pb.TopWordsRequest(
            dimensions=dimensions[start : start + step],
            senses=senses[start : start + step],
            k=k,
            lowest=bool(lowest),
            max_rank=max_rank,
            filters=None if filters is None else _filters.message(filters),
            with_fields=with_fields,
            senses_version=_requests.senses_version(senses),
        )
        for start in range(0, max(len(dimensions), len(senses), 1), step)
    ]
    return Call("TopWords", requests, partial(_replies.rankings, with_fields), timeout, patience=10)


def interchangeable(words: Keys, *, timeout: float | None = None) -> Call[results.RelationScores]:
    """Scores each dimension by how far the words agree in it and stand out."""
    return _score(Interchangeable(words), timeout)


def opposite(
    positive: Keys,
    negative: Keys,
    two_sided: bool = False,
    *,
    timeout: float | None = None,
) -> Call[results.RelationScores]:
    """Scores each dimension by how well it separates the sets: either way round if `two_sided`."""
    return _score(Opposite(positive, negative, two_sided), timeout)


def relative(
    concept: Key, members: Keys, *, timeout: float | None = None
) -> Call[results.RelationScores]:
    """Scores each dimension by how large and steady the step from member to concept is."""
    return _score(Relative(concept, members), timeout)


def apply_relative(
    concept: Key,
    members: Keys,
    word: Key,
    k: int | None = None,
    *,
    top_dimensions: int | None = None,
    max_rank: int | None = None,
    timeout: float | None = None,
) -> Call[results.Neighbors]:
    """What is to the word as the concept is to its members, by the relation's top dimensions."""
    request = pb.ApplyRelationRequest(
        relative=Relative(concept, members).message.relative,
        word=_arguments.key(word, "word"),
        top_dimensions=top_dimensions,
        k=k,
        max_rank=max_rank,
    )
    return Call("ApplyRelation", [request], partial(_replies.neighbors, False), timeout)


def create_subset(
    name: str, dimensions: Dimensions, *, replace: bool = False, timeout: float | None = None
) -> Call[results.Subset]:
    """Store the dimensions under a name, with an index of their own."""
    request = pb.CreateSubsetRequest(
        name=name, subset=_requests.subset(dimensions), replace=replace
    )
    return Call(
        "CreateSubset",
        [request],
        lambda replies: _replies.subset(replies[0].subset),
        timeout,
        patience=120,
    )


def list_subsets(*, timeout: float | None = None) -> Call[list[results.Subset]]:
    """The stored subsets, by name."""
    return Call(
        "ListSubsets",
        [pb.ListSubsetsRequest()],
        lambda replies: [_replies.subset(info) for info in replies[0].subsets],
        timeout,
    )


def delete_subset(name: str, *, timeout: float | None = None) -> Call[None]:
    """Remove a stored subset."""
    request = pb.DeleteSubsetRequest(name=name)
    return Call("DeleteSubset", [request], lambda _: None, timeout, patience=120)


def _score(relation: Relation, timeout: float | None) -> Call[results.RelationScores]:
    request = pb.ScoreRelationRequest(relation=relation.message)
    return Call(
        "ScoreRelation", [request], partial(_replies.relation_scores, relation.words), timeout
    )
