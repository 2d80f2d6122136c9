"""A request's way to its handler and back, whatever carried it here: no sockets or threads."""

import itertools
import math
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from polyseme_server.api.call import Call, Handler, Pace, Service
from polyseme_server.api.limits import Limits
from polyseme_server.api.registry import Registry
from polyseme_server.errors import Busy, InvalidRequest, StoreError


def _at_once(memory: int) -> None:
    pass


class Endpoint:
    """One method over a registry's spaces. `status.failure` says what to tell of its errors."""

    def __init__(
        self, method: MethodDescriptor, handler: Handler, registry: Registry, limits: Limits
    ) -> None:
        self.method = method
        self.writes = method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS
        self._handler = handler
        self._registry = registry
        self._limits = limits
        self._request_class: Any = GetMessageClass(method.input_type)
        # Indexing takes as long as the space is large, and only those who may write can ask for it.
        self._seconds = math.inf if self.writes else limits.call_seconds

    def answer(self, request: Any, pace: Pace = _at_once) -> Any:
        """The response of a method that gives one."""
        return _with_version(*self._handle(self._handler, request, pace))

    def stream(self, request: Any, pace: Pace = _at_once) -> Iterator[Any]:
        """The responses of a streaming method to one request."""
        return (self._answers if self.method.client_streaming else self._responses)(request, pace)

    def parse(self, data: bytes) -> Any:
        self._limits.check("message_bytes", len(data), "request")
        try:
            return self._request_class.FromString(data)
        except DecodeError:
            reason = f"is not a valid {self.method.input_type.name}"
            raise InvalidRequest("request", reason) from None

    def serialize(self, response: Any) -> bytes:
        data: bytes = response.SerializeToString()
        self._limits.check_reply(len(data))
        return data

    def _answers(self, request: Any, pace: Pace) -> Iterator[Any]:
        """Queries are taken out of the request as they are answered."""
        while True:
            for response in self._responses(request, pace):
                del request.queries[: len(response.answers)]
                yield response
            if not request.queries:
                return

    def _responses(self, request: Any, pace: Pace) -> Iterator[Any]:
        call, responses = self._handle(self._up_to_first_response, request, pace)
        for response in responses:
            paused = monotonic()
            yield _with_version(call, response)
            call.deadline += monotonic() - paused

    def _handle(self, handler: Handler, request: Any, pace: Pace) -> tuple[Call, Any]:
        deadline = monotonic() + self._seconds
        while True:
            call = Call(self._registry, self._limits, request.space, pace, deadline)
            try:
                return call, handler(call, request)
            except (Busy, StoreError, OSError):
                # Replacing a space clears the subsets of the version that this call started with.
                if not call.was_replaced():
                    raise

    def _up_to_first_response(self, call: Call, request: Any) -> Iterator[Any]:
        """Until then nothing has been sent, so the call can start again on another version."""
        responses = self._handler(call, request)
        return itertools.chain([next(responses)], responses)


def endpoints(services: Iterable[Service], registry: Registry, limits: Limits) -> list[Endpoint]:
    return [
        Endpoint(method, service.handlers[method.name], registry, limits)
        for service in services
        for method in service.descriptor.methods
    ]


def _with_version(call: Call, response: Any) -> Any:
    if call.opened:
        response.space_version = call.opened.info.build
    return response
