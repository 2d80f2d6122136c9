"""The clients' methods that create, list and delete a server's spaces."""

import operator
from typing import Any, Literal

from polyseme._call import Call
from polyseme.errors import invalid
from polyseme.v1 import spaces_pb2 as pb

Metric = Literal["cosine", "dot", "euclidean"]


def create_space(
    name: str,
    dimensions: int | None = None,
    metric: Metric = "cosine",
    *,
    timeout: float | None = None,
) -> Call[None]:
    """Add an empty space to the server's data folder. `Client(address, space=name)` then uses it.

    Without `dimensions` it takes no entries, and holds only collections of documents.
    """
    request = pb.CreateSpaceRequest(
        name=_text(name, "name"), dimensions=width(dimensions), metric=_text(metric, "metric")
    )
    return Call("CreateSpace", [request], lambda _: None, timeout, patience=10)


def list_spaces(*, timeout: float | None = None) -> Call[list[str]]:
    """The names of the spaces served."""
    return Call("ListSpaces", [pb.ListSpacesRequest()], lambda got: got[0].names[:], timeout)


def delete_space(name: str, *, timeout: float | None = None) -> Call[None]:
    """Remove a space from the server's data folder, with everything that it holds."""
    request = pb.DeleteSpaceRequest(name=_text(name, "name"))
    return Call("DeleteSpace", [request], lambda _: None, timeout, patience=120)


def width(dimensions: Any) -> int | None:
    """As a request can carry it. The server has the limit."""
    if dimensions is None:
        return None
    is_whole = hasattr(dimensions, "__index__") and not isinstance(dimensions, bool)
    if not is_whole or not 0 < dimensions < 2**32:
        raise invalid(
            "dimensions", f"expected how many numbers a vector has, not {dimensions!r:.60}"
        )
    return operator.index(dimensions)


def _text(value: Any, field: str) -> str:
    if not isinstance(value, str):
        raise invalid(field, f"expected text, but found {value!r:.60}")
    return value
