"""The handlers of PolysemeService: protobuf in, a question to the space, protobuf out."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.build import subsets
from polyseme_server.errors import within
from polyseme_server.indexes.selection import Selection
from polyseme_server.rpc import requests
from polyseme_server.rpc.call import Call, Service
from polyseme_server.space import dimensions, neighbors, senses
from polyseme_server.space.queries import Notes, Ranked
from polyseme_server.store.matrix import blocks
from polyseme_server.store.shelf import shelved

_BATCH_QUERIES = 250  # Searched together; fewer where k is large.
_BATCH_RESULTS = 20_000


def describe(call: Call, request: pb.DescribeRequest) -> pb.DescribeResponse:
    limits = pb.Limits(**dataclasses.asdict(call.limits))
    response = pb.DescribeResponse(spaces=call.registry.names, limits=limits)
    if not request.space and len(call.registry.names) > 1:
        return response
    space = call.space
    response.name = space.name
    response.size, response.dimensions = space.matrix.size, space.matrix.width
    response.precision = space.matrix.vectors.dtype.name
    response.index.CopyFrom(_index_info(space.folder.info["index"]))
    if facts := space.folder.info["senses"]:
        for field in pb.SensesInfo.DESCRIPTOR.fields:
            setattr(response.senses, field.name, facts[field.name])
    response.subsets.extend(space.subsets.names())
    response.collections.extend(path.name for path in shelved(space.folder.directory, "collection"))
    return response


def vectors(call: Call, request: pb.VectorsRequest) -> Iterator[pb.VectorsResponse]:
    space, notes = call.space, Notes()
    words = call.limits.words(request.words, "batch_size", "words")
    rows = space.rows(words, "words", notes)
    response, size = pb.VectorsResponse(), 0
    for block in blocks(len(rows), space.matrix.width):
        call.checkpoint()
        values = space.matrix.rows(rows[block])
        if request.standardized:
            values = space.matrix.standardize(values)
        for word, row, vector in zip(words[block], rows[block].tolist(), values):
            if _is_full(size, call):
                yield response
                response, size = pb.VectorsResponse(), 0
            added = response.vectors.add(
                word=notes.resolved[word], rank=row, values=vector.tolist()
            )
            size += added.ByteSize()
    yield response


def neighbors_of_one(call: Call, request: pb.NeighborsRequest) -> pb.NeighborsResponse:
    space = call.space
    with within("query"):
        plan = neighbors.plan(
            space, requests.read_query(request.query, call.limits), call.checkpoint
        )
    response = pb.NeighborsResponse()
    _fill_neighborhood(response.result, neighbors.run(space, plan), plan.notes)
    return response


def neighbors_batch(
    call: Call, request: pb.NeighborsBatchRequest
) -> Iterator[pb.NeighborsBatchResponse]:
    """Every query is checked before the first is answered."""
    space, limits = call.space, call.limits
    limits.check("batch_size", len(request.queries), "queries")
    plans = []
    for number, query in enumerate(request.queries):
        call.checkpoint()
        with within(f"queries[{number}]"):
            plans.append(neighbors.plan(space, requests.read_query(query, limits), call.checkpoint))
    sizes = [plan.selection.k for plan in plans]
    limits.check("results", sum(sizes), "queries")

    step = max(1, min(_BATCH_QUERIES, _BATCH_RESULTS // max(sizes, default=1)))
    response, size = pb.NeighborsBatchResponse(), 0
    for start in range(0, len(plans), step):
        chunk = plans[start : start + step]
        for plan, ranked in zip(chunk, neighbors.run_many(space, chunk, call.checkpoint)):
            if _is_full(size, call) or len(response.results) == step:
                yield response
                response, size = pb.NeighborsBatchResponse(), 0
            result = response.results.add()
            _fill_neighborhood(result, ranked, plan.notes)
            size += result.ByteSize()
    yield response


def similarity(call: Call, request: pb.SimilarityRequest) -> pb.SimilarityResponse:
    limits, notes = call.limits, Notes()
    firsts = limits.words((pair.first for pair in request.pairs), "batch_size", "pairs")
    seconds = limits.words((pair.second for pair in request.pairs), "batch_size", "pairs")
    scores = neighbors.similarity(
        call.space,
        list(zip(firsts, seconds)),
        requests.read_optional_context(request, limits),
        requests.read_method(request.method),
        requests.read_subset(request.subset, limits) if request.HasField("subset") else None,
        notes,
        call.checkpoint,
    )
    return pb.SimilarityResponse(scores=scores, resolved=notes.resolved, **_context_notes(notes))


def contextualize(call: Call, request: pb.ContextualizeRequest) -> pb.ContextualizeResponse:
    space, notes = call.space, Notes()
    result = senses.contextualize(
        space,
        call.limits.word(request.word, "word"),
        requests.read_optional_context(request, call.limits),
        requests.read_method(request.method),
        request.all_senses,
        notes,
    )
    response = pb.ContextualizeResponse(
        word=result.word, vector=result.vector.tolist(), **_context_notes(notes)
    )
    for meaning in result.meanings:
        response.senses.add(
            id=meaning.senses[0],
            words=senses.label(space, meaning.senses[0]),
            before=meaning.before,
            after=meaning.after,
            members=meaning.senses,
        )
    return response


def discriminate(call: Call, request: pb.DiscriminateRequest) -> pb.DiscriminateResponse:
    limits, notes = call.limits, Notes()
    limits.check("batch_size", sum(len(label.examples) or 1 for label in request.labels), "labels")
    labels = []
    for number, label in enumerate(request.labels):
        with within(f"labels[{number}]"):
            examples = [requests.read_context(each, "examples", limits) for each in label.examples]
            labels.append((limits.word(label.name, "name"), examples))
    scored = senses.discriminate(
        call.space,
        limits.word(request.word, "word"),
        requests.read_context(request.context, "context", limits),
        labels,
        requests.read_method(request.method),
        notes,
        call.checkpoint,
    )
    return pb.DiscriminateResponse(
        word=notes.resolved[request.word],
        labels=[pb.ScoredLabel(name=name, score=score) for name, score in scored],
        **_context_notes(notes),
    )


def top_words(call: Call, request: pb.TopWordsRequest) -> pb.TopWordsResponse:
    selection = _selection(call, request)
    by_dimension, by_sense = request.dimensions[:], request.senses[:]
    numbers, field = (by_sense, "senses") if by_sense else (by_dimension, "dimensions")
    call.limits.check("batch_size", len(numbers), field)
    call.limits.check("results", len(numbers) * selection.k, field)
    rankings = dimensions.top_words(
        call.space, by_dimension, by_sense, request.lowest, selection, call.checkpoint
    )
    response = pb.TopWordsResponse()
    for number, ranked in zip(numbers, rankings):
        _add_words(response.rankings.add(id=number).words, ranked)
    return response


def score_relation(call: Call, request: pb.ScoreRelationRequest) -> pb.ScoreRelationResponse:
    # Sets are long, and echoing every word would take as much time as scoring them.
    space, notes = call.space, Notes(only_respelled=True)
    with within("relation"):
        relation = requests.read_relation(request.relation, call.limits)
        scores = dimensions.score_relation(space, relation, notes)
    return pb.ScoreRelationResponse(scores=scores.tolist(), resolved=notes.resolved)


def apply_relation(call: Call, request: pb.ApplyRelationRequest) -> pb.ApplyRelationResponse:
    notes = Notes()
    ranked = dimensions.apply_relation(
        call.space,
        requests.read_relative(request.relative, call.limits),
        call.limits.word(request.word, "word"),
        request.top_dimensions if request.HasField("top_dimensions") else None,
        _selection(call, request),
        notes,
    )
    response = pb.ApplyRelationResponse()
    _fill_neighborhood(response.result, ranked, notes)
    return response


def create_subset(call: Call, request: pb.CreateSubsetRequest) -> pb.CreateSubsetResponse:
    info = subsets.create_subset(
        call.space,
        request.name,
        requests.read_subset(request.subset, call.limits),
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


def _selection(call: Call, request: Any) -> Selection:
    count = call.space.candidate_count(requests.read_max_rank(request))
    return Selection(requests.read_k(request, call.limits), count)


def _is_full(size: int, call: Call) -> bool:
    """A streamed message is sent well before the limit, to leave room for its last item."""
    return size > call.limits.message_bytes // 8


def _add_words(words: Any, ranked: Ranked) -> None:
    for word, score, rank in zip(*ranked):
        words.add(word=word, score=score, rank=rank)


def _fill_neighborhood(result: pb.Neighborhood, ranked: Ranked, notes: Notes) -> None:
    _add_words(result.neighbors, ranked)
    resolved = result.resolved
    for asked, word in notes.resolved.items():
        resolved[asked] = word
    if notes.skipped:
        result.skipped_words.extend(notes.skipped)
    result.context_applied = notes.context_applied


def _context_notes(notes: Notes) -> dict[str, Any]:
    return {"skipped_words": list(notes.skipped), "context_applied": notes.context_applied}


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
        "Vectors": vectors,
        "Neighbors": neighbors_of_one,
        "NeighborsBatch": neighbors_batch,
        "Similarity": similarity,
        "Contextualize": contextualize,
        "Discriminate": discriminate,
        "TopWords": top_words,
        "ScoreRelation": score_relation,
        "ApplyRelation": apply_relation,
        "CreateSubset": create_subset,
        "ListSubsets": list_subsets,
        "DeleteSubset": delete_subset,
    },
)
