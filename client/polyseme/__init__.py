"""The client of Polyseme, a gRPC service for word vectors."""

from polyseme.client import AsyncClient, Client
from polyseme.errors import (
    DeadlineError,
    InvalidArgumentError,
    NotFoundError,
    PolysemeError,
    UnavailableError,
)
from polyseme.relations import Interchangeable, Opposite, Relative

__all__ = [
    "AsyncClient",
    "Client",
    "DeadlineError",
    "Interchangeable",
    "InvalidArgumentError",
    "NotFoundError",
    "Opposite",
    "PolysemeError",
    "Relative",
    "UnavailableError",
]
