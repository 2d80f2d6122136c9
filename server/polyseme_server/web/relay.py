"""One gRPC method over HTTP, in protobuf's JSON mapping. Its descriptor is all that is needed."""

from typing import Any

import grpc
from aiohttp import web
from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from polyseme_server.api.status import Unauthenticated
from polyseme_server.serving.access import Keys
from polyseme_server.web import bodies, failures
from polyseme_server.web.failures import failure

_LONGEST_REASON = 300  # The parser's messages quote the input.


class Relay:
    def __init__(
        self,
        method: MethodDescriptor,
        channel: grpc.aio.Channel,
        keys: Keys,
        reader: bodies.BodyReader,
    ) -> None:
        self.path = f"/{method.containing_service.full_name}/{method.name}"
        self._keys = keys
        self._reader = reader
        self._streams = method.server_streaming
        self._request_class: Any = GetMessageClass(method.input_type)
        self._send = (channel.unary_stream if self._streams else channel.unary_unary)(
            self.path,
            request_serializer=self._request_class.SerializeToString,
            response_deserializer=GetMessageClass(method.output_type).FromString,
        )

    async def handle(self, request: web.Request) -> web.StreamResponse:
        authorization = " ".join(request.headers.get("Authorization", "").split())
        try:  # The gRPC server decides. This only spares us from parsing a stranger's JSON.
            self._keys.check(authorization, writes=False)
        except Unauthenticated as error:
            return failure(StatusCode.UNAUTHENTICATED, str(error))
        if request.content_type != "application/json":  # No HTML form can send this type.
            reason = "send the request with `Content-Type: application/json`"
            return failure(StatusCode.INVALID_ARGUMENT, reason, 415)
        try:
            message = await self._reader.read(request, self._request_class())
        except bodies.TooLarge as error:
            return failure(StatusCode.INVALID_ARGUMENT, f"request: {error}", 413)
        except TimeoutError:
            return failure(StatusCode.DEADLINE_EXCEEDED, "request: its body stopped arriving", 408)
        except (json_format.ParseError, UnicodeError) as error:
            return failure(StatusCode.INVALID_ARGUMENT, f"request: {error}"[:_LONGEST_REASON])

        metadata = [("authorization", authorization)] if self._keys else None
        call = self._send(message, metadata=metadata)
        try:
            if self._streams:
                return await _stream(call, request)
            return await _reply(await call, request)
        except grpc.aio.AioRpcError as error:
            return failures.relayed(error)
        finally:
            call.cancel()  # A caller that hung up stops costing work.


async def _reply(message: Any, request: web.Request) -> web.StreamResponse:
    line = await bodies.message_line(message)
    response = web.StreamResponse(headers={"Content-Type": "application/json"})
    response.content_length = len(line)
    await response.prepare(request)
    await bodies.write(request, response, line)
    return response


async def _stream(call: grpc.aio.UnaryStreamCall, request: web.Request) -> web.StreamResponse:
    """A message a line. The status waits for the first, so most errors are plain HTTP errors."""
    message = await call.read()
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    try:
        while message is not grpc.aio.EOF:
            await bodies.write(request, response, await bodies.message_line(message))
            message = await call.read()
    except grpc.aio.AioRpcError as error:
        await bodies.write(request, response, bodies.line({"error": failures.as_json(error)}))
    return response
