"""The handlers of Neighbors and NeighborsBatch, and the steps that a stream shares with them."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api import costs, entry_handlers, requests
from polyseme_server.api.call import Call
from polyseme_server.errors import FieldError
from polyseme_server.vectors.segments.plan import Plan, Ranked
from polyseme_server.vectors.space import neighbors, paging
from polyseme_server.vectors.space.neighbors import Query
from polyseme_server.vectors.space.queries import Remarks
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.unknown import Skipped

# The queries of a batch that are searched together, without a checkpoint: so many at most, fewer
# where k is large, or where they would take long if the index left them all to the scan.
_BATCH_QUERIES = 250
_BATCH_RESULTS = 20_000
_KEPT_PLAN_BYTES = 48 << 20  # A batch whose plans take more is planned twice instead.
_PLAIN_FIELDS = {"vector", "positive", "k", "max_rank", "min_score"}
_PLAIN_K, _PLAIN_WORDS = 100, 5


@dataclass(slots=True)
class Planned:
    query: Query
    plan: Plan
    remarks: Remarks


def neighbors_of_one(call: Call, request: pb.NeighborsRequest) -> pb.NeighborsResponse:
    planned = plan_one(call, request.query)
    response = pb.NeighborsResponse()
    answer(response.result, call, planned, call.space.search([planned.plan])[0])
    return response


def is_plain(request: pb.NeighborsRequest) -> bool:
    """Whether it asks for no more than a short ranking from the index."""
    query = request.query
    for field, _ in query.ListFields():
        if field.name not in _PLAIN_FIELDS:
            return False
    return query.k <= _PLAIN_K and len(query.positive) <= _PLAIN_WORDS


def neighbors_of_many(
    call: Call, asked: list[pb.NeighborsRequest]
) -> list[pb.NeighborsResponse | FieldError]:
    """For plain requests. Each has the budget of a call, and fails alone."""
    outcomes: list[pb.NeighborsResponse | FieldError] = []
    waiting = []
    for request in asked:
        call.seconds = call.memory = 0
        try:
            waiting.append((plan_one(call, request.query), response := pb.NeighborsResponse()))
            outcomes.append(response)
        except FieldError as error:
            outcomes.append(error)
    found = call.space.search([planned.plan for planned, _ in waiting]) if waiting else []
    for (planned, response), ranked in zip(waiting, found):
        answer(response.result, call, planned, ranked)
    return outcomes


def plan_one(call: Call, message: pb.Query) -> Planned:
    space = call.space
    try:
        query = requests.read_query(message, call)
        seconds = costs.query_seconds(space, query) + costs.filter_seconds(space, query.filter)
        call.spend("", seconds=seconds, memory=costs.query_bytes(space, query))
        remarks = Remarks(guess_unknown=query.guess_unknown)
        return Planned(query, neighbors.plan(space, query, remarks, call.checkpoint), remarks)
    except FieldError as error:
        error.move_into("query")
        raise


def most_together(space: Space, k: int = 1) -> int:
    scans = space.build.built.step_seconds / (costs.scan_seconds(space, None, space.width) or 1)
    return max(1, min(_BATCH_QUERIES, _BATCH_RESULTS // k, int(scans)))


def neighbors_batch(
    call: Call, request: pb.NeighborsBatchRequest
) -> Iterator[pb.NeighborsBatchResponse]:
    """Every query is checked before the first is answered."""
    space, queries = call.space, _read_batch(call, request)
    planned = _planned(call, queries, request.skip_missing)
    if (plan_bytes := len(queries) * costs.plan_bytes(space)) <= _KEPT_PLAN_BYTES:
        call.spend("queries", memory=plan_bytes)
        planned = iter(list(planned))
    else:
        for _ in _planned(call, queries, request.skip_missing):
            pass

    step = most_together(space, max((query.first_hits for query in queries), default=1))
    least = call.limits.streamed_bytes // step  # Slow queries are not held back for many steps.
    results = _results(call, planned, step)
    for some in call.in_replies(results, lambda result: max(result.ByteSize(), least)):
        yield pb.NeighborsBatchResponse(results=some)


def _results(call: Call, planned: Iterator[Planned | None], step: int) -> Iterator[pb.Neighborhood]:
    while chunk := list(itertools.islice(planned, step)):
        plans = [each.plan for each in chunk if each]
        found = iter(neighbors.run(call.space, plans, call.checkpoint))
        for each in chunk:
            result = pb.Neighborhood()
            if each:
                answer(result, call, each, next(found))
            else:
                result.missing = True
            yield result


def _read_batch(call: Call, request: pb.NeighborsBatchRequest) -> list[Query]:
    """Its queries, if together they are within the limits and the budget."""
    space, limits = call.space, call.limits
    limits.check("batch_size", len(request.queries), "queries")
    queries: list[Query] = []
    seconds, memory, last_filter = 0.0, 0, None
    for message in call.paced(request.queries):
        try:
            query = requests.read_query(message, call)
        except FieldError as error:
            error.move_into(f"queries[{len(queries)}]")
            raise
        queries.append(query)
        seconds += costs.query_seconds(space, query)
        memory = max(memory, costs.query_bytes(space, query))
        if query.filter != last_filter:
            seconds += costs.filter_seconds(space, last_filter := query.filter)
    limits.check("results", sum(query.offset + query.k for query in queries), "queries")
    call.spend("queries", seconds=seconds, memory=memory)
    return queries


def _planned(call: Call, queries: list[Query], skip_missing: bool) -> Iterator[Planned | None]:
    """None for a query that is skipped."""
    space, checkpoint = call.space, call.checkpoint
    space.expect(word for q in queries for word, _ in (*q.positive, *q.negative))
    for number, query in enumerate(call.paced(queries)):
        remarks = Remarks(guess_unknown=query.guess_unknown, skip_missing=skip_missing)
        try:
            yield Planned(query, neighbors.plan(space, query, remarks, checkpoint), remarks)
        except Skipped:
            yield None
        except FieldError as error:
            error.move_into(f"queries[{number}]")
            raise


def answer(result: pb.Neighborhood, call: Call, planned: Planned, ranked: Ranked) -> None:
    """`ranked` is what the plan found. An offset or groups may take further searches."""
    query = planned.query
    if query.offset or query.group_by:
        ranked = paging.page(call.space, query, planned.plan, ranked, call.checkpoint)
    fill(result, call, query, ranked, planned.remarks)


def add_words(words: Any, call: Call, ranked: Ranked, with_fields: bool) -> None:
    add = words.add
    for word, score, rank in zip(*ranked):
        added = add()  # Keyword arguments take longer.
        added.word, added.score, added.rank = word, score, rank
    if with_fields:
        size = 0
        for added, fields in zip(words, entry_handlers.fields_of(call, ranked.ranks)):
            call.limits.check_reply(size := size + len(fields))
            added.fields_json = fields


def fill(
    result: pb.Neighborhood, call: Call, query: Query, ranked: Ranked, remarks: Remarks
) -> None:
    result.SetInParent()  # Or a reply with no neighbors would have no `result` at all.
    if query.min_score is not None:
        ranked = ranked.at_least(query.min_score)
    add_words(result.neighbors, call, ranked, query.with_fields)
    for asked, word in remarks.resolved.items():
        result.resolved[asked] = word
    if remarks.skipped:
        result.skipped_words.extend(remarks.skipped)
    if remarks.guessed:
        result.guessed_words.extend(remarks.guessed)
    if remarks.context_applied:
        result.context_applied = True
