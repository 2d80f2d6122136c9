"""Prometheus metrics of calls, and the HTTP endpoint that shows their sum over all workers."""

import os
import socket
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import grpc
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, Histogram, multiprocess
from prometheus_client.exposition import choose_encoder

from polyseme_server.api.status import Unauthenticated
from polyseme_server.serving.access import Access
from polyseme_server.serving.addresses import cannot_listen, family_of

_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # A worker reads it as it imports the library.
_BUCKETS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)


@cache
def _families() -> tuple[Counter, Histogram, Gauge]:
    labels = ["service", "method"]
    return (
        Counter("polyseme_calls", "Calls ended, by gRPC status.", [*labels, "code"]),
        Histogram("polyseme_call_seconds", "Time of admitted calls.", labels, buckets=_BUCKETS),
        Gauge("polyseme_calls_in_flight", "Calls at work.", labels, multiprocess_mode="livesum"),
    )


class MethodMetrics:
    """Labels are looked up once, as that costs more than counting."""

    def __init__(self, service: str, method: str) -> None:
        self._labels = (service, method)
        self._calls, seconds, in_flight = _families()
        self._succeeded = self._calls.labels(service, method, "OK")
        self._seconds = seconds.labels(service, method)
        self._in_flight = in_flight.labels(service, method)

    def started(self, calls: int) -> None:
        self._in_flight.inc(calls)

    def ended(self, code: grpc.StatusCode, seconds: float | None) -> None:
        """A call that was refused never started, and has no time."""
        if seconds is not None:
            self._in_flight.dec()
            self._seconds.observe(seconds)
        is_ok = code is grpc.StatusCode.OK
        (self._succeeded if is_ok else self._calls.labels(*self._labels, code.name)).inc()


@cache
def _shard_gauges() -> list[Gauge]:
    meanings = {
        "entries": "Entries built into a shard.",
        "replicas": "Replicas that a shard has.",
        "replicas_ready": "Replicas of a shard that answer.",
    }
    return [
        Gauge(f"polyseme_shard_{name}", meaning, ["space", "shard"], multiprocess_mode="livemin")
        for name, meaning in meanings.items()
    ]


class ShardMetrics:
    """A shard that a newer version lacks stays, at 0: workers cannot take a label away."""

    def __init__(self) -> None:
        self._shown: dict[tuple[str, int], tuple[int, int, int]] = {}

    def report(self, spaces: Mapping[str, Sequence[tuple[int, int, int]]]) -> None:
        now = {(name, n): each for name, shards in spaces.items() for n, each in enumerate(shards)}
        for labels, values in (dict.fromkeys(self._shown, (0, 0, 0)) | now).items():
            for gauge, value in zip(_shard_gauges(), values):
                gauge.labels(*labels).set(value)
        self._shown = now


def forget_worker(pid: int) -> None:
    """Its counts stay in the sums, but its calls are no longer in flight."""
    if _FOLDER_VARIABLE in os.environ:
        multiprocess.mark_process_dead(pid)


@contextmanager
def serve_metrics(ip: str, port: int, access: Access, *, of_workers: bool) -> Iterator[int]:
    """Yield the port. Enter this before the workers start."""
    access.check_listener(ip)
    with _registry(of_workers) as registry:
        try:
            endpoint = _Endpoint(ip, port, access, registry)
        except OSError as error:
            raise cannot_listen(ip, port, error) from None
        with endpoint:
            threading.Thread(target=endpoint.serve_forever, args=[0.1], daemon=True).start()
            try:
                yield endpoint.server_port
            finally:
                endpoint.shutdown()


@contextmanager
def _registry(of_workers: bool) -> Iterator[CollectorRegistry]:
    if not of_workers:
        yield REGISTRY
        return
    with tempfile.TemporaryDirectory(prefix="polyseme-metrics-") as folder:
        os.environ[_FOLDER_VARIABLE] = folder
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry, folder)
        try:
            yield registry
        finally:
            del os.environ[_FOLDER_VARIABLE]


class _Endpoint(ThreadingHTTPServer):
    def __init__(self, ip: str, port: int, access: Access, registry: CollectorRegistry) -> None:
        self.address_family = family_of(ip)
        self.access = access
        self.registry = registry
        self._tls = access.tls.ssl_context() if access.tls else None
        super().__init__((ip, port), _Scrape)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """This runs in the connection's own thread, so a slow handshake holds up no other."""
        request.settimeout(10)
        try:
            connection: socket.socket = (
                self._tls.wrap_socket(request, server_side=True) if self._tls else request
            )
            with connection:
                super().finish_request(connection, client_address)
        except OSError:  # The caller left, or its handshake failed.
            pass


class _Scrape(BaseHTTPRequestHandler):
    server: _Endpoint

    def do_GET(self) -> None:
        try:
            self.server.access.check(self.headers["Authorization"], writes=False)
        except Unauthenticated as error:
            self.send_error(HTTPStatus.UNAUTHORIZED, explain=str(error))
            return
        encode, content_type = choose_encoder(self.headers["Accept"])
        body = encode(self.server.registry)
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        pass
