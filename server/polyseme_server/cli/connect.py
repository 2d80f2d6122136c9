"""A client for a command: of a running server, or of a private one over a space's folder."""

import argparse
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polyseme import Client


def add_connection_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to ask").add_argument
    add("--server", metavar="ADDRESS", help="a running server, such as localhost:50051")
    add(
        "--space",
        help="a space's folder or, with --server, its name (default: the starter space, "
        "or the only one served)",
    )


@contextmanager
def connect(args: argparse.Namespace) -> Iterator[Client]:
    if args.server:
        with Client(args.server, args.space) as client:
            yield client
        return

    from polyseme_server.rpc.server import Server, ServerSettings
    from polyseme_server.starter import starter_space

    settings = ServerSettings([Path(args.space) if args.space else starter_space()])
    with tempfile.TemporaryDirectory() as private:  # Only this user can reach a socket in it.
        address = f"unix:{private}/socket"
        server = Server(settings, address)
        try:
            with Client(address, timeout=600) as client:
                yield client
        finally:
            server.stop(grace=0)
