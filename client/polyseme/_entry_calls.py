"""The clients' methods that write entries and read their fields. Each takes `timeout`."""

import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from polyseme import _arguments, _replies, results
from polyseme._arguments import Keys, for_json, plain
from polyseme._call import Call, Upload
from polyseme.errors import invalid
from polyseme.v1 import polyseme_pb2 as pb


def upsert(
    keys: Keys,
    vectors: Iterable[Iterable[float]],
    fields: Iterable[Mapping[str, Any] | None] | None = None,
    *,
    timeout: float | None = None,
) -> Upload[results.Upserted]:
    """Add entries, or replace them whole. `fields` has a dict for each key.

    What fits one request is stored whole or not at all. More is sent in parts, each with the
    `timeout`. If one fails, the error's `stored` tells how many entries were stored before it.
    """
    listed = _arguments.keys(keys, "keys")
    if isinstance(fields, Mapping):
        raise invalid("fields", "expected a list with a dict for each key, not one dict")
    rows = list(_arguments.rows(vectors))
    objects = [None] * len(listed) if fields is None else list(_arguments.records(fields))
    for name, given in (("vectors", rows), ("fields", objects)):
        if len(given) != len(listed):
            raise invalid(name, f"there are {len(given)} for {len(listed)} keys; give one each")
    rows, texts = list(map(_float32, listed, rows)), list(map(_json, listed, objects))
    sizes = [
        len(key.encode()) + row.nbytes + len(text) for key, row, text in zip(listed, rows, texts)
    ]

    def request(part: slice) -> pb.UpsertRequest:
        message = pb.UpsertRequest()
        for key, row, text in zip(listed[part], rows[part], texts[part]):
            message.entries.add(key=key, packed_vector=row.tobytes(), fields_json=text)
        return message

    return Upload("Upsert", "entries", listed, sizes, request, _replies.upserted, timeout)


def delete(keys: Keys, *, timeout: float | None = None) -> Call[int]:
    """Remove entries, all at once. Gives how many of the keys there were."""
    request = pb.DeleteRequest(keys=_arguments.keys(keys, "keys"))
    return Call("Delete", [request], lambda replies: replies[0].deleted, timeout)


def compact(*, timeout: float | None = None) -> Call[None]:
    """Index recent writes, and erase deleted entries and documents. It also happens by itself."""
    return Call("Compact", [pb.CompactRequest()], lambda _: None, timeout, patience=120)


def fields(keys: Keys, *, timeout: float | None = None) -> Call[list[dict[str, Any]]]:
    """Each entry's fields."""
    return Call("Fields", [pb.FieldsRequest(keys=_arguments.keys(keys, "keys"))], _fields, timeout)


def _float32(key: str, vector: Any) -> Any:
    """An array or a memoryview. The rows of a float32 matrix are not copied until they are sent."""
    try:
        if (
            getattr(vector, "ndim", None) == 1
            and hasattr(vector, "tobytes")
            and vector.dtype != "O"
        ):
            return vector.astype("<f4", casting="same_kind", copy=False)
        values = list(plain(vector))
        return memoryview(struct.pack(f"<{len(values)}f", *values))
    except (TypeError, OverflowError, struct.error):
        raise invalid("vectors", f"that of {key!r} is not a list of 32-bit numbers") from None


def _json(key: str, fields: Mapping[str, Any] | None) -> str:
    try:
        return "" if fields is None else json.dumps(fields, allow_nan=False, default=for_json)
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid("fields", f"those of {key!r} cannot be stored: {error}") from None


def _fields(responses: Sequence[pb.FieldsResponse]) -> list[dict[str, Any]]:
    return [json.loads(text) for reply in responses for text in reply.fields_json]
