"""One process's gRPC server: our services, with standard health checking and reflection."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from pathlib import Path

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from polyseme_server.errors import UserError
from polyseme_server.parallel import keep_libraries_serial
from polyseme_server.rpc.access import Access, Tls
from polyseme_server.rpc.dispatch import Dispatcher
from polyseme_server.rpc.gate import Gate
from polyseme_server.rpc.limits import Limits
from polyseme_server.rpc.registry import Registry
from polyseme_server.rpc.services import SERVICES

_CONNECTION_AGE_MS = 120_000
_FLUSH_SECONDS = 1.0  # for the last replies to leave, before idle streams are cut


@dataclass(frozen=True)
class ServerSettings:
    spaces: Sequence[Path]
    limits: Limits = field(default_factory=Limits)
    access: Access = field(default_factory=Access)
    metrics: bool = False
    private_socket: Path | None = None  # Also listen here, unencrypted. Keys still apply.
    drain_seconds: float = 0  # On stopping, new calls are still answered for this long,
    grace_seconds: float = 25  # and those in flight then have this long to finish.


class Server:
    """A thread answers each call. FAISS and our kernels release the GIL, so slow calls overlap."""

    def __init__(self, settings: ServerSettings, address: str, *, share_port: bool = False) -> None:
        keep_libraries_serial()
        self._settings = settings
        limits, tls = settings.limits, settings.access.tls
        credentials = _credentials(tls) if tls else None
        self._registry = Registry(settings.spaces)
        dispatcher = Dispatcher(self._registry, limits, metrics=settings.metrics)
        self._gate = Gate(dispatcher.routes, settings.access, limits)
        self._server = grpc.server(
            self._gate.calls,
            interceptors=[self._gate],
            options=[
                ("grpc.so_reuseport", int(share_port)),
                # Above our own limit, so that a request over it gets our message, not gRPC's.
                ("grpc.max_receive_message_length", min(4 * limits.message_bytes, 2**31 - 1)),
                ("grpc.keepalive_time_ms", 60_000),  # A caller that vanished gives up its room.
                # Callers reconnect now and then, or a replaced worker would never get its share.
                *([("grpc.max_connection_age_ms", _CONNECTION_AGE_MS)] if share_port else []),
            ],
        )
        for service in SERVICES:
            dispatcher.register(self._server, service)
        self._names = [service.descriptor.full_name for service in SERVICES]

        # In its other mode, a watcher that leaves as the status changes deadlocks the server.
        self._health = health.HealthServicer(experimental_non_blocking=False)
        self._reporting = threading.Lock()
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        self._registry.on_change = self._report_health
        self._report_health()
        reflected = [*self._names, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(reflected, self._server)

        try:
            self.port: int = (
                self._server.add_secure_port(address, credentials)
                if credentials
                else self._server.add_insecure_port(address)
            )
        except RuntimeError:
            raise UserError(f"cannot listen on {address}; is the port in use?") from None
        if shared := settings.private_socket:  # Of several workers, the newest takes the name.
            own = shared.with_name(str(os.getpid()))
            self._server.add_insecure_port(f"unix:{own}")
            own.replace(shared)
        self._server.start()
        self._stopped = threading.Event()
        threading.Thread(
            target=self._registry.keep_mending, args=[self._stopped], daemon=True
        ).start()

    def stop(self, grace: float | None = None) -> None:
        """Report NOT_SERVING, and finish the calls in flight within `grace` seconds."""
        self._stopped.set()
        self._health.enter_graceful_shutdown()
        grace = self._settings.grace_seconds if grace is None else grace
        if grace:
            time.sleep(self._settings.drain_seconds)
            deadline = time.monotonic() + grace
            # The port stays open for now, so that health checks can see why to stay away.
            wait(self._gate.calls.unfinished.copy(), grace)
            closed = self._server.stop(grace + _FLUSH_SECONDS)
            wait(self._gate.calls.unfinished.copy(), max(0, deadline - time.monotonic()))
            closed.wait(_FLUSH_SECONDS)  # gRPC alone would also wait for every health watcher.
        self._server.stop(0).wait()
        self._gate.close()

    def _report_health(self) -> None:
        """The server is healthy while all its spaces are. Each also answers to its own name."""
        response = health_pb2.HealthCheckResponse
        with self._reporting:
            spaces = self._registry.serving()
            overall = dict.fromkeys(["", *self._names], all(spaces.values()))
            for name, serving in (spaces | overall).items():
                self._health.set(name, response.SERVING if serving else response.NOT_SERVING)


def _credentials(tls: Tls) -> grpc.ServerCredentials:
    tls.ssl_context()  # Says what is wrong with the files, if anything is.
    return grpc.ssl_server_credentials(
        [(tls.key.read_bytes(), tls.certificate.read_bytes())],
        root_certificates=tls.client_ca.read_bytes() if tls.client_ca else None,
        require_client_auth=tls.client_ca is not None,
    )
