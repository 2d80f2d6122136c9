"""The two clients. Their methods are defined once, as functions that describe a call."""

import functools
import inspect
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Generator,
    Iterable,
    Iterator,
)
from typing import Any, Concatenate, NoReturn, ParamSpec, Self, TypeVar

import grpc

from polyseme import _document_calls as documents
from polyseme import _entry_calls as entries
from polyseme import _search_calls as texts
from polyseme import _space_calls as spaces
from polyseme import _stream, _uploads
from polyseme import _substitute_calls as sentences
from polyseme import _vocabulary_calls as vocabulary
from polyseme import _word_calls as meanings
from polyseme._arguments import Keys, is_one, key
from polyseme._call import Call, Pages, Result, Upload
from polyseme._connection import Connection
from polyseme._requests import Query
from polyseme._stream import Answer
from polyseme.errors import InvalidArgumentError, invalid
from polyseme.vectors import Vector

Arguments = ParamSpec("Arguments")
Described = TypeVar("Described")


def _described(describe: Callable[..., Described], args: tuple, kwargs: dict) -> Described:
    try:
        return describe(*args, **kwargs)
    except UnicodeEncodeError as error:  # Protobuf's texts are UTF-8.
        reason = f"{error.object[:60]!a} holds half a character (a lone surrogate)"
        raise invalid(describe.__name__, reason) from None


def _blocking(
    describe: Callable[Arguments, Call[Result] | Upload[Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    def method(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call = _described(describe, args, kwargs)
        if isinstance(call, Upload):
            return _uploads.send(self, call)
        return call.read(self._exchange(call))

    _document(method, describe)
    return method


def _awaitable(
    describe: Callable[Arguments, Call[Result] | Upload[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    async def method(
        self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        call = _described(describe, args, kwargs)
        if isinstance(call, Upload):
            return await _uploads.send_async(self, call)
        return call.read(await self._exchange_async(call))

    _document(method, describe)
    return method


def _paging(
    describe: Callable[Arguments, Pages[Result]],
) -> Callable[Concatenate["Client", Arguments], Iterator[Result]]:
    def items(client: "Client", pages: Pages[Result]) -> Iterator[Result]:
        cursor = ""
        while True:
            call = pages.call(cursor)
            page, cursor = call.read(client._exchange(call))
            yield from page
            if not cursor:
                return

    def method(
        self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Iterator[Result]:
        return items(self, _described(describe, args, kwargs))

    _document(method, describe, Iterator)
    return method


def _paging_async(
    describe: Callable[Arguments, Pages[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], AsyncIterator[Result]]:
    async def items(client: "AsyncClient", pages: Pages[Result]) -> AsyncIterator[Result]:
        cursor = ""
        while True:
            call = pages.call(cursor)
            page, cursor = call.read(await client._exchange_async(call))
            for item in page:
                yield item
            if not cursor:
                return

    def method(
        self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> AsyncIterator[Result]:
        return items(self, _described(describe, args, kwargs))

    _document(method, describe, AsyncIterator)
    return method


def _not_awaitable(operation: str, instead: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: object) -> NoReturn:
        raise TypeError(f"{operation} cannot be awaited; with an AsyncClient, use {instead}")

    return refuse


def _document(method: Any, describe: Callable[..., Any], container: Any = None) -> None:
    """So that `help` shows the method as callers use it."""
    functools.update_wrapper(method, describe)
    signature = inspect.signature(describe)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    (result,) = signature.return_annotation.__args__
    result = container[result] if container else result
    parameters = [own, *signature.parameters.values()]
    method.__signature__ = signature.replace(parameters=parameters, return_annotation=result)


class Client(Connection):
    """A client of one Polyseme server. Threads may share it."""

    create_space = _blocking(spaces.create_space)
    list_spaces = _blocking(spaces.list_spaces)
    delete_space = _blocking(spaces.delete_space)
    describe = _blocking(meanings.describe)
    vectors = _blocking(vocabulary.vectors)
    words = _blocking(vocabulary.words)
    distances = _blocking(vocabulary.distances)
    closer_than = _blocking(vocabulary.closer_than)
    neighbor_rank = _blocking(vocabulary.neighbor_rank)
    odd_one_out = _blocking(vocabulary.odd_one_out)
    word_movers_distance = _blocking(vocabulary.word_movers_distance)
    neighbors = _blocking(meanings.neighbors)
    neighbors_batch = _blocking(meanings.neighbors_batch)
    substitutes = _blocking(sentences.substitutes)
    substitutes_batch = _blocking(sentences.substitutes_batch)
    similarity = _blocking(meanings.similarity)
    contextualize = _blocking(meanings.contextualize)
    discriminate = _blocking(meanings.discriminate)
    top_words = _blocking(meanings.top_words)
    top_words_batch = _blocking(meanings.top_words_batch)
    interchangeable = _blocking(meanings.interchangeable)
    opposite = _blocking(meanings.opposite)
    relative = _blocking(meanings.relative)
    apply_relative = _blocking(meanings.apply_relative)
    create_subset = _blocking(meanings.create_subset)
    list_subsets = _blocking(meanings.list_subsets)
    delete_subset = _blocking(meanings.delete_subset)
    upsert = _blocking(entries.upsert)
    update_fields = _blocking(entries.update_fields)
    delete = _blocking(entries.delete)
    compact = _blocking(entries.compact)
    fields = _blocking(entries.fields)
    count = _blocking(entries.count)
    scan = _paging(entries.scan)
    expand = _blocking(texts.expand)
    embed = _blocking(texts.embed)
    search = _blocking(texts.search)
    create_collection = _blocking(documents.create_collection)
    describe_collection = _blocking(documents.describe_collection)
    delete_collection = _blocking(documents.delete_collection)
    upsert_documents = _blocking(documents.upsert_documents)
    delete_documents = _blocking(documents.delete_documents)
    get_documents = _blocking(documents.get_documents)
    document_vectors = _blocking(documents.document_vectors)
    update_documents = _blocking(documents.update_documents)
    count_documents = _blocking(documents.count_documents)
    scan_documents = _paging(documents.scan_documents)

    def neighbors_stream(
        self,
        queries: Iterable[Query],
        k: int | None = None,
        *,
        timeout: float | None = None,
        **shared: Any,
    ) -> Generator[Answer]:
        """Each query's neighbors in turn, over one open call. Queries are as in a batch.

        A bad query's PolysemeError is yielded in its place. `timeout` is for each answer.
        Another thread reads `queries`, so they may wait for the answers before them.
        """
        return _stream.answers(self, *_stream.arguments(self, queries, k, timeout, shared))

    def __getitem__(self, keys: Keys) -> Any:
        """A word's vector, or for several words their `vectors`."""
        return Vector(self.vectors(keys)[0]) if is_one(keys) else self.vectors(keys)

    def __contains__(self, word: object) -> bool:
        """Whether `client[word]` has an answer."""
        try:
            asked = key(word, "word")
            asked.encode()
        except (InvalidArgumentError, UnicodeEncodeError):  # such as the NaN of an empty cell
            return False
        return self.vectors(asked, missing="skip")[0] is not None

    def __len__(self) -> int:
        return self.describe().size

    def __iter__(self) -> Iterator[str]:
        return iter(self.words(count=None))

    def __bool__(self) -> bool:
        """Python would ask the server for the length."""
        return True

    def close(self) -> None:
        for channel in self._channels:
            channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncClient(Connection):
    """As Client, for asyncio. Create it inside the event loop that uses it."""

    _grpc = grpc.aio

    create_space = _awaitable(spaces.create_space)
    list_spaces = _awaitable(spaces.list_spaces)
    delete_space = _awaitable(spaces.delete_space)
    describe = _awaitable(meanings.describe)
    vectors = _awaitable(vocabulary.vectors)
    words = _awaitable(vocabulary.words)
    distances = _awaitable(vocabulary.distances)
    closer_than = _awaitable(vocabulary.closer_than)
    neighbor_rank = _awaitable(vocabulary.neighbor_rank)
    odd_one_out = _awaitable(vocabulary.odd_one_out)
    word_movers_distance = _awaitable(vocabulary.word_movers_distance)
    neighbors = _awaitable(meanings.neighbors)
    neighbors_batch = _awaitable(meanings.neighbors_batch)
    substitutes = _awaitable(sentences.substitutes)
    substitutes_batch = _awaitable(sentences.substitutes_batch)
    similarity = _awaitable(meanings.similarity)
    contextualize = _awaitable(meanings.contextualize)
    discriminate = _awaitable(meanings.discriminate)
    top_words = _awaitable(meanings.top_words)
    top_words_batch = _awaitable(meanings.top_words_batch)
    interchangeable = _awaitable(meanings.interchangeable)
    opposite = _awaitable(meanings.opposite)
    relative = _awaitable(meanings.relative)
    apply_relative = _awaitable(meanings.apply_relative)
    create_subset = _awaitable(meanings.create_subset)
    list_subsets = _awaitable(meanings.list_subsets)
    delete_subset = _awaitable(meanings.delete_subset)
    upsert = _awaitable(entries.upsert)
    update_fields = _awaitable(entries.update_fields)
    delete = _awaitable(entries.delete)
    compact = _awaitable(entries.compact)
    fields = _awaitable(entries.fields)
    count = _awaitable(entries.count)
    scan = _paging_async(entries.scan)
    expand = _awaitable(texts.expand)
    embed = _awaitable(texts.embed)
    search = _awaitable(texts.search)
    create_collection = _awaitable(documents.create_collection)
    describe_collection = _awaitable(documents.describe_collection)
    delete_collection = _awaitable(documents.delete_collection)
    upsert_documents = _awaitable(documents.upsert_documents)
    delete_documents = _awaitable(documents.delete_documents)
    get_documents = _awaitable(documents.get_documents)
    document_vectors = _awaitable(documents.document_vectors)
    update_documents = _awaitable(documents.update_documents)
    count_documents = _awaitable(documents.count_documents)
    scan_documents = _paging_async(documents.scan_documents)

    def neighbors_stream(
        self,
        queries: Iterable[Query] | AsyncIterable[Query],
        k: int | None = None,
        *,
        timeout: float | None = None,
        **shared: Any,
    ) -> AsyncGenerator[Answer]:
        """As Client's, for `async for`. Queries that wait for anything must be asynchronous."""
        return _stream.answers_async(self, *_stream.arguments(self, queries, k, timeout, shared))

    __getitem__ = _not_awaitable("client[word]", "(await client.vectors(word))[0]")
    __contains__ = _not_awaitable("in", '(await client.vectors(word, missing="skip"))[0]')
    __len__ = _not_awaitable("len", "(await client.describe()).size")
    __iter__ = _not_awaitable("iteration", "await client.words(count=None)")

    def __bool__(self) -> bool:
        return True

    async def close(self) -> None:
        for channel in self._channels:
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
