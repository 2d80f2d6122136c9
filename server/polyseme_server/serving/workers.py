"""Several server processes on one port, over the same mapped files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from polyseme_server.compute.child import UntilStopped
from polyseme_server.serving.addresses import join_address, reserve_port
from polyseme_server.serving.logs import set_up_logging
from polyseme_server.serving.metrics import forget_worker
from polyseme_server.serving.server import Server, ServerSettings
from polyseme_server.serving.supervisor import supervised

_log = logging.getLogger(__name__)


@contextmanager
def workers(settings: ServerSettings, host: str, port: int, count: int) -> Iterator[int]:
    """Yield the port. Linux spreads its connections over the workers."""
    with reserve_port(host, port) as holder:
        port = holder.getsockname()[1]
        log_level = logging.getLevelName(_log.getEffectiveLevel()).lower()
        job = partial(_work, settings, join_address(host, port), log_level)
        with supervised("a worker", job, count, on_death=forget_worker):
            yield port


def _work(
    settings: ServerSettings, address: str, log_level: str, until_stopped: UntilStopped
) -> None:
    set_up_logging(log_level)
    server = Server(settings, address, share_port=True)
    _log.info("worker ready")
    until_stopped()
    server.stop()
