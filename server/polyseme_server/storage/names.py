"""The names that users give to spaces, subsets and collections."""

import re

from polyseme_server.errors import InvalidRequest, quoted

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def is_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def check_name(name: str, field: str) -> None:
    """A name becomes a folder's, so it must not be able to point anywhere else."""
    if not is_name(name):
        raise InvalidRequest(
            field,
            f"{quoted(name)} is not a valid name; use up to 64 ASCII letters, digits, "
            "'_', '-' and '.', starting with a letter or digit",
        )
