"""A gRPC call from start to end: its key, its turns, its endpoint and its status.

Every method is registered as taking a stream of bytes. We then hold a call before its request
comes, and can refuse it or cut it off; and a message's size and decoding get errors of our own.
"""

from collections.abc import Callable, Iterator
from typing import Any

import grpc

from polyseme_server.api.endpoint import Endpoint
from polyseme_server.api.status import Abandoned, Failure, Stopping, failure
from polyseme_server.errors import InvalidRequest
from polyseme_server.serving.access import Access
from polyseme_server.serving.recorder import Recorder
from polyseme_server.serving.scheduler import OpenCall, Scheduler
from polyseme_server.serving.trailers import abort

_OK = grpc.StatusCode.OK
_WINDOW_BYTES = 65_535  # HTTP/2 lets a reply of this size leave without being read.


class Dispatcher:
    def __init__(self, scheduler: Scheduler, access: Access, *, metrics: bool) -> None:
        self._scheduler = scheduler
        self._access = access
        self._metrics = metrics
        self._is_stopping = False

    def handler(self, endpoint: Endpoint) -> grpc.RpcMethodHandler:
        method = endpoint.method
        recorder = Recorder(method.containing_service.full_name, method.name, metrics=self._metrics)

        def unary(requests: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
            call, since, code, reply = OpenCall(self._scheduler, context), None, _OK, b""
            try:
                self._check_key(context, writes=endpoint.writes)
                request = _only_request(endpoint, requests, call)
                since = recorder.start()
                reply = endpoint.serialize(endpoint.answer(request, call.pace))
                return reply
            except Exception as error:
                code = (failed := _failure(error, method.name)).code
                abort(context, failed)
            finally:
                _close_once_read(call, len(reply))
                recorder.end(code, since, context)

        def stream(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            call, since, code = OpenCall(self._scheduler, context), None, _OK
            try:
                self._check_key(context, writes=endpoint.writes)
                request = _only_request(endpoint, requests, call)
                since = recorder.start()
                for reply in map(endpoint.serialize, endpoint.stream(request, call.pace)):
                    call.await_reading(len(reply))
                    yield reply
            except Exception as error:
                code = (failed := _failure(error, method.name)).code
                abort(context, failed)
            finally:
                call.close()
                recorder.end(code, since, context)

        def two_way(requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[bytes]:
            call = OpenCall(self._scheduler, context)
            try:
                self._check_key(context, writes=endpoint.writes)
            except Exception as error:
                recorder.end((failed := _failure(error, method.name)).code, None, context)
                abort(context, failed)
            try:
                call.await_request(for_ever=True)
                for data in requests:
                    yield from self._replies(endpoint, recorder, call, data)
                    del data  # An idle stream holds no memory.
                    call.await_request(for_ever=True)
            finally:
                call.close()

        if method.client_streaming:
            return grpc.stream_stream_rpc_method_handler(two_way)
        if method.server_streaming:
            return grpc.stream_stream_rpc_method_handler(stream)
        return grpc.stream_unary_rpc_method_handler(unary)

    def light_handler(
        self,
        answer: Callable[[Iterator[Any], grpc.ServicerContext], Iterator[Any]],
        request_class: Any,
        *,
        needs_key: bool,
        is_unary: bool = False,
    ) -> grpc.RpcMethodHandler:
        """For health and reflection. They do next to no work, so they never wait for a turn."""

        def stream(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[bytes]:
            call = OpenCall(self._scheduler, context)
            try:
                if needs_key:
                    self._check_key(context, writes=False)
                call.await_request()
                for response in answer(requests, context):
                    call.await_request(for_ever=True)
                    yield response.SerializeToString()
            except Exception as error:
                abort(context, _failure(error, request_class.DESCRIPTOR.name))
            finally:
                call.close()

        if is_unary:  # The reply then leaves with its status, in one step.
            return grpc.stream_unary_rpc_method_handler(
                lambda *given: b"".join(stream(*given)), request_class.FromString
            )
        return grpc.stream_stream_rpc_method_handler(stream, request_class.FromString)

    def end_streams(self) -> None:
        """From now on, their callers are sent elsewhere with their next queries."""
        self._is_stopping = True

    def _replies(
        self, endpoint: Endpoint, recorder: Recorder, call: OpenCall, data: bytes
    ) -> Iterator[bytes]:
        """To one request of a stream. Each of its queries is recorded as a call."""
        context, since, unanswered, code = call.context, None, 1, grpc.StatusCode.CANCELLED
        try:
            if self._is_stopping:
                raise Stopping("the server is stopping")
            call.begin(len(data), writes=endpoint.writes)
            request = endpoint.parse(data)
            unanswered = len(request.queries)
            since = recorder.start(unanswered)
            for response in endpoint.stream(request, call.pace):
                reply = endpoint.serialize(response)
                recorder.end_each(response.answers, since, context)
                unanswered = len(request.queries)
                call.await_reading(len(reply))
                yield reply
        except Exception as error:
            code = (failed := _failure(error, endpoint.method.name)).code
            abort(context, failed)
        finally:
            for _ in range(unanswered):
                recorder.end(code, since, context)

    def _check_key(self, context: grpc.ServicerContext, *, writes: bool) -> None:
        metadata = dict(context.invocation_metadata()) if self._access.keys else {}
        self._access.check(metadata.get("authorization"), writes=writes)


def _only_request(endpoint: Endpoint, requests: Iterator[bytes], call: OpenCall) -> Any:
    """With a turn to answer it in."""
    call.await_request()
    if (data := next(requests, None)) is None:
        raise InvalidRequest("request", "none was sent")
    call.begin(len(data), writes=endpoint.writes)
    return endpoint.parse(data)


def _close_once_read(call: OpenCall, reply_bytes: int) -> None:
    """gRPC holds a unary reply until it is read, though the call's thread has gone on."""
    if reply_bytes > _WINDOW_BYTES:
        call.await_request()  # This lets go of all else that it holds.
        call.await_reading(reply_bytes)
        if call.context.add_callback(call.close):
            return
    call.close()


def _failure(error: Exception, method: str) -> Failure:
    was_awaiting_request = type(error) is grpc.RpcError
    failed = failure(Abandoned("the call was cancelled") if was_awaiting_request else error, method)
    error.__traceback__ = None  # Its frames lead back to it, and would keep the call's memory.
    return failed
