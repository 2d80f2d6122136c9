"""The names that users give to subsets and collections."""

import re

from polyseme_server.errors import InvalidRequest, quoted

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")


def check_name(name: str, field: str) -> None:
    """A name becomes a folder's, so it must not be able to point anywhere else."""
    if not _NAME.fullmatch(name):
        raise InvalidRequest(
            field,
            f"{quoted(name)} is not a valid name; use up to 64 ASCII letters, digits, "
            "'_', '-' and '.', starting with a letter or digit",
        )
