"""The first look at a call, before it has a thread or its request is read: its key, and room.

gRPC gives a call a thread while its request still arrives, and queues calls that find none. So
refusals, health checks and reflection each have threads of their own, and nothing waits in a queue
behind slow work.
"""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection

from polyseme_server.errors import UserError
from polyseme_server.parallel import keep_libraries_serial
from polyseme_server.rpc.access import Access
from polyseme_server.rpc.dispatch import Route
from polyseme_server.rpc.limits import Limits
from polyseme_server.rpc.status import Overloaded, abort, overloaded, status_code

_HEALTH = f"/{health.SERVICE_NAME}/"
_CHECK, _WATCH = f"{_HEALTH}Check", f"{_HEALTH}Watch"
_REFLECTION = f"/{reflection.SERVICE_NAME}/ServerReflectionInfo"
_HEALTH_THREADS = 16
# Each of these holds a thread for as long as its caller keeps it open.
_REFLECTION_STREAMS = 16
_WATCH_STREAMS = 256


class Pool(ThreadPoolExecutor):
    """Knows what it has been given and not finished. Threads start as they are needed."""

    def __init__(self, threads: int, name: str, set_up: Callable[[], None] | None = None) -> None:
        super().__init__(threads, name, set_up)
        self.threads = threads
        self.unfinished: set[Future[Any]] = set()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future = super().submit(function, *args, **kwargs)
        self.unfinished.add(future)
        future.add_done_callback(self.unfinished.discard)
        return future


class Gate(grpc.ServerInterceptor):
    """It runs in gRPC's one polling thread. Whatever is not a health call needs a key."""

    def __init__(self, routes: Mapping[str, Route], access: Access, limits: Limits) -> None:
        self._routes = routes
        self._access = access
        self._limits = limits
        # A thread outlasts its call's admission: it reads the request and sends the reply.
        self.calls = Pool(2 * limits.concurrent_calls + 8, "call", keep_libraries_serial)
        self._health = Pool(_HEALTH_THREADS, "health")
        self._watches = Pool(_WATCH_STREAMS, "watch")
        self._reflection = Pool(_REFLECTION_STREAMS, "reflection")
        self._refusals = Pool(2, "refusal")
        self._moved: dict[str, grpc.RpcMethodHandler] = {}

    def intercept_service(
        self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails
    ) -> grpc.RpcMethodHandler | None:
        path, handler = details.method, continuation(details)
        if handler is None:
            return None
        if path == _CHECK:
            return self._move(path, handler, "unary_unary", self._health)
        if path == _WATCH:
            if len(self._watches.unfinished) >= _WATCH_STREAMS:
                return self._refusal(Overloaded(f"{_WATCH_STREAMS} watches are open already"))
            return self._move(path, handler, "unary_stream", self._watches)
        if path.startswith(_HEALTH):  # The standard servicer implements no other.
            return None
        route = self._routes.get(path)
        pool = self._reflection if path == _REFLECTION else self.calls
        try:
            self._access.check(self._authorization(details), writes=bool(route and route.writes))
            if len(pool.unfinished) >= pool.threads:
                raise (
                    overloaded(self._limits)
                    if route
                    else Overloaded(f"{pool.threads} reflection streams are open already")
                )
        except UserError as error:
            if route:
                route.recorder.end(status_code(error))
            return self._refusal(error.with_traceback(None))
        return handler if pool is self.calls else self._move(path, handler, "stream_stream", pool)

    def close(self) -> None:
        for pool in (self.calls, self._health, self._watches, self._reflection, self._refusals):
            pool.shutdown(wait=False)

    def _authorization(self, details: grpc.HandlerCallDetails) -> str | None:
        if not self._access.keys:
            return None
        return dict(details.invocation_metadata).get("authorization")

    def _refusal(self, error: UserError) -> grpc.RpcMethodHandler:
        """As a stream, whatever the method is, so that it does not wait for a request."""
        refuse = _run_in(self._refusals, lambda _, context: abort(context, error))
        return grpc.stream_stream_rpc_method_handler(refuse)

    def _move(self, path: str, handler: Any, kind: str, pool: Pool) -> grpc.RpcMethodHandler:
        """A standard servicer's handler, on other threads."""
        if path not in self._moved:
            self._moved[path] = handler._replace(**{kind: _run_in(pool, getattr(handler, kind))})
        return self._moved[path]


def _run_in(pool: Pool, behavior: Callable[..., Any]) -> Callable[..., Any]:
    """grpcio reads a handler's pool from an attribute."""

    def moved(*arguments: Any) -> Any:
        return behavior(*arguments)

    vars(moved)["experimental_thread_pool"] = pool
    return moved
