"""What a caller is told of an error."""

import itertools
import logging
from dataclasses import dataclass
from urllib.parse import quote

import grpc

from polyseme_server import errors

_log = logging.getLogger(__name__)

# A status travels in trailers, most of it twice. These keep it within the 4 KB that nginx allows
# by default: past that, it takes the server for broken and sends it no more calls.
_MESSAGE_BYTES = 600
_ESCAPED_MESSAGE_BYTES = 900
_FIELD_BYTES = 120
_NAME_BYTES = 120
_SUGGESTION_BYTES = 360  # in all


class Unauthenticated(errors.UserError):
    """The call has no key, or one that the server does not know."""


class Forbidden(errors.UserError):
    """The caller may not write."""


class Overloaded(errors.UserError):
    """The server has no room for this now."""


class Abandoned(errors.UserError):
    """Nobody waits for the call any more."""

    def __init__(self) -> None:
        super().__init__("the call was cancelled, or its deadline passed")


class Stopping(errors.UserError):
    """The server takes no more queries."""


class TimedOut(errors.UserError):
    """The server's own deadline passed."""


_CODES: dict[type, grpc.StatusCode] = {
    errors.InvalidRequest: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyExists: grpc.StatusCode.ALREADY_EXISTS,
    errors.Unsupported: grpc.StatusCode.FAILED_PRECONDITION,
    errors.StoreError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.Busy: grpc.StatusCode.ABORTED,
    Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
    Abandoned: grpc.StatusCode.CANCELLED,
    TimedOut: grpc.StatusCode.DEADLINE_EXCEEDED,
    errors.SpaceFailed: grpc.StatusCode.UNAVAILABLE,
    Stopping: grpc.StatusCode.UNAVAILABLE,
    Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    Forbidden: grpc.StatusCode.PERMISSION_DENIED,
}


@dataclass(frozen=True)
class Failure:
    code: grpc.StatusCode
    message: str
    field: str = ""
    suggestions: tuple[str, ...] = ()
    unknown: tuple[str, str] | None = None  # the kind and the name of what was not found


def failure(error: Exception, method: str) -> Failure:
    """Tracebacks and the server's paths are for its operator, so they go to the log instead."""
    if not isinstance(error, errors.UserError):
        _log.error("a call failed", exc_info=error, extra={"method": method})
        return Failure(grpc.StatusCode.INTERNAL, "internal error; the server's log has the details")
    codes = (_CODES[kind] for kind in type(error).__mro__ if kind in _CODES)
    code = next(codes, grpc.StatusCode.INTERNAL)
    if isinstance(error, errors.StoreError):
        _log.error("storage failed", extra={"method": method, "reason": str(error)})
        reason = "the space's folder is damaged, full or read-only"
        return Failure(code, f"{reason}; the server's log has the details")
    message = _short_message(str(error))
    if not isinstance(error, errors.FieldError):
        return Failure(code, message)
    field = error.field.encode("unicode_escape")[:_FIELD_BYTES].decode()  # Metadata is ASCII.
    if not isinstance(error, errors.NotFound):
        return Failure(code, message, field)
    sizes = itertools.accumulate(len(word.encode()) for word in error.suggestions)
    fitting = [word for word, size in zip(error.suggestions, sizes) if size <= _SUGGESTION_BYTES]
    return Failure(code, message, field, (*fitting,), (error.kind, _cut(error.name, _NAME_BYTES)))


def _short_message(text: str) -> str:
    text = _cut(text, _MESSAGE_BYTES)
    while len(quote(text, safe=" ',:;")) > _ESCAPED_MESSAGE_BYTES:
        text = text[:-8]
    return text


def _cut(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")
