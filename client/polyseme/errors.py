"""What the client raises."""

import re
from collections.abc import Callable, Sequence

import grpc


class PolysemeError(Exception):
    """A call failed. `field` names the part of the request at fault, where there is one.

    If an upsert was split into several requests, its first `stored` records were stored.
    """

    stored = 0

    def __init__(
        self, code: grpc.StatusCode, message: str, field: str = "", suggestions: Sequence[str] = ()
    ) -> None:
        super().__init__(code, message, field, list(suggestions))
        self.code = code
        self.message = message
        self.field = field
        self.suggestions = list(suggestions)

    def __str__(self) -> str:
        return self.message


class InvalidArgumentError(PolysemeError):
    """The request is malformed, or over one of the server's limits."""


class NotFoundError(PolysemeError, KeyError):
    """A word, space, subset or collection is unknown. `suggestions` holds close spellings."""


class UnavailableError(PolysemeError):
    """The server cannot be reached, or does not serve the space just now."""


class DeadlineError(PolysemeError):
    """No answer came within the timeout."""


_CLASSES = {
    grpc.StatusCode.INVALID_ARGUMENT: InvalidArgumentError,
    grpc.StatusCode.NOT_FOUND: NotFoundError,
    grpc.StatusCode.UNAVAILABLE: UnavailableError,
    grpc.StatusCode.DEADLINE_EXCEEDED: DeadlineError,
}


def of_code(
    code: grpc.StatusCode, message: str, field: str = "", suggestions: Sequence[str] = ()
) -> PolysemeError:
    return _CLASSES.get(code, PolysemeError)(code, message, field, suggestions)


def invalid(field: str, reason: str) -> InvalidArgumentError:
    """For arguments that cannot even be put into a request."""
    return InvalidArgumentError(grpc.StatusCode.INVALID_ARGUMENT, f"{field}: {reason}", field)


def renumbered(error: PolysemeError, earlier: Callable[[str], int]) -> PolysemeError:
    """The server counts items within one request, and the caller within the whole call.

    `earlier` tells how many items of a field the requests before that one held.
    """
    item = re.match(r"(\w+)\[(\d+)\]", error.field)
    if not item:
        return error
    name = f"{item[1]}[{int(item[2]) + earlier(item[1])}]"
    message, field = (text.replace(item[0], name, 1) for text in (error.message, error.field))
    return type(error)(error.code, message, field, error.suggestions)


def from_rpc_error(error: grpc.RpcError, address: str) -> PolysemeError:
    code, message = error.code(), error.details() or error.code().name
    if code is grpc.StatusCode.UNAVAILABLE:
        message = f"{address} is unavailable: {message}"
    if code is grpc.StatusCode.RESOURCE_EXHAUSTED and "larger than max" in message:
        # Far over the limit, gRPC refuses a request before the server sees it.
        remedy = "the request is far over the limit for message_bytes; the server's"
        return invalid("request", f"{remedy} --max-message-bytes raises it ({message})")
    metadata = list(error.trailing_metadata() or ())
    field = next((value for key, value in metadata if key == "polyseme-field"), "")
    suggestions = [value.decode() for key, value in metadata if key == "polyseme-suggestion-bin"]
    return of_code(code, message, field, suggestions)
