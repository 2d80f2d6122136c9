"""The handlers that write entries, and read their fields."""

from collections.abc import Iterator

import numpy as np

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.api.call import Call
from polyseme_server.build.backlog import entry_backlog
from polyseme_server.errors import InvalidRequest
from polyseme_server.vectors.space.queries import Remarks

_FIELDS_AT_ONCE = 16  # Each entry's may be large.


def upsert(call: Call, request: pb.UpsertRequest) -> pb.UpsertResponse:
    entries = request.entries[:]
    keys = call.limits.words([entry.key for entry in entries], "batch_size", "entries")
    vectors = [_packed(entry, at) for at, entry in enumerate(entries)]
    added = call.stored.writer.upsert(keys, vectors, [entry.fields_json for entry in entries])
    _compact_if_due(call)
    return pb.UpsertResponse(added=added, replaced=len(keys) - added)


def delete(call: Call, request: pb.DeleteRequest) -> pb.DeleteResponse:
    deleted = call.stored.writer.delete(call.limits.words(request.keys, "batch_size", "keys"))
    _compact_if_due(call)
    return pb.DeleteResponse(deleted=deleted)


def compact(call: Call, request: pb.CompactRequest) -> pb.CompactResponse:
    version = call.stored.info.build
    call.registry.compactor(call.space_name).compact(call.checkpoint)
    call.registry.stored(call.space_name, wait=True)  # So that the next call need not open it.
    return pb.CompactResponse(space_version=version)


def fields(call: Call, request: pb.FieldsRequest) -> Iterator[pb.FieldsResponse]:
    space = call.space
    ranks = space.resolve(call.limits.words(request.keys, "batch_size", "keys"), "keys", Remarks())
    for texts in call.in_replies(fields_of(call, ranks.tolist()), len):
        yield pb.FieldsResponse(fields_json=texts)


def fields_of(call: Call, ranks: list[int]) -> Iterator[str]:
    for start in range(0, len(ranks), _FIELDS_AT_ONCE):
        if start:
            call.checkpoint()
        yield from call.space.fields(ranks[start : start + _FIELDS_AT_ONCE])


def _compact_if_due(call: Call) -> None:
    folder, compactor = call.stored.folder, call.registry.compactor(call.space_name)
    compactor.after_write(entry_backlog(folder), folder.home, call.checkpoint)


def _packed(entry: pb.Entry, at: int) -> bytes:
    if not entry.vector:
        return entry.packed_vector
    if entry.packed_vector:
        raise InvalidRequest(f"entries[{at}].vector", "give vector or packed_vector, not both")
    return np.array(entry.vector, "<f4").tobytes()
