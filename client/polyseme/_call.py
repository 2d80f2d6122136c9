"""A call, described apart from how it is sent, so that both clients share one definition."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from polyseme.v1 import polyseme_pb2_grpc, search_pb2_grpc

Result = TypeVar("Result")

# Where the method of a call is found.
STUBS = [polyseme_pb2_grpc.PolysemeServiceStub, search_pb2_grpc.SearchServiceStub]


@dataclass(slots=True)
class Call(Generic[Result]):
    method: str
    requests: Sequence[Any]  # one, unless the reply would not fit a message
    read: Callable[[list[Any]], Result]  # given every response, in order
    timeout: float | None  # the caller's, in seconds
    patience: float = 1  # A slow kind of call gets this many times the client's timeout.
