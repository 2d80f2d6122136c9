"""The part of Similarity that compares sets of words."""

import math

import numpy as np

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api import requests
from polyseme_server.api.call import Call
from polyseme_server.errors import InvalidRequest, within
from polyseme_server.methods import sets
from polyseme_server.vectors.space.queries import Remarks
from polyseme_server.vectors.space.text import tokenize

_MOST_MOVES = 100_000  # pairs of distinct words. The solver cannot be stopped once it has begun.
_MOVE_SECONDS = 1e-5
_VALUE_BYTES = 24  # A vector is copied, and widened to float64.


def has_sets(request: pb.SimilarityRequest) -> bool:
    return request.word_movers or any(
        pair.HasField("first_set") or pair.HasField("second_set") for pair in request.pairs
    )


def compare_sets(call: Call, request: pb.SimilarityRequest, remarks: Remarks) -> list[float]:
    for option in ("context", "method", "subset", "guess_unknown"):
        if any(field.name == option for field, _ in request.ListFields()):
            raise InvalidRequest(option, "is for pairs of single words, not for sets")
    scores, compare = [], _movers_distance if request.word_movers else _cosine_of_means
    for number, pair in enumerate(request.pairs):
        call.checkpoint()
        with within(f"pairs[{number}]"):
            sides = [_known_ranks(call, pair, side, remarks) for side in ("first", "second")]
            held = sum(map(len, sides)) * call.space.width * _VALUE_BYTES
            call.spend("", memory=max(0, held - call.memory))  # One pair is held at a time.
            if all(map(len, sides)):
                scores.append(compare(call, *sides))
            elif request.word_movers or request.skip_missing:
                scores.append(math.inf if request.word_movers else math.nan)
            else:
                side = "second" if len(sides[0]) else "first"
                call.space.resolve(_words(call, pair, side)[:1], side, remarks)  # names the word
                raise InvalidRequest(side, "give at least one word")
    return scores


def _words(call: Call, pair: pb.WordPair, side: str) -> list[str]:
    if not pair.HasField(field := f"{side}_set"):
        return [getattr(pair, side)]
    if getattr(pair, side):
        raise InvalidRequest(side, f"give {side} or {field}, not both")
    given = requests.read_context(getattr(pair, field), field, call.limits)
    return tokenize(given, call.space).words if isinstance(given, str) else list(given)


def _known_ranks(call: Call, pair: pb.WordPair, side: str, remarks: Remarks) -> np.ndarray:
    return call.space.resolve_known(_words(call, pair, side), remarks)


def _cosine_of_means(call: Call, first: np.ndarray, second: np.ndarray) -> float:
    return sets.cosine_of_means(call.space.vectors(first), call.space.vectors(second))


def _movers_distance(call: Call, first: np.ndarray, second: np.ndarray) -> float:
    (ours, our_counts), (theirs, their_counts) = map(np.unique_counts, (first, second))
    if (moves := len(ours) * len(theirs)) > _MOST_MOVES:
        counts = f"{len(ours):,} times {len(theirs):,} distinct words"
        raise InvalidRequest("", f"{counts} is over the limit of {_MOST_MOVES:,}; shorten a text")
    call.spend("", seconds=moves * _MOVE_SECONDS)
    vectors = call.space.vectors
    return sets.word_movers_distance(vectors(ours), our_counts, vectors(theirs), their_counts)
