"""The clients' methods that write entries and read them back. Each takes `timeout`."""

import json
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from polyseme import _arguments, _filters, _replies, results
from polyseme._arguments import Keys, as_json, is_chosen, plain
from polyseme._call import Call, Pages, Upload
from polyseme._filters import Filters
from polyseme._vocabulary_calls import Missing
from polyseme.errors import invalid
from polyseme.v1 import polyseme_pb2 as pb
from polyseme.vectors import Vector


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
    rows = list(map(_float32, listed, _one_each(listed, _arguments.rows(vectors), "vectors")))
    texts = [""] * len(listed) if fields is None else _json_each(listed, fields)
    sizes = [
        len(key.encode()) + row.nbytes + len(text) for key, row, text in zip(listed, rows, texts)
    ]

    def fault(at: int) -> str | None:
        if not listed[at]:
            return "is empty, which a key must not be"
        if texts[at] and not texts[at].startswith("{"):
            return "has fields that are not a dict"
        if rows[at].nbytes != rows[0].nbytes:
            return f"has {rows[at].nbytes // 4} values, but the first has {rows[0].nbytes // 4}"
        exponents = rows[at].tobytes()[3::4]  # each with its sign, and without its lowest bit
        if 0x7F in exponents or 0xFF in exponents:
            return "holds NaN, infinity or a value over 1e38"
        return None

    def request(part: slice) -> pb.UpsertRequest:
        message = pb.UpsertRequest()
        for key, row, text in zip(listed[part], rows[part], texts[part]):
            message.entries.add(key=key, packed_vector=row.tobytes(), fields_json=text)
        return message

    return Upload("Upsert", "entries", listed, sizes, fault, request, _replies.upserted, timeout)


def update_fields(
    keys: Keys,
    fields: Mapping[str, Any] | Iterable[Mapping[str, Any] | None],
    *,
    timeout: float | None = None,
) -> Call[int]:
    """Change some fields of entries, all at once. Gives how many entries there are.

    `fields` is one dict for all the keys, or a dict for each. A value of None removes its field.
    An unknown key raises NotFoundError, and nothing is changed.
    """
    listed = _arguments.keys(keys, "keys")
    if isinstance(fields, Mapping):
        texts = [_json(listed[0], fields)] if listed else []
    else:
        texts = _json_each(listed, fields)
    request = pb.UpdateFieldsRequest(keys=listed, fields_json=texts)
    return Call("UpdateFields", [request], lambda replies: replies[0].updated, timeout)


def delete(
    keys: Keys | None = None, *, filters: Filters | None = None, timeout: float | None = None
) -> Call[int]:
    """Remove the entries with these keys, or all that pass the filters, at once. Gives how many."""
    listed = _arguments.keys_to_delete(keys, filters, "keys")
    request = pb.DeleteRequest(keys=listed, filters=_optional(filters))
    patience = 1 if filters is None else 10
    return Call("Delete", [request], lambda replies: replies[0].deleted, timeout, patience)


def compact(*, timeout: float | None = None) -> Call[None]:
    """Index recent writes, and erase deleted entries and documents. It also happens by itself."""
    return Call("Compact", [pb.CompactRequest()], lambda _: None, timeout, patience=120)


def fields(
    keys: Keys, *, missing: Missing = "error", timeout: float | None = None
) -> Call[list[Any]]:
    """A dict of each entry's fields. `missing="skip"` gives None for an unknown key."""
    request = pb.FieldsRequest(
        keys=_arguments.keys(keys, "keys"), skip_missing=is_chosen(missing, "missing", "skip")
    )
    return Call("Fields", [request], _fields, timeout)


def count(filters: Filters | None = None, *, timeout: float | None = None) -> Call[int]:
    """How many entries pass the filters."""
    request = pb.CountRequest(filters=_optional(filters))
    return Call("Count", [request], lambda replies: replies[0].count, timeout)


def scan(
    filters: Filters | None = None, *, with_vectors: bool = True, timeout: float | None = None
) -> Pages[results.Entry]:
    """Each entry that passes the filters, in rank order. `timeout` is for each page of them.

    Whatever is written meanwhile, an entry that exists throughout comes exactly once.
    """
    request = pb.ScanRequest(filters=_optional(filters), packed=True, omit_vectors=not with_vectors)
    return Pages("Scan", request, _entries, timeout)


def _optional(filters: Filters | None) -> pb.Filter | None:
    return None if filters is None else _filters.message(filters)


def _one_each(keys: list[str], values: Iterable[Any], name: str) -> list[Any]:
    if _arguments.is_one(values):
        raise invalid(name, f"expected a list with one for each key, not {values!r:.60}")
    listed = list(values)
    if len(listed) != len(keys):
        raise invalid(name, f"there are {len(listed)} for {len(keys)} keys; give one each")
    return listed


def _json_each(keys: list[str], fields: Any) -> list[str]:
    if _arguments.is_one(fields):
        raise invalid("fields", f"expected a dict for each key, not {fields!r:.60}")
    return list(map(_json, keys, _one_each(keys, _arguments.records(fields), "fields")))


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
        return "" if fields is None else as_json(fields, ensure_ascii=True)
    except ValueError as error:
        raise invalid("fields", f"those of {key!r} cannot be stored: {error}") from None


def _fields(responses: Sequence[pb.FieldsResponse]) -> list[Any]:
    return [json.loads(text) for reply in responses for text in reply.fields_json]


def _entries(page: pb.ScanResponse) -> Iterator[results.Entry]:
    for entry in page.entries:
        packed = entry.packed_vector
        vector = Vector(struct.unpack(f"<{len(packed) // 4}f", packed)) if packed else None
        yield results.Entry(entry.key, vector, json.loads(entry.fields_json))
