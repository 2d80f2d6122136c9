"""Splitting an upload to fit the server's limits. One that fits goes whole, and so is atomic."""

import re
from collections.abc import Generator, Sequence
from typing import Any

import grpc

from polyseme._call import Call, Result, Upload
from polyseme._connection import Connection
from polyseme.errors import InvalidArgumentError, PolysemeError, invalid, renumbered
from polyseme.v1 import polyseme_pb2 as pb

# It yields calls, and is sent the result of each or thrown its error. So both clients can run it.
Steps = Generator[Call[Any], Any, Result]

# A server's defaults. Within them, an upload is sent without asking for the limits first.
_USUAL_LIMITS = pb.Limits(batch_size=10_000, message_bytes=4 << 20)
_OVER_A_LIMIT = re.compile("for (batch_size|message_bytes);")
_RECORD_BYTES = 20  # at most, for the tags and lengths around one record's parts
_REQUEST_BYTES = 300  # at most, for the names of the space and the collection
# After these, there is no telling whether the server went on to store the request.
_UNCERTAIN = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.INTERNAL,
    grpc.StatusCode.UNKNOWN,
)


def send(connection: Connection, upload: Upload[Result]) -> Result:
    steps = _steps(upload, connection._limits_messages)
    try:
        call = next(steps)
        while True:
            try:
                responses = connection._exchange(call)
            except PolysemeError as error:
                call = steps.throw(error)
            else:
                call = steps.send(call.read(responses))
    except StopIteration as finished:
        return finished.value


async def send_async(connection: Connection, upload: Upload[Result]) -> Result:
    steps = _steps(upload, connection._limits_messages)
    try:
        call = next(steps)
        while True:
            try:
                responses = await connection._exchange_async(call)
            except PolysemeError as error:
                call = steps.throw(error)
            else:
                call = steps.send(call.read(responses))
    except StopIteration as finished:
        return finished.value


def _steps(upload: Upload[Result], limits_messages: bool) -> Steps[Result]:
    """Without `limits_messages`, only the count of records limits a request."""
    sizes = upload.sizes if limits_messages else None
    count, refusal = len(upload.keys), None
    if len(_parts(count, sizes, _USUAL_LIMITS)) == 1:
        try:
            return upload.read((yield _call(upload, slice(0, count))))
        except InvalidArgumentError as error:
            if not _OVER_A_LIMIT.search(error.message):
                raise
            refusal = error
    limits = yield Call("Describe", [pb.DescribeRequest()], _limits, upload.timeout)
    parts = _parts(count, sizes, limits)
    if refusal and len(parts) == 1:
        raise refusal
    if len(parts) > 1:
        _check_records(upload)
    responses: list[Any] = []
    for part in parts:
        try:
            responses += yield _call(upload, part)
        except PolysemeError as error:
            raise (error if len(parts) == 1 else _midway(error, upload, part)) from None
    return upload.read(responses)


def _call(upload: Upload[Any], part: slice) -> Call[list[Any]]:
    return Call(upload.method, [upload.request(part)], list, upload.timeout, upload.patience)


def _limits(responses: list[pb.DescribeResponse]) -> pb.Limits:
    return responses[0].limits


def _parts(count: int, sizes: Sequence[int] | None, limits: pb.Limits) -> list[slice]:
    """At least one. A record that fits no request goes alone, for the server to refuse."""
    most_records, most_bytes = limits.batch_size, limits.message_bytes - _REQUEST_BYTES
    starts, taken = [0], 0
    for at in range(count):
        size = sizes[at] + _RECORD_BYTES if sizes else 0
        if at - starts[-1] == most_records or (taken and taken + size > most_bytes):
            starts.append(at)
            taken = 0
        taken += size
    return list(map(slice, starts, [*starts[1:], count]))


def _check_records(upload: Upload[Any]) -> None:
    """The server would find a fault only after earlier parts, and no repeat between two parts."""
    seen: set[str] = set()
    for at, key in enumerate(upload.keys):
        if fault := "is repeated in the batch" if key in seen else upload.fault(at):
            raise invalid(f"{upload.field}[{at}]", f"{key!r:.60} {fault}")
        seen.add(key)


def _midway(error: PolysemeError, upload: Upload[Any], part: slice) -> PolysemeError:
    """The error of one part, as an error of the whole upload that says what was stored."""
    stored = f"the first {part.start:,}" if part.start else "none"
    outcome = f"{stored} of the {len(upload.keys):,} {upload.field} were stored"
    if error.code in _UNCERTAIN:
        outcome += f"; the next {part.stop - part.start:,} may have been"
    error = renumbered(error, lambda field: part.start)
    told = type(error)(error.code, f"{error.message} ({outcome})", error.field, error.suggestions)
    told.stored = part.start
    return told
