"""One process's gRPC server."""

import gc
import os
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import grpc
import numpy as np

from polyseme_server import cluster
from polyseme_server.api.endpoint import endpoints
from polyseme_server.api.limits import Limits
from polyseme_server.api.registry import Registry
from polyseme_server.api.services import SERVICES
from polyseme_server.compute.parallel import core_count, keep_libraries_serial
from polyseme_server.documents.warm_up import warm_up_search
from polyseme_server.errors import UserError
from polyseme_server.language.dictionary import dictionary
from polyseme_server.serving.access import Access, Tls
from polyseme_server.serving.dispatch import Dispatcher
from polyseme_server.serving.memory import trim_heap
from polyseme_server.serving.metrics import ShardMetrics
from polyseme_server.serving.scheduler import Scheduler
from polyseme_server.serving.standard_services import Handlers, Health, reflection_handlers
from polyseme_server.serving.supervisor import wait_while
from polyseme_server.serving.threads import CallThreads
from polyseme_server.storage.folder import collection_names
from polyseme_server.substitutes.language_models import built_in_model
from polyseme_server.vectors.segments.backend import LOCAL
from polyseme_server.vectors.space.english import is_english
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import StoredSpace
from polyseme_server.vectors.space.warm_up import warm_up

_SERVICE_NAMES = [service.descriptor.full_name for service in SERVICES]
_CONNECTION_AGE_MS = 120_000
_FLUSH_SECONDS = 1.0  # for the last replies to leave, before idle streams are cut
_GIL_SECONDS = 0.001  # A quick call waits this long for each long one, whenever it retakes the GIL.
# More than the calls in flight hold. Those would else grow old, and prompt full collections.
_YOUNG_OBJECTS = 20_000
_SWEEP_SECONDS = 0.05
_TIDY_SECONDS = 2.0


@dataclass(frozen=True)
class ServerSettings:
    spaces: Sequence[Path]
    limits: Limits = field(default_factory=Limits)
    access: Access = field(default_factory=Access)
    metrics: bool = False
    private_socket: Path | None = None  # Also listen here, unencrypted. Keys still apply.
    drain_seconds: float = 0  # On stopping, new calls are still answered for this long,
    grace_seconds: float = 25  # and those in flight then have this long to finish.
    ray: tuple[str, str] | None = None  # the cluster's address, and our actors' namespace
    context_model: str | None = None  # a name on the hub, or a folder
    data: Path | None = None  # a folder of further spaces, which callers may create and delete


class Server:
    """A thread answers each call. FAISS and our kernels release the GIL, so slow calls overlap."""

    def __init__(self, settings: ServerSettings, address: str, *, share_port: bool = False) -> None:
        keep_libraries_serial()
        sys.setswitchinterval(_GIL_SECONDS)
        gc.set_threshold(_YOUNG_OBJECTS)
        self._settings = settings
        limits, tls = settings.limits, settings.access.tls
        credentials = _credentials(tls) if tls else None
        backend = cluster.join(*settings.ray, limits.call_seconds) if settings.ray else LOCAL
        self._registry = Registry(
            settings.spaces,
            _prepare,
            data=settings.data,
            read_only=settings.access.read_only,
            backend=backend,
            context_model=settings.context_model,
        )
        if settings.data:
            _warm_up_without_a_space()
        self._registry.collections.encoders = settings.access.encoders
        self._scheduler = Scheduler(limits, core_count())
        self._dispatcher = Dispatcher(self._scheduler, settings.access, metrics=settings.metrics)
        self._threads = CallThreads(keep_libraries_serial)
        self._health = Health(self._registry, _SERVICE_NAMES)
        self._shard_metrics = ShardMetrics() if settings.metrics else None
        self._registry.on_change = self._report
        self._report()
        self._server = grpc.server(
            self._threads,
            options=[
                ("grpc.so_reuseport", int(share_port)),
                # Above our own limit, so that a request over it gets our message, not gRPC's.
                ("grpc.max_receive_message_length", min(4 * limits.message_bytes, 2**31 - 1)),
                ("grpc.keepalive_time_ms", 60_000),  # A caller that vanished gives up its streams.
                # Callers may ping too. By default, gRPC hangs up on those that do.
                ("grpc.keepalive_permit_without_calls", 1),
                ("grpc.http2.min_ping_interval_without_data_ms", 1000),
                # Callers reconnect now and then, or a replaced worker would never get its share.
                *([("grpc.max_connection_age_ms", _CONNECTION_AGE_MS)] if share_port else []),
            ],
        )
        for service, methods in self._handlers().items():
            generic = grpc.method_handlers_generic_handler(service, methods)
            self._server.add_generic_rpc_handlers([generic])
            self._server.add_registered_method_handlers(service, methods)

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
        for chore in (self._keep_sweeping, self._keep_tidy, self._registry.keep_mending):
            threading.Thread(target=chore, args=[self._stopped], daemon=True).start()

    def stop(self, grace: float | None = None) -> None:
        """Report NOT_SERVING, and finish the calls in flight within `grace` seconds."""
        self._health.report_stopping()
        grace = self._settings.grace_seconds if grace is None else grace
        try:
            if grace:
                self._finish_calls(grace)
        finally:  # also when the wait is interrupted
            self._server.stop(0).wait()
            wait_while(self._scheduler.open_calls, time.monotonic() + _FLUSH_SECONDS)
            self._stopped.set()
            self._registry.close()
            self._scheduler.sweep()  # It ends the calls that are still queued.

    def _report(self) -> None:
        self._health.report()
        if self._shard_metrics:
            self._shard_metrics.report(self._registry.shard_states())

    def _finish_calls(self, grace: float) -> None:
        wait_while(lambda: True, time.monotonic() + self._settings.drain_seconds)
        deadline = time.monotonic() + grace
        # The port stays open for now, so that health checks can see why to stay away.
        earlier = self._scheduler.unanswered()
        wait_while(lambda: earlier & self._scheduler.unanswered(), deadline)
        self._dispatcher.end_streams()
        closed = self._server.stop(grace + _FLUSH_SECONDS)
        wait_while(self._scheduler.unanswered, deadline)
        closed.wait(_FLUSH_SECONDS)  # gRPC alone would also wait for every idle stream.

    def _handlers(self) -> Handlers:
        settings, dispatcher = self._settings, self._dispatcher
        ours: Handlers = defaultdict(dict)
        for endpoint in endpoints(SERVICES, self._registry, settings.limits):
            service = endpoint.method.containing_service.full_name
            ours[service][endpoint.method.name] = dispatcher.endpoint_handler(endpoint)
        reflection = reflection_handlers(dispatcher, _SERVICE_NAMES)
        return ours | self._health.handlers(dispatcher) | reflection

    def _keep_sweeping(self, stopped: threading.Event) -> None:
        while not stopped.wait(_SWEEP_SECONDS):
            self._scheduler.sweep()

    def _keep_tidy(self, stopped: threading.Event) -> None:
        while not stopped.wait(_TIDY_SECONDS):
            self._threads.shrink()
            # Calls may never make enough objects to prompt this, and garbage can hold files open.
            gc.collect(1)
            trim_heap()


def _prepare(space: Space) -> None:
    """Do now what the space's first callers would wait for."""
    warm_up(space)
    space.build.built.touch_pages()
    if collection_names(space.folder):
        warm_up_search(space)
    if is_english(space):
        dictionary()
        built_in_model()


def _warm_up_without_a_space() -> None:
    """A data folder may be empty, and the first query of a new space must not wait for numba."""
    from polyseme_server.build.empty_space import create_space

    with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
        create_space(path := Path(folder, "sample"), 3, "cosine")
        stored = StoredSpace(path)
        stored.writer.upsert(
            ["a", "b", "c"], [row.tobytes() for row in np.eye(3, dtype="<f4")], [""] * 3
        )
        warm_up(stored.latest())
        warm_up_search(stored.latest())


def _credentials(tls: Tls) -> grpc.ServerCredentials:
    tls.ssl_context()  # Says what is wrong with the files, if anything is.
    return grpc.ssl_server_credentials(
        [(tls.key.read_bytes(), tls.certificate.read_bytes())],
        root_certificates=tls.client_ca.read_bytes() if tls.client_ca else None,
        require_client_auth=tls.client_ca is not None,
    )
