"""A failure as gRPC carries it."""

from typing import NoReturn

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from polyseme_server.api.status import Failure


def abort(context: grpc.ServicerContext, failure: Failure) -> NoReturn:
    """End the call. Details go as `google.rpc` messages, and as plain metadata for thin clients."""
    status = status_pb2.Status(code=failure.code.value[0], message=failure.message)
    metadata: list[tuple[str, str | bytes]] = []
    if field := failure.field:
        metadata.append(("polyseme-field", field))
        violation = {"field": field, "description": failure.message.removeprefix(f"{field}: ")}
        status.details.add().Pack(error_details_pb2.BadRequest(field_violations=[violation]))
    if failure.unknown:
        kind, name = failure.unknown
        metadata += [("polyseme-suggestion-bin", word.encode()) for word in failure.suggestions]
        facts = {f"suggestion{number}": word for number, word in enumerate(failure.suggestions)}
        info = error_details_pb2.ErrorInfo(
            reason=f"UNKNOWN_{kind.upper()}", domain="polyseme", metadata=facts | {"name": name}
        )
        status.details.add().Pack(info)
    context.set_trailing_metadata((*rpc_status.to_status(status).trailing_metadata, *metadata))
    context.abort(failure.code, failure.message)
    raise AssertionError("abort raises")
