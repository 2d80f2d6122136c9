"""gRPC's own services: health checking and reflection."""

import threading
from collections.abc import Iterator, Sequence
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2
from grpc_reflection.v1alpha import reflection, reflection_pb2

from polyseme_server.api.registry import Registry
from polyseme_server.serving.dispatch import Dispatcher

Handlers = dict[str, dict[str, grpc.RpcMethodHandler]]  # by service, then by method

# The two versions' messages are the same on the wire, and grpcio has only the older.
_REFLECTION_NAMES = ["grpc.reflection.v1.ServerReflection", reflection.SERVICE_NAME]


class Health:
    """The server is healthy while all its spaces are. Each also answers to its own name."""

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
            overall = dict.fromkeys(["", *self._services], all(spaces.values()))
            for name, serving in (spaces | overall).items() - self._reported.items():
                self._servicer.set(name, response.SERVING if serving else response.NOT_SERVING)
            self._reported = spaces | overall

    def report_stopping(self) -> None:
        self._servicer.enter_graceful_shutdown()

    def handlers(self, dispatcher: Dispatcher) -> Handlers:
        request = health_pb2.HealthCheckRequest
        methods = {
            "Check": dispatcher.light_handler(self._check, request, needs_key=False, is_unary=True),
            "Watch": dispatcher.light_handler(self._watch, request, needs_key=False),
        }
        return {health.SERVICE_NAME: methods}

    def _check(self, requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
        if (request := next(requests, None)) is not None:
            yield self._servicer.Check(request, context)

    def _watch(self, requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
        if (request := next(requests, None)) is not None:
            # Not with its callback: a watcher that left as the status changed would deadlock.
            yield from self._servicer.Watch(request, context)


def reflection_handlers(dispatcher: Dispatcher, services: Sequence[str]) -> Handlers:
    listed = [*services, health.SERVICE_NAME, reflection.SERVICE_NAME]
    handler = dispatcher.light_handler(
        reflection.ReflectionServicer(listed).ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest,
        needs_key=True,
    )
    return {name: {"ServerReflectionInfo": handler} for name in _REFLECTION_NAMES}
