"""The handlers of SpaceService, which creates, lists and deletes spaces."""

from polyseme.v1 import spaces_pb2 as pb
from polyseme_server.api.call import Call, Service


def create_space(call: Call, request: pb.CreateSpaceRequest) -> pb.CreateSpaceResponse:
    call.registry.create(
        request.name,
        request.dimensions if request.HasField("dimensions") else None,
        request.metric or "cosine",
        lambda count: call.limits.check("spaces", count, "name"),
        call.checkpoint,
    )
    return pb.CreateSpaceResponse()


def list_spaces(call: Call, request: pb.ListSpacesRequest) -> pb.ListSpacesResponse:
    return pb.ListSpacesResponse(names=call.registry.names)


def delete_space(call: Call, request: pb.DeleteSpaceRequest) -> pb.DeleteSpaceResponse:
    call.registry.delete(request.name, call.checkpoint)
    return pb.DeleteSpaceResponse()


SERVICE = Service(
    pb.DESCRIPTOR.services_by_name["SpaceService"],
    {"CreateSpace": create_space, "ListSpaces": list_spaces, "DeleteSpace": delete_space},
)
