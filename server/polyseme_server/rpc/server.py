"""One process's gRPC server: our services, with standard health checking and reflection."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from polyseme_server.errors import UserError
from polyseme_server.parallel import keep_libraries_serial
from polyseme_server.rpc.dispatch import Dispatcher
from polyseme_server.rpc.limits import Limits
from polyseme_server.rpc.registry import Registry
from polyseme_server.rpc.services import SERVICES

# Beyond the calls admitted, for health checks and for refusing the calls that are not.
_SPARE_THREADS = 16
GRACE_SECONDS = 25.0


@dataclass(frozen=True)
class ServerSettings:
    spaces: Sequence[Path]
    limits: Limits = field(default_factory=Limits)


class Server:
    """A thread answers each call. FAISS and our kernels release the GIL, so slow calls overlap."""

    def __init__(self, settings: ServerSettings, address: str, *, share_port: bool = False) -> None:
        keep_libraries_serial()
        limits = settings.limits
        self._registry = Registry(settings.spaces)
        threads = limits.concurrent_calls + _SPARE_THREADS
        self._server = grpc.server(
            ThreadPoolExecutor(threads, "call", initializer=keep_libraries_serial),
            options=[
                ("grpc.so_reuseport", int(share_port)),
                # Above our own limit, so that a request just over it gets our message.
                ("grpc.max_receive_message_length", 2 * limits.message_bytes),
            ],
        )
        dispatcher = Dispatcher(self._registry, limits)
        for service in SERVICES:
            dispatcher.register(self._server, service)
        self._names = [service.descriptor.full_name for service in SERVICES]

        self._health = health.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self._registry.on_change = self._report_health
        self._report_health()
        reflected = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(reflected, self._server)

        try:
            self.port: int = self._server.add_insecure_port(address)
        except RuntimeError:
            raise UserError(f"cannot listen on {address}; is the port in use?") from None
        self._server.start()

    def stop(self, grace: float = GRACE_SECONDS) -> None:
        """Take no more calls, and wait for those in flight."""
        self._health.enter_graceful_shutdown()
        self._server.stop(grace).wait()

    def _report_health(self) -> None:
        """The server is healthy while all its spaces are. Each also answers to its own name."""
        spaces = self._registry.serving()
        response = health_pb2.HealthCheckResponse
        for name, serving in (
            spaces | dict.fromkeys(["", *self._names], all(spaces.values()))
        ).items():
            self._health.set(name, response.SERVING if serving else response.NOT_SERVING)
