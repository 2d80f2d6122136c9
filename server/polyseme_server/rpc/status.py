"""Errors as gRPC statuses."""

from typing import NoReturn

import grpc
from google.protobuf.message import Message
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from polyseme_server import errors
from polyseme_server.rpc.access import Forbidden, Unauthenticated
from polyseme_server.rpc.limits import Limits

_LONGEST_MESSAGE = 600  # Status text is escaped and sent twice, and metadata has 8 KB in all.
_LONGEST_SUGGESTION = 60


class Overloaded(errors.UserError):
    """The server has no room for this now."""


class Abandoned(errors.UserError):
    """The caller cancelled the call, or its deadline passed."""


class SpaceFailed(errors.UserError):
    """The space is damaged, and no longer served."""


class Internal(errors.UserError):
    """Stands in for an error whose text is not for callers."""


_CODES: dict[type, grpc.StatusCode] = {
    errors.InvalidRequest: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    errors.Unsupported: grpc.StatusCode.FAILED_PRECONDITION,
    errors.StoreError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Busy: grpc.StatusCode.ABORTED,
    Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Abandoned: grpc.StatusCode.CANCELLED,
    SpaceFailed: grpc.StatusCode.UNAVAILABLE,
    Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    Forbidden: grpc.StatusCode.PERMISSION_DENIED,
}


def overloaded(limits: Limits) -> Overloaded:
    excess = limits.excess("concurrent_calls", limits.concurrent_calls + 1)
    return Overloaded(f"the server is busy; try again shortly: {excess}")


def status_code(error: errors.UserError) -> grpc.StatusCode:
    codes = (_CODES[kind] for kind in type(error).__mro__ if kind in _CODES)
    return next(codes, grpc.StatusCode.INTERNAL)


def abort(context: grpc.ServicerContext, error: errors.UserError) -> NoReturn:
    """End the call. Details go as `google.rpc` messages, and as plain metadata for thin clients."""
    code = status_code(error)
    text = str(error).encode()[:_LONGEST_MESSAGE].decode(errors="ignore")
    status = status_pb2.Status(code=code.value[0], message=text)
    details: list[Message] = []
    metadata: list[tuple[str, str | bytes]] = []
    if isinstance(error, errors.FieldError):
        metadata.append(("polyseme-field", error.field))
        violation = {"field": error.field, "description": text.removeprefix(f"{error.field}: ")}
        details.append(error_details_pb2.BadRequest(field_violations=[violation]))
    if isinstance(error, errors.NotFound):
        suggestions = [word for word in error.suggestions if len(word) <= _LONGEST_SUGGESTION]
        metadata += [("polyseme-suggestion-bin", word.encode()) for word in suggestions]
        facts = {f"suggestion{number}": word for number, word in enumerate(suggestions)}
        facts["name"] = error.name[:_LONGEST_SUGGESTION]
        reason = f"UNKNOWN_{error.kind.upper()}"
        details.append(
            error_details_pb2.ErrorInfo(reason=reason, domain="polyseme", metadata=facts)
        )
    for detail in details:
        status.details.add().Pack(detail)
    context.set_trailing_metadata((*rpc_status.to_status(status).trailing_metadata, *metadata))
    context.abort(code, text)
    raise AssertionError("abort raises")
