"""What is kept of a call: metrics if they are on, and a log line at the debug level."""

import logging
from collections.abc import Iterable
from time import perf_counter
from typing import Any

import grpc

from polyseme_server.serving.metrics import MethodMetrics

_log = logging.getLogger(__name__)

_BY_NUMBER = {code.value[0]: code for code in grpc.StatusCode}


class Recorder:
    """One method's. It never sees a request, so no caller's words can reach either."""

    def __init__(self, service: str, method: str, *, metrics: bool) -> None:
        self._method = f"{service}/{method}"
        self._metrics = MethodMetrics(service, method) if metrics else None

    def start(self, calls: int = 1) -> float:
        if self._metrics:
            self._metrics.started(calls)
        return perf_counter()

    def end_each(
        self, answers: Iterable[Any], started: float, context: grpc.ServicerContext
    ) -> None:
        """The queries of a stream count as calls."""
        if self._metrics or _log.isEnabledFor(logging.DEBUG):
            for answer in answers:
                self.end(_BY_NUMBER[answer.error.code], started, context)

    def end(
        self, code: grpc.StatusCode, started: float | None, context: grpc.ServicerContext
    ) -> None:
        """`started` is what `start` gave; a refused call has none."""
        is_logged = _log.isEnabledFor(logging.DEBUG)
        if not (self._metrics or is_logged):
            return
        seconds = None if started is None else perf_counter() - started
        code = _as_the_caller_saw(code, context)
        if self._metrics:
            self._metrics.ended(code, seconds)
        if is_logged:
            took = round(seconds or 0, 6)
            _log.debug("call", extra={"method": self._method, "code": code.name, "seconds": took})


def _as_the_caller_saw(code: grpc.StatusCode, context: grpc.ServicerContext) -> grpc.StatusCode:
    if context.is_active():
        return code
    # A caller's deadline falls a little before ours, and reaches us as a cancellation.
    is_late = context.time_remaining() < 0.05
    return grpc.StatusCode.DEADLINE_EXCEEDED if is_late else grpc.StatusCode.CANCELLED
