"""What is kept of a call: metrics if they are on, and a log line at the debug level."""

import logging
from time import perf_counter

import grpc

from polyseme_server.rpc.metrics import MethodMetrics

_log = logging.getLogger(__name__)


class Recorder:
    """One method's. It never sees a request, so no caller's words can reach either."""

    def __init__(self, service: str, method: str, *, metrics: bool) -> None:
        self._method = f"{service}/{method}"
        self._metrics = MethodMetrics(service, method) if metrics else None

    def start(self) -> float:
        if self._metrics:
            self._metrics.started()
        return perf_counter()

    def end(self, code: grpc.StatusCode, started: float | None = None) -> None:
        """`started` is what `start` gave; a refused call has none."""
        seconds = None if started is None else perf_counter() - started
        if self._metrics:
            self._metrics.ended(code, seconds)
        if _log.isEnabledFor(logging.DEBUG):
            took = round(seconds or 0, 6)
            _log.debug("call", extra={"method": self._method, "code": code.name, "seconds": took})
