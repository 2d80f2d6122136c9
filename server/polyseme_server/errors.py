"""Errors whose message is meant for the user. Anything else is a fault of ours."""

from collections.abc import Sequence
from difflib import get_close_matches

_LONGEST_QUOTE = 60


def quoted(text: str) -> str:
    """Users' text, fit for a message: cut short, with control characters escaped."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


class UserError(Exception):
    """The user can mend this, and the message says how."""


class SourceError(UserError):
    """A file given as input cannot be read."""


class StoreError(UserError):
    """A stored folder is damaged, or cannot be opened or written."""


class FieldError(UserError):
    """A fault in one field of a request. `field` is its path in the request message."""

    def __init__(self, field: str, reason: str) -> None:
        super().__init__(field, reason)
        self.field = field
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}"

    def move_into(self, parent: str) -> None:
        """Name the field from the parent on."""
        self.field = f"{parent}.{self.field}" if self.field else parent


class InvalidRequest(FieldError):
    """A request is malformed."""


class NotFound(FieldError):
    """A request names a word, space, subset or collection that does not exist."""

    def __init__(self, field: str, kind: str, name: str, suggestions: Sequence[str] = ()) -> None:
        hint = f"; did you mean {', '.join(map(quoted, suggestions))}?" if suggestions else ""
        super().__init__(field, f"unknown {kind} {quoted(name)}{hint}")
        self.kind = kind
        self.name = name
        self.suggestions = list(suggestions)

    @classmethod
    def among(cls, field: str, kind: str, name: str, names: Sequence[str]) -> "NotFound":
        """With the closest of a few names as its suggestions."""
        return cls(field, kind, name, get_close_matches(name[:100], names, 5, cutoff=0))


class AlreadyExists(UserError):
    """Going on would overwrite something."""


class Unsupported(UserError):
    """The request is well formed, but the space was built without what it needs."""


class SpaceFailed(UserError):
    """The space is damaged, and no longer served."""


class Busy(UserError):
    """Another writer holds the folder; trying again later can succeed."""


def superseded(space: str) -> Busy:
    """A call starts again on the newer version, so its caller sees this if that does not open."""
    return Busy(
        f"{space} has been replaced by a version that is not open; try again, and if this lasts, "
        "the server's log says why"
    )


class within:
    """Errors raised in this `with` block name their field from the parent on."""

    def __init__(self, parent: str) -> None:
        self._parent = parent

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, FieldError):
            error.move_into(self._parent)
