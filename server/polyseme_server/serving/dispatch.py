"""A gRPC call from start to end: its key, its turns, its endpoint and its status.

Every method is registered as taking a stream of bytes. We then hold a call before its request
comes, and can refuse it or cut it off; and a message's size and decoding get errors of our own.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import grpc

from polyseme_server.api.endpoint import Endpoint
from polyseme_server.api.status import Abandoned, Stopping, failure
from polyseme_server.errors import InvalidRequest
from polyseme_server.serving.access import Access
from polyseme_server.serving.metrics import MethodMetrics
from polyseme_server.serving.recorder import Recorder
from polyseme_server.serving.scheduler import OpenCall, Scheduler
from polyseme_server.serving.trailers import abort

# Reads a call's requests and yields its replies, both as bytes.
Answer = Callable[[Iterator[bytes], OpenCall, Recorder], Iterator[bytes]]


class Dispatcher:
    """Makes gRPC's handlers."""

    def __init__(self, scheduler: Scheduler, access: Access, *, metrics: bool) -> None:
        self._scheduler = scheduler
        self._access = access
        self._metrics = metrics
        self._is_stopping = False

    def endpoint_handler(self, endpoint: Endpoint) -> grpc.RpcMethodHandler:
        """The handler of one of our own methods."""
        service, method = endpoint.method.containing_service.full_name, endpoint.method.name
        return self.handler(
            f"{service}/{method}",
            partial(self._answer, endpoint),
            streams=endpoint.streams,
            writes=endpoint.writes,
            metrics=MethodMetrics(service, method) if self._metrics else None,
        )

    def handler(
        self,
        name: str,
        answer: Answer,
        *,
        streams: bool,
        writes: bool = False,
        needs_key: bool = True,
        metrics: MethodMetrics | None = None,
    ) -> grpc.RpcMethodHandler:
        """The handler of any method. Unless it `streams`, `answer` yields one reply."""
        is_guarded = needs_key and (bool(self._access.keys) or writes)

        def replies(requests: Iterator[bytes], context: Any) -> Iterator[bytes]:
            call, recorder = OpenCall(self._scheduler, context), Recorder(name, metrics, context)
            code = grpc.StatusCode.OK
            try:
                if is_guarded:
                    key = dict(context.invocation_metadata()).get("authorization")
                    self._access.check(key, writes=writes)
                yield from answer(requests, call, recorder)
            except Exception as error:
                was_awaiting_request = type(error) is grpc.RpcError
                failed = failure(Abandoned() if was_awaiting_request else error, name)
                error.__traceback__ = None  # Its frames would keep the call's memory.
                code = failed.code
                abort(context, failed)
            finally:
                call.close()
                recorder.end(code)

        if streams:
            return grpc.stream_stream_rpc_method_handler(replies)
        # The reply then leaves with its status, in one step.
        return grpc.stream_unary_rpc_method_handler(lambda *given: b"".join(replies(*given)))

    def end_streams(self) -> None:
        """From now on, their callers are sent elsewhere with their next queries."""
        self._is_stopping = True

    def _answer(
        self, endpoint: Endpoint, requests: Iterator[bytes], call: OpenCall, recorder: Recorder
    ) -> Iterator[bytes]:
        if not endpoint.is_two_way:
            call.await_request()
            data = next(requests, None)
            if data is None:
                raise InvalidRequest("request", "none was sent")
            if request := endpoint.parse_if_joint(data):
                yield _joint_reply(endpoint, _Job(request, recorder), len(data), call)
            else:
                yield from _replies(endpoint, data, call, recorder)
            return
        recorder.expect(0)
        call.await_request(for_ever=True)
        for data in requests:
            recorder.expect(1)
            if self._is_stopping:
                raise Stopping("the server is stopping")
            yield from _replies(endpoint, data, call, recorder)
            del data  # An idle stream holds no memory.
            call.await_request(for_ever=True)


def _replies(
    endpoint: Endpoint, data: bytes, call: OpenCall, recorder: Recorder
) -> Iterator[bytes]:
    """To one request. Each query of a two-way stream is recorded as a call."""
    call.begin(len(data), writes=endpoint.writes)
    request = endpoint.parse(data)
    recorder.start(len(request.queries) if endpoint.is_two_way else 1)
    for response in endpoint.respond(request, call.pace):
        reply = endpoint.serialize(response)
        if endpoint.is_two_way:
            recorder.end_each(response.answers)
        call.await_reading(len(reply), is_last=not endpoint.streams)
        yield reply


@dataclass(slots=True)
class _Job:
    request: Any
    recorder: Recorder
    is_started: bool = False
    outcome: Any = None  # a response or an error


def _joint_reply(endpoint: Endpoint, own: _Job, size: int, call: OpenCall) -> bytes:
    """To a request that is answered together with others for its space, if any are waiting."""
    if others := call.begin_in_group(size, own.request.space, own):
        try:
            _do_together(endpoint, [own, *(other.job for other in others)])
        finally:
            for other in others:
                other.go_on()
    if not own.is_started:
        own.recorder.start(1)
    if isinstance(own.outcome, Exception):
        raise own.outcome
    reply = endpoint.serialize(own.outcome or endpoint.answer(own.request, call.pace))
    call.await_reading(len(reply), is_last=True)
    return reply


def _do_together(endpoint: Endpoint, jobs: list[_Job]) -> None:
    for job in jobs:
        job.recorder.start(1)
        job.is_started = True
    with suppress(Exception):  # Each then tries alone, and only those at fault will fail.
        outcomes = endpoint.answer_together([job.request for job in jobs])
        for job, outcome in zip(jobs, outcomes):
            job.outcome = outcome
