"""The clients' methods that list words, fetch their vectors, and measure between them."""

import math
import operator
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal

from polyseme import _arguments, _replies, _requests, results
from polyseme._arguments import Key, Keys, is_chosen
from polyseme._call import Call
from polyseme._requests import Context
from polyseme.errors import invalid
from polyseme.v1 import polyseme_pb2 as pb

Unknown = Literal["error", "guess"]
Missing = Literal["error", "skip"]

_VECTORS_PER_CALL = 10_000


def vectors(
    words: Keys,
    *,
    standardized: bool = False,
    unknown: Unknown = "error",
    missing: Missing = "error",
    timeout: float | None = None,
) -> Call[results.Vectors]:
    """Each word's vector: as in the source, or standardised per dimension.

    For an unknown word, `unknown="guess"` makes one up, and `missing="skip"` gives None.
    """
    listed = _arguments.keys(words, "words")
    requests = [
        pb.VectorsRequest(
            words=listed[start : start + _VECTORS_PER_CALL],
            standardized=bool(standardized),
            packed=True,
            guess_unknown=is_chosen(unknown, "unknown", "guess"),
            skip_missing=is_chosen(missing, "missing", "skip"),
        )
        for start in range(0, len(listed) or 1, _VECTORS_PER_CALL)
    ]
    return Call("Vectors", requests, _replies.vectors, timeout)


def words(
    start: int = 0,
    count: int | None = 100,
    prefix: str | None = None,
    *,
    timeout: float | None = None,
) -> Call[list[str]]:
    """Words in rank order, passing over the first `start`. `count=None` gives all the rest.

    `prefix` keeps to those that start exactly so.
    """
    request = pb.WordsRequest(start=start, count=count, prefix=prefix)
    return Call("Words", [request], _replies.words, timeout)


def distances(
    origin: Key | Iterable[float], others: Keys | None = None, *, timeout: float | None = None
) -> Call[results.Distances]:
    """1 - cosine, from a word or a vector to each of the others, or to all words in rank order.

    Under another metric it is minus the score, and so the Euclidean distance itself.
    """
    request = _measured_from(origin)
    request.with_distances = True
    if others is not None:
        request.among.CopyFrom(pb.WordList(words=_arguments.keys(others, "others")))
    return Call("Words", [request], _replies.distances, timeout)


def closer_than(word: Key, other: Key, *, timeout: float | None = None) -> Call[list[str]]:
    """The words that are nearer to `word` than `other` is, in rank order."""
    request = _measured_from(word)
    request.closer_than = _arguments.key(other, "other")
    return Call("Words", [request], _replies.words, timeout)


def neighbor_rank(word: Key, other: Key, *, timeout: float | None = None) -> Call[int]:
    """The place of `other` among the neighbors of `word`, from 1."""
    (request,) = closer_than(word, other).requests
    request.count = 0
    return Call("Words", [request], lambda replies: replies[0].total + 1, timeout)


def odd_one_out(words: Keys, *, timeout: float | None = None) -> Call[str]:
    """The word least like the mean of them all. Those that the space lacks take no part."""
    call = vectors(listed := _arguments.keys(words, "words"), missing="skip")
    return Call(call.method, call.requests, partial(_least_typical, listed), timeout)


def word_movers_distance(
    first: Context, second: Context, *, timeout: float | None = None
) -> Call[float]:
    """Between two texts or lists of words. It is infinite if the space has no word of one."""
    request = pb.SimilarityRequest(word_movers=True)
    request.pairs.add(first_set=_requests.context(first), second_set=_requests.context(second))
    return Call("Similarity", [request], lambda replies: replies[0].scores[0], timeout)


def _measured_from(origin: Key | Iterable[float]) -> pb.WordsRequest:
    if _arguments.is_one(origin):
        return pb.WordsRequest(from_word=_arguments.key(origin, "word"))
    return pb.WordsRequest(from_vector=_arguments.numbers(origin, "vector"))


def _least_typical(asked: list[str], responses: Sequence[pb.VectorsResponse]) -> str:
    known = [(word, row) for word, row in zip(asked, _replies.vectors(responses)) if any(row or ())]
    if not known:
        raise invalid("words", "the space has a vector for none of them")
    lengths = [math.hypot(*row) for _, row in known]
    units = [[value / length for value in row] for (_, row), length in zip(known, lengths)]
    total = list(map(math.fsum, zip(*units)))
    likeness = [math.fsum(map(operator.mul, unit, total)) for unit in units]
    return min(zip(likeness, (word for word, _ in known)))[1]
