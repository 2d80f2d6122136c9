"""What the client raises."""

from collections.abc import Sequence

import grpc


class PolysemeError(Exception):
    """A call failed. `field` names the part of the request at fault, where there is one."""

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
