"""The handler of NeighborsStream. Each query is answered, or refused, on its own."""

from collections.abc import Iterator, Sequence
from time import monotonic

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api import neighbor_handlers, status
from polyseme_server.api.call import Call
from polyseme_server.api.neighbor_handlers import Planned
from polyseme_server.errors import FieldError, StoreError, Unsupported, UserError
from polyseme_server.vectors.segments.plan import Ranked
from polyseme_server.vectors.space import neighbors

_STEP_SECONDS = 0.05  # Slow queries are answered as they are done, and not held for each other.
_ENVELOPE_BYTES = 100  # of a response, beside its answers
_OF_ONE_QUERY = (FieldError, Unsupported, StoreError, status.TimedOut)


def neighbors_stream(
    call: Call, request: pb.NeighborsStreamRequest
) -> Iterator[pb.NeighborsStreamResponse]:
    """Answers the first queries, as many as are searched together. It is called for the rest."""
    answers = _answers(call, _first_step(call, request.queries))
    for some in call.in_replies(answers, pb.QueryAnswer.ByteSize):
        yield pb.NeighborsStreamResponse(answers=some)


def _first_step(call: Call, queries: Sequence[pb.Query]) -> list[Planned | pb.QueryAnswer]:
    """A query that cannot be planned has its refusal in its place."""
    step: list[Planned | pb.QueryAnswer] = []
    due = monotonic() + _STEP_SECONDS
    queries = queries[: neighbor_handlers.most_together(call.space)]
    call.space.expect(w.word for q in queries for w in (*q.positive, *q.negative))
    for message in call.paced(queries):
        try:
            step.append(neighbor_handlers.plan_one(call, message))
            due -= call.seconds
        except Exception as error:
            step.append(_refusal(call, error))
        call.seconds = call.memory = 0  # Each query has the budget of a call.
        if monotonic() > due:
            break
    return step


def _answers(call: Call, step: list[Planned | pb.QueryAnswer]) -> Iterator[pb.QueryAnswer]:
    plans = [each.plan for each in step if isinstance(each, Planned)]
    try:
        found = iter(neighbors.run(call.space, plans, call.checkpoint))
    except Exception as error:  # such as for a subset that was deleted a moment ago
        refusal = _refusal(call, error)
        for each in step:
            yield from _answers(call, [each]) if len(step) > 1 else [refusal]
        return
    for each in step:
        yield _answer(call, each, next(found)) if isinstance(each, Planned) else each


def _answer(call: Call, planned: Planned, ranked: Ranked) -> pb.QueryAnswer:
    answer = pb.QueryAnswer()
    call.seconds = call.memory = 0
    try:
        neighbor_handlers.answer(answer.result, call, planned, ranked)
        call.limits.check_reply(answer.ByteSize() + _ENVELOPE_BYTES)
    except Exception as error:
        return _refusal(call, error)
    return answer


def _refusal(call: Call, error: Exception) -> pb.QueryAnswer:
    """An error that any other query would have met as well is raised again."""
    if isinstance(error, UserError) and not isinstance(error, _OF_ONE_QUERY):
        raise error
    if isinstance(error, StoreError | OSError) and call.was_replaced():
        raise error  # The endpoint starts again on the new version.
    failed = status.failure(error, "NeighborsStream")
    told = pb.QueryError(
        code=failed.code.value[0],
        message=failed.message,
        field=failed.field,
        suggestions=failed.suggestions,
    )
    return pb.QueryAnswer(error=told)
