"""Channels to a server, and sending a request over them until it is answered."""

import asyncio
import ipaddress
import itertools
import os
import random
import re
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import grpc
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions

from polyseme._call import STUBS, Call
from polyseme._duplex import AsyncDuplex, Duplex, Exchanging
from polyseme.errors import PolysemeError, UnavailableError, from_rpc_error, invalid, renumbered

File = str | os.PathLike[str]

_FIRST_PAUSE = 0.025  # seconds; each is three times the last
_LONGEST_PAUSE = 2.0
_RESTARTS = 3
_JITTER = random.Random()  # Our own, so that a caller's seeded sequence is left alone.
_OPTIONS = [
    ("grpc.use_local_subchannel_pool", 1),  # Equal channels would share one connection.
    ("grpc.max_receive_message_length", -1),  # The server has the limit.
    # gRPC would wait from 1 to 120 seconds before it tries a server that was down.
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 2000),
    # A connection that answers no ping is replaced, within one call's default timeout.
    ("grpc.keepalive_time_ms", 10_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    ("grpc.http2.ping_timeout_ms", 10_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
]


def _methods_of(stub: type) -> list[MethodDescriptor]:
    name = f"polyseme.v1.{stub.__name__.removesuffix('Stub')}"
    return list(descriptor_pool.Default().FindServiceByName(name).methods)


_METHODS = [method for stub in STUBS for method in _methods_of(stub)]
_STREAMING = {method.name for method in _METHODS if method.server_streaming}
_REPEATABLE = {
    method.name
    for method in _METHODS
    if method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
}


class Connection:
    """What Client and AsyncClient share."""

    _grpc: ModuleType = grpc
    _limits_messages = True  # whether a request must fit the server's `message_bytes`

    def __init__(
        self,
        address: str = "localhost:50051",
        space: str | None = None,
        *,
        timeout: float = 30.0,
        connections: int = 1,
        retries: int = 4,
        api_key: str | None = None,
        tls: bool = False,
        tls_ca: File | None = None,
        tls_cert: File | None = None,
        tls_key: File | None = None,
    ) -> None:
        """`space` may be left out when one is served. `timeout` is each call's, in seconds.

        A connection reaches one worker of a server. Calls take turns over several `connections`.
        A call that only reads is sent up to `retries` more times if its server goes away.

        `tls` trusts the usual authorities, and `tls_ca` those in a PEM file instead. `tls_cert`
        and `tls_key` are this client's own, for mutual TLS. Any of the three turns TLS on.
        """
        if address.startswith(("http://", "https://")):
            raise invalid("address", f"give the gRPC port as HOST:PORT, not the URL {address!r}")
        if connections < 1:
            raise ValueError(f"connections must be at least 1, not {connections}")
        self.address = address
        self.space = space
        self.timeout = timeout
        self.retries = retries
        self._metadata = None if api_key is None else _authorization(api_key)
        credentials = _credentials(tls, tls_ca, tls_cert, tls_key)
        # gRPC would send even calls to this machine through `https_proxy`.
        options = [*_OPTIONS, ("grpc.enable_http_proxy", int(not _is_this_machine(address)))]
        self._channels = [
            self._grpc.secure_channel(address, credentials, options)
            if credentials
            else self._grpc.insecure_channel(address, options)
            for _ in range(connections)
        ]
        methods = [
            {name: method for stub in STUBS for name, method in vars(stub(channel)).items()}
            for channel in self._channels
        ]
        self._methods = itertools.cycle(methods)

    def _exchange(self, call: Call[Any]) -> list[Any]:
        """Every response. A call of several requests starts anew if its space is replaced."""
        timeout = self._prepare(call)
        if len(call.requests) == 1:
            return self._send(call.method, call.requests[0], timeout)
        deadline = time.monotonic() + timeout
        for _ in range(_RESTARTS):
            responses: list[Any] = []
            for part, request in enumerate(call.requests):
                try:
                    responses += self._send(call.method, request, deadline - time.monotonic())
                except PolysemeError as error:
                    raise _error_of_part(error, call.requests[:part]) from None
            if _have_one_version(responses):
                return responses
        raise _mixed_versions()

    async def _exchange_async(self, call: Call[Any]) -> list[Any]:
        timeout = self._prepare(call)
        if len(call.requests) == 1:
            return await self._send_async(call.method, call.requests[0], timeout)
        deadline = time.monotonic() + timeout
        for _ in range(_RESTARTS):
            responses: list[Any] = []
            for part, request in enumerate(call.requests):
                try:
                    left = deadline - time.monotonic()
                    responses += await self._send_async(call.method, request, left)
                except PolysemeError as error:
                    raise _error_of_part(error, call.requests[:part]) from None
            if _have_one_version(responses):
                return responses
        raise _mixed_versions()

    def _prepare(self, call: Call[Any]) -> float:
        """Name the space in the requests, and give the timeout that they share."""
        for request in call.requests:
            if self.space and hasattr(request, "space"):
                request.space = self.space
        return self.timeout * call.patience if call.timeout is None else call.timeout

    def _send(self, method: str, request: Any, timeout: float) -> list[Any]:
        """A stream that breaks starts anew, too; gRPC's own retries end once a reply has begun."""
        deadline, attempt = time.monotonic() + timeout, 0
        while True:
            try:
                reply = next(self._methods)[method](request, timeout, self._metadata)
                return list(reply) if method in _STREAMING else [reply]
            except grpc.RpcError as error:
                if (pause := self._pause(method, error, attempt, deadline)) is None:
                    raise from_rpc_error(error, self.address) from None
            time.sleep(pause)
            timeout, attempt = deadline - time.monotonic(), attempt + 1

    async def _send_async(self, method: str, request: Any, timeout: float) -> list[Any]:
        deadline, attempt = time.monotonic() + timeout, 0
        while True:
            try:
                send = next(self._methods)[method]
                reply = send(request, timeout=timeout, metadata=self._metadata)
                return [part async for part in reply] if method in _STREAMING else [await reply]
            except grpc.RpcError as error:
                if (pause := self._pause(method, error, attempt, deadline)) is None:
                    raise from_rpc_error(error, self.address) from None
            await asyncio.sleep(pause)
            timeout, attempt = deadline - time.monotonic(), attempt + 1

    def _duplex(self, method: str, timeout: float) -> Exchanging:
        return Duplex(partial(self._start, method), timeout)

    def _duplex_async(self, method: str) -> AsyncDuplex:
        return AsyncDuplex(partial(self._start, method))

    def _start(self, method: str, *requests: Any) -> Any:
        return next(self._methods)[method](*requests, metadata=self._metadata)

    def _pause(self, method: str, error: Any, attempt: int, deadline: float) -> float | None:
        """Seconds until the next attempt, or None if there is to be none."""
        if attempt >= self.retries or method not in _REPEATABLE or not _was_cut_off(error):
            return None
        pause = min(_FIRST_PAUSE * 3 ** min(attempt, 10), _LONGEST_PAUSE) * _JITTER.uniform(1, 1.3)
        return pause if time.monotonic() + pause < deadline else None


def _error_of_part(error: PolysemeError, earlier: Sequence[Any]) -> PolysemeError:
    return renumbered(error, lambda field: sum(len(getattr(each, field)) for each in earlier))


def _is_this_machine(address: str) -> bool:
    target = re.sub(r"^(dns|ipv4|ipv6):(//[^/]*/|/)?", "", address.lower())
    host = re.sub(r":\d+$", "", target).strip("[]").removesuffix(".")
    try:
        ip = ipaddress.ip_address(host)
    except ValueError:
        return host.rpartition(".")[2] == "localhost"
    return ip.is_loopback or ip.is_unspecified


def _have_one_version(responses: list[Any]) -> bool:
    return len({response.space_version for response in responses}) <= 1


def _mixed_versions() -> UnavailableError:
    reason = "the parts of this call keep reaching different builds of the space; try again"
    return UnavailableError(grpc.StatusCode.UNAVAILABLE, reason)


def _was_cut_off(error: Any) -> bool:
    """A stopping server cancels calls that it has not begun; a proxy resets a broken reply."""
    if error.code() is grpc.StatusCode.INTERNAL:
        # The second is all that grpc.aio tells of a call that ended while it was being written to.
        return any(sign in (error.details() or "") for sign in ("RST_STREAM", "error from Core"))
    return error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


def _authorization(api_key: str) -> tuple[tuple[str, str]]:
    key = api_key.strip()
    if not (key and key.isascii() and key.isprintable()):  # gRPC's own error would show the key.
        raise ValueError("api_key must be one line of ASCII characters")
    return (("authorization", f"Bearer {key}"),)


def _credentials(
    tls: bool, ca: File | None, cert: File | None, key: File | None
) -> grpc.ChannelCredentials | None:
    if (cert is None) != (key is None):
        raise ValueError("tls_cert and tls_key go together")
    if not (tls or ca or cert):
        return None
    pems = [Path(file).read_bytes() if file else None for file in (ca, key, cert)]
    return grpc.ssl_channel_credentials(*pems)
