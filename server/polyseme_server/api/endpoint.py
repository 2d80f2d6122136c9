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

_MOST_JOINT_BYTES = 20_000  # enough for a vector of 4,096 values


class Endpoint:
    """One method over a registry's spaces. `status.failure` says what to tell of its errors."""

    def __init__(
        self, method: MethodDescriptor, service: Service, registry: Registry, limits: Limits
    ) -> None:
        self.method = method
        self.streams: bool = method.server_streaming
        self.is_two_way: bool = method.client_streaming
        self.writes = method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS
        self._handler = service.handlers[method.name]
        self._joint = service.joint.get(method.name)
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

    def parse_if_joint(self, data: bytes) -> Any:
        """The request if `answer_together` takes it, and else None."""
        if not self._joint or len(data) > _MOST_JOINT_BYTES:
            return None
        request = self.parse(data)
        return request if self._joint.suits(request) else None

    def answer(self, request: Any, pace: Pace) -> Any:
        """The response of a method that gives only one."""
        call, response = self._start(self._handler, request, getattr(request, "space", ""), pace)
        if call.opened:
            response.space_version = call.opened.info.build
        return response

    def answer_together(self, requests: list[Any]) -> list[Any]:
        """A response or an error for each of some requests that name the same space.

        It is not paced: no one caller's turn or cancellation may hold up the others.
        """
        assert self._joint
        space = requests[0].space
        call, outcomes = self._start(self._joint.handler, requests, space, lambda *_: None)
        for outcome in outcomes:
            if not isinstance(outcome, Exception):
                outcome.space_version = call.space.version
        return outcomes

    def respond(self, request: Any, pace: Pace) -> Iterable[Any]:
        """The responses of any method."""
        return self._stream(request, pace) if self.streams else [self.answer(request, pace)]

    def serialize(self, response: Any) -> bytes:
        """The reply, if it is within the limit."""
        data: bytes = response.SerializeToString()
        self._limits.check_reply(len(data))
        return data

    def _stream(self, request: Any, pace: Pace) -> Iterator[Any]:
        """A two-way stream's queries leave the request as they are answered."""
        while True:
            call, responses = self._start(self._begin_stream, request, request.space, pace)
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

    def _begin_stream(self, call: Call, request: Any) -> Iterator[Any]:
        responses = self._handler(call, request)
        return itertools.chain([next(responses)], responses)

    def _start(self, handler: Handler, request: Any, space: str, pace: Pace) -> tuple[Call, Any]:
        """Until its first response is sent, a call can start again on a space's next version."""
        deadline = monotonic() + self._seconds
        while True:
            call = Call(self._registry, self._limits, space, pace, deadline)
            try:
                return call, handler(call, request)
            except (Busy, StoreError, OSError):
                # Replacing a space clears the subsets of the version that this call started with.
                if not call.was_replaced():
                    raise


def endpoints(services: Iterable[Service], registry: Registry, limits: Limits) -> list[Endpoint]:
    """One for each method of the services."""
    return [
        Endpoint(method, service, registry, limits)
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
