"""One gRPC method over HTTP, in protobuf's JSON mapping. Its descriptor is all that is needed."""

import json
from typing import Any

import grpc
from aiohttp import web
from google.protobuf import json_format
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc import StatusCode

from polyseme_server.rpc.access import Keys, Unauthenticated
from polyseme_server.web import failures
from polyseme_server.web.failures import failure

_LONGEST_REASON = 300  # The parser's messages quote the input.


class Relay:
    def __init__(self, method: MethodDescriptor, channel: grpc.aio.Channel, keys: Keys) -> None:
        self.path = f"/{method.containing_service.full_name}/{method.name}"
        self._keys = keys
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
            message = self._parse(await request.read())
        except web.HTTPRequestEntityTooLarge:
            reason = (
                f"request: its JSON is over the limit of {request.client_max_size} bytes; "
                "the server's --max-message-bytes raises it"
            )
            return failure(StatusCode.INVALID_ARGUMENT, reason, 413)
        except (json_format.ParseError, UnicodeError) as error:
            return failure(StatusCode.INVALID_ARGUMENT, f"request: {error}"[:_LONGEST_REASON])

        metadata = [("authorization", authorization)] if self._keys else None
        call = self._send(message, metadata=metadata)
        try:
            if self._streams:
                return await _stream(call, request)
            return web.Response(body=_line(_as_json(await call)), content_type="application/json")
        except grpc.aio.AioRpcError as error:
            return failures.relayed(error)
        finally:
            call.cancel()  # A caller that hung up stops costing work.

    def _parse(self, body: bytes) -> Message:
        text = body.decode("utf-8-sig").strip() or "{}"
        if not text.startswith("{"):  # The parser would take "" and [] for an empty message.
            raise json_format.ParseError("expected a JSON object")
        return json_format.Parse(text, self._request_class())


async def _stream(call: grpc.aio.UnaryStreamCall, request: web.Request) -> web.StreamResponse:
    """A message a line. The status waits for the first, so most errors are plain HTTP errors."""
    message = await call.read()
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    await response.prepare(request)
    try:
        while message is not grpc.aio.EOF:
            await response.write(_line(_as_json(message)))
            message = await call.read()
    except grpc.aio.AioRpcError as error:
        await response.write(_line({"error": failures.as_json(error)}))
    return response


def _as_json(message: Message) -> dict[str, Any]:
    """With its zeros and empty lists, so that callers need not know protobuf's defaults."""
    return json_format.MessageToDict(message, always_print_fields_with_no_presence=True)


def _line(value: dict[str, Any]) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
