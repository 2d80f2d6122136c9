"""Shards on a Ray cluster. Nothing else imports Ray, and queries see only a segment."""

import logging
import os
import secrets
import signal
import socket
from importlib.util import find_spec
from ipaddress import ip_address

from polyseme_server.errors import UserError, quoted
from polyseme_server.options import option
from polyseme_server.vectors.segments.backend import Backend

# Ray reads these as it is imported.
_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_ENABLE_AUTO_CONNECT": "0",  # Once disconnected, any use of Ray would start a cluster.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # It would send the working directory to every node.
}
_CONNECT_SECONDS = 10


def join(address: str, namespace: str | None = None, call_seconds: float = 60) -> Backend:
    """Connect this process to a running cluster. A server's workers share its `namespace`."""
    if not find_spec("ray"):
        raise UserError(f"{option('ray')} needs Ray: pip install 'polyseme[ray]'")
    own_address = _own_address(address)
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    on_terminate, records = signal.getsignal(signal.SIGTERM), logging.getLogRecordFactory()
    import ray

    from polyseme_server.cluster.ray_backend import RayBackend

    if ray.is_initialized():
        return RayBackend(address, call_seconds)
    try:
        ray.init(
            address,
            namespace=namespace or new_namespace(),
            logging_level=logging.ERROR,
            log_to_driver=False,
            _node_ip_address=own_address,
        )
    except Exception as error:  # A token that is missing or refused has no one class.
        raise UserError(f"cannot join the Ray cluster at {address}: {error}") from error
    signal.signal(signal.SIGTERM, on_terminate)  # Ray has put its own in both places.
    logging.setLogRecordFactory(records)
    return RayBackend(address, call_seconds)


def new_namespace() -> str:
    return f"polyseme-{secrets.token_hex(8)}"


def _own_address(head: str) -> str:
    """As the head sees it. Left to itself, Ray would ask for the route to a public address."""
    host, _, port = head.rpartition(":")
    if not host or "/" in host or not port.isdecimal():  # Given "local", Ray starts a cluster.
        raise UserError(
            f"{option('ray')} takes the HOST:PORT of a cluster's head, not {quoted(head)}"
        )
    try:
        with socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS) as link:
            head_ip = link.getpeername()[0]
            return head_ip if ip_address(head_ip).is_loopback else link.getsockname()[0]
    except (OSError, OverflowError, UnicodeError) as error:
        raise UserError(f"no Ray cluster answers at {head}: {error}") from None
