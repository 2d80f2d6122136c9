"""The handlers of PolysemeService: protobuf in, a question to the space, protobuf out."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api import (
    costs,
    entry_handlers,
    neighbor_handlers,
    requests,
    sense_handlers,
    set_handlers,
    vocabulary_handlers,
)
from polyseme_server.api.call import Call, Joint, Service
from polyseme_server.api.neighbors_stream import neighbors_stream
from polyseme_server.build import subsets
from polyseme_server.errors import InvalidRequest, within
from polyseme_server.fields.filters import Column
from polyseme_server.fields.values import types_of, value_of
from polyseme_server.storage.folder import collection_names
from polyseme_server.vectors.segments.plan import Plan, Ranked
from polyseme_server.vectors.space import dimensions, neighbors
from polyseme_server.vectors.space.queries import Relation, Remarks, SubsetInput

_LEAST_WORD_BYTES = 12  # of a ScoredWord in a reply
_MOST_FIELD_VALUES = 1000
_LONGEST_FIELD_VALUE = 100  # characters


def describe(call: Call, request: pb.DescribeRequest) -> pb.DescribeResponse:
    if request.field_values > _MOST_FIELD_VALUES:
        raise InvalidRequest("field_values", f"is over the limit of {_MOST_FIELD_VALUES:,}")
    limits = pb.Limits(**dataclasses.asdict(call.limits))
    response = pb.DescribeResponse(spaces=call.registry.names, limits=limits)
    if model := call.registry.context_model:
        response.context_model = model.name
    if not request.space and len(response.spaces) != 1:
        return response
    space = call.space
    response.name = space.name
    response.size, response.dimensions = space.size, space.width
    response.precision, response.keys = space.model.precision.name, space.build.info.keys
    response.metric = str(space.model.metric)
    response.uncompacted_writes = space.log_end.records
    is_sharded = space.folder.shard_count()  # Describe must answer while a shard is down.
    for field in sorted(space.schema.fields.values(), key=lambda field: field.name):
        if types := types_of(field.tags if is_sharded else field.live_tags):
            info = response.fields.add(name=field.name, types=sorted(types))
            if request.field_values and "text" in types:
                info.texts.extend(_commonest_texts(call, field.folded, request.field_values))
    response.index.CopyFrom(_index_info(space.folder.info["index"]))
    if facts := space.folder.info["senses"]:
        for name in ("count", "reconstruction_cosine", "per_word", "unused"):
            setattr(response.senses, name, facts[name])
        response.senses.version = space.model.senses_version
    for state in space.build.built.shard_states():
        response.shards.add(**state._asdict())
    response.subsets.extend(space.subsets.names())
    response.collections.extend(collection_names(space.folder))
    return response


def _commonest_texts(call: Call, field: str, size: int) -> list[pb.TextCount]:
    counts: Counter[str] = Counter()
    for segment in call.space.segments:
        call.checkpoint()
        counts.update(segment.commonest(Column(field, "text"), _MOST_FIELD_VALUES))
    texts = [(str(value_of(("text", key))), count) for key, count in counts.most_common(size)]
    return [pb.TextCount(text=t, count=n) for t, n in texts if len(t) <= _LONGEST_FIELD_VALUE]


def similarity(call: Call, request: pb.SimilarityRequest) -> pb.SimilarityResponse:
    limits = call.limits
    remarks = Remarks(guess_unknown=request.guess_unknown, skip_missing=request.skip_missing)
    firsts = limits.words((pair.first for pair in request.pairs), "batch_size", "pairs")
    seconds = limits.words((pair.second for pair in request.pairs), "batch_size", "pairs")
    if (context := requests.read_optional_context(request, limits)) is not None:
        call.spend("pairs", seconds=costs.reading_seconds(call.space, context, len(firsts)))
    if set_handlers.has_sets(request):
        scores = set_handlers.compare_sets(call, request, remarks)
    else:
        call.space.expect(itertools.chain(firsts, seconds))
        scores = neighbors.similarity(
            call.space,
            list(zip(firsts, seconds)),
            context,
            requests.read_method(request.method, call),
            _read_subset(call, request.subset) if request.HasField("subset") else None,
            remarks,
            call.checkpoint,
        )
    return pb.SimilarityResponse(
        scores=scores,
        resolved=remarks.resolved,
        guessed_words=list(remarks.guessed),
        **sense_handlers.context_remarks(remarks),
    )


def top_words(call: Call, request: pb.TopWordsRequest) -> pb.TopWordsResponse:
    space, limits = call.space, call.limits
    k, max_rank = requests.read_k(request, limits), requests.read_max_rank(request)
    by_dimension, by_sense = request.dimensions[:], request.senses[:]
    numbers, field = (by_sense, "senses") if by_sense else (by_dimension, "dimensions")
    limits.check("batch_size", len(numbers), field)
    limits.check("results", len(numbers) * k, field)
    tree = requests.read_optional_filter(request)
    passing = None if tree is None else space.schema.resolve(tree)
    goals = dimensions.top_word_goals(
        space, by_dimension, by_sense, request.senses_version, request.lowest
    )
    if by_dimension and tree is None:  # Then each ranking is known to be full.
        words = len(numbers) * min(k, space.size, max_rank or k)
        limits.check_reply(words * _LEAST_WORD_BYTES)
    call.spend(field, seconds=len(numbers) * costs.filter_seconds(space, tree))
    plans = [
        Plan(goal, k, max_rank, filter=passing, with_fields=request.with_fields) for goal in goals
    ]
    response, size = pb.TopWordsResponse(), 0
    for number, ranked in zip(numbers, _in_steps(call, plans, k)):
        if response.rankings:
            limits.check_reply(size := size + response.rankings[-1].ByteSize())
            call.checkpoint()
        neighbor_handlers.add_words(
            response.rankings.add(id=number).words, call, ranked, request.with_fields
        )
    return response


def _in_steps(call: Call, plans: list[Plan], k: int) -> Iterator[Ranked]:
    step = neighbor_handlers.most_together(call.space, k)
    for start in range(0, len(plans), step):
        yield from call.space.search(plans[start : start + step])


def score_relation(call: Call, request: pb.ScoreRelationRequest) -> pb.ScoreRelationResponse:
    # Sets are long, and echoing every word would take as much time as scoring them.
    space, remarks = call.space, Remarks(only_respelled=True)
    with within("relation"):
        relation = _afforded(call, requests.read_relation(request.relation, call.limits), "")
        scores = dimensions.score_relation(space, relation, remarks)
    return pb.ScoreRelationResponse(scores=scores.tolist(), resolved=remarks.resolved)


def apply_relation(call: Call, request: pb.ApplyRelationRequest) -> pb.ApplyRelationResponse:
    remarks = Remarks()
    ranked = dimensions.apply_relation(
        call.space,
        _afforded(call, requests.read_relative(request.relative, call.limits), "relative"),
        call.limits.word(request.word, "word"),
        request.top_dimensions if request.HasField("top_dimensions") else None,
        requests.read_k(request, call.limits),
        requests.read_max_rank(request),
        remarks,
    )
    response = pb.ApplyRelationResponse()
    neighbor_handlers.fill(response.result, call, neighbors.Query(), ranked, remarks)
    return response


def create_subset(call: Call, request: pb.CreateSubsetRequest) -> pb.CreateSubsetResponse:
    info = subsets.create_subset(
        call.space,
        request.name,
        _read_subset(call, request.subset),
        request.replace,
        lambda count: call.limits.check("subsets", count, "name"),
        call.checkpoint,
    )
    return pb.CreateSubsetResponse(subset=_subset_info(request.name, info))


def list_subsets(call: Call, request: pb.ListSubsetsRequest) -> pb.ListSubsetsResponse:
    infos = call.space.subsets.infos()
    return pb.ListSubsetsResponse(subsets=[_subset_info(*named) for named in infos.items()])


def delete_subset(call: Call, request: pb.DeleteSubsetRequest) -> pb.DeleteSubsetResponse:
    call.space.subsets.delete(request.name, checkpoint=call.checkpoint)
    return pb.DeleteSubsetResponse()


def _afforded(call: Call, relation: Relation, field: str) -> Relation:
    call.spend(field, memory=costs.relation_bytes(call.space, relation))
    return relation


def _read_subset(call: Call, message: pb.Subset) -> SubsetInput:
    subset = requests.read_subset(message, call.limits)
    call.spend("subset", memory=costs.subset_bytes(call.space, subset))
    return subset


def _index_info(info: dict[str, Any]) -> pb.IndexInfo:
    return pb.IndexInfo(kind=info["kind"], recall=info["recall"])


def _subset_info(name: str, info: dict[str, Any] | None) -> pb.SubsetInfo:
    if info is None:  # It is damaged, and its name lets a caller delete it.
        return pb.SubsetInfo(name=name)
    return pb.SubsetInfo(name=name, dimensions=info["dimensions"], index=_index_info(info["index"]))


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["PolysemeService"],
    {
        "Describe": describe,
        "Vectors": vocabulary_handlers.vectors,
        "Words": vocabulary_handlers.words,
        "Neighbors": neighbor_handlers.neighbors_of_one,
        "NeighborsBatch": neighbor_handlers.neighbors_batch,
        "NeighborsStream": neighbors_stream,
        "Similarity": similarity,
        "Contextualize": sense_handlers.contextualize,
        "Discriminate": sense_handlers.discriminate,
        "Substitutes": sense_handlers.substitutes,
        "SubstitutesBatch": sense_handlers.substitutes_batch,
        "TopWords": top_words,
        "ScoreRelation": score_relation,
        "ApplyRelation": apply_relation,
        "CreateSubset": create_subset,
        "ListSubsets": list_subsets,
        "DeleteSubset": delete_subset,
        "Upsert": entry_handlers.upsert,
        "UpdateFields": entry_handlers.update_fields,
        "Delete": entry_handlers.delete,
        "Compact": entry_handlers.compact,
        "Fields": entry_handlers.fields,
        "Count": entry_handlers.count,
        "Scan": entry_handlers.scan,
    },
    joint={"Neighbors": Joint(neighbor_handlers.is_plain, neighbor_handlers.neighbors_of_many)},
)
