"""Several server processes on one port, over the same mapped files."""

import logging
import multiprocessing
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from polyseme_server.errors import UserError
from polyseme_server.rpc.addresses import join_address, reserve_port
from polyseme_server.rpc.metrics import forget_worker
from polyseme_server.rpc.server import Server, ServerSettings

_log = logging.getLogger(__name__)

_RESTART_PAUSE = 1.0  # seconds after a failed start


class Workers:
    """Has the face of a Server. The system spreads connections over the workers."""

    def __init__(
        self, settings: ServerSettings, host: str, port: int, count: int, set_up: Callable[[], None]
    ) -> None:
        """`set_up` runs first in each worker, so it must be picklable."""
        self._holder = reserve_port(host, port)
        self.port: int = self._holder.getsockname()[1]
        self._arguments = (settings, join_address(host, self.port), set_up)
        self._stopping = threading.Event()
        # A worker reports its start on its pipe. It stops when our end closes, as when we die.
        self._workers = dict(self._spawn() for _ in range(count))
        try:
            for pipe in self._workers.values():
                if failure := _failure(pipe):
                    raise UserError(failure)
        except BaseException:
            self._stop_workers()
            raise
        self._watcher = threading.Thread(target=self._replace_the_dead, daemon=True)
        self._watcher.start()

    def stop(self) -> None:
        self._stopping.set()
        self._watcher.join()
        self._stop_workers()

    def _spawn(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")  # gRPC's threads do not survive a fork.
        ours, theirs = context.Pipe()
        process = context.Process(target=_work, args=(*self._arguments, theirs))
        process.start()
        theirs.close()
        return process, ours

    def _replace_the_dead(self) -> None:
        while not self._stopping.is_set():
            wait([process.sentinel for process in self._workers], timeout=0.2)
            for dead in [process for process in self._workers if not process.is_alive()]:
                if self._stopping.is_set():
                    return
                facts = {"worker": dead.pid, "status": dead.exitcode}
                _log.error("replacing a worker that ended", extra=facts)
                forget_worker(dead.pid or 0)
                self._workers.pop(dead).close()
                process, pipe = self._spawn()
                self._workers[process] = pipe
                if failure := _failure(pipe):
                    _log.error("a worker could not start", extra={"reason": failure})
                    self._stopping.wait(_RESTART_PAUSE)

    def _stop_workers(self) -> None:
        for pipe in self._workers.values():
            pipe.close()
        for process in self._workers:
            process.join()
        self._holder.close()


def _failure(pipe: Connection) -> str:
    """Wait for a worker to start. Empty if it did."""
    try:
        return str(pipe.recv())
    except (EOFError, OSError):
        return "a worker ended as it started"


def _work(
    settings: ServerSettings, address: str, set_up: Callable[[], None], pipe: Connection
) -> None:
    # A terminal or a service manager signals every process; the supervisor decides for all.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    set_up()
    try:
        server = Server(settings, address, share_port=True)
    except UserError as error:
        with suppress(OSError):
            pipe.send(str(error))
        return
    with suppress(EOFError, OSError):
        _log.info("worker ready")
        pipe.send("")
        pipe.recv()
    server.stop()
