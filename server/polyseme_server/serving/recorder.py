"""What is kept of a call: metrics if they are on, and a log line at the debug level."""

import logging
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import grpc

from polyseme_server.serving.metrics import MethodMetrics

_log = logging.getLogger(__name__)

_BY_NUMBER = {code.value[0]: code for code in grpc.StatusCode}


class Recorder:
    """Records one call, or each query of a two-way stream. No caller's words can reach it."""

    def __init__(self, method: str, metrics: MethodMetrics | None, context: Any) -> None:
        self._method, self._metrics, self._context = method, metrics, context
        self._is_on = metrics is not None or _log.isEnabledFor(logging.DEBUG)
        self._unanswered = 1
        self._started: float | None = None  # A call that is refused never starts.

    def expect(self, calls: int) -> None:
        """So many have arrived, and not started."""
        self._unanswered, self._started = calls, None

    def start(self, calls: int) -> None:
        """Work on so many begins."""
        self._unanswered, self._started = calls, perf_counter()
        if self._metrics:
            self._metrics.started(calls)

    def end_each(self, answers: Sequence[Any]) -> None:
        """Each has its own status."""
        if self._is_on:
            for answer in answers:
                self._record(_BY_NUMBER[answer.error.code])

    def end(self, code: grpc.StatusCode) -> None:
        """All that are unanswered have this status."""
        while self._is_on and self._unanswered:
            self._record(code)

    def _record(self, code: grpc.StatusCode) -> None:
        self._unanswered -= 1
        seconds = None if self._started is None else perf_counter() - self._started
        if not self._context.is_active():
            # A caller's deadline falls a little before ours, and reaches us as a cancellation.
            is_late = self._context.time_remaining() < 0.05
            code = grpc.StatusCode.DEADLINE_EXCEEDED if is_late else grpc.StatusCode.CANCELLED
        if self._metrics:
            self._metrics.ended(code, seconds)
        if _log.isEnabledFor(logging.DEBUG):
            took = round(seconds or 0, 6)
            _log.debug("call", extra={"method": self._method, "code": code.name, "seconds": took})
