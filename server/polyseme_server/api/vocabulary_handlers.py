"""The handlers that list words, and give their vectors."""

import itertools
from collections.abc import Iterator

import numpy as np

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api.call import Call
from polyseme_server.errors import InvalidRequest
from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.space import listing, unknown
from polyseme_server.vectors.space.queries import Remarks

_WORDS_AT_ONCE = 4096
_RANK_BYTES = 24  # for each entry while all are gone through
_DISTANCE_VALUE_SECONDS = 1e-9


def vectors(call: Call, request: pb.VectorsRequest) -> Iterator[pb.VectorsResponse]:
    size = 4 * call.space.width
    for some in call.in_replies(_word_vectors(call, request), lambda each: size + len(each[0])):
        response = pb.VectorsResponse(dimensions=call.space.width)
        for word, rank, vector in some:
            if vector is None:
                response.vectors.add(word=word, rank=rank, missing=True)
                continue
            if request.standardized:
                vector = call.space.model.scale.standardize(vector)
            added = response.vectors.add(word=word, rank=rank)
            if request.packed:
                added.packed_values = vector.astype("<f4", copy=False).tobytes()
            else:
                added.values.extend(vector.tolist())
            if rank == MISSING:
                added.guessed = True
        yield response


def words(call: Call, request: pb.WordsRequest) -> Iterator[pb.WordsResponse]:
    for field in ("start", "count"):
        if (number := getattr(request, field)) < 0:
            raise InvalidRequest(field, f"must not be negative, but is {number}")
    stop = request.start + request.count if request.HasField("count") else None
    ranks, distances, total = _listed(call, request, stop)
    page = slice(request.start, stop)
    ranks, distances = ranks[page], distances[page] if request.with_distances else distances[:0]
    starts, sent = range(0, len(ranks), _WORDS_AT_ONCE), 0
    parts = (call.space.keys(ranks[start : start + _WORDS_AT_ONCE]) for start in starts)
    for keys in call.in_replies(itertools.chain.from_iterable(parts), len):
        yield pb.WordsResponse(
            words=keys, distances=distances[sent : sent + len(keys)].tolist(), total=total
        )
        sent += len(keys)


def _word_vectors(
    call: Call, request: pb.VectorsRequest
) -> Iterator[tuple[str, int, np.ndarray | None]]:
    """Each word as the space spells it, with its rank and its stored or guessed vector."""
    space = call.space
    remarks = Remarks(guess_unknown=request.guess_unknown, skip_missing=request.skip_missing)
    asked = call.limits.words(request.words, "batch_size", "words")
    ranks, guesses = unknown.look_up(space, asked, "words", remarks, call.checkpoint)
    step = max(1, call.limits.streamed_bytes // (4 * space.width or 1))
    for start in range(0, len(asked), step):
        some = ranks[start : start + step]
        stored = iter(space.vectors(some[some != MISSING]))
        for word, rank in zip(asked[start : start + step], some.tolist()):
            vector = guesses.get(word) if rank == MISSING else next(stored)
            yield word if vector is None else remarks.resolved.get(word, word), rank, vector


def _listed(
    call: Call, request: pb.WordsRequest, stop: int | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """Ranks up to `stop` at least, their distances if there is an origin, and the whole count."""
    space, limits = call.space, call.limits
    origin = _origin(call, request)
    if request.HasField("among"):
        if request.prefix:
            raise InvalidRequest("prefix", "give a prefix or the words, not both")
        among = limits.words(request.among.words, "list_size", "among")
        ranks = space.resolve(among, "among", Remarks())
    elif request.prefix or origin or stop is None:
        call.spend("request", memory=space.size * _RANK_BYTES)
        ranks = space.starting_with(limits.word(request.prefix, "prefix"))
    else:
        return listing.first_ranks(space, stop), np.empty(0), space.size
    if origin is None:
        return ranks, np.empty(0), len(ranks)
    call.spend("request", seconds=len(ranks) * space.width * _DISTANCE_VALUE_SECONDS)
    distances = listing.distances(space, origin.vector, ranks, call.checkpoint)
    if request.HasField("closer_than"):
        other = limits.word(request.closer_than, "closer_than")
        is_closer = listing.are_closer(space, origin, other, ranks, distances)
        ranks, distances = ranks[is_closer], distances[is_closer]
    return ranks, distances, len(ranks)


def _origin(call: Call, request: pb.WordsRequest) -> listing.Origin | None:
    if request.HasField("from_word") and request.from_vector:
        raise InvalidRequest("from_vector", "give a word or a vector, not both")
    if request.HasField("from_word"):
        return listing.word_origin(call.space, call.limits.word(request.from_word, "from_word"))
    if request.from_vector:
        return listing.vector_origin(call.space, np.array(request.from_vector))
    if request.with_distances or request.HasField("closer_than"):
        raise InvalidRequest("from_word", "give the word or the vector that distances are from")
    return None
