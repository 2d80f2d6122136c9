"""The two clients. Their methods are defined once, as functions that describe a call."""

import functools
import inspect
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self

import grpc

from polyseme import _document_calls as documents
from polyseme import _entry_calls as entries
from polyseme import _search_calls as texts
from polyseme import _word_calls as words
from polyseme._call import Call, Result
from polyseme._connection import Connection
from polyseme.errors import from_rpc_error

Arguments = ParamSpec("Arguments")


def _blocking(
    describe: Callable[Arguments, Call[Result]],
) -> Callable[Concatenate["Client", Arguments], Result]:
    def method(self: "Client", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        call = describe(*args, **kwargs)
        try:
            responses = self._exchange(call)
        except grpc.RpcError as error:
            raise from_rpc_error(error, self.address) from None
        return call.read(responses)

    _document(method, describe)
    return method


def _awaitable(
    describe: Callable[Arguments, Call[Result]],
) -> Callable[Concatenate["AsyncClient", Arguments], Coroutine[Any, Any, Result]]:
    async def method(
        self: "AsyncClient", /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        call = describe(*args, **kwargs)
        try:
            responses = await self._exchange_async(call)
        except grpc.RpcError as error:
            raise from_rpc_error(error, self.address) from None
        return call.read(responses)

    _document(method, describe)
    return method


def _document(method: Any, describe: Callable[..., Any]) -> None:
    """So that `help` shows the method as callers use it."""
    functools.update_wrapper(method, describe)
    signature = inspect.signature(describe)
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    (result,) = signature.return_annotation.__args__
    parameters = [own, *signature.parameters.values()]
    method.__signature__ = signature.replace(parameters=parameters, return_annotation=result)


class Client(Connection):
    """A client of one Polyseme server. Threads may share it."""

    describe = _blocking(words.describe)
    vectors = _blocking(words.vectors)
    neighbors = _blocking(words.neighbors)
    neighbors_batch = _blocking(words.neighbors_batch)
    similarity = _blocking(words.similarity)
    contextualize = _blocking(words.contextualize)
    discriminate = _blocking(words.discriminate)
    top_words = _blocking(words.top_words)
    top_words_batch = _blocking(words.top_words_batch)
    interchangeable = _blocking(words.interchangeable)
    opposite = _blocking(words.opposite)
    relative = _blocking(words.relative)
    apply_relative = _blocking(words.apply_relative)
    create_subset = _blocking(words.create_subset)
    list_subsets = _blocking(words.list_subsets)
    delete_subset = _blocking(words.delete_subset)
    upsert = _blocking(entries.upsert)
    delete = _blocking(entries.delete)
    compact = _blocking(entries.compact)
    fields = _blocking(entries.fields)
    expand = _blocking(texts.expand)
    embed = _blocking(texts.embed)
    search = _blocking(texts.search)
    create_collection = _blocking(documents.create_collection)
    describe_collection = _blocking(documents.describe_collection)
    delete_collection = _blocking(documents.delete_collection)
    upsert_documents = _blocking(documents.upsert_documents)
    delete_documents = _blocking(documents.delete_documents)
    get_documents = _blocking(documents.get_documents)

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

    describe = _awaitable(words.describe)
    vectors = _awaitable(words.vectors)
    neighbors = _awaitable(words.neighbors)
    neighbors_batch = _awaitable(words.neighbors_batch)
    similarity = _awaitable(words.similarity)
    contextualize = _awaitable(words.contextualize)
    discriminate = _awaitable(words.discriminate)
    top_words = _awaitable(words.top_words)
    top_words_batch = _awaitable(words.top_words_batch)
    interchangeable = _awaitable(words.interchangeable)
    opposite = _awaitable(words.opposite)
    relative = _awaitable(words.relative)
    apply_relative = _awaitable(words.apply_relative)
    create_subset = _awaitable(words.create_subset)
    list_subsets = _awaitable(words.list_subsets)
    delete_subset = _awaitable(words.delete_subset)
    upsert = _awaitable(entries.upsert)
    delete = _awaitable(entries.delete)
    compact = _awaitable(entries.compact)
    fields = _awaitable(entries.fields)
    expand = _awaitable(texts.expand)
    embed = _awaitable(texts.embed)
    search = _awaitable(texts.search)
    create_collection = _awaitable(documents.create_collection)
    describe_collection = _awaitable(documents.describe_collection)
    delete_collection = _awaitable(documents.delete_collection)
    upsert_documents = _awaitable(documents.upsert_documents)
    delete_documents = _awaitable(documents.delete_documents)
    get_documents = _awaitable(documents.get_documents)

    async def close(self) -> None:
        for channel in self._channels:
            await channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
