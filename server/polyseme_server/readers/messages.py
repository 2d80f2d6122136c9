"""The wording that readers' errors share."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

from polyseme_server.errors import SourceError, UserError, quoted


def listing(names: list[str], most: int = 20) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(quoted, names[:most])) + more


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Put the source's name before any error in reading it."""
    name = _printable(str(source))
    try:
        yield
    except SourceError as error:
        raise SourceError(f"{name}: {error}") from error
    except OSError as error:
        raise SourceError(f"{name}: {error.strerror or error}") from error


def import_extra(module: str, extra: str, needed_by: str = "this source") -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise SourceError(
            f"{needed_by} needs the {extra} extra; "
            f'in the Polyseme checkout, run: pip install ".[{extra}]"'
        ) from error


@contextmanager
def library_errors(failure: str) -> Iterator[None]:
    """Around calls into another library, which may raise anything at a damaged file."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:300] or type(error).__name__
        raise SourceError(f"{failure}: {_printable(reason)}") from error


def _printable(text: str) -> str:
    return text if text.isprintable() else ascii(text)
