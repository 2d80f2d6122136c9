"""Responses → results. Each reader is given all the responses of a call."""

import json
import math
import struct
from collections.abc import Mapping, Sequence
from typing import Any

from polyseme import results
from polyseme.results import ScoredWord
from polyseme.v1 import polyseme_pb2 as pb
from polyseme.v1.search_pb2 import UpsertDocumentsResponse


def description(responses: Sequence[pb.DescribeResponse]) -> results.Description:
    (reply,) = responses
    return results.Description(
        name=reply.name,
        size=reply.size,
        dimensions=reply.dimensions,
        precision=reply.precision,
        index=reply.index.kind,
        recall=round(reply.index.recall, 4),
        senses=reply.senses.count,
        reconstruction_cosine=round(reply.senses.reconstruction_cosine, 4),
        senses_per_word=round(reply.senses.per_word, 2),
        unused_senses=reply.senses.unused,
        subsets=reply.subsets[:],
        collections=reply.collections[:],
        spaces=reply.spaces[:],
        limits={field.name: value for field, value in reply.limits.ListFields()},
        space_version=reply.space_version,
        keys=reply.keys,
        fields={field.name: field.types[:] for field in reply.fields},
        uncompacted_writes=reply.uncompacted_writes,
        shards=[results.Shard(each.size, each.replicas, each.ready) for each in reply.shards],
        metric=reply.metric,
        context_model=reply.context_model,
        field_values={
            field.name: {each.text: each.count for each in field.texts}
            for field in reply.fields
            if field.texts
        },
    )


def vectors(responses: Sequence[pb.VectorsResponse]) -> results.Vectors:
    found = [vector for reply in responses for vector in reply.vectors]
    packed = [each.packed_values or _packed(each.values) for each in found]
    result = results.Vectors(packed, responses[0].dimensions)
    result.words = [vector.word for vector in found]
    result.ranks = [vector.rank for vector in found]
    result.guessed_words = [vector.word for vector in found if vector.guessed]
    result.space_version = responses[0].space_version
    return result


def words(responses: Sequence[pb.WordsResponse]) -> list[str]:
    return [word for reply in responses for word in reply.words[:]]


def distances(responses: Sequence[pb.WordsResponse]) -> results.Distances:
    result = results.Distances(each for reply in responses for each in reply.distances[:])
    result.words, result.space_version = words(responses), responses[0].space_version
    return result


def neighbors(
    with_fields: bool,
    responses: Sequence[pb.NeighborsResponse | pb.ApplyRelationResponse],
) -> results.Neighbors:
    return neighborhood(responses[0].result, responses[0].space_version, with_fields)


def neighbors_batch(
    with_fields: list[bool], responses: Sequence[pb.NeighborsBatchResponse]
) -> results.Rankings[Any]:
    version = responses[0].space_version
    found = [result for reply in responses for result in reply.results]
    answers: list[Any] = [
        None if each.missing else neighborhood(each, version, asked)
        for each, asked in zip(found, with_fields)
    ]
    return results.Rankings(answers)


def similarities(
    pairs: list[list[Any]], responses: Sequence[pb.SimilarityResponse]
) -> results.Similarities:
    (reply,) = responses
    scores: list[Any] = [None if math.isnan(score) else score for score in reply.scores[:]]
    result = results.Similarities(scores)
    result.pairs, result.guessed_words = pairs, reply.guessed_words[:]
    result.resolved = dict(reply.resolved)
    result.skipped_words = reply.skipped_words[:]
    result.context_applied = reply.context_applied
    result.space_version = reply.space_version
    return result


def substitutes(responses: Sequence[pb.SubstitutesResponse]) -> results.Substitutes:
    return _substitution(responses[0].result, responses[0].space_version)


def substitutes_batch(responses: Sequence[pb.SubstitutesBatchResponse]) -> results.Rankings[Any]:
    found = [(result, reply.space_version) for reply in responses for result in reply.results]
    answers: list[Any] = [None if each.missing else _substitution(each, v) for each, v in found]
    return results.Rankings(answers)


def contextualized(responses: Sequence[pb.ContextualizeResponse]) -> results.Contextualized:
    (reply,) = responses
    return results.Contextualized(
        reply.word,
        reply.vector[:],
        _senses(reply),
        reply.skipped_words[:],
        reply.context_applied,
        reply.space_version,
    )


def discrimination(responses: Sequence[pb.DiscriminateResponse]) -> results.Discrimination:
    (reply,) = responses
    return results.Discrimination(
        reply.word,
        reply.labels[0].name,
        {label.name: label.score for label in reply.labels},
        reply.skipped_words[:],
        reply.context_applied,
        reply.space_version,
    )


def rankings(
    with_fields: bool, responses: Sequence[pb.TopWordsResponse]
) -> results.Rankings[results.Ranking]:
    found = results.Rankings[results.Ranking]()
    for reply in responses:
        for message in reply.rankings:
            found.append(ranking := results.Ranking(_scored_words(message.words)))
            ranking.space_version = reply.space_version
            if with_fields:
                ranking.fields = _fields(message.words)
    return found


def relation_scores(
    words: list[str], responses: Sequence[pb.ScoreRelationResponse]
) -> results.RelationScores:
    (reply,) = responses
    resolved = dict(zip(words, words))
    resolved.update(_dict(reply.resolved))
    return results.RelationScores(reply.scores[:], resolved, reply.space_version)


def upserted(responses: Sequence[pb.UpsertResponse | UpsertDocumentsResponse]) -> results.Upserted:
    added = sum(reply.added for reply in responses)
    return results.Upserted(added, sum(reply.replaced for reply in responses))


def subset(info: pb.SubsetInfo) -> results.Subset:
    return results.Subset(
        info.name, info.dimensions[:], info.index.kind, round(info.index.recall, 4)
    )


def neighborhood(
    message: pb.Neighborhood, space_version: str, with_fields: bool
) -> results.Neighbors:
    result = results.Neighbors(_scored_words(message.neighbors))
    result.resolved = _dict(message.resolved)
    result.skipped_words = message.skipped_words[:]
    result.guessed_words = message.guessed_words[:]
    result.context_applied = message.context_applied
    result.space_version = space_version
    if with_fields:
        result.fields = _fields(message.neighbors)
    return result


def _packed(values: Sequence[float]) -> bytes:
    """A server from before `packed` sends these."""
    return struct.pack(f"<{len(values)}f", *values)


def _substitution(message: pb.Substitution, space_version: str) -> results.Substitutes:
    result = results.Substitutes(_scored_words(message.words))
    result.senses, result.model = _senses(message), message.model
    result.resolved, result.guessed_words = _dict(message.resolved), []
    result.skipped_words = message.skipped_words[:]
    result.context_applied = message.context_applied
    result.space_version = space_version
    return result


def _senses(message: pb.ContextualizeResponse | pb.Substitution) -> list[results.Sense]:
    version = message.senses_version

    def sense_id(number: int) -> results.SenseId:
        id_ = results.SenseId(number)
        id_.senses_version = version
        return id_

    return [
        results.Sense(sense_id(s.id), s.words[:], s.before, s.after, [*map(sense_id, s.members[:])])
        for s in message.senses
    ]


def _scored_words(messages: Sequence[pb.ScoredWord]) -> list[ScoredWord]:
    make = tuple.__new__  # A named tuple's own constructor takes twice as long.
    return [make(ScoredWord, (item.word, item.score, item.rank)) for item in messages[:]]


def _dict(pairs: Mapping[str, str]) -> dict[str, str]:
    """`dict` would go through protobuf's slow `keys`."""
    return {key: pairs[key] for key in pairs} if pairs else {}


def _fields(messages: Sequence[pb.ScoredWord]) -> list[dict[str, Any]]:
    return [json.loads(item.fields_json) for item in messages]
