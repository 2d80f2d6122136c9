"""The client's requests, handed to the handlers in the caller's own thread."""

import dataclasses
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from time import monotonic
from typing import Any

import grpc

from polyseme import errors as client_errors
from polyseme_server.api import status, word_service
from polyseme_server.api.call import Service
from polyseme_server.api.endpoint import Endpoint, endpoints
from polyseme_server.api.limits import Limits
from polyseme_server.api.registry import Registry
from polyseme_server.build.backlog import QUIET_SECONDS
from polyseme_server.compute.compile_progress import compile_progress
from polyseme_server.compute.parallel import as_guest
from polyseme_server.errors import InvalidRequest, NotFound, StoreError, UserError, quoted
from polyseme_server.local.forks import fork_gate


class Transport:
    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        limits: Mapping[str, int],
        context_model: str | os.PathLike[str] | None,
    ) -> None:
        self._is_closed = False
        self.context_model = _model_name(context_model) if context_model else None
        self._opening = threading.Lock()
        # By process. A forked child may neither use nor close what its parent opened.
        self._opened: dict[int, _Opened] = {}
        try:
            self._limits = _limits(limits)
            self.path = _starter() if path is None else _folder(path)
            with fork_gate, as_guest():
                self._own()
        except UserError as error:
            raise client_error(error, "open") from None

    def send(self, method: str, request: Any, timeout: float) -> list[Any]:
        """Every response to the request."""
        if self._is_closed:
            raise ValueError(f"{self.path} has been closed; open it again")
        deadline = monotonic() + timeout

        def pace(memory: int, is_slow: bool) -> None:
            if monotonic() >= deadline:
                raise status.TimedOut("Deadline Exceeded")

        try:
            pace(0, False)
            with fork_gate, as_guest(), compile_progress:
                opened = self._own()
                responses = list(opened.endpoint(method).respond(request, pace))
                opened.settle()
                return responses
        except UserError as error:
            raise client_error(error, method) from None
        except Exception as error:
            raise client_errors.PolysemeError(grpc.StatusCode.INTERNAL, repr(error)) from error

    def close(self) -> None:
        self._is_closed = True
        if opened := self._opened.pop(os.getpid(), None):
            opened.registry.close(finish=True)

    def _own(self) -> "_Opened":
        if (process := os.getpid()) not in self._opened:
            with self._opening:
                if process not in self._opened:
                    self._opened[process] = _Opened(self.path, self._limits, self.context_model)
        return self._opened[process]


class _Opened:
    def __init__(self, path: Path, limits: Limits, context_model: str | None) -> None:
        self.registry = Registry([path], context_model=context_model)
        self._limits = limits
        self._endpoints = self._by_name([word_service.SERVICE])
        self._next_settling = monotonic() + QUIET_SECONDS

    def settle(self) -> None:
        if (now := monotonic()) >= self._next_settling:
            self._next_settling = now + 1
            self.registry.settle()

    def endpoint(self, method: str) -> Endpoint:
        if method not in self._endpoints:  # Only a program that searches texts waits for this.
            from polyseme_server.api.services import SERVICES

            self._endpoints = self._by_name(SERVICES)
        return self._endpoints[method]

    def _by_name(self, services: list[Service]) -> dict[str, Endpoint]:
        found = endpoints(services, self.registry, self._limits)
        return {endpoint.method.name: endpoint for endpoint in found}


def client_error(error: UserError, method: str) -> client_errors.PolysemeError:
    """As over gRPC, except that the folder is the caller's own, so its faults are spelled out."""
    if isinstance(error, StoreError) or type(error) is UserError:
        return client_errors.PolysemeError(grpc.StatusCode.FAILED_PRECONDITION, str(error))
    failed = status.failure(error, method)
    return client_errors.of_code(failed.code, failed.message, failed.field, failed.suggestions)


class _OwnLimits(Limits):
    def _setting(self, name: str) -> str:
        return f"polyseme.open(path, limits={{{name!r}: ...}})"


def _limits(changed: Mapping[str, int]) -> Limits:
    names = [field.name for field in dataclasses.fields(Limits)]
    for name, value in changed.items():
        if name not in names:
            raise NotFound.among("limits", "limit", str(name), names)
        if not isinstance(value, int) or not 0 < value < 2**31:
            raise InvalidRequest("limits", f"{name} must be a whole number from 1 to {2**31 - 1}")
    return _OwnLimits(**changed)


def _folder(given: str | os.PathLike[str]) -> Path:
    """Absolute, since the program may change its working directory."""
    path = Path(given).expanduser()
    if path.is_file():
        reason = "is a file, not a space's folder; polyseme.build or `polyseme build` makes one"
        raise InvalidRequest("path", f"{quoted(path.name)} {reason}")
    return path.absolute()


def _model_name(given: str | os.PathLike[str]) -> str:
    """A folder's is absolute too. Anything else is a name on the hub."""
    path = Path(given).expanduser()
    return str(path.absolute()) if path.is_dir() else os.fspath(given)


def _starter() -> Path:
    from polyseme_server.starter import starter_space  # It brings all that a build needs.

    with as_guest():
        return starter_space()
