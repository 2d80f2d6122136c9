"""The clients' methods that find the words that fit a sentence."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from polyseme import _arguments, _replies, _requests, results
from polyseme._arguments import Key, is_chosen, is_one
from polyseme._call import Call
from polyseme._vocabulary_calls import Missing
from polyseme.errors import invalid
from polyseme.v1 import polyseme_pb2 as pb

_OPTIONS = ("word", "sentence", "at", "k", "max_rank")


def substitutes(
    word: Key,
    sentence: str,
    k: int | None = None,
    at: int | None = None,
    max_rank: int | None = None,
    *,
    timeout: float | None = None,
) -> Call[results.Substitutes]:
    """Up to k words (10 by default) that could stand in the word's place in the sentence.

    They have its part of speech, inflection and capitals. If the sentence has the word more than
    once, `at` says which: it is the word's offset, as `sentence.index` gives it.
    """
    request = pb.SubstitutesRequest(query=_query(word, sentence, at, k, max_rank))
    return Call("Substitutes", [request], _replies.substitutes, timeout)


def substitutes_batch(
    queries: Iterable[Sequence[Any] | Mapping[str, Any]],
    k: int | None = None,
    *,
    max_rank: int | None = None,
    missing: Missing = "error",
    timeout: float | None = None,
) -> Call[results.Rankings[results.Substitutes]]:
    """One list for each `(word, sentence)`, `(word, sentence, at)`, or dict of arguments.

    `missing="skip"` gives None for a word that the space lacks.
    """
    skip = is_chosen(missing, "missing", "skip")
    shared: dict[str, Any] = {"at": None, "k": k, "max_rank": max_rank}
    requests = _requests.batches(
        lambda: pb.SubstitutesBatchRequest(skip_missing=skip),
        queries,
        lambda message, query: message.CopyFrom(_query(**(shared | _options(query)))),
    )
    return Call("SubstitutesBatch", requests, _replies.substitutes_batch, timeout, patience=10)


def _options(query: Any) -> dict[str, Any]:
    if isinstance(query, Mapping):
        if {"word", "sentence"} <= query.keys() <= {*_OPTIONS}:
            return dict(query)
    elif not is_one(query) and len(values := list(query)) in (2, 3):
        return dict(zip(_OPTIONS, values))
    expected = f"(word, sentence), (word, sentence, at) or a dict of {', '.join(_OPTIONS)}"
    raise invalid("queries", f"expected {expected}, but found {query!r:.60}")


def _query(
    word: Key, sentence: str, at: int | None, k: int | None, max_rank: int | None
) -> pb.SubstitutesQuery:
    if not isinstance(sentence, str):
        raise invalid("sentence", f"expected text, but found {sentence!r:.60}")
    key = _arguments.key(word, "word")
    return pb.SubstitutesQuery(word=key, sentence=sentence, at=at, k=k, max_rank=max_rank)
