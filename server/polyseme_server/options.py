"""Naming an option in a message, in the way that its reader would type it."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_keywords: ContextVar[Collection[str]] = ContextVar("keywords", default=())


def option(name: str, value: str | int | None = None) -> str:
    """The command's option of that name, or a Python keyword inside `as_keywords`.

    A switch's value is True.
    """
    if name in _keywords.get():
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = "--" + name.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"


@contextmanager
def as_keywords(names: Collection[str]) -> Iterator[None]:
    """For a caller in Python, which gives these options as keyword arguments."""
    token = _keywords.set(names)
    try:
        yield
    finally:
        _keywords.reset(token)
