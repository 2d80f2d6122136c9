"""The handlers that write entries, count them, and read them back."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api import costs, requests
from polyseme_server.api.call import Call
from polyseme_server.api.filters import read_narrowing_filter
from polyseme_server.api.limits import MEGABYTE
from polyseme_server.errors import InvalidRequest
from polyseme_server.fields.filters import KeyFilter, may_reread
from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.space.cursor import Cursor
from polyseme_server.vectors.space.queries import Remarks

_FIELDS_AT_ONCE = 16  # Each entry's may be large.
_SCANNED_AT_ONCE = 64  # A page has many entries, and each read of a shard is a round trip.
_DEFAULT_PAGE = 1000
_PAGES_IN_A_MESSAGE = 4  # A page stays well below the limit, which a proxy or a client may share.
_ENTRY_BYTES = 20  # at most, for the tags and lengths of an entry in a reply


def upsert(call: Call, request: pb.UpsertRequest) -> pb.UpsertResponse:
    entries = request.entries[:]
    keys = call.limits.words([entry.key for entry in entries], "batch_size", "entries")
    vectors = [_packed(entry, at) for at, entry in enumerate(entries)]
    added = call.stored.writer.upsert(keys, vectors, [entry.fields_json for entry in entries])
    _compact_if_due(call)
    return pb.UpsertResponse(added=added, replaced=len(keys) - added)


def update_fields(call: Call, request: pb.UpdateFieldsRequest) -> pb.UpdateFieldsResponse:
    keys = call.limits.words(request.keys, "batch_size", "keys")
    if len(request.fields_json) not in (1, len(keys)):
        reason = f"there are {len(request.fields_json)} for {len(keys)} keys"
        raise InvalidRequest("fields_json", f"{reason}; give one for all, or one each")

    def check_size(size: int) -> None:
        call.limits.check("call_megabytes", math.ceil(size / MEGABYTE), "keys")

    stored = call.stored
    updated = stored.writer.update_fields(stored.latest, keys, request.fields_json[:], check_size)
    _compact_if_due(call)
    return pb.UpdateFieldsResponse(updated=updated)


def delete(call: Call, request: pb.DeleteRequest) -> pb.DeleteResponse:
    if not request.HasField("filters"):
        deleted = call.stored.writer.delete(call.limits.words(request.keys, "batch_size", "keys"))
    elif request.keys:
        raise InvalidRequest("filters", "give keys or filters, not both")
    else:
        tree = read_narrowing_filter(request.filters)
        call.spend("filters", seconds=costs.filter_seconds(call.space, tree))
        if may_reread(tree):  # The answer is remembered, so other writers need not wait for it.
            call.space.count(call.space.schema.resolve(tree))
        deleted = call.stored.writer.delete_passing(call.stored.latest, tree)
    _compact_if_due(call)
    return pb.DeleteResponse(deleted=deleted)


def compact(call: Call, request: pb.CompactRequest) -> pb.CompactResponse:
    version = call.stored.info.build
    call.registry.compactor(call.space_name).compact(call.checkpoint)
    call.registry.stored(call.space_name, wait=True)  # So that the next call need not open it.
    return pb.CompactResponse(space_version=version)


def fields(call: Call, request: pb.FieldsRequest) -> Iterator[pb.FieldsResponse]:
    space, keys = call.space, call.limits.words(request.keys, "batch_size", "keys")
    ranks = space.find(keys) if request.skip_missing else space.resolve(keys, "keys", Remarks())
    found = fields_of(call, ranks[ranks != MISSING].tolist())
    texts = ("null" if rank == MISSING else next(found) for rank in ranks.tolist())
    for some in call.in_replies(texts, len):
        yield pb.FieldsResponse(fields_json=some)


def count(call: Call, request: pb.CountRequest) -> pb.CountResponse:
    tree = _afforded_filter(call, request)
    return pb.CountResponse(count=call.space.size if tree is None else call.space.count(tree))


def scan(call: Call, request: pb.ScanRequest) -> pb.ScanResponse:
    space, limits = call.space, call.limits
    if request.limit < 0:
        raise InvalidRequest("limit", f"must not be negative, but is {request.limit}")
    limits.check("batch_size", request.limit, "limit")
    limit = request.limit or min(_DEFAULT_PAGE, limits.batch_size)
    cursor = Cursor.read(space, request.cursor)
    # One more than the page tells where the next starts, and whether there is one.
    ranks = space.passing(_afforded_filter(call, request), cursor.start, limit + 1)
    ranks = ranks[ranks < cursor.stop]
    response, room = pb.ScanResponse(), limits.message_bytes // _PAGES_IN_A_MESSAGE
    for key, vector, text in _entries(call, ranks[:limit], request.omit_vectors):
        room -= len(key.encode()) + vector.nbytes + len(text.encode()) + _ENTRY_BYTES
        if room < 0 and response.entries:
            break
        entry = response.entries.add(key=key, fields_json=text)
        if request.packed:
            entry.packed_vector = vector.tobytes()
        else:
            entry.vector.extend(vector.tolist())
    if len(response.entries) < len(ranks):
        response.next_cursor = cursor._replace(start=int(ranks[len(response.entries)])).text()
    return response


def fields_of(call: Call, ranks: list[int]) -> Iterator[str]:
    for start in range(0, len(ranks), _FIELDS_AT_ONCE):
        if start:
            call.checkpoint()
        yield from call.space.fields(ranks[start : start + _FIELDS_AT_ONCE])


def _entries(
    call: Call, ranks: np.ndarray, omit_vectors: bool
) -> Iterator[tuple[str, np.ndarray, str]]:
    """Each key, with its little-endian vector and its fields."""
    space = call.space
    for start in range(0, len(ranks), _SCANNED_AT_ONCE):
        call.checkpoint()
        some = ranks[start : start + _SCANNED_AT_ONCE]
        vectors = np.empty((len(some), 0)) if omit_vectors else space.vectors(some)
        yield from zip(space.keys(some), vectors.astype("<f4", copy=False), space.fields(some))


def _afforded_filter(call: Call, request: Any) -> KeyFilter | None:
    tree = requests.read_optional_filter(request)
    call.spend("filters", seconds=costs.filter_seconds(call.space, tree))
    return None if tree is None else call.space.schema.resolve(tree)


def _compact_if_due(call: Call) -> None:
    call.registry.compactor(call.space_name).after_entry_write(call.stored.folder, call.checkpoint)


def _packed(entry: pb.Entry, at: int) -> bytes:
    if not entry.vector:
        return entry.packed_vector
    if entry.packed_vector:
        raise InvalidRequest(f"entries[{at}].vector", "give vector or packed_vector, not both")
    return np.array(entry.vector, "<f4").tobytes()
