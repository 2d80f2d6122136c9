"""gRPC statuses as HTTP replies."""

from typing import Any

import grpc
from aiohttp import web
from google.protobuf.json_format import MessageToDict
from google.rpc import error_details_pb2  # noqa: F401  Registers the types of the details.
from grpc import StatusCode
from grpc_status import rpc_status

# As in google/rpc/code.proto.
_HTTP_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.ABORTED: 409,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.CANCELLED: 499,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DEADLINE_EXCEEDED: 504,
}


def failure(code: StatusCode, message: str, http_status: int | None = None) -> web.Response:
    """A refusal by the gateway itself."""
    return _reply(code, {"code": code.name, "message": message, "details": []}, http_status)


def relayed(error: grpc.aio.AioRpcError) -> web.Response:
    return _reply(error.code(), as_json(error))


def as_json(error: grpc.aio.AioRpcError) -> dict[str, Any]:
    code, status = error.code(), rpc_status.from_call(error)
    if status is None and code is StatusCode.UNAVAILABLE:  # gRPC's text names our private address.
        return {"code": code.name, "message": "the gRPC server does not answer", "details": []}
    details = [MessageToDict(detail) for detail in status.details] if status else []
    return {"code": code.name, "message": error.details(), "details": details}


def _reply(code: StatusCode, body: dict[str, Any], http_status: int | None = None) -> web.Response:
    headers = {"WWW-Authenticate": "Bearer"} if code is StatusCode.UNAUTHENTICATED else None
    status = http_status or _HTTP_STATUSES.get(code, 500)
    return web.json_response(body, status=status, headers=headers)
