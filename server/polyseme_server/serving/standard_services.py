"""gRPC's own services: health checking and reflection."""

import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from polyseme_server.api.registry import Registry
from polyseme_server.errors import InvalidRequest, NotFound
from polyseme_server.serving.dispatch import Dispatcher
from polyseme_server.serving.recorder import Recorder
from polyseme_server.serving.scheduler import OpenCall

Handlers = dict[str, dict[str, grpc.RpcMethodHandler]]  # by service, then by method

# The two versions' messages are the same on the wire, and grpcio has only the older.
_REFLECTION_NAMES = ["grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME]


class Health:
    """The server is healthy while the spaces that it was given are. Each has its own name too."""

    def __init__(self, registry: Registry, services: Sequence[str]) -> None:
        self._registry = registry
        self._services = services
        self._servicer = health.HealthServicer()
        self._reporting = threading.Lock()
        self._reported: dict[str, bool] = {}  # Watchers are sent all that is set, changed or not.
        self.report()

    def report(self) -> None:
        response = health_pb2.HealthCheckResponse
        with self._reporting:
            spaces = self._registry.serving()
            overall = dict.fromkeys(["", *self._services], self._registry.is_healthy)
            for name, serving in (spaces | overall).items() - self._reported.items():
                self._servicer.set(name, response.SERVING if serving else response.NOT_SERVING)
            for name in self._reported.keys() - spaces.keys() - overall.keys():
                self._servicer.set(name, response.SERVICE_UNKNOWN)
            self._reported = spaces | overall

    def report_stopping(self) -> None:
        self._servicer.enter_graceful_shutdown()

    def handlers(self, dispatcher: Dispatcher) -> Handlers:
        """Probes need no key."""
        methods = {}
        for name, method in (("Check", self._check), ("Watch", self._watch)):
            methods[name] = dispatcher.handler(
                f"{health.SERVICE_NAME}/{name}",
                partial(_at_once, method, health_pb2.HealthCheckRequest),
                streams=name == "Watch",
                needs_key=False,
            )
        return {health.SERVICE_NAME: methods}

    def _check(self, requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
        for request in islice(requests, 1):
            if request.service not in ("", *self._services):
                self.report()  # Another worker may just have created or deleted the space.
            if request.service not in self._reported:
                raise NotFound("service", "space", request.service)
            yield self._servicer.Check(request, context)

    def _watch(self, requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
        for request in islice(requests, 1):
            # Not with its callback: a watcher that left as the status changed would deadlock.
            yield from self._servicer.Watch(request, context)


def reflection_handlers(dispatcher: Dispatcher, services: Sequence[str]) -> Handlers:
    """They tell tools such as grpcurl what the services are."""
    servicer = reflection.ReflectionServicer(
        [*services, health.SERVICE_NAME, reflection.SERVICE_NAME]
    )
    answer = partial(
        _at_once, servicer.ServerReflectionInfo, reflection_pb2.ServerReflectionRequest
    )
    method = "ServerReflectionInfo"
    return {
        name: {method: dispatcher.handler(f"{name}/{method}", answer, streams=True)}
        for name in _REFLECTION_NAMES
    }


def _at_once(
    method: Any, request_class: Any, requests: Iterator[bytes], call: OpenCall, recorder: Recorder
) -> Iterator[bytes]:
    """These methods do next to no work, so they wait for no turn, and are not recorded."""
    recorder.expect(0)
    call.await_request()
    try:
        for response in method(map(request_class.FromString, requests), call.context):
            call.await_request(for_ever=True)
            yield response.SerializeToString()
    except DecodeError:
        raise InvalidRequest("request", f"is not a valid {request_class.__name__}") from None
