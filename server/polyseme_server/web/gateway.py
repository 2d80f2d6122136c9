"""The server's hold on its gateway: the HTTP port, and the process that answers on it.

JSON is slow to read and write, so it is kept away from the interpreters that answer gRPC. The
process starts with the first visitor: a server that nobody browses pays nothing for it.
"""

import errno
import logging
import pickle
import selectors
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from polyseme_server.rpc.addresses import cannot_listen, family_of
from polyseme_server.web.settings import GatewaySettings

DEFAULT_PORT = 8051

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_RESTART_PAUSE = 1.0
_EXIT_SECONDS = 5.0


def listen(ip: str, port: int | None) -> socket.socket:
    """Without a port, the default one or else any that is free."""
    wanted = DEFAULT_PORT if port is None else port
    try:
        return socket.create_server((ip, wanted), family=family_of(ip), dualstack_ipv6=ip == "::")
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(ip, 0)
        raise cannot_listen(ip, wanted, error) from None


@contextmanager
def answering(listener: socket.socket, settings: GatewaySettings) -> Iterator[None]:
    stopping = threading.Event()
    keeper = threading.Thread(target=_keep, args=(listener, settings, stopping), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _keep(listener: socket.socket, settings: GatewaySettings, stopping: threading.Event) -> None:
    with selectors.DefaultSelector() as visitors:
        visitors.register(listener, selectors.EVENT_READ)
        while not stopping.is_set():
            if visitors.select(_POLL_SECONDS):
                _run_process(listener, settings, stopping)
                stopping.wait(_RESTART_PAUSE)


def _run_process(
    listener: socket.socket, settings: GatewaySettings, stopping: threading.Event
) -> None:
    """Its standard input closes when we stop or die, and it then ends."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", __package__, str(listener.fileno())],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        pass_fds=[listener.fileno()],
        process_group=0,  # Ctrl-C is for the server, which stops its gateway last.
    )
    assert process.stdin
    with suppress(BrokenPipeError), process.stdin as lifeline:
        pickle.dump(settings, lifeline)
        lifeline.flush()
        while process.poll() is None and not stopping.wait(_POLL_SECONDS):
            pass
    with suppress(subprocess.TimeoutExpired):
        process.wait(_EXIT_SECONDS)
    process.kill()
    status = process.wait()
    if not stopping.is_set():
        _log.error("the HTTP gateway ended; the next visitor restarts it", extra={"status": status})
