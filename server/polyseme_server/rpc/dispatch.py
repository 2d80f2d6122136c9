"""What every call goes through: admission, the choice of a space's version, and errors."""

import itertools
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from polyseme_server.errors import InvalidRequest, StoreError, UserError
from polyseme_server.rpc.call import Call, Handler, Service
from polyseme_server.rpc.limits import Limits
from polyseme_server.rpc.registry import Registry
from polyseme_server.rpc.status import Internal, Overloaded, abort

_log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, registry: Registry, limits: Limits) -> None:
        self._registry = registry
        self._limits = limits
        self._room = threading.Semaphore(limits.concurrent_calls)

    def register(self, server: grpc.Server, service: Service) -> None:
        methods = {
            method.name: self._method_handler(method, service.handlers[method.name])
            for method in service.descriptor.methods
        }
        name = service.descriptor.full_name
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, methods)])
        server.add_registered_method_handlers(name, methods)

    def _method_handler(self, method: MethodDescriptor, handler: Handler) -> grpc.RpcMethodHandler:
        """Messages pass as bytes, so that their size and decoding get errors of our own."""
        request_class = GetMessageClass(method.input_type)

        def started(call: Call, request: Any) -> Iterator[Any]:
            responses = handler(call, request)
            return itertools.chain([next(responses)], responses)

        def unary(data: bytes, context: grpc.ServicerContext) -> bytes:
            with self._admitted(context):
                call, response = self._answer(handler, self._parse(request_class, data), context)
                return self._serialize(call, response)

        def stream(data: bytes, context: grpc.ServicerContext) -> Iterator[bytes]:
            with self._admitted(context):
                call, responses = self._answer(started, self._parse(request_class, data), context)
                for response in responses:
                    yield self._serialize(call, response)

        if method.server_streaming:
            return grpc.unary_stream_rpc_method_handler(stream)
        return grpc.unary_unary_rpc_method_handler(unary)

    @contextmanager
    def _admitted(self, context: grpc.ServicerContext) -> Iterator[None]:
        if not self._room.acquire(blocking=False):
            calls = self._limits.concurrent_calls + 1
            abort(context, Overloaded(self._limits.excess("concurrent_calls", calls)))
        try:
            yield
        except UserError as error:
            abort(context, self._without_paths(error))
        except Exception:
            _log.exception("a call failed")
            abort(context, Internal("internal error; the server's log has the details"))
        finally:
            self._room.release()

    def _answer(
        self, handler: Handler, request: Any, context: grpc.ServicerContext
    ) -> tuple[Call, Any]:
        while True:
            call = Call(self._registry, self._limits, request.space, context.is_active)
            try:
                return call, handler(call, request)
            except (UserError, OSError):
                # Replacing a space clears the subsets of the version that this call started with.
                if call.opened is None or call.opened is self._registry.space(request.space):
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

    def _without_paths(self, error: UserError) -> UserError:
        """The server's paths are for its operator."""
        if not isinstance(error, StoreError):
            return error
        _log.error("%s", error)
        return StoreError(
            "the space's folder is damaged, full or read-only; the server's log has the details"
        )
