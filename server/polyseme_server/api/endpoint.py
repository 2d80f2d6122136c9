"""A request's way to its handler and back, whatever carried it here: no sockets or threads."""

import itertools
import math
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import DecodeError, Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.unknown_fields import UnknownFieldSet

from polyseme_server.api.call import Call, Handler, Pace, Service
from polyseme_server.api.limits import Limits
from polyseme_server.api.registry import Registry
from polyseme_server.errors import Busy, InvalidRequest, StoreError


class Endpoint:
    """One method over a registry's spaces. `status.failure` says what to tell of its errors."""

    def __init__(
        self, method: MethodDescriptor, handler: Handler, registry: Registry, limits: Limits
    ) -> None:
        self.method = method
        self.streams: bool = method.server_streaming
        self.is_two_way: bool = method.client_streaming
        self.writes = method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS
        self._handler = handler
        self._registry = registry
        self._limits = limits
        self._request_class: Any = GetMessageClass(method.input_type)
        # Indexing takes as long as the space is large, and only those who may write can ask for it.
        self._seconds = math.inf if self.writes else limits.call_seconds

    def parse(self, data: bytes) -> Any:
        """The request. One with a field that we do not know is refused: it might be a filter."""
        self._limits.check("message_bytes", len(data), "request")
        try:
            request = self._request_class.FromString(data)
        except DecodeError:
            reason = f"is not a valid {self.method.input_type.name}"
            raise InvalidRequest("request", reason) from None
        request.DiscardUnknownFields()
        if request.SerializeToString() != data:  # Some libraries merely encode in another way.
            as_sent = self._request_class.FromString(data)
            if as_sent.ByteSize() != request.ByteSize():
                advice = "generate the client from this server's proto files"
                raise InvalidRequest("request", f"{_unknown_field(as_sent)}; {advice}")
        return request

    def respond(self, request: Any, pace: Pace) -> Iterator[Any]:
        """The responses. A two-way stream's queries leave the request as they are answered."""
        while True:
            call, responses = self._start(request, pace)
            for response in responses:
                if call.opened:
                    response.space_version = call.opened.info.build
                if self.is_two_way:
                    del request.queries[: len(response.answers)]
                paused = monotonic()
                yield response
                call.deadline += monotonic() - paused
            if not (self.is_two_way and request.queries):
                return

    def serialize(self, response: Any) -> bytes:
        """The reply, if it is within the limit."""
        data: bytes = response.SerializeToString()
        self._limits.check_reply(len(data))
        return data

    def _start(self, request: Any, pace: Pace) -> tuple[Call, Iterable[Any]]:
        """Until its first response is sent, a call can start again on a space's next version."""
        deadline = monotonic() + self._seconds
        space = getattr(request, "space", "")  # The calls of SpaceService are not about one.
        while True:
            call = Call(self._registry, self._limits, space, pace, deadline)
            try:
                answer = self._handler(call, request)
                return call, itertools.chain([next(answer)], answer) if self.streams else [answer]
            except (Busy, StoreError, OSError):
                # Replacing a space clears the subsets of the version that this call started with.
                if not call.was_replaced():
                    raise


def endpoints(services: Iterable[Service], registry: Registry, limits: Limits) -> list[Endpoint]:
    """One for each method of the services."""
    return [
        Endpoint(method, service.handlers[method.name], registry, limits)
        for service in services
        for method in service.descriptor.methods
    ]


def _unknown_field(request: Message) -> str:
    messages = [request]
    for message in messages:  # It grows as we go.
        unknown = UnknownFieldSet(message)
        if len(unknown):
            return f"{message.DESCRIPTOR.name} has no field number {unknown[0].field_number}"
        for field, value in message.ListFields():
            if field.message_type and not field.message_type.GetOptions().map_entry:
                messages += [value] if isinstance(value, Message) else value
    return "it has a field that this server does not know"
