"""Word vectors in this process (`open`, `build`, `create`), or from a server (`Client`)."""

from polyseme._requests import METHODS
from polyseme.client import AsyncClient, Client
from polyseme.errors import (
    DeadlineError,
    InvalidArgumentError,
    NotFoundError,
    PolysemeError,
    UnavailableError,
)
from polyseme.local import LocalClient, build, create, train
from polyseme.local import open as open  # Not in __all__: `import *` would hide Python's own.
from polyseme.relations import Interchangeable, Opposite, Relative

__all__ = [
    "METHODS",
    "AsyncClient",
    "Client",
    "DeadlineError",
    "Interchangeable",
    "InvalidArgumentError",
    "LocalClient",
    "NotFoundError",
    "Opposite",
    "PolysemeError",
    "Relative",
    "UnavailableError",
    "build",
    "create",
    "train",
]
