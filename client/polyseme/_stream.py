"""`neighbors_stream`: the queries that are ready go as one request, and their answers come back."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterable, Generator, Iterable
from contextlib import aclosing, closing
from typing import Any

import grpc

from polyseme import _arguments, _replies, _requests, errors
from polyseme._connection import Connection
from polyseme._read_ahead import ready, ready_async
from polyseme._requests import Query
from polyseme.errors import PolysemeError
from polyseme.results import Neighbors
from polyseme.v1 import polyseme_pb2 as pb

Answer = Neighbors | PolysemeError

_METHOD = "NeighborsStream"
_REQUEST_BYTES = 512 << 10
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def arguments(
    connection: Connection, queries: Any, k: int | None, timeout: float | None, shared: Any
) -> tuple[Any, dict[str, Any], float]:
    """Those of `answers`. What every query shares is checked now, and not with each."""
    shared = _requests.shared_options(shared | {"k": k})
    _requests.fill_query(pb.Query(), shared)
    if not isinstance(queries, AsyncIterable):
        queries = [queries] if _arguments.is_one(queries) else _arguments.rows(queries)
    return queries, shared, connection.timeout if timeout is None else timeout


def answers(
    connection: Connection, queries: Iterable[Query], shared: dict[str, Any], timeout: float
) -> Generator[Answer]:
    backlog = _Backlog(connection, timeout)
    encoded = (_encoded(query, shared) for query in queries)
    with closing(connection._duplex(_METHOD, timeout)) as call, closing(ready(encoded)) as groups:
        for group in groups:
            backlog.queries.extend(group)
            while backlog.queries:
                try:
                    found = backlog.refused() or backlog.read(call.exchange(*backlog.next_step()))
                except grpc.RpcError as error:
                    time.sleep(backlog.pause_after(error))
                else:
                    yield from found


async def answers_async(
    connection: Connection,
    queries: Iterable[Query] | AsyncIterable[Query],
    shared: dict[str, Any],
    timeout: float,
) -> AsyncGenerator[Answer]:
    async def encoded() -> AsyncGenerator[pb.Query | PolysemeError]:
        if isinstance(queries, AsyncIterable):
            async for query in queries:
                yield _encoded(query, shared)
        else:
            for query in queries:
                yield _encoded(query, shared)

    backlog = _Backlog(connection, timeout)
    with closing(connection._duplex_async(_METHOD)) as call:
        async with aclosing(ready_async(encoded())) as groups:
            async for group in groups:
                backlog.queries.extend(group)
                while backlog.queries:
                    try:
                        found = backlog.refused() or backlog.read(
                            await call.exchange(*backlog.next_step())
                        )
                    except grpc.RpcError as error:
                        await asyncio.sleep(backlog.pause_after(error))
                    else:
                        for answer in found:
                            yield answer


def _encoded(query: Query, shared: dict[str, Any]) -> pb.Query | PolysemeError:
    """At once, since the caller may go on to reuse its array."""
    message = pb.Query()
    try:
        if query is None:
            raise TypeError("expected a word, a vector or a dict, but found None")
        _requests.fill_query(message, _requests.options(query, shared))
    except PolysemeError as error:
        return error
    except (TypeError, ValueError, OverflowError) as error:
        return errors.invalid("query", str(error))
    return message


class _Backlog:
    """The queries that have been read and not answered, and what to do next about them."""

    def __init__(self, connection: Connection, timeout: float) -> None:
        # One that cannot be sent has its error in its place.
        self.queries: deque[pb.Query | PolysemeError] = deque()
        self._connection, self._timeout = connection, timeout
        self._sent = 0  # of the first queries
        self._sent_bytes, self._most_bytes = 0, _REQUEST_BYTES
        self._deadline: float | None = None  # of the next answer
        self._attempt = 0

    def refused(self) -> list[Answer]:
        """The first query's error, if it has one."""
        if not isinstance(first := self.queries[0], PolysemeError):
            return []
        self.queries.popleft()
        return [first]

    def next_step(self) -> tuple[pb.NeighborsStreamRequest | None, float]:
        """What to send, if the last request has all its answers, and when a response is due."""
        self._deadline = self._deadline or time.monotonic() + self._timeout
        if self._sent:
            return None, self._deadline
        request, self._sent_bytes = pb.NeighborsStreamRequest(space=self._connection.space), 0
        for query in self.queries:
            if isinstance(query, PolysemeError):
                break
            size = self._sent_bytes + query.ByteSize()
            if self._sent and size > self._most_bytes:
                break
            request.queries.append(query)
            self._sent, self._sent_bytes = self._sent + 1, size
        return request, self._deadline

    def read(self, response: pb.NeighborsStreamResponse) -> list[Answer]:
        found: list[Answer] = []
        for answer in response.answers[:]:
            query: Any = self.queries.popleft()
            if answer.HasField("error"):
                told = answer.error
                code = _CODES[told.code]
                found.append(errors.of_code(code, told.message, told.field, told.suggestions))
            else:
                version = response.space_version
                found.append(_replies.neighborhood(answer.result, version, query.with_fields))
        self._sent -= len(found)
        self._deadline, self._attempt = None, 0
        return found

    def pause_after(self, error: grpc.RpcError) -> float:
        """Seconds until the unanswered queries are sent again. It raises if they are not to be."""
        assert self._deadline
        sent, self._sent = self._sent, 0
        failure = errors.from_rpc_error(error, self._connection.address)
        if failure.field == "request":  # It is over the server's limit for a message.
            if sent > 1:
                self._most_bytes = self._sent_bytes // 2
            else:
                self.queries[0], self._deadline = failure, None
            return 0
        pause = self._connection._pause(_METHOD, error, self._attempt, self._deadline)
        if pause is None:
            raise failure from None
        self._attempt += 1
        return pause
