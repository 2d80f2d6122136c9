"""The part of `polyseme serve` that serves the explorer page and the HTTP API."""

from __future__ import annotations

import argparse
import ipaddress
import socket
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from polyseme_server.cli.arguments import whole_number
from polyseme_server.cli.settings import add_setting, add_switch
from polyseme_server.serving.addresses import join_address
from polyseme_server.web.gateway import DEFAULT_PORT, answering
from polyseme_server.web.settings import GatewaySettings

if TYPE_CHECKING:
    from polyseme_server.serving.server import ServerSettings


def add_http_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the explorer page and the HTTP API")
    meaning = f"0 picks a free one (default: {DEFAULT_PORT}, or a free one if that is in use)"
    add_setting(group, "--http-port", None, meaning, type=whole_number(0, 65535), metavar="PORT")
    meaning = "further names by which browsers reach this server, separated by commas"
    add_setting(group, "--http-allowed-hosts", None, meaning, type=_host_names, metavar="NAMES")
    add_switch(group, "--no-http", "serve gRPC only")


def page_address(listener: socket.socket, settings: ServerSettings) -> str:
    return f"http{'s' if settings.access.tls else ''}://{_local(*listener.getsockname()[:2])}/"


@contextmanager
def private_socket() -> Iterator[Path]:
    """Under TLS the gateway has no client certificate to show. It checks its callers' certificates
    itself, and calls a socket that only this user can reach.
    """
    with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
        yield Path(folder, "grpc")


def serve_http(
    listener: socket.socket, args: argparse.Namespace, settings: ServerSettings, grpc_port: int
) -> AbstractContextManager[None]:
    from polyseme_server.api.services import SERVICES

    private = settings.private_socket
    gateway = GatewaySettings(
        f"unix:{private}" if private else _local(listener.getsockname()[0], grpc_port),
        grpc_port,
        [service.descriptor.full_name for service in SERVICES],
        settings.access,
        [args.host, *(args.http_allowed_hosts or [])],
        settings.limits.message_bytes,
        creates_spaces=settings.data is not None,
        given_spaces=len(settings.spaces),
    )
    return answering(listener, gateway)


def _local(ip: str, port: int) -> str:
    """An address at which this machine reaches one of its own listeners."""
    if ipaddress.ip_address(ip).is_unspecified:
        ip = "::1" if ":" in ip else "127.0.0.1"
    return join_address(ip, port)


def _host_names(text: str) -> list[str]:
    names = text.replace(",", " ").split()
    for name in names:
        if "/" in name or "*" in name or name.count(":") == 1:
            raise argparse.ArgumentTypeError(f"expected a name like example.org, not {name!r}")
    return names
