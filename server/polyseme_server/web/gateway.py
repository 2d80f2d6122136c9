"""The server's hold on its gateway: the HTTP port, and the process that answers on it.

JSON is slow to read and write, so it is kept away from the interpreters that answer gRPC. The
process starts with the first visitor: a server that nobody browses pays nothing for it.
"""

import errno
import logging
import os
import socket
from contextlib import AbstractContextManager
from functools import partial

from polyseme_server.compute.child import UntilStopped
from polyseme_server.serving.addresses import cannot_listen, family_of
from polyseme_server.serving.logs import set_up_logging
from polyseme_server.serving.supervisor import supervised
from polyseme_server.web.settings import GatewaySettings

DEFAULT_PORT = 8051

_NICENESS = 10  # Where cores are short, gRPC calls go first.


def listen(ip: str, port: int | None) -> socket.socket:
    """Without a port, the default one or else any that is free."""
    wanted = DEFAULT_PORT if port is None else port
    try:
        return socket.create_server((ip, wanted), family=family_of(ip), dualstack_ipv6=ip == "::")
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(ip, 0)
        raise cannot_listen(ip, wanted, error) from None


def answering(listener: socket.socket, settings: GatewaySettings) -> AbstractContextManager[None]:
    job = partial(_answer, listener.fileno(), settings)
    return supervised("the HTTP gateway", job, on_demand=listener)


def _answer(listener: int, settings: GatewaySettings, until_stopped: UntilStopped) -> None:
    from polyseme_server.web.app import serve  # Only this process needs aiohttp.

    os.nice(_NICENESS)
    set_up_logging()  # Never at the debug level, where an error could quote a header with a key.
    logging.getLogger("asyncio").setLevel(logging.ERROR)  # It warns of every visitor's hang-up.
    serve(settings, socket.socket(fileno=listener), until_stopped)
