"""JSON bodies in and out. Large ones are converted in threads, so the loop goes on answering."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from aiohttp import web
from google.protobuf import json_format
from google.protobuf.message import Message

from polyseme_server.options import option

_SMALL_BYTES = 16 << 10  # Converting this much takes a few milliseconds.
_JSON_GROWTH = 4  # A request may be this many times larger as JSON than as protobuf.
_LARGE_BODIES = 4  # in memory at once
_SILENT_SECONDS = 30  # for the next part of a body to arrive, or to be taken


class TooLarge(Exception):
    def __init__(self, limit: int, unit: str) -> None:
        remedy = f"the server's {option('max_message_bytes')} raises it"
        super().__init__(f"its JSON is over the limit of {limit} {unit}; {remedy}")


class BodyReader:
    def __init__(self, message_bytes: int) -> None:
        self._most_bytes = _JSON_GROWTH * message_bytes
        # As many as a message has room for floats. Python holds the GIL while it parses them.
        self._most_values = max(message_bytes // 4, _SMALL_BYTES)
        self._large_bodies = asyncio.Semaphore(_LARGE_BODIES)
        self._parser = ThreadPoolExecutor(1)

    async def read(self, request: web.Request, empty: Message) -> Message:
        body = bytearray()
        if await self._read_up_to(_SMALL_BYTES, request, body):
            return _parse(body, empty)
        async with self._large_bodies:
            await self._read_up_to(self._most_bytes, request, body)
            if sum(map(body.count, b",[{")) > self._most_values:
                raise TooLarge(self._most_values, "values")
            loop = asyncio.get_running_loop()
            return await loop.run_in_executor(self._parser, _parse, body, empty)

    async def _read_up_to(self, size: int, request: web.Request, body: bytearray) -> bool:
        """Whether the body ended within that size."""
        while len(body) <= size:
            if not (part := await next_part(request)):
                return True
            body += part
            if len(body) > self._most_bytes:
                raise TooLarge(self._most_bytes, "bytes")
        return False


async def next_part(request: web.Request) -> bytes:
    """Empty at the body's end."""
    async with asyncio.timeout(_SILENT_SECONDS):
        return await request.content.readany()


async def message_line(message: Message) -> bytes:
    if message.ByteSize() <= _SMALL_BYTES:
        return _message_line(message)
    return await asyncio.to_thread(_message_line, message)


def line(value: dict[str, Any]) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"


async def write(request: web.Request, response: web.StreamResponse, data: bytes) -> None:
    """A visitor who stops reading is cut off."""
    step = 16 * _SMALL_BYTES
    try:
        for start in range(0, len(data), step):
            async with asyncio.timeout(_SILENT_SECONDS):
                await response.write(data[start : start + step])
    except TimeoutError:
        if request.transport:
            request.transport.abort()
        raise asyncio.CancelledError from None  # as when the visitor hangs up


def _parse(body: bytearray, empty: Message) -> Message:
    text = body.decode("utf-8-sig").strip() or "{}"
    if not text.startswith("{"):  # The parser would take "" and [] for an empty message.
        raise json_format.ParseError("expected a JSON object")
    return json_format.Parse(text, empty)


def _message_line(message: Message) -> bytes:
    """With its zeros and empty lists, so that callers need not know protobuf's defaults."""
    return line(json_format.MessageToDict(message, always_print_fields_with_no_presence=True))
