"""A call, described apart from how it is sent, so that both clients share one definition."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from polyseme.v1 import polyseme_pb2_grpc, search_pb2_grpc, spaces_pb2_grpc

Result = TypeVar("Result")

# Where the method of a call is found.
STUBS = [
    polyseme_pb2_grpc.PolysemeServiceStub,
    search_pb2_grpc.SearchServiceStub,
    spaces_pb2_grpc.SpaceServiceStub,
]


@dataclass(slots=True)
class Call(Generic[Result]):
    method: str
    requests: Sequence[Any]  # one, unless the reply would not fit a message
    read: Callable[[list[Any]], Result]  # given every response, in order
    timeout: float | None  # the caller's, in seconds
    patience: float = 1  # A slow kind of call gets this many times the client's timeout.


@dataclass(slots=True)
class Pages(Generic[Result]):
    """Items that come a page at a time. A response's `next_cursor` is the next `cursor`."""

    method: str
    request: Any
    read: Callable[[Any], Iterable[Result]]  # the items of one response
    timeout: float | None  # for each page

    def call(self, cursor: str) -> Call[tuple[Iterable[Result], str]]:
        """For one page. It gives the items and the next cursor, which is empty after the last."""
        self.request.cursor = cursor
        return Call(self.method, [self.request], self._page, self.timeout)

    def _page(self, responses: list[Any]) -> tuple[Iterable[Result], str]:
        return self.read(responses[0]), responses[0].next_cursor


@dataclass(slots=True)
class Upload(Generic[Result]):
    """Records to write, which go in several requests if one cannot hold them."""

    method: str
    field: str  # what errors call the records, such as "entries"
    keys: Sequence[str]
    sizes: Sequence[int]  # the bytes of each record's own texts and numbers
    fault: Callable[[int], str | None]  # of one record, if it can be seen without the server
    request: Callable[[slice], Any]  # for some of the records
    read: Callable[[list[Any]], Result]  # given every response, in order
    timeout: float | None  # for each request
    patience: float = 1
