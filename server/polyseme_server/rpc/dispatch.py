"""What every call goes through: admission, the choice of a space's version, and errors."""

import itertools
import logging
import queue
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from polyseme_server.errors import Busy, InvalidRequest, StoreError, UserError
from polyseme_server.parallel import core_count
from polyseme_server.rpc.call import Call, Handler, Service
from polyseme_server.rpc.limits import Limits
from polyseme_server.rpc.memory import keeping_no_spare_memory
from polyseme_server.rpc.recorder import Recorder
from polyseme_server.rpc.registry import Registry
from polyseme_server.rpc.status import Internal, abort, overloaded, status_code
from polyseme_server.rpc.turns import Line, Turn

_log = logging.getLogger(__name__)

_MOST_LONG_CALLS = 4  # at once in a process: more would mostly wait for the GIL
_OK, _CANCELLED = grpc.StatusCode.OK, grpc.StatusCode.CANCELLED


@dataclass(frozen=True, slots=True)
class Route:
    writes: bool
    recorder: Recorder


def writes(method: MethodDescriptor) -> bool:
    return bool(method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS)


class Dispatcher:
    def __init__(self, registry: Registry, limits: Limits, *, metrics: bool = False) -> None:
        self.routes: dict[str, Route] = {}  # by the path of a call: /package.Service/Method
        self._registry = registry
        self._limits = limits
        self._metrics = metrics
        self._room = queue.SimpleQueue[None]()  # a token for each call; quicker than a semaphore
        for _ in range(limits.concurrent_calls):
            self._room.put(None)
        self._line = Line(min(max(core_count(), 2), _MOST_LONG_CALLS))

    def register(self, server: grpc.Server, service: Service) -> None:
        name, methods = service.descriptor.full_name, {}
        for method in service.descriptor.methods:
            recorder = Recorder(name, method.name, metrics=self._metrics)
            self.routes[f"/{name}/{method.name}"] = Route(writes(method), recorder)
            methods[method.name] = self._wrap(method, service.handlers[method.name], recorder)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, methods)])
        server.add_registered_method_handlers(name, methods)

    def _wrap(
        self, method: MethodDescriptor, handler: Handler, recorder: Recorder
    ) -> grpc.RpcMethodHandler:
        """Messages pass as bytes, so that their size and decoding get errors of our own."""
        request_class, is_write = GetMessageClass(method.input_type), writes(method)
        if is_write:
            handler = keeping_no_spare_memory()(handler)

        def started(call: Call, request: Any) -> Iterator[Any]:
            responses = handler(call, request)
            return itertools.chain([next(responses)], responses)

        def unary(data: bytes, context: grpc.ServicerContext) -> bytes:
            since, code = self._admit(context, recorder), _OK
            turn = Turn(self._line, context.is_active)
            try:
                # A write may wait for another's lock, and would hold up the line meanwhile.
                go_on = context.is_active if is_write else turn.go_on
                call, response = self._answer(handler, self._parse(request_class, data), go_on)
                return self._serialize(call, response)
            except Exception as error:
                code = status_code(shown := _for_caller(error, method))
                abort(context, shown)
            finally:
                turn.end()
                self._room.put(None)
                recorder.end(_as_the_caller_saw(code, context), since)

        def stream(data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
            since, code = self._admit(context, recorder), _OK
            turn = Turn(self._line, context.is_active)
            try:
                request = self._parse(request_class, data)
                call, responses = self._answer(started, request, turn.go_on)
                for response in responses:
                    turn.end()  # The caller may be slow to read.
                    yield self._serialize(call, response)
            except Exception as error:
                code = status_code(shown := _for_caller(error, method))
                abort(context, shown)
            finally:
                turn.end()
                self._room.put(None)
                recorder.end(_as_the_caller_saw(code, context), since)

        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(stream)
        return grpc.unary_unary_rpc_method_handler(unary)

    def _admit(self, context: grpc.ServicerContext, recorder: Recorder) -> float:
        try:
            self._room.get_nowait()
        except queue.Empty:
            recorder.end(grpc.StatusCode.RESOURCE_EXHAUSTED)
            abort(context, overloaded(self._limits))
        return recorder.start()

    def _answer(
        self, handler: Handler, request: Any, go_on: Callable[[], bool]
    ) -> tuple[Call, Any]:
        while True:
            call = Call(self._registry, self._limits, request.space, go_on)
            try:
                return call, handler(call, request)
            except (Busy, StoreError, OSError):
                # Replacing a space clears the subsets of the version that this call started with.
                if call.opened is None or not go_on():
                    raise
                if call.opened is self._registry.space(request.space, wait=True):
                    raise

    def _parse(self, request_class: Any, data: bytes) -> Any:
        self._limits.check("message_bytes", len(data), "request")
        try:
            return request_class.FromString(data)
        except DecodeError:
            reason = f"is not a valid {request_class.DESCRIPTOR.name}"
            raise InvalidRequest("request", reason) from None

    def _serialize(self, call: Call, response: Any) -> bytes:
        if call.opened:
            response.space_version = call.opened.folder.version
        data: bytes = response.SerializeToString()
        if len(data) > self._limits.message_bytes:
            excess = self._limits.excess("message_bytes", len(data))
            raise InvalidRequest("request", f"ask for less at a time: the reply's size of {excess}")
        return data


def _for_caller(error: Exception, method: MethodDescriptor) -> UserError:
    """Tracebacks and the server's paths are for its operator."""
    if isinstance(error, StoreError):
        _log.error("storage failed", extra={"method": method.name, "reason": str(error)})
        return StoreError(
            "the space's folder is damaged, full or read-only; the server's log has the details"
        )
    if isinstance(error, UserError):
        return error
    _log.error("a call failed", exc_info=error, extra={"method": method.name})
    return Internal("internal error; the server's log has the details")


def _as_the_caller_saw(code: grpc.StatusCode, context: grpc.ServicerContext) -> grpc.StatusCode:
    if context.is_active():
        return code
    # A caller's deadline falls a little before ours, and reaches us as a cancellation.
    return grpc.StatusCode.DEADLINE_EXCEEDED if context.time_remaining() < 0.05 else _CANCELLED
